//! An agent's part in running a line, as observed of the real ones: call the hook, then do as it says.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{Ran, Run, Scratch};

pub const AGENTS: [&str; 7] = [
    "claude-code",
    "codex",
    "gemini",
    "copilot-cli",
    "opencode",
    "cursor",
    "codebuddy",
];

/// One agent in a scratch home.
pub struct Agent<'a> {
    scratch: &'a Scratch,
    pub name: &'a str,
    pub variables: Vec<(&'static str, String)>,
}

impl<'a> Agent<'a> {
    /// After `gate init`.
    pub fn installed(scratch: &'a Scratch, name: &'a str) -> Self {
        scratch.gate(&["init", "--harness", name]).run().success();
        let mut agent = Self::bare(scratch, name);
        for (name, folder, variable) in [
            ("claude-code", ".claude", "CLAUDE_CODE_SHELL_PREFIX"),
            ("codebuddy", ".codebuddy", "CODEBUDDY_CODE_SHELL_PREFIX"),
        ] {
            if name == agent.name {
                let settings = scratch.json(&format!("home/{folder}/settings.json"));
                let prefix = settings["env"][variable].as_str().unwrap();
                agent.variables.push((variable, prefix.to_owned()));
            }
        }
        agent
    }

    /// With only a hook entry, such as the tool that gate replaces leaves.
    pub fn bare(scratch: &'a Scratch, name: &'a str) -> Self {
        Self {
            scratch,
            name,
            variables: Vec::new(),
        }
    }

    /// The hook's reply to an event; `Null` if it says nothing.
    pub fn hook(&self, event: &Value) -> Value {
        let mut hook = self.scratch.gate(&["hook", "--format", self.name]);
        let ran = hook
            .envs(self.variables.clone())
            .feed(event.to_string())
            .success();
        match ran.stdout.as_str() {
            "" => Value::Null,
            reply => serde_json::from_str(reply).unwrap(),
        }
    }

    /// The event before a shell tool runs with these arguments.
    pub fn event(&self, input: Value) -> Value {
        let cwd = self.scratch.path("project");
        let tool = match self.name {
            "copilot-cli" => return json!({"cwd": cwd, "toolName": "bash", "toolArgs": input}),
            "gemini" => "run_shell_command",
            "cursor" => "Shell",
            "opencode" => "shell",
            _ => "Bash",
        };
        json!({"cwd": cwd, "tool_name": tool, "tool_input": input})
    }

    /// The arguments that a reply puts in place of the tool's; `Null` if none.
    pub fn new_input(&self, reply: &Value) -> Value {
        let place = match self.name {
            "gemini" => "/hookSpecificOutput/tool_input",
            "copilot-cli" => "/modifiedArgs",
            "cursor" => "/updated_input",
            "opencode" => "",
            _ => "/hookSpecificOutput/updatedInput",
        };
        reply.pointer(place).cloned().unwrap_or_default()
    }

    /// The command that would run for a line, or the reason why the hook refuses it.
    pub fn prepare(&self, line: &str) -> Result<Command, String> {
        let reply = self.hook(&self.event(json!({"command": line})));
        let (verdict, reason) = match self.name {
            "gemini" => (&reply["decision"], &reply["reason"]),
            "cursor" => (&reply["permission"], &reply["agent_message"]),
            "copilot-cli" => (
                &reply["permissionDecision"],
                &reply["permissionDecisionReason"],
            ),
            "opencode" => (
                &json!(reply["refusal"].as_str().map(|_| "deny")),
                &reply["refusal"],
            ),
            _ => {
                let output = &reply["hookSpecificOutput"];
                (
                    &output["permissionDecision"],
                    &output["permissionDecisionReason"],
                )
            }
        };
        if verdict == "deny" {
            return Err(reason.as_str().unwrap().to_owned());
        }
        let input = self.new_input(&reply);
        let line = input["command"].as_str().unwrap_or(line);
        let link = self
            .scratch
            .path(&format!("home/.local/share/gate/{}/gate-shell", self.name));
        let mut command = self.scratch.command(if link.exists() {
            &link
        } else {
            Path::new("bash")
        });
        if self.name != "opencode" && link.exists() {
            let quoted = shlex::try_quote(line).unwrap();
            command.arg(format!(
                "true && eval {quoted} < /dev/null && pwd -P >| ../cwd"
            ));
        } else {
            command.args(["-c", line]);
        }
        command.envs(self.variables.clone());
        Ok(command)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        match self.prepare(line) {
            Ok(mut command) => command.run(),
            Err(reason) => panic!("{} refused `{line}`: {reason}", self.name),
        }
    }

    #[track_caller]
    pub fn refusal(&self, line: &str) -> String {
        let refusal = self.prepare(line).err();
        refusal.unwrap_or_else(|| panic!("{} would run `{line}`", self.name))
    }
}
