//! `gate log`: the log's events, as they come.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use super::report::{printable, printable_json};
use super::{Failure, Outcome};
use crate::audit::{self, Event, Follower, Route};
use crate::harness::SetupError;

const POLL_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep showing events as they come
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// How many past events to show
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 50)]
    lines: usize,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let path = log_path()?;
    let (mut follower, mut most) = (Follower::new(path.clone()), arguments.lines);
    loop {
        let mut events = VecDeque::new();
        let mut keep = |event| {
            events.push_back(event);
            events.drain(..events.len().saturating_sub(most));
        };
        follower.poll(&mut keep).map_err(unreadable(&path))?;
        let text: String = events
            .iter()
            .map(|event| line(event, arguments.json))
            .collect();
        let has_reader = io::stdout().write_all(text.as_bytes()).is_ok();
        if !arguments.follow || !has_reader {
            return Ok(ExitCode::SUCCESS);
        }
        most = usize::MAX;
        thread::sleep(POLL_EVERY);
    }
}

fn line(event: &Event, as_json: bool) -> String {
    if as_json {
        let json = serde_json::to_string(event).expect("an event is plain data");
        return printable_json(&json) + "\n";
    }
    let kinds = event
        .types
        .iter()
        .map(|(kind, count)| format!("{kind} {count}"));
    let what = match (event.outcome, event.fields_redacted) {
        (Some(audit::Outcome::Rejected), _) => "refused".to_owned(),
        (_, 0) => "nothing to mask".to_owned(),
        (_, count) => format!("masked {count}: {}", Vec::from_iter(kinds).join(", ")),
    };
    let route = if event.path == Route::Mcp {
        "mcp"
    } else {
        "bash"
    };
    let (time, tool) = (audit::time(event.ts), printable(&event.tool));
    format!("{time}  {route:4}  {tool:10}  {}\n", printable(&what))
}

pub fn log_path() -> Result<PathBuf, Failure> {
    Ok(audit::log_path().ok_or(SetupError::NoHome)?)
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::new(format!("cannot read `{}`", path.display())).because(error)
}
