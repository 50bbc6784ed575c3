//! Installing, for any agent.

use std::path::{Path, PathBuf};

use super::{Agent, Changes, Scope, SetupError, Site};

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

/// Whether a file could hold something of gate's, so that it has to be understood to uninstall.
pub(super) fn mentions_gate(path: &Path, changes: &Changes) -> Result<bool, SetupError> {
    Ok(changes
        .read(path)?
        .is_some_and(|text| text.contains("gate")))
}

/// The projects that have settings of gate's, which would break if uninstalling missed them.
pub fn projects(site: &Site, changes: &Changes) -> Result<Vec<PathBuf>, SetupError> {
    let list = changes.read_json(&project_list(site))?;
    Ok(serde_json::from_value(list).unwrap_or_default())
}

/// Adds the site's project to [`projects`].
fn note_project(site: &Site, changes: &mut Changes) -> Result<(), SetupError> {
    let mut projects = projects(site, changes)?;
    if !projects.contains(&site.project) {
        projects.push(site.project.clone());
    }
    changes.write_record(&project_list(site), &projects)
}

fn project_list(site: &Site) -> PathBuf {
    site.data_folder().join("projects.json")
}
