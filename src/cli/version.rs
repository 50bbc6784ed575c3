//! `gate version`: the bare number, for scripts.

use std::process::ExitCode;

use super::{Outcome, print};

pub fn run() -> Outcome {
    print(concat!(env!("CARGO_PKG_VERSION"), "\n"))?;
    Ok(ExitCode::SUCCESS)
}
