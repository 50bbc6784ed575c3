//! `gate demo`: the main job on sample data, beside what the source sent. It reads and writes no file.

use std::io;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::Outcome;
use super::report::{Failure, print};
use crate::config::Policy;
use crate::gateway::demo::{self, SAMPLES};
use crate::gateway::exposed_name;
use crate::redact::{Plan, Redactor};

const TITLE: Style = Style::new().bold();
const MASK: Style = AnsiColor::Green.on_default();

const SHELL_SQL: &str = "SELECT id, first_name, phone FROM customers";
const SHELL_OUTPUT: &str = " id  | first_name |      phone
-----+------------+-----------------
 101 | Ingrid     | +1 415 555 0117
 102 | Tunde      |
(2 rows)
";

#[derive(clap::Args)]
pub struct Arguments {
    /// Be one of the sample servers
    #[arg(long, hide = true, value_parser = SAMPLES.map(|sample| sample.server))]
    serve: Option<String>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let failed = |error: &dyn std::error::Error| Failure::new("the demo failed").because(error);
    if let Some(sample) = SAMPLES
        .iter()
        .find(|sample| Some(sample.server) == arguments.serve.as_deref())
    {
        demo::serve(sample, io::stdin().lock(), io::stdout()).map_err(|error| failed(&error))?;
        return Ok(ExitCode::SUCCESS);
    }
    let texts = std::env::current_exe().and_then(|gate| demo::run(&gate));
    let mut scenes = Vec::new();
    for (sample, text) in SAMPLES.iter().zip(texts.map_err(|error| failed(&error))?) {
        let tool = exposed_name(sample.server, sample.tool);
        scenes.push((
            format!("MCP call {tool}: {}", sample.argument.1),
            sample.output,
            text,
        ));
    }
    let policy = Policy::default();
    let plan = Plan::new(&[SHELL_SQL], None, &policy).map_err(|error| failed(&error))?;
    let table = Redactor::new(&policy, &plan).document(SHELL_OUTPUT.as_bytes());
    let table =
        String::from_utf8_lossy(table.map_err(|error| failed(&error))?.bytes()).into_owned();
    scenes.push((
        format!("Shell: psql -c \"{SHELL_SQL}\""),
        SHELL_OUTPUT,
        table,
    ));

    let sent = scenes.iter().flat_map(|(_, sent, _)| sent.lines());
    let width = sent.map(UnicodeWidthStr::width).max().unwrap_or_default();
    for (title, sent, received) in &scenes {
        print(&format!(
            "{TITLE}{title}{TITLE:#}\n\n{}\n",
            side_by_side(sent, received, width)
        ))?;
    }
    print("The calls went through the real gateway, to two servers built into this program.\n")?;
    Ok(ExitCode::SUCCESS)
}

fn side_by_side(sent: &str, received: &str, width: usize) -> String {
    let rule = "─".repeat(width);
    let heading = [("The source sent", "The model gets"), (&rule, &rule)];
    let row = |(left, right): (&str, &str)| {
        format!("  {left:width$}   {}\n", highlighted(right.trim_end()))
    };
    heading
        .into_iter()
        .chain(sent.lines().zip(received.lines()))
        .map(row)
        .collect()
}

fn highlighted(line: &str) -> String {
    let piece = |piece: &str| match piece.split_once("[PII:") {
        Some((before, label)) => format!("{before}{MASK}[PII:{label}{MASK:#}"),
        None => piece.to_owned(),
    };
    line.split_inclusive(']').map(piece).collect()
}
