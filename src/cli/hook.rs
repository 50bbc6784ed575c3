//! `gate hook`: an agent's event on stdin, the reply on stdout.

use std::io::{self, Read};
use std::panic::catch_unwind;
use std::process::ExitCode;

use super::report::printable_json;
use super::{Failure, Outcome, print};
use crate::harness::{self, Agent};
use crate::process::Descriptor;

/// Every agent stops the call on this status. On any other failure, most run it unfiltered.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent that is calling
    #[arg(long, value_name = "AGENT", default_value = "claude-code")]
    format: Agent,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let replied = catch_unwind(|| reply(arguments.format).map_err(|failure| failure.report()));
    Ok(match replied {
        Ok(Ok(())) => ExitCode::SUCCESS,
        _ => BLOCK.into(),
    })
}

fn reply(agent: Agent) -> Result<(), Failure> {
    let mut payload = Vec::new();
    Descriptor(io::stdin())
        .read_to_end(&mut payload)
        .map_err(|error| Failure::new("cannot read the agent's event").because(error))?;
    match harness::answer(agent, &payload) {
        // `print` would drop a bare control character from the line that is to run.
        Some(reply) => print(&printable_json(&format!("{reply}\n"))),
        None => Ok(()),
    }
}
