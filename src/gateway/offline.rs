//! The way from a server's bytes to an agent's with no process at either end, for the fuzzer.

use std::io::Cursor;
use std::sync::Arc;

use futures::FutureExt;
use rmcp::model::ProtocolVersion;

use super::Gateway;
use super::agent::{Agent, Identity};
use super::bridge::Era;
use super::screen::{Cleared, ClearedCall, Screen};
use super::upstream::Upstream;
use super::wire::hollow;
use super::wire::lines::Lines;
use super::wire::message::{Call, Message};
use crate::config::{Policy, Server, Servers};

/// What an agent gets for each readable message in a server's `output`, under the default policy.
pub fn relay(output: &[u8], max_payload_bytes: usize) -> Vec<Vec<u8>> {
    // It is never run, so the server's supervisor starts nothing.
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    let runtime = runtime.expect("a runtime without I/O needs nothing of the system");
    let _entered = runtime.enter();
    let gateway = Arc::new(Gateway::fixed(Policy::default(), Servers::default()));
    gateway.limit.set(max_payload_bytes);
    let identity = Identity {
        version: ProtocolVersion::default(),
        era: Era::Session,
        capabilities: Vec::new(),
        info: Vec::new(),
        is_shared: false,
    };
    let agent = Arc::new(Agent::new(identity, gateway.backlog.clone()));
    let screen = Screen::new(&Upstream::start(
        "shop",
        Server::default(),
        &gateway,
        &agent,
    ));
    let source = Cursor::new(output.to_vec());
    let mut lines = Lines::new(source, gateway.limit.clone(), gateway.backlog.clone());
    std::iter::from_fn(|| lines.next().now_or_never()?)
        .filter_map(|frame| pass_on(Message::parse(frame.ok()?).ok()?, &screen))
        .collect()
}

fn pass_on(message: Message, screen: &Screen) -> Option<Vec<u8>> {
    let cleared = |call: &Call| {
        let ClearedCall { method, params } = screen.call(call).ok()?;
        let call = Call::new(&method, params.into_bytes());
        hollow::unpack_call(&mut hollow::pack_call(call))
    };
    Some(match message {
        Message::Request(id, call) => Message::Request(id, cleared(&call)?).into_bytes(),
        Message::Notification(call) => Message::Notification(cleared(&call)?).into_bytes(),
        Message::Response(id, answer) => {
            let screened = screen.answer(answer, |_, result| result).now_or_never()?;
            let answer = screened.unwrap_or_else(|fault| Err(fault.into()));
            let answer = answer.map(Cleared::into_bytes).map_err(Cleared::into_bytes);
            hollow::fill_for_agent(hollow::response(id, answer)?)
        }
    })
}
