//! Servers from a repository's shared files. They go into the team's servers file, from which each
//! user copies them into their own.

use std::path::PathBuf;

use serde_json::Value;

use super::naming::{essence, merged};
use super::{Candidate, Planner, Request};
use crate::config::{TEAM_SERVERS, TeamFile};
use crate::harness::SetupError;
use crate::harness::servers::document::strings;
use crate::harness::servers::entry::{self, Definition};
use crate::harness::servers::gate_entry::NAME;
use crate::harness::servers::journal::Move;
use crate::harness::servers::places::Place;

impl Planner<'_> {
    /// Puts a server from a shared file into the team's, for teammates to copy.
    pub(super) fn share(
        &mut self,
        candidate: &Candidate,
        definition: &Definition,
        agents: &[String],
    ) -> Result<(PathBuf, String), SetupError> {
        let mut entry = Value::Object(definition.clone());
        entry["agents"] = agents.into();
        if entry::is_disabled(candidate.place.agent, &candidate.entry) {
            entry["enabled"] = false.into();
        }
        let numbered = (2..).map(|number| format!("{}-{number}", candidate.name));
        let mut names = [candidate.name.clone()].into_iter().chain(numbered);
        let found = names.find_map(|name| match self.team.get(&name) {
            Some(known) => Some((name, merged(known, &entry)?)),
            None => Some((name, entry.clone())),
        });
        let (name, entry) = found.expect("some number is free");
        self.team.set(&name, Some(&entry))?;
        self.plan.notes.insert(format!(
            "Commit `{TEAM_SERVERS}` with the rest. Each teammate must install gate, and run \
             `gate config --sync` and `gate init --harness {} --wrap-mcp --yes` in this project.",
            self.agent.name()
        ));
        Ok((self.team.path.clone(), name))
    }

    /// Copies what teammates have moved, once it is approved, into the user's own file. It then gets
    /// the user's rules and variables like a server of their own.
    pub(super) fn copy_team_servers(&mut self, request: &Request) -> Result<(), SetupError> {
        let project = Some(self.site.project.clone());
        let team: Vec<_> = self
            .team
            .all()
            .map(|(name, entry)| (name.clone(), entry.clone()))
            .collect();
        let file = TeamFile::find(TEAM_SERVERS, &self.site.project)
            .ok()
            .flatten();
        let is_approved = file.is_some_and(|file| file.is_approved());
        for (old_name, mut entry) in team {
            let agents = &entry["agents"];
            let is_ours = agents.is_null() || strings(agents).any(|name| name == self.agent.name());
            let definition = essence(&entry);
            let is_it = |one: &&Move| {
                let shared_as = one
                    .origin
                    .as_ref()
                    .and_then(|origin| origin.shared_as.as_ref());
                let team_name = shared_as.map(|(_, name)| name);
                one.project == project
                    && team_name.or(one.origin.is_none().then_some(&one.old_name))
                        == Some(&old_name)
            };
            let earlier = self.journal.moves.iter().rfind(is_it).cloned();
            let is_current = earlier
                .as_ref()
                .is_some_and(|one| one.definition == definition && one.is_for(self.agent));
            if !is_ours || !request.wants(&old_name) || is_current {
                continue;
            }
            if !is_approved {
                let reason = format!("`{TEAM_SERVERS}` waits for `gate config --sync`");
                self.plan
                    .notes
                    .insert(format!("`{old_name}` is left out, as {reason}."));
                continue;
            }
            let mut agents: Vec<String> = strings(agents).map(str::to_owned).collect();
            if agents.is_empty() {
                agents = earlier.iter().flat_map(|one| one.agents.clone()).collect();
                agents.extend(
                    (!agents.iter().any(|a| a == self.agent.name()))
                        .then(|| self.agent.name().to_owned()),
                );
            }
            let is_off = entry["enabled"] == false;
            entry = definition.clone().into();
            entry["agents"] = agents.clone().into();
            entry["projects"] = [self.site.project.to_string_lossy()].into();
            if is_off {
                entry["enabled"] = false.into();
            }
            let is_own = |one: &&Move| {
                self.journal
                    .moves
                    .iter()
                    .filter(|other| other.name == one.name)
                    .count()
                    == 1
            };
            let (name, mut entry) = match earlier.as_ref().filter(is_own) {
                Some(earlier) => (earlier.name.clone(), entry),
                None => self.name_for(&old_name, project.as_deref(), entry),
            };
            match self
                .personal
                .get(&name)
                .map(|known| known.get("hash_values"))
            {
                Some(Some(choice)) => entry["hash_values"] = choice.clone(),
                Some(None) => {}
                None => self.choose_hashing(&name, &mut entry, true),
            }
            self.personal.set(&name, Some(&entry))?;
            let mut with_gateway = self.places[0].clone();
            for place in self.places.iter().filter(|place| place.is_shared) {
                if !place.spot.child(NAME).get(&self.plan.changes)?.is_null() {
                    with_gateway = place.clone();
                }
            }
            self.need_gateway(&with_gateway)?;
            self.shadow_earlier_moves(
                &old_name,
                &Place {
                    project: project.clone(),
                    ..with_gateway
                },
            )?;
            self.record(Move {
                agents,
                project: project.clone(),
                old_name: earlier
                    .as_ref()
                    .map_or(old_name, |one| one.old_name.clone()),
                name,
                definition,
                origin: earlier.and_then(|one| one.origin),
            });
        }
        Ok(())
    }
}
