//! Who has a server now, and whether the gateway can give it to exactly them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::naming::union;
use super::{Candidate, Planner};
use crate::harness::servers::entry::{self, Definition};
use crate::harness::servers::places::{self, Place};
use crate::harness::servers::rules;
use crate::harness::{Agent, SetupError};

impl Planner<'_> {
    fn is_approved(&self, agent: Agent, candidate: &Candidate) -> Result<bool, SetupError> {
        Ok(!candidate.place.is_shared
            || self.vouches
            || places::is_approved(agent, &candidate.name, self.site, &self.plan.changes)?)
    }

    /// The agents and projects that have the server now.
    pub(super) fn audience(
        &self,
        candidate: &Candidate,
        all: &[Candidate],
    ) -> Result<Definition, SetupError> {
        let Candidate { place, name, entry } = candidate;
        let (mut agents, mut excepted) = (Vec::new(), BTreeSet::new());
        for agent in place.readers() {
            let off = places::switched_off(agent, place, name, self.site, &self.plan.changes)?;
            let is_off = off.everywhere || entry::is_disabled(agent, entry);
            if !is_off && self.is_approved(agent, candidate)? {
                agents.push(agent.name());
            }
            excepted.extend(off.in_projects);
        }
        let overriding = all
            .iter()
            .filter(|other| other.name == *name && other.place.rank() > place.rank());
        let moved = self
            .journal
            .moves
            .iter()
            .filter(|one| one.old_name == *name && one.is_for(self.agent));
        let moved = moved
            .filter(|_| place.project.is_none())
            .map(|one| &one.project);
        let projects = overriding
            .map(|other| &other.place.project)
            .chain(moved)
            .flatten();
        let applies = |project: &&PathBuf| place.project.as_ref().is_none_or(|own| own == *project);
        excepted.extend(projects.filter(applies).cloned());

        let mut audience = Definition::new();
        if agents.is_empty() {
            agents.extend(place.readers().iter().map(|agent| agent.name()));
            audience.insert("enabled".into(), false.into());
        }
        audience.insert("agents".into(), agents.into());
        if let Some(project) = &place.project {
            audience.insert("projects".into(), [project.to_string_lossy()].into());
        }
        if !excepted.is_empty() {
            let paths = excepted.iter().map(|path| path.to_string_lossy());
            audience.insert("except_projects".into(), paths.collect());
        }
        Ok(audience)
    }

    /// The inner error is why the server cannot move. Rules that only `servers.yaml` can keep go
    /// into `definition`.
    pub(super) fn check(
        &self,
        candidate: &Candidate,
        all: &[Candidate],
        definition: &mut Definition,
    ) -> Result<Result<(), String>, SetupError> {
        let Candidate { place, name, .. } = candidate;
        // Moving it would copy a private file's secrets into the repository, or the reverse.
        let leads_out = |file: &&PathBuf| place.is_shared && !self.site.project_holds(file);
        if let Some(file) = [&place.spot.file, &self.team.path]
            .into_iter()
            .find(leads_out)
        {
            let file = file.display();
            return Ok(Err(format!("`{file}` is a link out of the project")));
        }
        if !self.is_approved(self.agent, candidate)? {
            let agent = self.agent.name();
            return Ok(Err(format!(
                "it is the repository's, and not approved in {agent}; approve it there, or pass `--scope project` in your own terminal"
            )));
        }
        let is_moved = |other: &Candidate| {
            let spot = other.place.spot.child(name);
            let mut origins = self
                .journal
                .moves
                .iter()
                .filter_map(|one| one.origin.as_ref());
            origins.any(|origin| origin.spot == spot)
        };
        for other in all
            .iter()
            .filter(|other| other.name == *name && other.place != *place)
        {
            let file = other.place.spot.file.display();
            if entry::is_partial(&other.entry)
                || other.place.rank() == place.rank() && place.rank() < 2
            {
                return Ok(Err(format!("`{file}` has settings for it too")));
            }
            let overlaps = other.place.project.is_none() || other.place.project == place.project;
            if other.place.rank() < place.rank() && overlaps && !is_moved(other) {
                return Ok(Err(format!(
                    "it overrides a server in `{file}`, which must move too"
                )));
            }
        }
        if self.agent != Agent::Gemini {
            return Ok(Ok(()));
        }
        // Gemini's rules cover one tool or a whole entry, and the entry is about to hold more.
        for rule in rules::read(self.agent, self.site, &self.plan.changes)? {
            if !rule.restricts || !rule.tools_of(name).contains("*") {
                continue;
            }
            let is_excluded = rule.spot.keys.last().is_some_and(|list| list == "exclude");
            if !is_excluded || rule.project.is_some() {
                let file = rule.spot.file.display();
                return Ok(Err(format!(
                    "a rule in `{file}` covers the whole server, which Gemini cannot say of a part of gate"
                )));
            }
            definition.entry("tools").or_insert(Value::Null)["deny"] = ["*"].into();
        }
        Ok(Ok(()))
    }

    /// A project's server hides the user's of the same name, also if that moved on an earlier day.
    pub(super) fn shadow_earlier_moves(
        &mut self,
        old_name: &str,
        place: &Place,
    ) -> Result<(), SetupError> {
        let Some(project) = &place.project else {
            return Ok(());
        };
        for one in &self.journal.moves {
            let is_hidden =
                one.old_name == old_name && one.project.is_none() && one.is_for(self.agent);
            if let Some(mut entry) = self.personal.get(&one.name).filter(|_| is_hidden).cloned() {
                entry["except_projects"] = union(
                    &entry["except_projects"],
                    &[project.to_string_lossy()].into(),
                );
                self.personal.set(&one.name, Some(&entry))?;
            }
        }
        Ok(())
    }
}
