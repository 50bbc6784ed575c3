//! The manual's references, held against the code. `tests/live/examples.rs` runs its examples, and
//! the tests of `detect` check its table of kinds.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use clap::Command;
use gate::config::{Policy, parse_servers};
use regex::Regex;
use serde_json::Value;

use crate::support::manual::{Page, pages};
use crate::support::repository_path;

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|groups| groups[1].to_owned()).collect()
}

fn gate() -> Command {
    let mut gate = gate::cli::command();
    gate.build();
    gate
}

/// The subcommands and flags in a synopsis or example, as `init` and `init --yes`. The error is a
/// word that gate does not take.
fn uses(gate: &Command, line: &str) -> Result<Vec<String>, String> {
    let words = line
        .split([' ', '[', ']', '\n'])
        .filter(|it| !it.is_empty());
    let is_own =
        |word: &&str| !["--", "#", "|", "<"].contains(word) && !word.starts_with(['"', '\'']);
    let (mut command, mut path, mut used) = (gate, String::new(), Vec::new());
    for word in words.skip(1).take_while(is_own) {
        if let Some(flag) = word.strip_prefix("--") {
            let flag = flag.split('=').next();
            let known = command.get_arguments().any(|it| it.get_long() == flag);
            used.push(known.then(|| format!("{path}{word}")).ok_or(word)?);
        } else if command.has_subcommands() && word.starts_with(char::is_lowercase) {
            command = command.find_subcommand(word).ok_or(word)?;
            path += &format!("{word} ");
            used.push(path.trim_end().to_owned());
        }
    }
    Ok(used)
}

#[test]
fn every_command_and_flag_in_the_manual_exists() {
    let (gate, mut faults, mut count) = (gate(), Vec::new(), 0);
    for page in pages() {
        let examples = page.blocks("sh").flat_map(str::lines).map(str::to_owned);
        for line in page.spans().into_iter().chain(examples) {
            for call in captures(r"(?:^|sudo |\| )(gate [^;|]*)", &line) {
                count += 1;
                let unknown = uses(&gate, &call).err();
                faults.extend(unknown.map(|word| format!("{}: `{word}` in `{call}`", page.name)));
            }
        }
    }
    assert!(count > 100);
    assert_none(&faults);
}

#[test]
fn the_reference_has_every_command_and_flag() {
    let (gate, spans) = (gate(), Page::named("docs/commands.md").spans());
    let calls = spans.iter().filter(|span| span.starts_with("gate "));
    let listed = BTreeSet::from_iter(calls.flat_map(|call| uses(&gate, call).unwrap()));
    let (mut pending, mut wanted) = (vec![(String::new(), &gate)], Vec::new());
    while let Some((path, parent)) = pending.pop() {
        let commands = parent.get_subcommands();
        for command in commands.filter(|it| !it.is_hide_set() && it.get_name() != "help") {
            let path = format!("{path}{}", command.get_name());
            let own = command
                .get_arguments()
                .filter(|it| !it.is_hide_set() && !it.is_global_set());
            let flags = own
                .filter_map(|it| it.get_long())
                .filter(|it| *it != "help");
            wanted.extend(flags.map(|flag| format!("{path} --{flag}")));
            pending.push((format!("{path} "), command));
            wanted.push(path);
        }
    }
    wanted.retain(|it| !listed.contains(it));
    assert_none(&wanted);
}

/// The dotted keys of a JSON Schema, which a unit test holds against the code, with their defaults.
fn keys(schema: &Value, prefix: &str) -> Vec<(String, Value)> {
    let properties = schema["properties"].as_object().unwrap().iter();
    let of_property = |(name, property): (&String, &Value)| match property.get("properties") {
        Some(_) => keys(property, &format!("{prefix}{name}.")),
        None => vec![(format!("{prefix}{name}"), property["default"].clone())],
    };
    properties.flat_map(of_property).collect()
}

fn schema(name: &str) -> Value {
    let path = repository_path(&format!("schemas/{name}.schema.json"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_reference_has_every_key_with_its_default() {
    let (config, servers, mut faults) = (schema("config"), schema("servers"), Vec::new());
    for (page, schema) in [
        ("docs/configuration.md", &config),
        ("docs/configuration.md", &config["$defs"]["tool"]),
        ("docs/servers.md", &servers["$defs"]["server"]),
    ] {
        let text = Page::named(page).text;
        for (key, default) in keys(schema, "") {
            let last = key.rsplit('.').next().unwrap();
            let is_named = [&*key, last]
                .iter()
                .any(|it| text.contains(&format!("`{it}")));
            let shown = format!("| `{key}` | `{}` |", default.to_string().trim_matches('"'));
            let needs_default = *schema == config && (default.is_number() || default.is_boolean());
            if !is_named || needs_default && !text.contains(&shown) {
                faults.push(format!("{page}: {key}, default {default}"));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn every_key_and_settings_file_in_the_manual_loads() {
    let (known, mut faults, mut count) = (keys(&schema("config"), ""), Vec::new(), 0);
    for page in pages() {
        for key in captures(r"`((?:pii|mcp|stats)\.[a-z_]+)", &page.text) {
            // Gemini CLI has an `mcp.allowed`, and gate a `stats.jsonl`.
            let is_anothers = ["mcp.allowed", "mcp.json", "stats.jsonl"].contains(&&*key);
            if !is_anothers && known.iter().all(|(it, _)| *it != key) {
                faults.push(format!("{}: {key}", page.name));
            }
        }
        for yaml in page.blocks("yaml") {
            count += 1;
            let error = match yaml.starts_with("servers:") {
                true => parse_servers(yaml.as_bytes(), Path::new("")).err(),
                false => Policy::from_yaml(yaml).err(),
            };
            faults.extend(error.map(|error| format!("{}: {error}", page.name)));
        }
    }
    assert!(count > 1);
    assert_none(&faults);
}

/// A page's anchors, as GitHub makes them from its headings.
fn anchors(text: &str) -> Vec<String> {
    let anchor = |heading: String| {
        let heading = heading.to_lowercase().replace(' ', "-");
        heading.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    captures(r"(?m)^#+ (.*)", text)
        .into_iter()
        .map(anchor)
        .collect()
}

#[test]
fn every_link_and_path_leads_somewhere() {
    let (readme, mut faults) = (Page::named("README.md").text, Vec::new());
    for page in pages() {
        let own = repository_path(&page.name);
        for link in captures(r"\]\(([^):]+)\)", &page.prose()) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                own.clone()
            } else {
                own.parent().unwrap().join(file)
            };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                faults.push(format!("{}: {link}", page.name));
            }
        }
        let paths = captures(r"`((?:src|tests|scripts|benches)/[\w./-]*)[` ]", &page.text);
        let missing = paths.iter().filter(|path| !repository_path(path).exists());
        faults.extend(missing.map(|path| format!("{}: {path}", page.name)));
        if page.name != "README.md" && !readme.contains(&format!("]({})", page.name)) {
            faults.push(format!("README.md: no link to {}", page.name));
        }
    }
    assert_none(&faults);
}

#[test]
fn the_tests_that_the_threat_model_names_exist() {
    let named = captures(
        r"`([a-z]+(?:::[a-z0-9_]+)+)`",
        &Page::named("THREAT-MODEL.md").text,
    );
    assert!(named.len() > 20);
    let exists = |name: &&String| {
        let (module, test) = name.rsplit_once("::").unwrap();
        let module = module.replace("::", "/");
        let files = [format!("tests/{module}.rs"), format!("src/{module}.rs")];
        let mut sources = files
            .iter()
            .flat_map(|it| fs::read_to_string(repository_path(it)));
        sources.any(|source| source.contains(&format!("fn {test}(")))
    };
    assert_none(&Vec::from_iter(
        named.iter().filter(|it| !exists(it)).cloned(),
    ));
}
