//! What `gate init` found, so that `gate uninstall` can leave it byte for byte.
//!
//! Undoing edits one value at a time keeps the user's later changes, but not a file's layout. So
//! each edit's reverse is recorded too, for a file that nobody has touched since. A copy of the file
//! would be simpler, but an agent's settings hold the user's account and history.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::change::{DRAFT, remove_drafts};
use super::{Changes, SetupError, Site, empties};
use crate::gateway::digest;

/// The spans of an edited text that were different before, each with what stood there.
type Reverse = Vec<(Range<usize>, String)>;

#[derive(Default, Serialize, Deserialize)]
pub struct Originals {
    /// The folders that gate made.
    folders: BTreeSet<PathBuf>,
    /// Each file that gate wrote, with the reverse of each edit under the digest of its result.
    files: BTreeMap<PathBuf, BTreeMap<String, Reverse>>,
}

/// Applies each of `steps`, once all that is needed to undo them is on disk.
pub fn apply_reversibly(site: &Site, steps: &[&Changes]) -> Result<(), SetupError> {
    if steps.iter().all(|changes| changes.is_empty()) {
        return Ok(());
    }
    let mut records = Changes::default();
    let mut originals = Originals::load(site, &records)?;
    originals.note_folders(&file(site));
    for changes in steps {
        originals.note(site, changes);
    }
    originals.save(site, &mut records)?;
    for changes in steps {
        empties::note(site, changes, &mut records)?;
    }
    records.apply()?;
    steps.iter().try_for_each(|changes| changes.apply())
}

/// Stages the loss of what is known of a file's earlier text, which may hold a server's secrets.
pub fn forget(site: &Site, path: &Path, changes: &mut Changes) -> Result<(), SetupError> {
    let mut originals = Originals::load(site, changes)?;
    match originals.files.get_mut(path) {
        Some(edits) => edits.clear(),
        None => return Ok(()),
    }
    originals.save(site, changes)
}

impl Originals {
    /// A damaged record is as good as none: only layout depends on it.
    pub fn load(site: &Site, changes: &Changes) -> Result<Self, SetupError> {
        let text = changes.read(&file(site))?.unwrap_or_default();
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }

    /// Gives its first text to each file that `changes` brings back to that text's meaning.
    pub fn restore(&self, changes: &mut Changes) -> Result<(), SetupError> {
        for (path, edits) in &self.files {
            if edits.is_empty() || !changes.actions().any(|(_, edited)| edited == path) {
                continue;
            }
            let undone = changes.read_settings(path).map(substance).ok();
            let means_the_same = |text: &&String| {
                let mut trial = Changes::default();
                let settings = (trial.write(path, *text)).and_then(|()| trial.read_settings(path));
                settings.is_ok_and(|settings| Some(substance(settings)) == undone)
            };
            let earlier = |text: &String| reversed(text, edits.get(&digest(text.as_bytes()))?);
            let texts = std::iter::successors(Changes::default().read(path)?, earlier);
            let texts: Vec<_> = texts.skip(1).take(edits.len()).collect();
            if let Some(first) = texts.iter().rfind(means_the_same) {
                changes.write(path, first)?;
            }
        }
        Ok(())
    }

    /// Removes the drafts of an interrupted run, and gate's folders if they are empty.
    pub fn tidy(&self, site: &Site) {
        for path in self.files.keys().chain([&file(site)]) {
            remove_drafts(path, DRAFT);
        }
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }

    fn note(&mut self, site: &Site, changes: &Changes) {
        for (path, before, after) in changes.writes() {
            self.note_folders(path);
            let edits = self.files.entry(path.to_owned()).or_default();
            let is_settings = (path.extension())
                .is_some_and(|ending| ending == "json" || ending == "jsonc" || ending == "toml");
            if let Some(before) = before
                && is_settings
                && !path.starts_with(site.data_folder())
            {
                edits.insert(digest(after.as_bytes()), reverse(before, after));
            }
        }
    }

    fn note_folders(&mut self, file: &Path) {
        let folders = file.ancestors().skip(1);
        let missing = folders.take_while(|folder| folder.is_absolute() && !folder.exists());
        self.folders.extend(missing.map(Path::to_owned));
    }

    fn save(&self, site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
        changes.write_record(&file(site), self)
    }
}

fn file(site: &Site) -> PathBuf {
    site.data_folder().join("originals.json")
}

/// By words and not by lines, since a whole file may be one line.
fn reverse(before: &str, after: &str) -> Reverse {
    let [old, new] = [before, after].map(|text| {
        Vec::from_iter(text.split_inclusive(|character: char| !character.is_alphanumeric()))
    });
    let (mut spans, mut end) = (Vec::new(), 0);
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let start = end;
        end += new[operation.new_range()].concat().len();
        if operation.tag() != DiffTag::Equal {
            spans.push((start..end, old[operation.old_range()].concat()));
        }
    }
    spans
}

fn reversed(text: &str, reverse: &Reverse) -> Option<String> {
    let (mut before, mut copied) = (String::new(), 0);
    for (span, original) in reverse {
        before.extend([text.get(copied..span.start)?, original]);
        copied = span.end;
    }
    Some(before + text.get(copied..)?)
}

/// Settings without their empty members, which undoing an edit may take along or leave behind.
fn substance(settings: Value) -> Value {
    match settings {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, it)| (key, substance(it)));
            let members: serde_json::Map<_, _> = members.filter(|(_, it)| !it.is_null()).collect();
            (!members.is_empty()).then_some(members).into()
        }
        other => other,
    }
}
