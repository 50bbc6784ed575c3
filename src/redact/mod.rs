//! The one pipeline: cells, a policy and what the SQL says go in; spliced bytes and a summary come out.
//!
//! Output is the input with spans replaced. Nothing is parsed into a tree and written anew, since
//! that would lose bytes and cost most of the time.

mod blind;
mod clean;
mod columns;
mod echo;
mod edits;
mod evidence;
mod explain;
mod export;
pub mod guard;
mod identity;
mod judge;
mod mask;
mod pairing;
mod pass;
mod pivot;
mod placeholder;
mod plan;
mod special;
mod stream;
mod summary;
mod waiting;

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::config::Policy;
use crate::format::utf16::Utf16;
use pass::{Level, Pass, Run};

pub use echo::Echoes;
pub use placeholder::Original;
pub use plan::{Plan, PlannedColumn, PlannedResult, Rejection};
pub use stream::{MAX_RECORD_BYTES, PAUSE, Source, Stream};
pub use summary::Summary;

/// Redacts one response. It is cheap to make.
#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    policy: &'a Policy,
    plan: &'a Plan,
    explaining: bool,
    hashing: bool,
    remembering: bool,
    hidden: Option<&'a Echoes>,
}

/// Bytes that have been through the pipeline. Nothing else can make one.
pub struct Redacted {
    bytes: Vec<u8>,
    originals: Vec<Original>,
    summary: Summary,
}

/// A whole JSON value in an MCP message that the protocol gives a meaning.
#[derive(Clone, Debug)]
pub struct Part {
    pub range: Range<usize>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// A protocol field, left alone.
    Exempt,
    /// A string that is a tool's output. Its key is no label.
    Document,
}

/// Why the rest of a response was withheld.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the output was withheld: {0}")]
    Limit(Limit),
    #[error("the output was withheld: redaction failed unexpectedly")]
    Panic,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Limit {
    #[error("one line or value is larger than {} MiB", MAX_RECORD_BYTES >> 20)]
    RecordSize,
    #[error("it nests more than {} levels deep", crate::format::MAX_DEPTH)]
    Nesting,
}

impl<'a> Redactor<'a> {
    pub fn new(policy: &'a Policy, plan: &'a Plan) -> Self {
        Self {
            policy,
            plan,
            explaining: false,
            hashing: policy.hash_values,
            remembering: false,
            hidden: None,
        }
    }

    /// Fills [`Summary::decisions`].
    pub fn explaining(self) -> Self {
        Self {
            explaining: true,
            ..self
        }
    }

    /// Overrides the policy's `hash_values`.
    pub fn hashing(self, hashing: bool) -> Self {
        Self { hashing, ..self }
    }

    /// Keeps the values behind tokens, for [`Redacted::take_originals`].
    pub fn remembering(self) -> Self {
        Self {
            remembering: true,
            ..self
        }
    }

    /// Also masks these values wherever they stand, as they are or escaped.
    pub fn hiding(self, hidden: Option<&'a Echoes>) -> Self {
        Self { hidden, ..self }
    }

    /// Copies `source` to `out` as it comes, in constant memory. On stdout, an output that is one
    /// JSON object gets the summary as its last member.
    pub fn stream(
        &self,
        source: impl Source,
        stream: Stream,
        out: impl io::Write,
    ) -> Result<Summary, Error> {
        guarded(|| stream::copy(Run::new(*self), source, stream, out))
    }

    /// Any output that is whole in memory. No summary is added to it.
    pub fn document(&self, input: &[u8]) -> Result<Redacted, Error> {
        let Some(utf16) = Utf16::detect(input) else {
            return self.whole(input, Level::output(), false);
        };
        let (mut text, mut bytes) = (Vec::new(), Vec::new());
        let used = utf16.decode(input, true, &mut text);
        let redacted = self.whole(&text, Level::output(), false)?;
        utf16.encode(&redacted.bytes, &mut bytes);
        bytes.extend_from_slice(&input[used..]);
        Ok(Redacted { bytes, ..redacted })
    }

    /// One JSON value of an MCP message. All of it is scanned but for the exempt `parts`, which
    /// must be sorted. With `summarise`, the summary becomes the object's last member.
    pub fn message(&self, json: &[u8], parts: &[Part], summarise: bool) -> Result<Redacted, Error> {
        self.whole(json, Level::message(parts), summarise)
    }

    fn whole(&self, input: &[u8], mut level: Level, summarise: bool) -> Result<Redacted, Error> {
        guarded(|| {
            let mut run = Run::new(*self);
            level.root = run.columns.root(level.is_output);
            Pass::read_whole(input, &mut level, &mut run);
            run.check()?;
            let object = level.first_object.filter(|_| summarise);
            let summary = run.conclude(object, true);
            let mut bytes = Vec::with_capacity(input.len() + 256);
            run.edits.splice(input, None, &mut bytes);
            Ok(Redacted {
                bytes,
                originals: run.placeholders.take_originals(),
                summary,
            })
        })
    }
}

/// A panic must withhold the output, and must not take the gateway's other calls down.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::Panic))
}

impl Redacted {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Each distinct value that got a token. Two spellings of one value share their placeholder.
    pub fn take_originals(&mut self) -> Vec<Original> {
        std::mem::take(&mut self.originals)
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}
