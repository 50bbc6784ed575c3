//! Uninstalling, for all agents at once.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::change::DRAFT;
use super::originals::Originals;
use super::written::Written;
use super::{Agent, Changes, Scope, SetupError, Site, empties, projects, servers};
use crate::config::{cache_directory, state_directory};

/// The staged removal of gate. The user's policy, sign-ins and log stay.
pub struct Removal {
    /// The edits to the agents' files.
    settings: Changes,
    /// The edits to the servers files and their journal.
    lists: Changes,
    /// The removal of the links, records and caches that gate made for itself.
    own_files: Changes,
    /// Files that do not parse. A later run can still undo what was done to them.
    pub left_alone: Vec<SetupError>,
    pub notes: Vec<String>,
    originals: Originals,
}

impl Removal {
    pub fn plan(site: &Site) -> Result<Self, SetupError> {
        let (mut settings, mut own_files) = (Changes::default(), Changes::default());
        let originals = Originals::load(site, &settings)?;
        let mut left_alone = remove_hooks(site, &mut settings)?;
        let undone = servers::undo(site, &mut settings)?;
        left_alone.extend(undone.left_alone);
        empties::restore(site, &mut settings)?;
        originals.restore(&mut settings)?;
        // A file that was left alone may still lead to gate's links, and they hold what it had before.
        if left_alone.is_empty() {
            let folders = cache_directory().into_iter().chain([site.data_folder()]);
            let in_folders = folders.flat_map(|folder| files_under(&folder));
            for path in Written::stores().chain(in_folders) {
                let is_draft = path.to_string_lossy().contains(DRAFT);
                if is_draft || undone.lists.actions().any(|(_, staged)| staged == path) {
                    continue;
                }
                match path.is_symlink() {
                    true => own_files.link(&path, None)?,
                    false => own_files.remove(&path)?,
                }
            }
        }
        Ok(Self {
            settings,
            lists: undone.lists,
            own_files,
            left_alone,
            notes: undone.notes,
            originals,
        })
    }

    /// In the order in which they are applied. Finishing an interrupted step needs the later ones' files.
    pub fn steps(&self) -> [&Changes; 3] {
        [&self.settings, &self.lists, &self.own_files]
    }

    /// Whether there is no file to change.
    pub fn is_empty(&self) -> bool {
        self.steps().iter().all(|changes| changes.is_empty())
    }

    pub fn apply(&self, site: &Site) -> Result<(), SetupError> {
        self.settings.apply()?;
        self.lists.apply()?;
        self.originals.tidy(site);
        self.own_files.apply()?;
        // Removing a folder fails if it is not empty, and it is then not gate's to remove.
        let inside = fs::read_dir(site.data_folder()).into_iter().flatten();
        let inside = inside.flatten().map(|entry| entry.path());
        for folder in inside.chain([site.data_folder()]) {
            let _ = fs::remove_dir(folder);
        }
        // These are made on first use, so no record says whether their parents were there.
        for folder in cache_directory().into_iter().chain(state_directory()) {
            let _ = fs::remove_dir(&folder).map(|()| folder.parent().map(fs::remove_dir));
        }
        self.originals.tidy(site);
        Ok(())
    }
}

/// Stages the removal of gate from every agent, for the user and in each project that `gate init`
/// has been in. Gives the files that had to be left alone.
fn remove_hooks(site: &Site, changes: &mut Changes) -> Result<Vec<SetupError>, SetupError> {
    let mut places = vec![(site.clone(), Scope::User), (site.clone(), Scope::Project)];
    for project in projects(site, changes)? {
        let site = Site {
            project,
            ..site.clone()
        };
        places.push((site, Scope::Project));
    }
    let mut left_alone = Vec::new();
    for agent in Agent::value_variants() {
        let harness = agent.harness();
        for (site, scope) in &places {
            let hooks = harness.hooks(site, *scope);
            let removed = hooks.map_or(Ok(()), |file| file.uninstall(changes));
            let removed = removed.and_then(|()| harness.uninstall(site, *scope, changes));
            left_alone.extend(removed.err());
        }
    }
    Ok(left_alone)
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => files.extend(files_under(&entry.path())),
            _ => files.push(entry.path()),
        }
    }
    files.sort();
    files
}
