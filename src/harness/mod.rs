//! The coding agents: where each keeps its settings, and how gate gets into its shell path.
//!
//! One file describes each agent, behind [`Harness`]. Installing, answering a hook, checking and
//! uninstalling are written once, over that description.

mod canary;
mod change;
mod changes;
mod claude;
mod codebuddy;
mod codex;
mod copilot;
mod cursor;
mod doctor;
mod empties;
mod error;
mod event;
mod gemini;
mod hook;
mod hook_file;
mod json;
mod opencode;
mod originals;
mod protection;
mod reads;
mod removal;
mod rewrite;
pub mod servers;
mod setup;
mod site;
mod slot;
mod toml;
mod wrapper;
mod writes;
mod written;

use std::path::PathBuf;

use serde_json::Value;

pub use changes::Changes;
pub use codex::redeem_ticket;
pub use doctor::{Checkup, Problem, check, is_installed};
pub use error::SetupError;
pub use hook::answer;
pub use originals::apply_reversibly;
pub use protection::{Protection, Refusal};
pub use removal::Removal;
pub use setup::install;
pub use site::{Scope, Site};
pub use wrapper::Wrapper;

use crate::shell::Line;
use event::{Answer, Event};
use hook_file::HookFile;
use json::json_input;
use setup::projects;

/// What is particular to one agent.
trait Harness {
    /// The entries that make the agent call `gate hook`, unless a plugin does that.
    fn hooks(&self, site: &Site, scope: Scope) -> Option<HookFile>;

    /// Stages whatever else the agent needs. Gives what the person must still do.
    fn install(&self, _: &Site, _: Scope, _: &mut Changes) -> Result<Vec<String>, SetupError> {
        Ok(Vec::new())
    }

    /// Stages the reverse of [`install`](Self::install).
    fn uninstall(&self, _: &Site, _: Scope, _: &mut Changes) -> Result<(), SetupError> {
        Ok(())
    }

    /// The command through which the agent reaches gate, if one is installed.
    fn hook_command(&self, site: &Site, scope: Scope) -> Result<Option<String>, SetupError> {
        self.hooks(site, scope)
            .map_or(Ok(None), |file| file.installed_command())
    }

    /// The `gate-shell` that the agent's settings send every command through.
    fn wrapping(&self, _: &Site) -> Option<slot::Wrapping> {
        None
    }

    /// What keeps an installed gate from working.
    fn problems(&self, _: &Site) -> Result<Vec<Problem>, SetupError> {
        Ok(Vec::new())
    }

    /// How a protected line gets filtered. `None` leaves it as it is, for `gate-shell`.
    fn route(&self, text: &str, line: &Line, site: &Site) -> Option<Answer>;

    /// The answer to an event that is neither before a shell command nor after a read.
    fn other_event(&self, _: &Event) -> Option<Value> {
        None
    }

    /// An answer in the agent's own words.
    fn reply(&self, event: &Event, answer: Answer) -> Value;
}

/// An agent that gate can protect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    Gemini,
    #[value(name = "copilot-cli", alias = "copilot")]
    Copilot,
    #[value(name = "opencode")]
    OpenCode,
    Cursor,
    #[value(name = "codebuddy")]
    CodeBuddy,
}

impl Agent {
    /// The name that `--harness` and `servers.yaml` use.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot-cli",
            Self::OpenCode => "opencode",
            Self::Cursor => "cursor",
            Self::CodeBuddy => "codebuddy",
        }
    }

    /// The folder of the agent's user-level settings.
    pub fn folder(self, site: &Site) -> PathBuf {
        let home = |name| site.home.join(name);
        match self {
            Self::ClaudeCode => site
                .variable("CLAUDE_CONFIG_DIR")
                .unwrap_or(home(".claude")),
            Self::Codex => site.variable("CODEX_HOME").unwrap_or(home(".codex")),
            Self::Gemini => site
                .variable("GEMINI_CLI_HOME")
                .map_or(home(".gemini"), |parent| parent.join(".gemini")),
            Self::Copilot => site.variable("COPILOT_HOME").unwrap_or(home(".copilot")),
            Self::OpenCode => site.variable("OPENCODE_CONFIG_DIR").unwrap_or(
                site.variable("XDG_CONFIG_HOME")
                    .unwrap_or(home(".config"))
                    .join("opencode"),
            ),
            Self::Cursor => home(".cursor"),
            Self::CodeBuddy => site
                .variable("CODEBUDDY_CONFIG_DIR")
                .unwrap_or(home(".codebuddy")),
        }
    }

    fn harness(self) -> &'static dyn Harness {
        match self {
            Self::ClaudeCode => &claude::CLAUDE_CODE,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::OpenCode => &opencode::OpenCode,
            Self::Cursor => &cursor::Cursor,
            Self::CodeBuddy => &codebuddy::CODEBUDDY,
        }
    }
}

/// The variable that shows this process to be an agent's command, if there is one.
pub fn agent_marker() -> Option<&'static str> {
    const MARKERS: [&str; 9] = [
        "CLAUDECODE",
        "CODEBUDDY_SESSION_ID",
        "CODEX_THREAD_ID",
        "COPILOT_CLI",
        "COPILOT_RUN_APP",
        "CURSOR_AGENT",
        "CURSOR_TRACE_ID",
        "GEMINI_CLI",
        "OPENCODE",
    ];
    MARKERS
        .into_iter()
        .find(|marker| std::env::var_os(marker).is_some())
}
