//! An old server's questions to a stateless agent.
//!
//! The server waits in mid-call, and the agent can only be asked in a result. So the call is set
//! aside, and taken up when the agent comes back with its `requestState`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::CAPABILITIES;
use crate::config::secret::random_secret;
use crate::gateway::forward::Job;
use crate::gateway::json::{self};
use crate::gateway::screen::{Cleared, Screen, Unscanned};
use crate::gateway::session::Session;
use crate::gateway::upstream::{Exchange, Question};
use crate::gateway::wire::message::Call;
use crate::gateway::{Fault, lock};

/// What the `requestState` of a call that gate has parked begins with.
const PARKED: &str = "gate-parked-";
const LONGEST_PARKING: Duration = Duration::from_secs(3600);
const MOST_PARKED: usize = 1024;

/// Calls to old servers that wait for a stateless agent to come back with answers.
#[derive(Default)]
pub struct Parked(Arc<Mutex<HashMap<String, ParkedCall>>>);

struct ParkedCall {
    server: String,
    /// `None` if the questions came before the call was sent.
    exchange: Option<Exchange>,
    /// The result answers the first request, whatever the one that fetches it says.
    screen: Screen,
    questions: Vec<Question>,
    _expiry: AbortOnDropHandle<()>,
}

pub enum Resumed {
    Unsent,
    InFlight(Box<Exchange>),
    /// The agent came back without every answer, and is asked again.
    Unanswered(Cleared),
}

/// Only these methods may be answered with `input_required`.
pub fn can_park(call: &Call) -> bool {
    matches!(
        call.method.as_str(),
        "tools/call" | "prompts/get" | "resources/read"
    )
}

/// Why a stateless agent cannot be asked this during `request`, if it cannot.
pub fn refusal(question: &Call, request: &Call) -> Option<Fault> {
    let capability = match question.method.as_str() {
        "elicitation/create" => "elicitation",
        "sampling/createMessage" => "sampling",
        "roots/list" => "roots",
        _ => return Some(Fault::unknown_method()),
    };
    let is_declared = request
        .params()
        .object("_meta")
        .object(CAPABILITIES)
        .has(capability);
    (!is_declared || !can_park(request)).then(Fault::unknown_method)
}

/// Sets a call aside, and gives the result that puts its questions to the agent.
pub fn park(
    session: &Session,
    job: &Job,
    exchange: Option<Exchange>,
    questions: Vec<Question>,
) -> Result<Cleared, Fault> {
    let own = |text: &str| Cleared::unscanned(Unscanned::OwnWords, json::quote(text));
    let mut inputs = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        let params = Call::new(&question.call.method, question.call.params().bytes());
        let cleared = job.screen.call(&params)?;
        let input = Cleared::object(&[
            ("method", &own(&cleared.method)),
            ("params", &cleared.params),
        ]);
        inputs.push((input_name(index), input));
    }
    let inputs: Vec<_> = inputs
        .iter()
        .map(|(name, input)| (name.as_str(), input))
        .collect();

    let state = format!("{PARKED}{}", random_secret());
    let mut parked = lock(&session.parked.0);
    if parked.len() >= MOST_PARKED {
        return Err(job.upstream.fault("has too many unanswered questions"));
    }
    exchange
        .iter()
        .for_each(|exchange| exchange.set_parked(true));
    let (table, key) = (Arc::downgrade(&session.parked.0), state.clone());
    let expiry = tokio::spawn(async move {
        tokio::time::sleep(LONGEST_PARKING).await;
        if let Some(table) = table.upgrade() {
            lock(&table).remove(&key);
        }
    });
    let call = ParkedCall {
        server: job.upstream.name.clone(),
        exchange,
        screen: job.screen.clone(),
        questions,
        _expiry: AbortOnDropHandle::new(expiry),
    };
    parked.insert(state.clone(), call);
    Ok(Cleared::object(&[
        ("resultType", &own("input_required")),
        ("inputRequests", &Cleared::object(&inputs)),
        ("requestState", &own(&state)),
    ]))
}

/// Takes up a parked call if the request continues one, and hands the server its answers.
pub fn resume(session: &Session, job: &mut Job) -> Result<Resumed, Fault> {
    let params = job.call.params();
    let Some(state) = params
        .string("requestState")
        .filter(|state| state.starts_with(PARKED))
    else {
        return Ok(Resumed::Unsent);
    };
    let call = lock(&session.parked.0)
        .remove(&*state)
        .filter(|call| call.server == job.upstream.name);
    let call = call.ok_or_else(|| Fault::invalid("Invalid or expired requestState"))?;
    let responses = params.object("inputResponses");
    let mut unanswered = Vec::new();
    for (index, question) in call.questions.into_iter().enumerate() {
        match responses.get(&input_name(index)) {
            Some(response) => drop(question.reply.send(Ok(response.to_vec()))),
            None if question.reply.is_closed() => {}
            None => unanswered.push(question),
        }
    }
    job.call.params = params.edited(&[("requestState", None), ("inputResponses", None)]);
    if call.exchange.is_some() {
        job.screen = call.screen;
    }
    if !unanswered.is_empty() {
        return park(session, job, call.exchange, unanswered).map(Resumed::Unanswered);
    }
    call.exchange
        .iter()
        .for_each(|exchange| exchange.set_parked(false));
    Ok(call
        .exchange
        .map(Box::new)
        .map_or(Resumed::Unsent, Resumed::InFlight))
}

fn input_name(index: usize) -> String {
    format!("input-{}", index + 1)
}
