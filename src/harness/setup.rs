//! Installing and uninstalling, for any agent.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::written::Written;
use super::{Agent, Changes, Scope, SetupError, Site, empties};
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
    empties::note(site, changes)?;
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
    empties::restore(site, changes)?;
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

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    /// Claude Code settings, with any of gate's places missing, empty or in use.
    fn settings() -> impl Strategy<Value = Value> {
        let entry =
            "(lint|gate log|my gate hook)".prop_map(|it| json!({"hooks": [{"command": it}]}));
        let hooks = btree_map("PreToolUse|PostToolUse|Stop", vec(entry, 0..3), 0..3);
        let env = btree_map("CLAUDE_CODE_SHELL_PREFIX|A", "[a \"\\\\é]{0,3}", 0..3);
        (hooks, env, any::<[bool; 3]>()).prop_map(|(hooks, env, present)| {
            let members = [
                ("hooks", json!(hooks)),
                ("env", json!(env)),
                ("other", json!([])),
            ];
            let members = members
                .into_iter()
                .zip(present)
                .filter(|(_, present)| *present);
            members.map(|(member, _)| member).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn uninstalling_undoes_installing(settings in settings(), pretty: bool) {
            let home = tempfile::tempdir().unwrap();
            let site = Site {
                home: home.path().to_owned(),
                project: home.path().join("project"),
                gate: "/opt/gate".into(),
                ..Site::default()
            };
            let file = home.path().join(".claude/settings.json");
            fs::create_dir(file.parent().unwrap()).unwrap();
            fs::write(&file, if pretty { format!("{settings:#}") } else { settings.to_string() }).unwrap();
            for is_repeat in [false, true] {
                let mut changes = Changes::default();
                install(Agent::ClaudeCode, &site, Scope::User, &mut changes).unwrap();
                prop_assert_eq!(changes.is_empty(), is_repeat);
                changes.apply().unwrap();
            }
            let mut changes = Changes::default();
            prop_assert!(uninstall(&site, &mut changes).unwrap().is_empty());
            let text = changes.read(&file).unwrap().unwrap();
            prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), settings);
        }
    }
}
