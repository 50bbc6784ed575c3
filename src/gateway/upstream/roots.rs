//! Sees to it that a server of the old era knows the agent's roots before it gets a call.
//!
//! Such a server asks once, right after the handshake. Without gate the answer is there long before
//! the first call. With gate, a call may already be waiting when the server starts, and a stateless
//! agent can be asked only when it calls, by which time the server may have given up.

use std::time::Duration;

use tokio::sync::{OnceCell, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Connection, Question};
use crate::gateway::bridge::Era;
use crate::gateway::json::Object;
use crate::gateway::lock;
use crate::gateway::wire::message::Call;

pub const METHOD: &str = "roots/list";
/// A server does not say when it has applied the answer; the filesystem server takes a few ms.
const TIME_TO_APPLY: Duration = Duration::from_millis(150);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Roots {
    state: watch::Sender<State>,
    /// Set once the server has had its chance to ask.
    has_caught_up: OnceCell<()>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Unasked,
    Open,
    Closed(Instant),
}

impl Roots {
    pub fn note_asked(&self) {
        self.state.send_replace(State::Open);
    }

    pub fn note_closed(&self) {
        self.state.send_replace(State::Closed(Instant::now()));
    }
}

impl Connection {
    /// Waits until a call can be sent, or gives the questions that the agent must answer first.
    pub async fn questions_before_call(&self) -> Vec<Question> {
        let (upstream, roots) = (&self.inbox.upstream, &self.inbox.roots);
        let take_held = || std::mem::take(&mut *lock(&upstream.held_questions));
        if self.era == Era::Stateless {
            return Vec::new();
        }
        if Object::or_empty(&upstream.agent.identity.capabilities).has("roots") {
            let catch_up = || Box::pin(self.catch_up());
            roots.has_caught_up.get_or_init(catch_up).await;
        }
        let mut held = take_held();
        if held
            .iter()
            .any(|question| question.call.method == METHOD && question.reply.is_closed())
        {
            Box::pin(self.notify(Call::new("notifications/roots/list_changed", ""))).await;
            Box::pin(self.catch_up()).await;
            held.extend(take_held());
        }
        held.retain(|question| !question.reply.is_closed());
        if held.is_empty() && !matches!(*roots.state.borrow(), State::Unasked) {
            let mut states = roots.state.subscribe();
            let closing = async {
                states
                    .wait_for(|state| !matches!(state, State::Open))
                    .await
                    .map(|state| *state)
            };
            if let Ok(Ok(State::Closed(when))) = timeout(LONGEST_WAIT, closing).await
                && when.elapsed() < TIME_TO_APPLY
            {
                sleep_until(when + TIME_TO_APPLY).await;
            }
        }
        held
    }

    /// Once a ping is answered, the server has acted on what came before. The second gives a
    /// question that was sent in the same moment the time to be sorted.
    async fn catch_up(&self) {
        let ping = Call::new("ping", "");
        let twice = async { self.request(&ping).await.and(self.request(&ping).await) };
        let _ = timeout(LONGEST_WAIT / 4, twice).await;
    }
}
