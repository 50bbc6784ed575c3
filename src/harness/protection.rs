//! Decides whether a shell line needs filtering, and whether it may run at all.
//!
//! The hook and `gate-shell` both ask this before every command, so a line that names nothing of
//! interest is not parsed, and no pattern is compiled for it.

use std::error::Error;
use std::path::Path;

use super::SetupError;
use super::written::{Exports, Written};
use crate::audit::{self, Route};
use crate::config::{Config, ConfigError, Policy, Tools};
use crate::redact::{Plan, Redactor, Rejection, guard};
use crate::shell::{self, Line, Rows, Setting, Sql};

/// All that filtering one line's output takes.
pub struct Protection {
    pub line: Line,
    pub policy: Policy,
    pub plan: Plan,
    sql: Sql,
    /// The line runs a database client, or reads a file that one wrote.
    handles_rows: bool,
}

/// Why a line must not run.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("gate's config is broken, so it cannot filter this command")]
    Config(#[from] ConfigError),
    #[error("gate's policy rejects this query")]
    Query(#[from] Rejection),
    #[error("gate cannot filter this command")]
    Setup(#[from] SetupError),
    #[error("gate cannot tell what this command runs")]
    Limit(#[from] shell::Limit),
    #[error("the command holds a placeholder, which would overwrite or miss the real value")]
    Placeholder,
    #[error("this edit would save a placeholder over real data, as the file was shown masked")]
    PlaceholderInFile,
    #[error("`gate {0}` changes what is protected, so an agent may not run it")]
    ForPeople(String),
    #[error("gate cannot read this call, and it names a protected program")]
    Unreadable,
}

impl Refusal {
    /// What to do about it.
    pub fn hint(&self) -> &str {
        match self {
            Self::Config(error) => &error.hint,
            Self::Query(rejection) => rejection.hint(),
            Self::Setup(error) => error.hint(),
            Self::Limit(_) => "split it into simpler commands, and put long text in a file",
            Self::Placeholder => {
                "select the row by its id, and leave masked columns as they are. With \
                 `hash_values`, an MCP server behind gate takes placeholders; a command never does"
            }
            Self::PlaceholderInFile => {
                "change the file with a command that copies no masked value, or export it again"
            }
            Self::ForPeople(_) => "ask the user to run it in their own terminal",
            Self::Unreadable => "send the command again as plain text",
        }
    }

    /// What, why and the hint, on one line, for the model.
    pub fn explain(&self) -> String {
        let causes = std::iter::successors(self.source(), |&cause| cause.source());
        let causes: String = causes.map(|cause| format!(": {cause}")).collect();
        format!("Refused by gate: {self}{causes}. Hint: {}", self.hint())
    }
}

impl Protection {
    /// `None` if the line, run in `directory`, needs no filtering.
    pub fn if_needed(text: &str, directory: &Path) -> Result<Option<Self>, Refusal> {
        let config = Config::load_in(directory);
        if config.as_ref().is_ok_and(|config| !config.enabled) {
            return Ok(None);
        }
        let (tools, written) = (tools_of(&config, directory), Written::load());
        if !shell::may_be_protected(text, &tools) && !written.may_be_read_by(text) {
            return Ok(None);
        }
        let line = Line::parse(text, Setting::new(&tools, directory))?;
        let exports = written.read_by(&line, directory);
        if !line.is_protected() && exports.is_none() {
            return Ok(None);
        }
        Self::new(text, line, Policy::compile(config?)?, exports).map(Some)
    }

    /// For a line that is to be filtered whatever it runs.
    pub fn of(text: &str, directory: &Path, policy: Policy) -> Result<Self, Refusal> {
        let line = Line::parse(text, Setting::new(&policy.tools, directory))?;
        let exports = Written::load().read_by(&line, directory);
        Self::new(text, line, policy, exports)
    }

    /// Whether text of unknown form so much as names a protected program.
    pub fn may_apply(text: &str) -> bool {
        let config = Config::load();
        config.as_ref().map_or(true, |config| config.enabled)
            && shell::may_be_protected(
                text,
                &tools_of(&config, &std::env::current_dir().unwrap_or_default()),
            )
    }

    /// The program that the line is protected for.
    pub fn tool(&self) -> &str {
        tool_of(&self.line)
    }

    /// Notes the files that the line is about to fill with a database's rows.
    pub fn remember_files(&self) {
        if self.handles_rows {
            Written::remember(&self.line, &self.sql);
        }
    }

    fn new(
        text: &str,
        line: Line,
        policy: Policy,
        exports: Option<Exports>,
    ) -> Result<Self, Refusal> {
        let mut sql = line.sql();
        let note_refusal = || audit::refused(&policy, Route::Bash, tool_of(&line));
        let holds = |text: &str| guard::holds_placeholder(text.as_bytes(), &policy.template);
        if holds(text)
            || line
                .commands
                .iter()
                .flatten()
                .chain(&sql.scripts)
                .any(|it| holds(it))
        {
            note_refusal();
            return Err(Refusal::Placeholder);
        }
        let handles_rows = line.has_database_client() || exports.is_some();
        // The rows of an earlier line's file, or of `curl`, are not followed through this one.
        if (exports.is_some() || !line.has_database_client()) && line.shows_files() {
            let rows = if line.runs_a_script() {
                Rows::Rearranged
            } else {
                Rows::Printed
            };
            sql.rows = sql.rows.max(rows);
        }
        sql.company.programs &= exports.is_none() && line.has_database_client();
        let exports = exports.unwrap_or_default();
        sql.scripts.extend(exports.sql);
        sql.company.files = exports.names;
        let mut plan = Plan::of_line(&sql, &policy).inspect_err(|_| note_refusal())?;
        let redactor = Redactor::new(&policy, &plan);
        let tables = exports.starts.iter().flat_map(|it| redactor.headers(it));
        plan.expect_exports(tables.collect(), &line);
        Ok(Self {
            plan,
            line,
            policy,
            sql,
            handles_rows,
        })
    }
}

fn tool_of(line: &Line) -> &str {
    line.calls.first().map_or("shell", |call| &call.program)
}

fn tools_of(config: &Result<Config, ConfigError>, directory: &Path) -> Tools {
    match config {
        Ok(config) => config.tools.clone(),
        Err(_) => Tools::salvage(directory),
    }
}
