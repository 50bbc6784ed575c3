//! What a server offers, fetched page by page and kept between runs.
//!
//! Agents wait about a second for their servers before the first turn, and many servers take
//! longer. So the last known catalog is served at once, and a change is announced when it shows.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::{Connection, List, Upstream};
use crate::config::Server;
use crate::gateway::json::{self, Object};
use crate::gateway::screen::Screen;
use crate::gateway::{Fault, Gateway, NOTICES, digest, lock, schema, shapes, store};
use crate::redact::{Plan, Redactor};

const LONGEST_FETCH: Duration = Duration::from_secs(60);
/// Prompts, templates and resources may not keep the tools waiting for longer than this.
const EXTRAS_WAIT: Duration = Duration::from_secs(3);
const MOST_CACHED_RESOURCES: usize = 1000;
/// How long the catalog of a server that announces no changes counts as current.
const SHELF_LIFE: Duration = Duration::from_secs(2);

/// Each entry is JSON as the server wrote it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub capabilities: String,
    pub info: String,
    /// Redacted in the cache, and screened again on the way out: the policy may have changed.
    pub instructions: String,
    pub tools: Vec<String>,
    pub prompts: Vec<String>,
    pub templates: Vec<String>,
    /// Resources are data, so they are here only if they are few and nothing in them is masked.
    pub resources: Option<Vec<String>>,
    /// The server exits on `server/discover` or ignores it, so asking costs a second start.
    shuns_discovery: bool,
}

/// Where an upstream keeps its catalog.
#[derive(Default)]
pub(super) struct Shelf {
    path: Option<PathBuf>,
    catalog: Mutex<Option<Arc<Catalog>>>,
    is_stale: AtomicBool,
    shuns_discovery: AtomicBool,
    /// Held during a fetch; says when the last one ended, and why it failed.
    last_fetch: tokio::sync::Mutex<Option<(Instant, Option<String>)>>,
}

impl Shelf {
    pub fn open(gateway: &Gateway, definition: &Server) -> Self {
        let key = definition
            .endpoint()
            .ok()
            .map(|endpoint| digest(&json::encode(&endpoint)));
        let path = gateway
            .store
            .as_ref()
            .zip(key)
            .map(|(store, key)| store.catalog(&key));
        let bytes = path.as_ref().and_then(|path| std::fs::read(path).ok());
        let catalog: Option<Catalog> = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self {
            path,
            shuns_discovery: catalog
                .as_ref()
                .is_some_and(|known| known.shuns_discovery)
                .into(),
            catalog: Mutex::new(catalog.map(Arc::new)),
            ..Self::default()
        }
    }

    pub fn shuns_discovery(&self) -> bool {
        self.shuns_discovery.load(Relaxed)
    }

    pub fn set_shuns_discovery(&self, shuns: bool) {
        self.shuns_discovery.store(shuns, Relaxed);
    }
}

impl Upstream {
    /// The last known catalog.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        lock(&self.shelf.catalog).clone()
    }

    /// Waits for the server to start, and for its catalog to be current. Fails with the reason.
    pub async fn settled(self: &Arc<Self>) -> Result<(), String> {
        self.started().await?;
        // In a task of its own, so that a caller who gives up does not abandon the fetch.
        tokio::spawn(self.clone().refresh()).await.unwrap_or(Ok(()))
    }

    pub fn refresh_soon(self: &Arc<Self>) {
        if !self.shelf.is_stale.swap(true, Relaxed) {
            tokio::spawn(self.clone().refresh());
        }
    }

    async fn refresh(self: Arc<Self>) -> Result<(), String> {
        let mut last_fetch = self.shelf.last_fetch.lock().await;
        let is_stale = self.shelf.is_stale.swap(false, Relaxed);
        let Some(connection) = self.open_connection() else {
            return Err("it stopped after the handshake".to_owned());
        };
        let announces =
            connection.capabilities().object("tools").get("listChanged") == Some(b"true");
        if let Some((when, failure)) = &*last_fetch
            && !is_stale
            && (when.elapsed() < SHELF_LIFE || (announces && failure.is_none()))
        {
            return failure.clone().map_or(Ok(()), Err);
        }
        let fetched = timeout(LONGEST_FETCH, self.fetch(&connection)).await;
        let fetched = fetched.unwrap_or_else(|_| Err(self.fault("did not list its tools in time")));
        let failure = fetched
            .map(|catalog| self.shelve(catalog))
            .err()
            .map(|fault| fault.message);
        if let Some(message) = failure.as_ref().filter(|_| connection.is_open()) {
            tracing::warn!(target: NOTICES, "{}", message.trim_start_matches("gate: "));
        }
        *last_fetch = Some((Instant::now(), failure.clone()));
        failure.map_or(Ok(()), Err)
    }

    async fn fetch(self: &Arc<Self>, connection: &Connection) -> Result<Catalog, Fault> {
        let extra = |list: List, most: usize| async move {
            timeout(EXTRAS_WAIT, self.list(connection, list, most))
                .await
                .ok()?
                .ok()
        };
        let (tools, prompts, templates, resources) = tokio::join!(
            self.list(connection, List::Tools, usize::MAX),
            extra(List::Prompts, usize::MAX),
            extra(List::Templates, usize::MAX),
            extra(List::Resources, MOST_CACHED_RESOURCES),
        );
        let (mut screen, known) = (Screen::new(self), self.catalog().unwrap_or_default());
        screen.is_trial = true;
        let is_harmless = |resources: &Vec<String>| {
            let page = json::object(&[("resources", &json::array(resources))]);
            self.is_redacted(&self.gateway.policy())
                && screen
                    .value(&page, shapes::RESULT)
                    .is_ok_and(|(_, masked)| masked == 0)
                || resources.is_empty()
        };
        let greeting = Object::or_empty(&connection.greeting);
        let modern_info = greeting
            .object("_meta")
            .get("io.modelcontextprotocol/serverInfo");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Catalog {
            capabilities: text(connection.capabilities().bytes()),
            info: text(
                greeting
                    .get("serverInfo")
                    .or(modern_info)
                    .unwrap_or_default(),
            ),
            instructions: greeting
                .string("instructions")
                .unwrap_or_default()
                .into_owned(),
            tools: tools?,
            prompts: prompts.unwrap_or_else(|| known.prompts.clone()),
            templates: templates.unwrap_or_else(|| known.templates.clone()),
            resources: resources.filter(is_harmless),
            shuns_discovery: self.shelf.shuns_discovery(),
        })
    }

    /// The sound entries of every page of a list, if there are at most `most`.
    pub async fn list(
        self: &Arc<Self>,
        connection: &Connection,
        list: List,
        most: usize,
    ) -> Result<Vec<String>, Fault> {
        let mut entries = Vec::new();
        if list != List::Tools && !connection.capabilities().has(list.capability()) {
            return Ok(entries);
        }
        let gather = |page: &Object| {
            let listed = page.array(list.key()).into_iter();
            entries.extend(listed.filter_map(|entry| self.admit(list, entry)));
            Ok(entries.len() <= most)
        };
        connection.each_page(list.method(), gather).await?;
        Ok(entries)
    }

    fn admit(&self, list: List, entry: &[u8]) -> Option<String> {
        let address = |key: &str| Object::or_empty(entry).string(key).ok_or("it has no URI");
        let checked = match list {
            List::Tools => schema::checked_tool(entry),
            List::Prompts => schema::checked_other(entry),
            List::Resources => address("uri").and_then(|_| schema::checked_other(entry)),
            List::Templates => address("uriTemplate").and_then(|_| schema::checked_other(entry)),
        };
        let warn = |why: &&str| {
            // A resource's name is data.
            let name = Object::or_empty(entry)
                .string("name")
                .filter(|_| list != List::Resources);
            let name = name.map_or("an entry".to_owned(), |name| format!("`{name}`"));
            let (server, method) = (&self.name, list.method());
            tracing::warn!(target: NOTICES, "server `{server}`: {name} is left out of `{method}`: {why}");
        };
        String::from_utf8(checked.inspect_err(warn).ok()?).ok()
    }

    /// Nothing personal is written, even for a server whose messages are not redacted.
    fn cache(&self, path: &Path, mut catalog: Catalog) -> io::Result<()> {
        let (policy, plan) = (self.gateway.policy(), Plan::default());
        let redacted = Redactor::new(&policy, &plan).document(catalog.instructions.as_bytes());
        catalog.instructions =
            String::from_utf8_lossy(redacted.map_err(io::Error::other)?.bytes()).into_owned();
        store::write(path, &json::encode(&catalog))
    }

    fn shelve(&self, catalog: Catalog) {
        let known = self.catalog();
        if known.as_deref() == Some(&catalog) {
            return;
        }
        let stored = self
            .shelf
            .path
            .as_ref()
            .map(|path| self.cache(path, catalog.clone()));
        if let Some(Err(error)) = stored {
            tracing::warn!(target: NOTICES, "cannot cache the catalog of `{}`: {error}", self.name);
        }
        let known = known.unwrap_or_default();
        let listed = |catalog: &Catalog| catalog.resources.clone().unwrap_or_default();
        let changes = [
            (List::Tools, known.tools != catalog.tools),
            (List::Prompts, known.prompts != catalog.prompts),
            (List::Templates, known.templates != catalog.templates),
            (List::Resources, listed(&known) != listed(&catalog)),
        ];
        *lock(&self.shelf.catalog) = Some(Arc::new(catalog));
        self.agent.next_generation();
        for (list, _) in changes.into_iter().filter(|(_, has_changed)| *has_changed) {
            self.agent.announce_if_listed(list);
        }
    }
}
