//! Walks a message by its shape, and notes the values that are not to be scanned as plain JSON.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use super::Screen;
use crate::config::Policy;
use crate::gateway::json::{self, Object};
use crate::gateway::shapes::{self, Field, Shape};
use crate::gateway::{Fault, routes};
use crate::redact::{Part, Role, Summary};

/// Deeper than the protocol nests; what lies below is scanned like any JSON.
const DEEPEST: usize = 8;
/// The keys under which servers repeat a tool's text in `structuredContent`.
const WRAPPERS: [&str; 4] = ["result", "content", "text", "output"];

/// A message that is ready for the redactor.
pub struct Marked<'a> {
    /// With names translated, and with what had to be screened on its own put in.
    pub bytes: Cow<'a, [u8]>,
    pub parts: Vec<Part>,
    /// What has been masked already.
    pub summary: Summary,
}

/// `object` is `bytes`, if they are one. Without a `policy`, only names are translated.
pub fn mark<'a>(
    screen: &'a Screen,
    policy: Option<&'a Policy>,
    bytes: &'a [u8],
    object: Option<&Object<'a>>,
    shape: Shape,
) -> Result<Marked<'a>, Fault> {
    let mut marker = Marker {
        screen,
        policy,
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
    Ok(Marked {
        bytes,
        parts,
        summary: marker.summary,
    })
}

enum Mark {
    Exempt,
    Document,
    /// Put in the value's place, and exempt: it has been screened on its own.
    Replace(Vec<u8>),
}

struct Marker<'a> {
    screen: &'a Screen,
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
