//! What an agent tells a hook, in any agent's spelling, and what gate can answer.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// Where the text that a reading tool shows stands in the event that follows it.
const OUTPUT_TEXT: [&str; 5] = [
    "/tool_response/file/content",
    "/tool_response/content",
    "/tool_response/llmContent",
    "/toolResult/textResultForLlm",
    "/tool_response",
];

/// What gate wants done.
pub enum Answer {
    /// Run this line instead.
    Rewrite(String),
    /// Run nothing, and tell the model this.
    Refuse(String),
    /// Show the model this instead of what a tool read.
    Replace(String),
}

/// One call of a hook.
#[derive(Default)]
pub struct Event {
    pub payload: Value,
    /// The tool's arguments.
    pub input: Value,
}

impl Event {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut payload: Value = serde_json::from_slice(bytes).ok()?;
        // CodeBuddy gives a search's results as a list of lines.
        if let Some(lines) = payload["tool_response"].as_array() {
            let lines: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
            payload["tool_response"] = json!(lines.join("\n"));
        }
        let input = [
            "/tool_input",
            "/toolArgs",
            "/hookSpecificOutput/updatedInput",
        ]
        .into_iter()
        .find_map(|place| payload.pointer(place));
        let input = match input {
            // Older versions of Copilot send the arguments as a string.
            Some(Value::String(text)) if text.starts_with('{') => {
                serde_json::from_str(text).ok()?
            }
            input => input.cloned().unwrap_or_default(),
        };
        Some(Self { payload, input })
    }

    /// The tool's name, in lower case.
    pub fn tool(&self) -> String {
        let name = first_text(&self.payload, &["tool_name", "toolName"]);
        name.unwrap_or_default().to_lowercase()
    }

    /// The line that a shell tool is about to run.
    pub fn command(&self) -> Option<&str> {
        let tool = self.tool();
        let is_shell = ["bash", "shell", "terminal", "monitor", "exec"]
            .iter()
            .any(|word| tool.contains(word));
        // An entry without a matcher is also called for other tools that take a `command`.
        let applies = tool.is_empty() || (is_shell && !tool.starts_with("mcp"));
        self.input["command"].as_str().filter(|_| applies)
    }

    /// Where the tool runs. Relative to this process's directory if the agent does not say.
    pub fn directory(&self) -> PathBuf {
        let session = Path::new(self.payload["cwd"].as_str().unwrap_or_default());
        let call = first_text(&self.input, &["dir_path", "workdir", "working_directory"]);
        let directory = Path::new(".").join(session).join(call.unwrap_or_default());
        std::path::absolute(&directory).unwrap_or(directory)
    }

    /// The file that a tool names. A link leads to a file as well, so it is followed.
    pub fn file(&self) -> Option<PathBuf> {
        let path = first_text(
            &self.input,
            &["file_path", "filePath", "path", "absolute_path"],
        )?;
        let path = self.directory().join(path);
        Some(path.canonicalize().unwrap_or(path))
    }

    /// The text that a tool has read, if this event comes after one.
    pub fn output(&self) -> Option<&str> {
        OUTPUT_TEXT
            .iter()
            .find_map(|place| self.payload.pointer(place)?.as_str())
    }

    /// The tool's arguments, with another line to run.
    pub fn input_with(&self, command: &str) -> Value {
        let mut input = self.input.as_object().cloned().unwrap_or_default();
        input.insert("command".to_owned(), json!(command));
        input.into()
    }

    /// The tool's result in its own shape, with other text in it.
    pub fn output_with(&self, text: &str) -> Value {
        let mut payload = self.payload.clone();
        let is_text = |place: &&&str| self.payload.pointer(place).is_some_and(Value::is_string);
        if let Some(place) = OUTPUT_TEXT.iter().find(is_text)
            && let Some(original) = payload.pointer_mut(place)
        {
            *original = json!(text);
        }
        let result = payload.get("tool_response").or(payload.get("toolResult"));
        result.cloned().unwrap_or_default()
    }
}

/// The first of these members that is a string.
pub fn first_text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str())
}
