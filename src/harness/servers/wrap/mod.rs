//! The plan of `gate init --wrap-mcp`: which servers move, under what names, and with what edits.

mod audience;
mod naming;
mod team;
mod tools;

use std::collections::BTreeSet;

use serde_json::Value;

pub use naming::essence;
pub use tools::ToolLister;

use self::naming::merged;
use self::tools::Tools;
use super::document::{Cutting, Spot};
use super::entry::{self, Definition};
use super::gate_entry::{self, NAME};
use super::journal::{Journal, Move, Origin};
use super::places::{self, Place};
use super::rules::{self, Rule, Translator};
use super::secrets::Secrets;
use super::yaml::{Privacy, ServersFile};
use crate::config::TEAM_SERVERS;
use crate::harness::{Agent, Changes, Scope, SetupError, Site, apply_reversibly};

/// Which servers to move.
pub struct Request {
    pub agent: Agent,
    /// None means both the user's and the project's.
    pub scope: Option<Scope>,
    /// None means all.
    pub names: Option<Vec<String>>,
}

impl Request {
    pub fn everything(agent: Agent) -> Self {
        Self {
            agent,
            scope: None,
            names: None,
        }
    }

    fn covers(&self, place: &Place, site: &Site) -> bool {
        match self.scope {
            None => true,
            Some(Scope::User) => !place.is_shared,
            Some(Scope::Project) => place.project.as_ref() == Some(&site.project),
        }
    }

    fn wants(&self, name: &str) -> bool {
        self.names
            .as_ref()
            .is_none_or(|names| names.iter().any(|own| own == name))
    }
}

/// Staged edits, and what a person should know of them.
#[derive(Default)]
pub struct Plan {
    pub changes: Changes,
    /// Each server's name in the agent, and in `servers.yaml`.
    pub moved: Vec<(String, String)>,
    /// Each server that cannot move, and why.
    pub staying: Vec<(String, String)>,
    /// Requested names that the agent has no server for.
    pub unknown: Vec<String>,
    pub notes: BTreeSet<String>,
    journal: Changes,
    secrets: Secrets,
}

struct Planner<'a> {
    site: &'a Site,
    agent: Agent,
    places: Vec<Place>,
    plan: Plan,
    journal: Journal,
    personal: ServersFile,
    team: ServersFile,
    /// The places that need an entry for the gateway.
    homes: Vec<Place>,
    /// A person has asked for the repository's servers in particular, which approves them.
    vouches: bool,
    tools: Tools<'a>,
}

/// An entry that is about to move.
struct Candidate {
    place: Place,
    name: String,
    entry: Value,
}

impl Plan {
    /// Plans to move servers. Without `lister` none is started, and some rules may be missing.
    pub fn wrap(
        site: &Site,
        request: &Request,
        lister: Option<ToolLister<'_>>,
    ) -> Result<Self, SetupError> {
        let mut planner = Planner::new(site, request.agent, lister)?;
        let is_particular = request.scope == Some(Scope::Project) || request.names.is_some();
        planner.vouches = is_particular && crate::harness::agent_marker().is_none();
        let mut candidates = Vec::new();
        for place in &planner.places {
            for (name, entry) in place.entries(&planner.plan.changes)? {
                planner.plan.secrets.note(&entry);
                let place = place.clone();
                candidates.push(Candidate { place, name, entry });
            }
        }
        let is_known = |name: &&String| {
            candidates.iter().any(|candidate| candidate.name == **name)
                || planner
                    .journal
                    .moves
                    .iter()
                    .any(|one| one.old_name == **name)
                || planner.team.get(name).is_some()
        };
        let unknown = request
            .names
            .iter()
            .flatten()
            .filter(|name| !is_known(name));
        planner.plan.unknown = unknown.cloned().collect();
        if request.scope != Some(Scope::User) {
            planner.copy_team_servers(request)?;
        }
        for candidate in &candidates {
            let is_wanted =
                request.covers(&candidate.place, site) && request.wants(&candidate.name);
            if is_wanted
                && !entry::is_gateway(&candidate.entry)
                && !entry::is_partial(&candidate.entry)
            {
                planner.consider(candidate, &candidates)?;
            }
        }
        planner.finish(request)
    }

    /// Plans to give `agent` a new server, behind the gateway from the start.
    pub fn add(
        site: &Site,
        agent: Agent,
        scope: Scope,
        name: &str,
        definition: Definition,
    ) -> Result<Self, SetupError> {
        let mut planner = Planner::new(site, agent, None)?;
        let wanted = |place: &&Place| place.is_shared == (scope == Scope::Project);
        let place = planner
            .places
            .iter()
            .find(wanted)
            .unwrap_or(&planner.places[0])
            .clone();
        let mut entry = Value::Object(definition);
        planner.plan.secrets.note(&entry);
        entry["agents"] = [agent.name()].into();
        if let Some(project) = &place.project {
            entry["projects"] = [project.to_string_lossy()].into();
        }
        // It goes in the user's own file whatever the scope, as a command line may hold a secret.
        match planner
            .personal
            .get(name)
            .map(|known| merged(known, &entry))
        {
            Some(None) => {
                let problem = format!("it already has another server called `{name}`");
                return Err(SetupError::unusable(&planner.personal.path, problem));
            }
            known => planner
                .personal
                .set(name, Some(&known.flatten().unwrap_or(entry)))?,
        }
        planner.need_gateway(&place)?;
        planner.plan.moved.push((name.to_owned(), name.to_owned()));
        planner.finish(&Request::everything(agent))
    }

    /// The edits as a unified diff, without the secrets of any server.
    pub fn diff(&self) -> String {
        self.secrets.hide(&self.changes.diff())
    }

    /// Writes the journal, then `servers.yaml`, and only then takes servers from the agent.
    pub fn apply(&self, site: &Site) -> Result<(), SetupError> {
        apply_reversibly(site, &[&self.journal, &self.changes])
    }
}

impl<'a> Planner<'a> {
    fn new(
        site: &'a Site,
        agent: Agent,
        lister: Option<ToolLister<'a>>,
    ) -> Result<Self, SetupError> {
        let mut plan = Plan::default();
        let personal = ServersFile::open(super::personal_path()?, &plan.changes)?;
        personal
            .all()
            .for_each(|(_, entry)| plan.secrets.note(entry));
        Ok(Self {
            site,
            agent,
            places: places::of(agent, site, &plan.changes)?,
            journal: Journal::load(site, &plan.changes)?,
            team: ServersFile::open(site.project.join(TEAM_SERVERS), &plan.changes)?,
            personal,
            plan,
            homes: Vec::new(),
            vouches: false,
            tools: Tools::new(lister),
        })
    }

    /// Notes that servers from `place` are to be reached through the gateway.
    fn need_gateway(&mut self, place: &Place) -> Result<(), SetupError> {
        let mut home = if place.rank() == 2 {
            &self.places[0]
        } else {
            place
        };
        for other in self
            .places
            .iter()
            .filter(|other| other.is_shared == place.is_shared)
        {
            let entry = other.spot.child(NAME).get(&self.plan.changes)?;
            if entry.is_null() {
                continue;
            }
            if !entry::is_gateway(&entry) {
                let problem = format!("its server `{NAME}` is not gate's gateway; rename it");
                return Err(SetupError::unusable(&other.spot.file, problem));
            }
            if other.rank() < 2 {
                home = other;
            }
        }
        if !self
            .homes
            .iter()
            .any(|known| known.is_shared == home.is_shared)
        {
            self.homes.push(home.clone());
        }
        Ok(())
    }

    /// Moves the candidate, or says why it stays.
    fn consider(&mut self, candidate: &Candidate, all: &[Candidate]) -> Result<(), SetupError> {
        let Candidate { place, name, entry } = candidate;
        let mut definition = match entry::translate(place.agent, entry) {
            Ok(definition) => definition,
            Err(reason) => return self.leave(candidate, reason),
        };
        let mut listing = self.audience(candidate, all)?;
        if let Err(reason) = self.check(candidate, all, &mut definition)? {
            return self.leave(candidate, reason);
        }
        listing.extend(definition.clone());
        let (new_name, mut listing) = self.name_for(name, place.project.as_deref(), listing.into());
        let readers = place.readers().into_iter();
        let mut blockers = readers.filter_map(|agent| {
            rules::blocker(agent, name, &new_name, self.site, &self.plan.changes)
        });
        if let Some(reason) = blockers.next() {
            return self.leave(candidate, reason);
        }
        self.need_gateway(place)?;
        if self.personal.get(&new_name).is_none() {
            self.choose_hashing(&new_name, &mut listing, place.is_shared);
        }
        self.personal.set(&new_name, Some(&listing))?;
        self.shadow_earlier_moves(name, place)?;
        let agents: Vec<String> = place
            .readers()
            .iter()
            .map(|agent| agent.name().into())
            .collect();
        let shared_as = match place.is_shared {
            true => Some(self.share(candidate, &definition, &agents)?),
            false => None,
        };
        if definition.contains_key("url") && !definition.contains_key("headers") {
            self.plan.notes.insert(format!(
                "If `{new_name}` needs a sign-in, run `gate servers login {new_name}`."
            ));
        }
        let spot = place.spot.child(name);
        self.record(Move {
            agents,
            project: place.project.clone(),
            old_name: name.clone(),
            name: new_name,
            definition,
            origin: Some(Origin {
                spot,
                entry: entry.clone(),
                // It is cut last of all.
                cutting: Cutting::default(),
                shared_as,
            }),
        });
        Ok(())
    }

    fn leave(&mut self, candidate: &Candidate, reason: String) -> Result<(), SetupError> {
        // One that `gate mcp --` wraps in place is protected where it is.
        if entry::wrapped_command(&entry::command_of(&candidate.entry)).is_none() {
            self.plan.staying.push((candidate.name.clone(), reason));
        }
        Ok(())
    }

    fn record(&mut self, new: Move) {
        let spot = |one: &Move| one.origin.as_ref().map(|origin| origin.spot.clone());
        self.journal.moves.retain(|one| {
            (&one.old_name, &one.project, spot(one)) != (&new.old_name, &new.project, spot(&new))
        });
        // An interrupted run may have noted rules that it never wrote.
        self.journal
            .translated
            .retain(|rule| rule.server != new.name);
        self.plan
            .moved
            .push((new.old_name.clone(), new.name.clone()));
        self.journal.moves.push(new);
    }

    /// Stages everything, in the order that is safe to interrupt.
    fn finish(mut self, request: &Request) -> Result<Plan, SetupError> {
        self.personal
            .save(&mut self.plan.changes, Privacy::Private)?;
        self.team.save(&mut self.plan.changes, Privacy::Shared)?;
        // Entries from earlier runs need the variables of new servers, and gate's present path.
        for place in self
            .places
            .iter()
            .filter(|place| request.covers(place, self.site))
        {
            let entry = place.spot.child(NAME).get(&self.plan.changes)?;
            if entry::is_gateway(&entry) && !self.homes.contains(place) {
                self.homes.push(place.clone());
            }
        }
        let mut agents = vec![self.agent];
        let readers = self.homes.iter().flat_map(Place::readers);
        agents.extend(readers.filter(|agent| *agent != self.agent));
        let mut all_rules = Vec::new();
        for agent in agents {
            all_rules.extend(rules::read(agent, self.site, &self.plan.changes)?);
        }
        let changes = &mut self.plan.changes;
        for home in &self.homes {
            gate_entry::write(home, self.site, &self.personal, &mut self.journal, changes)?;
        }
        self.translate(&all_rules)?;

        let changes = &mut self.plan.changes;
        for one in &mut self.journal.moves {
            let is_new = self
                .plan
                .moved
                .iter()
                .any(|(old, new)| (old, new) == (&one.old_name, &one.name));
            if let Some(origin) = one.origin.as_mut().filter(|_| is_new)
                && origin.spot.get(changes)? == origin.entry
            {
                origin.cutting = origin.spot.cut(changes)?;
            }
        }
        if !self.plan.moved.is_empty()
            && matches!(
                self.agent,
                Agent::ClaudeCode | Agent::Copilot | Agent::CodeBuddy
            )
        {
            self.plan.notes.insert(
                "Rules given as command-line flags are not translated; tools are now named \
                 `SERVER__TOOL` within `gate`."
                    .to_owned(),
            );
        }
        self.journal.save(self.site, &mut self.plan.journal)?;
        Ok(self.plan)
    }

    fn translate(&mut self, all_rules: &[Rule]) -> Result<(), SetupError> {
        let changes = &mut self.plan.changes;
        let asks = self.tools.asks();
        for server in self.journal.moves.clone() {
            let Some(entry) = self.personal.get(&server.name) else {
                continue;
            };
            let mut tools = || self.tools.names(&server.name, entry);
            let mut translator = Translator {
                server: &server,
                tools: &mut tools,
                asks,
                notes: &mut self.plan.notes,
            };
            for rule in all_rules {
                translator.translate(rule, &mut self.journal, changes)?;
            }
            for home in self.homes.iter().filter(|home| server.is_for(home.agent)) {
                translator.carry_trust(
                    home.agent,
                    &home.spot.child(NAME),
                    &mut self.journal,
                    changes,
                )?;
                // Gemini connects only to the servers on this list, if there is one.
                let allowed = Spot::new(&home.spot.file, &["mcp", "allowed"]);
                let old_name = Value::from(&*server.old_name);
                if home.agent == Agent::Gemini && allowed.items(changes)?.contains(&old_name) {
                    self.journal.insert(&allowed, &NAME.into(), None, changes)?;
                }
            }
        }
        Ok(())
    }
}
