//! Installing and uninstalling, for any agent.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::written::Written;
use super::{Agent, Changes, Scope, SetupError, Site};
use crate::config::state_directory;

/// Stages gate's way into an agent's shell path. Gives what the person must still do.
pub fn install(
    agent: Agent,
    site: &Site,
    scope: Scope,
    changes: &mut Changes,
) -> Result<Vec<String>, SetupError> {
    let harness = agent.harness();
    if scope == Scope::Project {
        note_project(site, changes)?;
    }
    let mut tasks = harness.install(site, scope, changes)?;
    if let Some(file) = harness.hooks(site, scope) {
        file.install(changes)?;
    }
    if scope == Scope::Project {
        tasks.push(format!(
            "Have everyone who works on this project put gate on their PATH and run \
             `gate init --harness {}`.",
            agent.name()
        ));
    }
    Ok(tasks)
}

/// Stages the removal of gate from every agent, for the user and in each project that `gate init`
/// has been in. Gives the files that had to be left alone.
pub fn uninstall(site: &Site, changes: &mut Changes) -> Result<Vec<SetupError>, SetupError> {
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

/// Stages the removal of the links and lists that gate made for itself. The user's policy stays.
pub fn remove_own_files(site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
    let mut paths: Vec<_> = Written::stores().collect();
    paths.extend(files_under(&site.data_folder()));
    paths.iter().try_for_each(|path| match path.is_symlink() {
        true => changes.link(path, None),
        false => changes.remove(path),
    })
}

/// Removes the folders that [`remove_own_files`] has emptied.
pub fn remove_own_folders(site: &Site) {
    let data = site.data_folder();
    let inside = fs::read_dir(&data).into_iter().flatten().flatten();
    for folder in inside
        .map(|entry| entry.path())
        .chain([data])
        .chain(state_directory())
    {
        // This fails on one that is not empty, which is then not gate's to remove.
        let _ = fs::remove_dir(folder);
    }
}

/// Whether a file could hold something of gate's, so that it has to be understood to uninstall.
pub(super) fn mentions_gate(path: &Path, changes: &Changes) -> Result<bool, SetupError> {
    Ok(changes
        .read(path)?
        .is_some_and(|text| text.contains("gate")))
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

/// The projects that have settings of gate's, which would break if uninstalling missed them.
pub fn projects(site: &Site, changes: &Changes) -> Result<Vec<PathBuf>, SetupError> {
    let list = changes.read_json(&project_list(site))?;
    Ok(serde_json::from_value(list).unwrap_or_default())
}

/// Adds the site's project to [`projects`].
pub fn note_project(site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
    let mut projects = projects(site, changes)?;
    if !projects.contains(&site.project) {
        projects.push(site.project.clone());
    }
    let path = project_list(site);
    let text = serde_json::to_string_pretty(&projects);
    changes.write(
        &path,
        text.map_err(|error| SetupError::unusable(&path, error))?,
    )
}

fn project_list(site: &Site) -> PathBuf {
    site.data_folder().join("projects.json")
}
