//! `gate doctor`: sends a canary down each installed route, and says what is in the way.

use std::fmt::Write;
use std::process::ExitCode;

use clap::ValueEnum;
use clap::builder::styling::{AnsiColor, Style};

use super::report::printable;
use super::{Outcome, load_policy, print};
use crate::harness::{self, Agent, Problem, Scope, Site};

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn run() -> Outcome {
    let (site, policy) = (Site::current()?, load_policy()?);
    let mut report = Report::default();
    if !policy.enabled {
        let problem = Problem::new("`enabled: false` switches gate off", "remove that setting");
        report.section("config", &[], &[problem]);
    }
    for &agent in Agent::value_variants() {
        let shell = harness::check(agent, &site);
        let servers = harness::servers::check(agent, &site);
        let has_gateway = servers.as_ref().is_ok_and(|it| it.has_gateway);
        if shell.is_none() && !has_gateway {
            continue;
        }
        let has_shell = shell.is_some();
        let (scopes, mut problems) = shell.map(|it| (it.proven, it.problems)).unwrap_or_default();
        let proof = |scope: &Scope| match scope {
            Scope::User => "a shell canary came back masked",
            Scope::Project => "a shell canary came back masked, by the project's settings",
        };
        let mut proofs: Vec<_> = scopes.iter().map(proof).collect();
        match servers {
            Ok(servers) => {
                proofs.extend(
                    servers
                        .is_proven
                        .then_some("an MCP canary came back masked"),
                );
                problems.extend(servers.problems);
            }
            Err(error) => problems.push(error.into()),
        }
        problems.dedup_by(|one, other| one.what == other.what);
        report.section(agent.name(), &proofs, &problems);
        if !has_shell {
            let command = format!("gate init --harness {}", agent.name());
            let _ = writeln!(
                report.text,
                "  note     shell commands are not filtered; `{command}` does that"
            );
        }
    }
    if report.text.is_empty() {
        let problem = Problem::new("gate is not set up in any agent", "run `gate init`");
        report.section("agents", &[], &[problem]);
    }
    print(&report.text)?;
    Ok(if report.has_problem {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

#[derive(Default)]
struct Report {
    text: String,
    has_problem: bool,
}

impl Report {
    fn section(&mut self, title: &str, proofs: &[&str], problems: &[Problem]) {
        let _ = writeln!(self.text, "{title}");
        for proof in proofs {
            let _ = writeln!(self.text, "  {GOOD}ok{GOOD:#}       {proof}");
        }
        for Problem { what, fix } in problems {
            let (what, fix) = (printable(what), printable(fix));
            let _ = writeln!(
                self.text,
                "  {BAD}problem{BAD:#}  {what}\n           fix: {fix}"
            );
            self.has_problem = true;
        }
    }
}
