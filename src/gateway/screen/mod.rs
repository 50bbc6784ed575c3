//! The one door between a server's bytes and an agent.
//!
//! Whatever writes to an agent takes a [`Cleared`], and only this module makes one: from what the
//! redactor returns, or through [`Cleared::unscanned`], the deliberate bypass. The screen knows the
//! protocol's shapes and nothing of personal data.

mod marker;

use std::sync::Arc;
use std::time::Instant;

use super::json::{self, Object};
use super::shapes::{self, Shape};
use super::upstream::Upstream;
use super::wire::aside::{LONG_TO_REDACT, aside};
use super::wire::message::{Answer, Call};
use super::{Fault, lock};
use crate::audit::{Event, Route};
use crate::config::Policy;
use crate::redact::{self, Plan, Redacted, Redactor};
use marker::Marked;

/// JSON that an agent may see.
#[derive(Clone)]
pub struct Cleared(Vec<u8>);

/// The reasons for which bytes may skip the redactor.
pub enum Unscanned {
    /// gate wrote them.
    OwnWords,
    /// They define tools, prompts or templates.
    Definitions,
    /// The user has switched redaction off.
    SwitchedOff,
}

/// A request or notification that an agent may see.
#[derive(Clone)]
pub struct ClearedCall {
    pub method: String,
    pub params: Cleared,
}

/// A result, or else an error object, that an agent may see.
pub type ClearedAnswer = Result<Cleared, Cleared>;

impl Cleared {
    pub fn unscanned(_why: Unscanned, bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// An object of these members.
    pub fn object(members: &[(&str, &Cleared)]) -> Self {
        let members = members.iter().map(|(key, value)| (*key, value.bytes()));
        Self(json::object(&members.collect::<Vec<_>>()))
    }

    /// One object whose array under `key` has the elements of all of theirs.
    pub fn joined(key: &str, pages: &[Cleared]) -> Self {
        let entries = pages
            .iter()
            .flat_map(|page| Object::or_empty(&page.0).array(key));
        Self(json::object(&[(key, &json::array(entries))]))
    }

    /// Puts protocol fields of gate's own first in an object, without reading the rest of it.
    pub fn led_by(mut self, members: &'static str) -> Self {
        if let Some(rest) = self.0.strip_prefix(b"{").filter(|_| !members.is_empty()) {
            let comma = if rest.trim_ascii() == b"}" { "" } else { "," };
            self.0.splice(1..1, members.bytes().chain(comma.bytes()));
        }
        self
    }

    /// Sets one of gate's own fields in `_meta`.
    pub fn tagged(&self, key: &str, value: &impl serde::Serialize) -> Self {
        let call = Call::new("", self.0.clone());
        Self(call.with_meta(&[(key, Some(&json::encode(value)))]).params)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl From<Redacted> for Cleared {
    fn from(redacted: Redacted) -> Self {
        Self(redacted.into_bytes())
    }
}

impl From<Fault> for Cleared {
    fn from(fault: Fault) -> Self {
        Self::unscanned(Unscanned::OwnWords, fault.to_json())
    }
}

impl From<redact::Error> for Fault {
    fn from(error: redact::Error) -> Self {
        Self::internal(format_args!("the server's message is withheld: {error}"))
    }
}

/// Screens what one server sends, with what is known of the request behind it.
#[derive(Clone)]
pub struct Screen {
    upstream: Arc<Upstream>,
    pub plan: Arc<Plan>,
    /// The argument whose completions are asked for.
    pub argument: Option<String>,
    /// The outcome is for no agent, so its URIs must claim nothing.
    pub is_trial: bool,
}

impl Screen {
    pub fn new(upstream: &Arc<Upstream>) -> Self {
        Self {
            upstream: upstream.clone(),
            plan: Arc::default(),
            argument: None,
            is_trial: false,
        }
    }

    /// Screens an answer. `finish` may add to a result once it has seen the original's members.
    pub async fn answer(
        &self,
        answer: Answer,
        finish: impl FnOnce(&Object, Cleared) -> Cleared + Send + 'static,
    ) -> Result<ClearedAnswer, Fault> {
        let (Ok(bytes) | Err(bytes)) = &answer;
        let size = bytes.len();
        let work = move |screen: &Self| match answer {
            Ok(result) => {
                let object = Object::parse(&result);
                let (cleared, _) = screen.clear(&result, object.as_ref(), shapes::RESULT, true)?;
                Ok(Ok(match object {
                    Some(object) => finish(&object, cleared),
                    None => cleared,
                }))
            }
            Err(error) => Ok(Err(screen.value(&error, shapes::ERROR)?.0)),
        };
        self.sized(size, work).await
    }

    /// Does `work` on a payload of this size, which counts toward the backlog meanwhile.
    pub async fn sized<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let (screen, _held) = (self.clone(), self.upstream.gateway.backlog.hold(size));
        aside(size >= LONG_TO_REDACT, move || work(&screen)).await
    }

    /// Screens a server's request or notification.
    pub fn call(&self, call: &Call) -> Result<ClearedCall, Fault> {
        let params = match call.params.is_empty() {
            true => Cleared(Vec::new()),
            false => self.value(&call.params, shapes::of_params(&call.method))?.0,
        };
        let method = call.method.clone();
        Ok(ClearedCall { method, params })
    }

    /// Screens any JSON, and counts what was masked.
    pub fn value(&self, bytes: &[u8], shape: Shape) -> Result<(Cleared, u64), Fault> {
        self.clear(bytes, Object::parse(bytes).as_ref(), shape, false)
    }

    /// Screens plain text, for a message of gate's own or for the user's terminal.
    pub fn text(&self, text: &[u8]) -> Result<String, Fault> {
        let policy = self.upstream.gateway.policy();
        if !self.upstream.is_redacted(&policy) {
            return Ok(String::from_utf8_lossy(text).into_owned());
        }
        let redacted = self.redact(&policy, |redactor| redactor.document(text))?;
        Ok(String::from_utf8_lossy(redacted.bytes()).into_owned())
    }

    /// Runs the redactor. Values that were sent to the server are masked wherever it repeats them,
    /// and those behind new tokens are kept for the calls to come.
    fn redact(
        &self,
        policy: &Policy,
        work: impl FnOnce(Redactor) -> Result<Redacted, redact::Error>,
    ) -> Result<Redacted, Fault> {
        let vault = &self.upstream.vault;
        let (echoes, is_hashed) = (lock(vault).echoes(), self.upstream.is_hashed(policy));
        let redactor = Redactor::new(policy, &self.plan)
            .hashing(is_hashed)
            .hiding(echoes.as_deref());
        let mut redacted = work(if is_hashed {
            redactor.remembering()
        } else {
            redactor
        })?;
        lock(vault).remember(redacted.take_originals());
        Ok(redacted)
    }

    fn clear(
        &self,
        bytes: &[u8],
        object: Option<&Object>,
        shape: Shape,
        summarise: bool,
    ) -> Result<(Cleared, u64), Fault> {
        let began = Instant::now();
        let policy = self.upstream.gateway.policy();
        let active = self.upstream.is_redacted(&policy).then_some(&*policy);
        let Marked {
            bytes,
            parts,
            mut summary,
        } = marker::mark(self, active, bytes, object, shape)?;
        if active.is_none() {
            return Ok((Cleared::unscanned(Unscanned::SwitchedOff, bytes), 0));
        }
        // What was masked while marking has to be counted in the one summary.
        let is_whole = summary.is_empty();
        let redacted = self.redact(&policy, |redactor| {
            redactor.message(&bytes, &parts, summarise && is_whole)
        })?;
        summary.merge(redacted.summary().clone());
        let count = summary.redacted;
        // Every result is an event; an error or a notification only if it held something.
        if summarise || count > 0 {
            let (name, took) = (&self.upstream.name, began.elapsed());
            let event = Event::response(&policy, Route::Mcp, name, &summary, took);
            self.upstream.gateway.record(event);
        }
        if is_whole || !summarise || !policy.include_summary {
            return Ok((redacted.into(), count));
        }
        let summary = summary.to_json();
        let summarised =
            Object::or_empty(redacted.bytes()).with("_gate_summary", summary.as_bytes());
        Ok((Cleared(summarised), count))
    }
}
