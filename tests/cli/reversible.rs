//! `gate init` then `gate uninstall`, on generated settings of every agent in many layouts.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::tree::tree;
use crate::support::{Run, Scratch};

/// How a person, or their editor, lays out a file.
#[derive(Clone, Debug)]
struct Layout {
    /// `None` puts it all on one line.
    indent: Option<&'static str>,
    space: &'static str,
    line_end: &'static str,
    opening: &'static str,
    has_comments: bool,
    has_trailing_commas: bool,
    has_last_line_end: bool,
}

fn layout() -> impl Strategy<Value = Layout> {
    let indent = select(&[None, None, Some("  "), Some("    "), Some("\t")][..]);
    let spacing = (indent, select(&["", " "][..]), select(&["\n", "\r\n"][..]));
    let opening = select(&["", "", "\n", "\u{feff}"][..]);
    (spacing, opening, any::<[bool; 3]>()).prop_map(|(spacing, opening, has)| Layout {
        indent: spacing.0,
        space: spacing.1,
        line_end: spacing.2,
        opening,
        has_comments: has[0],
        has_trailing_commas: has[1],
        has_last_line_end: has[2],
    })
}

impl Layout {
    fn file(&self, body: &str) -> String {
        let end = if self.has_last_line_end { "\n" } else { "" };
        format!("{}{}{end}", self.opening, body.trim_end()).replace('\n', self.line_end)
    }

    fn json(&self, value: &Value, depth: usize) -> String {
        let inner = |value| self.json(value, depth + 1);
        let (open, close, items): (_, _, Vec<_>) = match value {
            Value::Array(items) => ('[', ']', items.iter().map(inner).collect()),
            Value::Object(members) => {
                let member = |(key, value): (&String, _)| {
                    let has_comment = self.has_comments && self.indent.is_some();
                    let comment = has_comment.then(|| format!("/* on {key} */ "));
                    let (key, comment) = (json!(key), comment.unwrap_or_default());
                    format!("{comment}{key}:{}{}", self.space, inner(value))
                };
                ('{', '}', members.iter().rev().map(member).collect())
            }
            scalar => return scalar.to_string(),
        };
        let line = |depth| match self.indent {
            Some(indent) => format!("\n{}", indent.repeat(depth)),
            None => self.space.to_owned(),
        };
        if items.is_empty() {
            return format!("{open}{}{close}", self.space);
        }
        let (first, last) = (line(depth + 1), line(depth));
        let comma = if self.has_trailing_commas { "," } else { "" };
        let items = items.join(&format!(",{first}"));
        format!("{open}{first}{items}{comma}{last}{close}")
    }
}

/// An object with any of these members, each with any of its values.
fn some_of(members: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let members = members.into_iter().map(|(key, value)| {
        proptest::option::weighted(0.7, value).prop_map(move |value| Some((key, value?)))
    });
    let members = Vec::from_iter(members);
    (members.prop_map(|members| members.into_iter().flatten().collect())).boxed()
}

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

fn list_of(items: Value) -> BoxedStrategy<Value> {
    let items = items.as_array().unwrap().clone();
    let count = 0..=items.len();
    subsequence(items, count).prop_map(Value::from).boxed()
}

fn hooks(before: &'static str, after: &'static str) -> BoxedStrategy<Value> {
    let entries = json!([
        {"matcher": "Bash", "hooks": [{"type": "command", "command": "my gate hook"}]},
        {"command": "lint \"é\""},
    ]);
    let event = |name| (name, list_of(entries.clone()));
    some_of(vec![event(before), event(after), event("Stop")])
}

fn servers(entry: fn(&str) -> Value) -> BoxedStrategy<Value> {
    let server = |name| (name, Just(entry(name)).boxed());
    let staying = one_of(json!([{"command": "odd", "unheardOf": 1.5}]));
    some_of(vec![server("db"), server("mail"), ("odd", staying)])
}

fn usual_entry(name: &str) -> Value {
    json!({"command": name, "args": ["--name", "é \"x\""], "env": {"TOKEN": "hunter2-x"}})
}

/// Each of an agent's JSON files, with the settings that it may hold.
fn json_files(agent: &str) -> Vec<(&'static str, BoxedStrategy<Value>)> {
    let with_own = |mut members: Vec<_>| {
        members.push(("theme", one_of(json!(["dark", [], {"a": null}]))));
        some_of(members)
    };
    let mcp = || with_own(vec![("mcpServers", servers(usual_entry))]);
    let denied = |rules| ("permissions", some_of(vec![("deny", list_of(rules))]));
    let prefixed = |variable| {
        let prefix = (variable, one_of(json!(["", "audit --loud", "a \"\\ é"])));
        with_own(vec![
            ("hooks", hooks("PreToolUse", "PostToolUse")),
            ("env", some_of(vec![prefix, ("A", one_of(json!(["1"])))])),
            denied(json!(["mcp__db__drop", "Bash(rm *)", "mcp__mail"])),
        ])
    };
    let versioned = || {
        let hooks = ("hooks", hooks("preToolUse", "postToolUse"));
        let settings = some_of(vec![hooks]).prop_map(|mut settings| {
            settings["version"] = 1.into();
            settings
        });
        settings.boxed()
    };
    match agent {
        "claude-code" => [
            "home/.claude/settings.json",
            "project/.claude/settings.json",
            "project/.claude/settings.local.json",
        ]
        .map(|file| (file, prefixed("CLAUDE_CODE_SHELL_PREFIX")))
        .into_iter()
        .chain([("home/.claude.json", mcp()), ("project/.mcp.json", mcp())])
        .collect(),
        "codebuddy" => vec![
            (
                "home/.codebuddy/settings.json",
                prefixed("CODEBUDDY_CODE_SHELL_PREFIX"),
            ),
            ("home/.codebuddy/.mcp.json", mcp()),
        ],
        "codex" => vec![(
            "home/.codex/hooks.json",
            some_of(vec![("hooks", hooks("PreToolUse", "PostToolUse"))]),
        )],
        "gemini" => {
            let excluded = ("exclude", list_of(json!(["mcp_db_drop", "web_fetch"])));
            let settings = with_own(vec![
                ("hooks", hooks("BeforeTool", "AfterTool")),
                ("mcpServers", servers(usual_entry)),
                ("tools", some_of(vec![excluded])),
            ]);
            vec![("home/.gemini/settings.json", settings)]
        }
        "copilot-cli" => {
            let approval = json!([{"kind": "mcp", "serverName": "db", "toolName": "read"}]);
            let project = some_of(vec![("tool_approvals", list_of(approval))]);
            let locations = ("locations", some_of(vec![("[PROJECT]", project)]));
            vec![
                (
                    "home/.copilot/permissions-config.json",
                    some_of(vec![locations]),
                ),
                ("home/.copilot/mcp-config.json", mcp()),
                ("project/.github/hooks/PreToolUse.json", versioned()),
            ]
        }
        "opencode" => {
            let entry = |name: &str| json!({"type": "local", "command": [name, "é"]});
            let settings = with_own(vec![
                ("shell", one_of(json!(["zsh", "/bin/my shell"]))),
                ("mcp", servers(entry)),
                (
                    "permission",
                    some_of(vec![("db_drop", one_of(json!(["deny", "ask"])))]),
                ),
            ]);
            vec![("home/.config/opencode/opencode.json", settings)]
        }
        "cursor" => vec![
            ("home/.cursor/hooks.json", versioned()),
            ("home/.cursor/mcp.json", mcp()),
            (
                "home/.cursor/cli-config.json",
                some_of(vec![denied(json!(["Mcp(db:drop)"]))]),
            ),
        ],
        _ => unreachable!("{agent} has no generator"),
    }
}

/// Codex's `config.toml`, with its tables in any order.
fn codex_config() -> impl Strategy<Value = String> {
    let tables = vec![
        "/* on db */\n[mcp_servers.db]\ncommand = 'db' /* on command */\nargs = [\n  \"é\", /* on é */\n]\n",
        "[mcp_servers.mail]\ncommand=\"mail\"\nenv = { TOKEN = \"hunter2-x\" }\n\n\n",
        "\n[mcp_servers.\"a.b\"]\n  command = \"ab\"\n  env.TOKEN = \"hunter2-x\"\n",
        "[mcp_servers.odd]\ncommand = \"odd\"\nunheard_of = 1.50\n",
        "\n/* on tui */\n[tui]\nanimations = false\n",
    ];
    let top = select(&["", "model = \"m\"\n", "/* on all */\n\n"][..]);
    (top, subsequence(tables, 0..=5).prop_shuffle())
        .prop_map(|(top, tables)| (top.to_owned() + &tables.concat()).replace("/*", "# /*"))
}

/// The files that the user has, each with its text.
fn files(agent: &str) -> impl Strategy<Value = Vec<(&'static str, String)>> {
    let as_json = |(name, settings): (_, BoxedStrategy<Value>)| {
        let text = (settings, layout()).prop_map(|(it, layout)| layout.file(&layout.json(&it, 0)));
        (name, text.boxed())
    };
    let mut files = Vec::from_iter(json_files(agent).into_iter().map(as_json));
    if agent == "codex" {
        let text = (codex_config(), layout()).prop_map(|(text, layout)| layout.file(&text));
        files.push(("home/.codex/config.toml", text.boxed()));
    }
    let files = files.into_iter().map(|(name, text)| {
        let text =
            prop_oneof![8 => text.prop_map(Some), 1 => Just(Some(String::new())), 2 => Just(None)];
        text.prop_map(move |text| Some((name, text?)))
    });
    Vec::from_iter(files).prop_map(|files| files.into_iter().flatten().collect())
}

/// Sets gate up in some ways and in any order, on generated files, and calls `check` to undo it.
fn after_setup(agent: &str, check: impl Fn(&Scratch, &dyn Fn(), &[(&str, String)])) {
    let steps = vec![
        "--scope global",
        "--scope project",
        "--wrap-mcp --yes",
        "--wrap-mcp --yes --scope project",
    ];
    let cases = (files(agent), subsequence(steps, 1..=4).prop_shuffle());
    let mut runner = TestRunner::new(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(12, |count| count.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 100,
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let result = runner.run(&cases, |(mut files, steps)| {
        let scratch = Scratch::new();
        for (name, text) in &mut files {
            *text = text.replace("[PROJECT]", scratch.path("project").to_str().unwrap());
            scratch.write(name, text);
        }
        let set_up = || {
            for step in &steps {
                let mut init = scratch.gate(&["init", "--harness", agent]);
                init.args(step.split(' ')).run().success();
            }
        };
        check(&scratch, &set_up, &files);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn uninstall(scratch: &Scratch) {
    scratch.gate(&["uninstall", "--yes"]).run().success();
}

fn restores_every_byte(agent: &str) {
    after_setup(agent, |scratch, set_up, _| {
        let before = tree(scratch);
        set_up();
        uninstall(scratch);
        assert_eq!(tree(scratch), before);
    });
}

/// What a JSON or TOML file says, but for its empty members, and its comments.
fn content(scratch: &Scratch, name: &str) -> (Value, Vec<String>) {
    fn prune(value: &mut Value) -> bool {
        match value {
            Value::Object(members) => {
                members.retain(|_, inner| prune(inner));
                !members.is_empty()
            }
            other => *other != json!([]),
        }
    }
    let read = gate::harness::Changes::default().read_settings(&scratch.path(name));
    let (mut settings, text) = (read.unwrap(), scratch.read(name));
    prune(&mut settings);
    let comments = text
        .split("/*")
        .skip(1)
        .filter_map(|rest| rest.split("*/").next());
    let mut comments = Vec::from_iter(comments.map(str::to_owned));
    comments.sort();
    (settings, comments)
}

fn keeps_a_later_edit(agent: &str) {
    after_setup(agent, |scratch, set_up, files| {
        let files = || files.iter().filter(|(_, text)| text.contains(['{', '[']));
        let mut expected = Vec::from_iter(files().map(|(name, _)| content(scratch, name)));
        set_up();
        for ((name, _), (settings, _)) in files().zip(&mut expected) {
            let text = scratch.read(name);
            let edited = match name.ends_with(".toml") {
                true => text + "\n[later]\nedit = 1\n",
                false if text.contains('"') => text.replacen('{', r#"{"later": {"edit": 1},"#, 1),
                false => text.replacen('{', r#"{"later": {"edit": 1}"#, 1),
            };
            scratch.write(name, edited);
            settings["later"] = json!({"edit": 1});
        }
        uninstall(scratch);
        for ((name, _), expected) in files().zip(expected) {
            assert_eq!(content(scratch, name), expected, "{}", scratch.read(name));
        }
    });
}

macro_rules! for_each_agent {
    ($($module:ident: $agent:literal),*) => {$(
        mod $module {
            #[test]
            fn uninstall_restores_every_byte_and_folder() {
                super::restores_every_byte($agent);
            }

            #[test]
            fn uninstall_restores_settings_and_comments_around_a_later_edit() {
                super::keeps_a_later_edit($agent);
            }
        }
    )*};
}

for_each_agent!(
    claude_code: "claude-code", codebuddy: "codebuddy", codex: "codex", copilot: "copilot-cli",
    cursor: "cursor", gemini: "gemini", opencode: "opencode"
);
