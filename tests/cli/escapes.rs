//! Text from a database or a file cannot drive the terminal that shows a report.

use serde_json::{Value, json};

use crate::support::{Run, STATE, Scratch};

/// Sets the title, clears the screen in two ways, forges a line and reverses the rest.
const HOSTILE: &str = "\u{1b}]0;x\u{7}\u{1b}[2J\u{9b}2J\u{7f}\rforged\u{202e}mark";

/// What a terminal would get from the command, which must show the hostile text in some form.
#[track_caller]
fn shown(scratch: &Scratch, arguments: &str, input: &str) -> String {
    let mut gate = scratch.gate(&Vec::from_iter(arguments.split(' ')));
    // Without colour, gate strips escape sequences, which would hide one that got through.
    let text = gate.env("CLICOLOR_FORCE", "1").feed(input).all();
    let colours = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    let text = colours.replace_all(&text, "").into_owned();
    let is_raw = |it: char| it.is_control() && it != '\n' || it == '\u{202e}';
    assert!(!text.contains(is_raw), "gate {arguments}: {text:?}");
    assert!(text.contains("mark"), "gate {arguments}: {text:?}");
    text
}

/// A string for JSON or YAML, the second of which allows no control character bare.
fn quoted(text: &str) -> String {
    let escapes = text.chars().map(|it| format!("\\u{:04x}", u32::from(it)));
    format!("\"{}\"", String::from_iter(escapes))
}

#[test]
fn a_schemas_names_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    let (table, column) = (quoted(HOSTILE), quoted(&format!("{HOSTILE} email")));
    let listing = format!("[{{\"table_name\":{table},\"column_name\":{column}}}]");
    let ddl = format!("CREATE TABLE \"{HOSTILE}\" (\"{HOSTILE} email\" text)");
    for input in [&listing, &ddl] {
        shown(&scratch, "scan --verbose", input);
        shown(&scratch, "scan --json", input);
    }
    let report: Value = serde_json::from_str(&shown(&scratch, "scan --json", &listing)).unwrap();
    assert_eq!(report["tables"][0]["name"], HOSTILE);
}

#[test]
fn a_logs_names_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    let counts = json!({HOSTILE: 1});
    let event = |path| json!({"ts": 1, "path": path, "tool": HOSTILE, "fields_redacted": 1, "types": counts, "low_confidence": counts});
    let log = format!("{}\n{}\n", event("bash"), event("mcp"));
    scratch.write(&format!("{STATE}/stats.jsonl"), log);
    for arguments in ["retro", "retro --json", "log", "log --json"] {
        shown(&scratch, arguments, "");
    }
}

#[test]
fn a_repositorys_files_cannot_drive_the_terminal() {
    let (scratch, text) = (Scratch::new(), quoted(HOSTILE));
    let team = format!("tools: {{{text}: {{pipe: {text}}}}}\npii: {{column_allowlist: [{text}]}}");
    scratch.write("project/.gate/config.yaml", team);
    let servers = format!("# \u{202e}mark\nservers: {{a: {{command: {text}}}}}");
    scratch.write("project/.gate/servers.yaml", servers);
    let entries = format!("{{\"mcpServers\": {{{text}: {{\"command\": {text}, {text}: 1}}}}}}");
    scratch.write("project/.cursor/mcp.json", entries);
    scratch
        .gate(&["init", "--harness", "cursor"])
        .run()
        .success();
    for arguments in [
        "validate",
        "list",
        "run",
        "doctor",
        "init --harness cursor --wrap-mcp",
        "config --sync --yes",
        "allowlist list",
        "validate",
    ] {
        shown(&scratch, arguments, "");
    }
    scratch.write("project/.gate/config.yaml", format!("{text}: 1"));
    assert!(shown(&scratch, "validate", "").contains("unknown key"));
}
