//! Checks an agent's shell path, and names what is in the way.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::canary::send_canary;
use super::slot::Wrapping;
use super::{Agent, Changes, Scope, SetupError, Site};

/// What was found for one agent.
pub struct Checkup {
    /// The scopes through whose entries the canary came back masked.
    pub proven: Vec<Scope>,
    pub problems: Vec<Problem>,
}

/// Something that keeps gate from protecting, with what to do about it.
pub struct Problem {
    pub what: String,
    pub fix: String,
}

impl Problem {
    pub fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            fix: fix.into(),
        }
    }

    /// A setting that switches hooks off when it is `off`. The first of `files` that has it wins.
    pub(super) fn of_switch(
        files: &[PathBuf],
        pointer: &str,
        off: bool,
    ) -> Result<Option<Self>, SetupError> {
        for file in files {
            if let Some(value) = Changes::default().read_json(file)?.pointer(pointer) {
                let key = pointer[1..].replace('/', ".");
                let what = format!(
                    "`{}` sets `{key}` to {off}, so gate's hook does not run",
                    file.display()
                );
                return Ok((*value == off).then(|| Self::new(what, "remove that setting")));
            }
        }
        Ok(None)
    }

    /// Files of gate's that an agent drops whole, as it reads only strict JSON.
    pub(super) fn of_comments(files: &[PathBuf]) -> Result<Vec<Self>, SetupError> {
        let mut problems = Vec::new();
        for file in files {
            let text = Changes::default().read(file)?.unwrap_or_default();
            let json = text.trim_start_matches('\u{feff}');
            if text.contains("gate") && serde_json::from_str::<Value>(json).is_err() {
                let what = format!(
                    "the agent ignores `{}`, which is not strict JSON",
                    file.display()
                );
                problems.push(Self::new(what, "remove its comments and trailing commas"));
            }
        }
        Ok(problems)
    }
}

impl From<SetupError> for Problem {
    fn from(error: SetupError) -> Self {
        Self::new(error.to_string(), error.hint())
    }
}

/// Whether an agent's settings, the user's or the project's, call gate's hook.
pub fn is_installed(agent: Agent, site: &Site) -> bool {
    let has_hook = |scope| matches!(agent.harness().hook_command(site, scope), Ok(Some(_)));
    has_hook(Scope::User) || has_hook(Scope::Project)
}

/// Checks an agent. `None` if gate is not installed in it.
pub fn check(agent: Agent, site: &Site) -> Option<Checkup> {
    let (mut proven, mut problems) = (Vec::new(), Vec::new());
    let harness = agent.harness();
    let mut is_installed = false;
    for scope in [Scope::User, Scope::Project] {
        let project_flag = if scope == Scope::Project {
            " --scope project"
        } else {
            ""
        };
        let fix = format!("run `gate init --harness {}{project_flag}`", agent.name());
        let hook = match harness.hook_command(site, scope) {
            Ok(Some(hook)) if scope == Scope::User || site.project != site.home => hook,
            Ok(_) => continue,
            Err(error) => {
                problems.push(error.into());
                continue;
            }
        };
        is_installed = true;
        let wrapping = harness.wrapping(site);
        let fault = moved(&hook, wrapping.as_ref(), site).or_else(|| {
            send_canary(&hook, wrapping.as_ref(), site)
                .unwrap_or_else(|error| Some(format!("cannot send a canary: {error}")))
        });
        if let Some(fault) = fault {
            problems.push(Problem::new(fault, fix));
            continue;
        }
        proven.push(scope);
        if is_outdated(agent, &hook, site, scope) {
            problems.push(Problem::new(
                "the setup is incomplete, or from another version",
                fix,
            ));
        }
    }
    if is_installed {
        problems.extend(
            harness
                .problems(site)
                .unwrap_or_else(|error| vec![error.into()]),
        );
    }
    (is_installed || !problems.is_empty()).then_some(Checkup { proven, problems })
}

/// Whether installing again would change what the agent reads about this scope.
fn is_outdated(agent: Agent, hook: &str, site: &Site, scope: Scope) -> bool {
    // The entry may spell gate's path in another way than this process was started by.
    let gate = program_of(hook)
        .map(PathBuf::from)
        .filter(|it| it.is_absolute());
    let site = &Site {
        gate: gate.unwrap_or(site.gate.clone()),
        ..site.clone()
    };
    let mut changes = Changes::default();
    let _ = super::install(agent, site, scope, &mut changes);
    // A teammate's clone lacks the private half of a project's setup, and Copilot's approvals are
    // for one project. Both only save prompts.
    let matters = |path: &Path| match scope {
        Scope::User => !path.ends_with("permissions-config.json"),
        Scope::Project => path.starts_with(&site.project) && !path.ends_with("settings.local.json"),
    };
    changes.actions().any(|(_, path)| matters(path))
}

fn program_of(hook: &str) -> Option<String> {
    shlex::split(hook)?.into_iter().next()
}

fn moved(hook: &str, wrapping: Option<&Wrapping>, site: &Site) -> Option<String> {
    let program = program_of(hook)?;
    let link = wrapping.map(|(Wrapping::Prefix { link, .. } | Wrapping::Shell(link))| {
        link.to_string_lossy().into_owned()
    });
    [program]
        .into_iter()
        .chain(link)
        .find_map(|name| match site.find_program(&name) {
            None => Some(format!("gate is no longer at `{name}`")),
            Some(path) if !site.is_gate(&path) => {
                Some(format!("`{name}` is not this copy of gate"))
            }
            Some(_) => None,
        })
}
