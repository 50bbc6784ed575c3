//! How gate speaks to a person: errors as what failed, why and a hint; warnings; plain output.
//!
//! Messages quote file names, keys and commands that gate did not choose, so control characters in
//! them are escaped and cannot drive a terminal or forge a line.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};
use std::panic::PanicHookInfo;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::config::ConfigError;
use crate::harness::{Refusal, SetupError};
use crate::redact::Rejection;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

/// Why a command could not do its job. It never holds a data value.
#[derive(Debug)]
pub struct Failure {
    what: String,
    causes: Vec<String>,
    hint: Option<String>,
}

impl Failure {
    /// A failure that says what went wrong.
    pub fn new(what: impl Display) -> Self {
        Self {
            what: what.to_string(),
            causes: Vec::new(),
            hint: None,
        }
    }

    /// A failure in an error's own words, with its chain of sources as the causes.
    pub fn of(error: &dyn Error) -> Self {
        std::iter::successors(error.source(), |&cause| cause.source())
            .fold(Self::new(error), Self::because)
    }

    /// Adds a reason, below those given so far.
    pub fn because(mut self, cause: impl Display) -> Self {
        self.causes.push(cause.to_string());
        self
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Writes the failure to stderr and gives the exit status that goes with it.
    pub fn report(&self) -> ExitCode {
        to_stderr(&self.styled());
        ExitCode::FAILURE
    }

    fn styled(&self) -> String {
        let mut text = format!("{ERROR}error{ERROR:#}: {}\n", printable(&self.what));
        for cause in &self.causes {
            let _ = writeln!(text, "  Caused by: {}", printable(cause));
        }
        if let Some(hint) = &self.hint {
            let _ = writeln!(text, "\n{HINT}hint{HINT:#}: {}", printable(hint));
        }
        text
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        anstream::adapter::strip_str(self.styled().trim_end()).fmt(formatter)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::of(&error).hint(&error.hint)
    }
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Self {
        Self::of(&error).hint(error.hint())
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        Self::of(&rejection).hint(rejection.hint())
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::of(&refusal).hint(refusal.hint())
    }
}

/// Reports a panic by its place alone, since its message may quote the data at hand.
pub fn panicked(panic: &PanicHookInfo<'_>) {
    let place = panic.location().map(ToString::to_string);
    Failure::new(format!("gate has a bug at {}", place.unwrap_or_default()))
        .hint("please report it, with the shape of the input but none of its values")
        .report();
}

/// Writes a `warning:` line to stderr.
pub fn warn(message: impl Display) {
    let message = message.to_string();
    to_stderr(&format!(
        "{WARNING}warning{WARNING:#}: {}\n",
        printable(&message)
    ));
}

/// Writes to stderr, with colour only on a terminal.
pub fn to_stderr(text: &str) {
    // With stderr gone there is nowhere left to say so.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes to stdout, with colour only on a terminal. A reader that has left is not a failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new("cannot write to stdout").because(error))
        }
        _ => Ok(()),
    }
}

/// Refuses a subcommand that weakens protection, if an agent is running it.
pub fn only_for_people(subcommand: &str) -> Result<(), Failure> {
    crate::harness::agent_marker().map_or(Ok(()), |marker| {
        Err(
            Failure::new(format!("`gate {subcommand}` does not run inside an agent"))
                .because(format!("`{marker}` is set"))
                .hint("run it in your own terminal"),
        )
    })
}

/// Asks whether to go on with what has just been shown, and fails unless the answer is yes.
pub fn agrees() -> Result<(), Failure> {
    print("Continue? [y/N] ")?;
    let answer = io::stdin().lines().next().and_then(Result::ok);
    match &*answer.unwrap_or_default().trim().to_lowercase() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::new("nothing was changed").hint("answer `y`, or pass `--yes`")),
    }
}

/// Writes a report as JSON.
pub fn print_json(report: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(report).expect("a report is plain data");
    print(&(printable_json(&json) + "\n"))
}

/// The same JSON, with escapes for the characters that JSON leaves bare and a terminal obeys.
pub fn printable_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_unsafe(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Control characters, line separators, and the marks that reorder a line.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Someone else's text, made safe to show on one line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_reads_what_why_and_hint() {
        let failure = Failure::new("cannot start `psql`")
            .because("not found")
            .hint("install it");
        assert_eq!(
            failure.to_string(),
            "error: cannot start `psql`\n  Caused by: not found\n\nhint: install it"
        );
    }

    #[test]
    fn control_characters_stay_text() {
        let failure = Failure::new("a\u{1b}[2Jb\nerror: forged\u{202e} Siobhán");
        assert_eq!(
            failure.to_string(),
            r"error: a\u{1b}[2Jb\nerror: forged\u{202e} Siobhán"
        );
    }
}
