//! The coding agents: where each keeps its settings, and how gate gets into its shell path.

mod changes;
mod site;

use std::path::PathBuf;

pub use changes::{Changes, SetupError, json_input};
pub use site::{Scope, Site};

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
        }
    }
}
