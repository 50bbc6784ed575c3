//! CodeBuddy, whose settings, hooks and shell prefix follow Claude Code's.

use serde_json::json;

use super::Agent;
use super::claude::Prefixed;
use super::rewrite::quote;

pub const CODEBUDDY: Prefixed = Prefixed {
    agent: Agent::CodeBuddy,
    project_folder: ".codebuddy",
    prefix: "CODEBUDDY_CODE_SHELL_PREFIX",
    // It pastes the prefix into a shell line as it is.
    reads_as_path: |prefix| quote(prefix) == prefix,
    fails_closed: false,
    replacement: |_, text| json!(text),
};
