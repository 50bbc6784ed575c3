//! The one door between a server's bytes and an agent.
//!
//! Whatever writes to an agent takes a [`Cleared`], and only this module makes one: from what the
//! redactor returns, or through [`Cleared::unscanned`], the deliberate bypass. The screen knows the
//! protocol's shapes and nothing of personal data.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use super::json::{self, Object};
use super::shapes::{self, Field, Shape};
use super::upstream::Upstream;
use super::wire::aside::{LONG_TO_REDACT, aside};
use super::wire::message::{Answer, Call};
use super::{Fault, lock, routes};
use crate::audit::{Event, Route};
use crate::config::Policy;
use crate::redact::{self, Part, Plan, Redacted, Redactor, Role, Summary};

/// Deeper than the protocol nests; what lies below is scanned like any JSON.
const DEEPEST: usize = 8;
/// The keys under which servers repeat a tool's text in `structuredContent`.
const WRAPPERS: [&str; 4] = ["result", "content", "text", "output"];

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
        let mut marker = Marker {
            screen: self,
            policy: self.upstream.is_redacted(&policy).then_some(&*policy),
            whole: bytes,
            marks: Vec::new(),
            texts: Vec::new(),
            structured: Vec::new(),
            summary: Summary::default(),
        };
        if let Some(object) = object {
            marker.object(object, shape, 0)?;
            marker.repeats();
        }
        let (bytes, parts) = apply(bytes, marker.marks);
        if marker.policy.is_none() {
            return Ok((Cleared::unscanned(Unscanned::SwitchedOff, bytes), 0));
        }
        // What was masked while marking has to be counted in the one summary.
        let mut summary = marker.summary;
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

enum Mark {
    Exempt,
    Document,
    /// Put in the value's place, and exempt: it has been screened on its own.
    Replace(Vec<u8>),
}

/// Walks a message by its shape, and notes the values that are not to be scanned as plain JSON.
struct Marker<'a> {
    screen: &'a Screen,
    /// `None` if redaction is off; names are still translated then.
    policy: Option<&'a Policy>,
    whole: &'a [u8],
    marks: Vec<(Range<usize>, Mark)>,
    texts: Vec<&'a [u8]>,
    structured: Vec<&'a [u8]>,
    summary: Summary,
}

impl<'a> Marker<'a> {
    fn object(&mut self, object: &Object<'a>, shape: Shape, depth: usize) -> Result<(), Fault> {
        for (key, value) in object.iter() {
            let Some((_, field)) = shape.iter().find(|(name, _)| *name == key) else {
                continue;
            };
            if let Some(mark) = self.field(*field, value, object, depth)? {
                self.marks.push((json::range_in(self.whole, value), mark));
            }
        }
        Ok(())
    }

    fn field(
        &mut self,
        field: Field,
        value: &'a [u8],
        parent: &Object<'a>,
        depth: usize,
    ) -> Result<Option<Mark>, Fault> {
        let is_string = value.starts_with(b"\"");
        let is_number = matches!(value.first(), Some(b'-' | b'0'..=b'9'));
        let is_media = || parent.is("type", "image") || parent.is("type", "audio");
        Ok(match field {
            Field::Definition => Some(Mark::Exempt),
            Field::Protocol if is_string || is_number => Some(Mark::Exempt),
            Field::Count if is_number => Some(Mark::Exempt),
            Field::Media if is_string && is_media() => Some(Mark::Exempt),
            Field::Text if is_string => {
                self.texts.push(value);
                Some(Mark::Document)
            }
            Field::Structured => {
                self.structured.push(value);
                None
            }
            Field::Blob if is_string => {
                self.blob(value, &parent.string("mimeType").unwrap_or_default())?
            }
            Field::Suggestions => self.suggestions(value)?,
            Field::Uri => json::string(value).map(|uri| self.uri(&uri)).transpose()?,
            Field::TaskId => json::string(value).map(|id| {
                let exposed = routes::expose_task(&self.screen.upstream, &id, &self.screen.plan);
                renamed(&id, &exposed)
            }),
            Field::Nested(shape) if depth < DEEPEST => {
                let items = json::elements(value).unwrap_or_else(|| vec![value]);
                for object in items.into_iter().filter_map(Object::parse) {
                    self.object(&object, shape, depth + 1)?;
                }
                None
            }
            Field::Requests if depth < DEEPEST => {
                for (_, request) in Object::or_empty(value).iter() {
                    let request = Object::or_empty(request);
                    let shape = shapes::of_params(&request.string("method").unwrap_or_default());
                    // The name is the server's to choose, and is no label for what stands under it.
                    if let Some(params) = request.get("params") {
                        let (cleared, _) = self.screen.value(params, shape)?;
                        let mark = Mark::Replace(cleared.0);
                        self.marks.push((json::range_in(self.whole, params), mark));
                    }
                    let method = request
                        .get("method")
                        .map(|method| json::range_in(self.whole, method));
                    self.marks.extend(method.map(|range| (range, Mark::Exempt)));
                }
                None
            }
            _ => None,
        })
    }

    /// A copy of a text block must be read as the block is, or the two would differ.
    fn repeats(&mut self) {
        for structured in self.structured.iter().filter(|_| !self.texts.is_empty()) {
            let candidates = WRAPPERS
                .iter()
                .flat_map(|key| json::strings_under(structured, key));
            let mut texts: Option<HashSet<&[u8]>> = None;
            for value in candidates {
                if texts
                    .get_or_insert_with(|| self.texts.iter().copied().collect())
                    .contains(value)
                {
                    self.marks
                        .push((json::range_in(self.whole, value), Mark::Document));
                }
            }
        }
    }

    /// The redacted form of `bytes`, if it differs.
    fn document(&mut self, bytes: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        let Some(policy) = self.policy.filter(|_| !bytes.is_empty()) else {
            return Ok(None);
        };
        let redacted = self
            .screen
            .redact(policy, |redactor| redactor.document(bytes))?;
        if redacted.summary().redacted == 0 {
            return Ok(None);
        }
        self.summary.merge(redacted.summary().clone());
        Ok(Some(redacted.into_bytes()))
    }

    fn uri(&mut self, uri: &str) -> Result<Mark, Fault> {
        let plain: Cow<[u8]> = percent_encoding::percent_decode_str(uri).into();
        let upstream = &self.screen.upstream;
        // In text, `users://ann@example.com` reads as a login at a host. Here it is more often a person.
        let host = memchr::memmem::find(&plain, b"://").map(|scheme| &plain[scheme + 3..]);
        let address = host.filter(|rest| rest.contains(&b'@')).unwrap_or_default();
        let is_personal = self.document(&plain)?.is_some() || self.document(address)?.is_some();
        let exposed = match is_personal {
            _ if self.screen.is_trial => uri.into(),
            true => upstream.agent.uris.hide(&upstream.name, uri).into(),
            false => upstream.agent.uris.expose(&upstream.name, uri),
        };
        Ok(renamed(uri, &exposed))
    }

    /// Servers often mislabel a file, so what decodes to UTF-8 is text whatever its type.
    fn blob(&mut self, value: &[u8], media_type: &str) -> Result<Option<Mark>, Fault> {
        let mut text = json::string(value).unwrap_or_default().into_owned();
        text.retain(|character| !character.is_ascii_whitespace() && character != '=');
        let standard = text.replace('-', "+").replace('_', "/");
        let Ok(bytes) = BASE64_STANDARD_NO_PAD.decode(standard) else {
            return Ok(Some(Mark::Document));
        };
        let media_type = media_type.to_ascii_lowercase();
        let named = [
            "text/", "json", "/xml", "+xml", "yaml", "csv", "/sql;", "message/",
        ];
        let is_text = named.iter().any(|name| media_type.contains(name))
            || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
            || str::from_utf8(&bytes).is_ok();
        let redacted = if is_text {
            self.document(&bytes)?
        } else {
            None
        };
        Ok(Some(redacted.map_or(Mark::Exempt, |bytes| {
            Mark::Replace(json::quote(&BASE64_STANDARD.encode(bytes)))
        })))
    }

    fn suggestions(&mut self, values: &[u8]) -> Result<Option<Mark>, Fault> {
        let Some(argument) = &self.screen.argument else {
            return Ok(None);
        };
        let redacted = self.document(&json::object(&[(argument, values)]))?;
        Ok(redacted.and_then(|labelled| {
            let (_, values) = Object::parse(&labelled)?.iter().next()?;
            Some(Mark::Replace(values.to_vec()))
        }))
    }
}

fn renamed(old: &str, new: &str) -> Mark {
    match old == new {
        true => Mark::Exempt,
        false => Mark::Replace(json::quote(new)),
    }
}

/// Makes the replacements, and gives the marks as ranges of the outcome.
fn apply(bytes: &[u8], mut marks: Vec<(Range<usize>, Mark)>) -> (Cow<'_, [u8]>, Vec<Part>) {
    marks.sort_by_key(|(range, _)| range.start);
    let mut rewritten = Vec::new();
    let mut copied = 0;
    let mut parts = Vec::with_capacity(marks.len());
    for (range, mark) in marks {
        let start = rewritten.len() + range.start - copied;
        let (length, role) = match mark {
            Mark::Exempt => (range.len(), Role::Exempt),
            Mark::Document => (range.len(), Role::Document),
            Mark::Replace(value) => {
                rewritten.extend_from_slice(&bytes[copied..range.start]);
                rewritten.extend_from_slice(&value);
                copied = range.end;
                (value.len(), Role::Exempt)
            }
        };
        let range = start..start + length;
        parts.push(Part { range, role });
    }
    if copied == 0 {
        return (Cow::Borrowed(bytes), parts);
    }
    rewritten.extend_from_slice(&bytes[copied..]);
    (Cow::Owned(rewritten), parts)
}
