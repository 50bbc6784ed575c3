//! Keeps an agent's edit tools from saving a placeholder over the value that it stands for.

use std::fs;
use std::path::{Path, PathBuf};

use super::Refusal;
use super::event::Event;
use super::written::Written;
use crate::config::{Config, Policy};
use crate::redact::{Plan, Redactor, guard};

/// Refuses an edit that puts a placeholder into a file which the model has only seen masked.
pub fn check(event: &Event) -> Result<(), Refusal> {
    let tool = event.tool();
    let is_edit = ["write", "edit", "replace", "create", "patch"]
        .iter()
        .any(|it| tool.contains(it));
    if !is_edit || tool.starts_with("mcp") {
        return Ok(());
    }
    let (directory, written) = (event.directory(), Written::load());
    let targets = targets(event, &directory);
    let is_export = |path: &PathBuf| written.files().any(|file| file.is_at(path));
    let has_export = targets.iter().any(is_export);
    let config = Config::load_in(&directory);
    // With every command protected, `cat` has shown any file masked.
    if !has_export
        && !config
            .as_ref()
            .is_ok_and(|it| it.tools.protects_everything())
    {
        return Ok(());
    }
    let policy = Policy::compile(config?)?;
    let holds = |bytes: &[u8]| guard::holds_placeholder(bytes, &policy.template);
    let reads_masked = |path: &PathBuf| {
        let bytes = fs::read(path).unwrap_or_default();
        let redacted = Redactor::new(&policy, &Plan::default()).document(&bytes);
        !holds(&bytes) && redacted.map_or(true, |it| it.summary().redacted > 0)
    };
    let writes_one = policy.enabled && holds(event.input.to_string().as_bytes());
    match writes_one && (has_export || targets.iter().any(reads_masked)) {
        true => Err(Refusal::PlaceholderInFile),
        false => Ok(()),
    }
}

/// The file that a tool names, or those in the headers of its patch.
fn targets(event: &Event, directory: &Path) -> Vec<PathBuf> {
    let members = event
        .input
        .as_object()
        .into_iter()
        .flat_map(|input| input.values());
    let texts = members
        .chain([&event.input])
        .filter_map(|member| member.as_str());
    let headers = texts
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    let patched = headers.map(|(_, path)| directory.join(path.trim()));
    let paths = patched.map(|path| path.canonicalize().unwrap_or(path));
    paths.chain(event.file()).collect()
}
