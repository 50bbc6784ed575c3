//! CodeBuddy, whose settings, hooks and shell prefix follow Claude Code's.

use serde_json::json;

use super::Agent;
use super::claude::Prefixed;

pub const CODEBUDDY: Prefixed = Prefixed {
    agent: Agent::CodeBuddy,
    project_folder: ".codebuddy",
    prefix: "CODEBUDDY_CODE_SHELL_PREFIX",
    quotes_prefix: false,
    fails_closed: false,
    replacement: |_, text| json!(text),
};
