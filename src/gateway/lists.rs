//! The lists of all servers as one, on one page: some agents never ask for a second.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use super::bridge::{self, Era};
use super::json::{self, Object};
use super::screen::{Cleared, Screen, Unscanned};
use super::session::{Request, Session};
use super::upstream::{List, Upstream};
use super::{Fault, NOTICES, shapes};

/// How long a listing waits for a server of which nothing is known.
const FIRST_WAIT: Duration = Duration::from_secs(10);
/// How long it waits for a running server to confirm what is known.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(1);

pub async fn list(session: &Session, list: List, request: &Request) -> Result<Cleared, Fault> {
    if request.call.params().has("cursor") {
        return Err(Fault::invalid(
            "Invalid cursor: the whole list is on the first page",
        ));
    }
    let upstreams = session.upstreams();
    let definitions = |entries: Vec<u8>| {
        Cleared::unscanned(
            Unscanned::Definitions,
            json::object(&[(list.key(), &entries)]),
        )
    };
    let result = if list == List::Resources {
        // With every catalog in, the order of the file settles who keeps a contested URI.
        let listing = join_all(upstreams.iter().map(resources));
        let (entries, _) = tokio::join!(listing, join_all(upstreams.iter().map(settle)));
        session.directory();
        let screened = upstreams.iter().zip(entries).map(|(upstream, entries)| {
            let page = json::object(&[(list.key(), &json::array(entries))]);
            Ok(Screen::new(upstream).value(&page, shapes::RESULT)?.0)
        });
        Cleared::joined(list.key(), &screened.collect::<Result<Vec<_>, Fault>>()?)
    } else {
        let failures = join_all(upstreams.iter().map(settle)).await;
        // With one server, an empty list would hide why there is nothing to offer.
        if let ([only], false) = (&upstreams[..], session.gateway.prefixes)
            && let (None, [Some(reason)]) = (only.catalog(), &failures[..])
        {
            return Err(only.unavailable(reason));
        }
        let directory = session.directory();
        definitions(match list {
            List::Templates => json::array(&directory.templates),
            _ => json::array(
                directory
                    .entries(list)
                    .values()
                    .map(|entry| &entry.definition),
            ),
        })
    };
    session.agent.note_listed(list);
    let era = session.agent.identity.era;
    Ok(bridge::completed(
        &Object::or_empty(b""),
        result,
        list.method(),
        era,
    ))
}

/// Gives a server the time that a listing can spare for it. Says why it failed, if it did.
pub async fn settle(upstream: &Arc<Upstream>) -> Option<String> {
    upstream.wake();
    let wait = match (upstream.catalog(), upstream.open_connection()) {
        (None, _) => FIRST_WAIT,
        (Some(_), Some(_)) => CONFIRMATION_WAIT,
        (Some(_), None) => return None,
    };
    timeout(wait, upstream.settled()).await.ok()?.err()
}

/// Resources come and go unannounced, so a running server is always asked.
async fn resources(upstream: &Arc<Upstream>) -> Vec<String> {
    let known = upstream
        .catalog()
        .and_then(|catalog| catalog.resources.clone());
    if let (Some(known), None) = (&known, upstream.open_connection()) {
        return known.clone();
    }
    let asking = async {
        upstream.started().await.ok()?;
        let connection = upstream.open_connection()?;
        let listed = upstream
            .list(&connection, List::Resources, usize::MAX)
            .await;
        listed
            .inspect_err(|fault| tracing::warn!(target: NOTICES, "{}", fault.message))
            .ok()
    };
    let listed = timeout(FIRST_WAIT, asking).await.ok().flatten();
    listed.or(known).unwrap_or_default()
}

/// `tasks/list`, which only the old era has.
pub async fn tasks(session: &Session) -> Result<Cleared, Fault> {
    let mut pages = Vec::new();
    for upstream in session.upstreams() {
        let Some(connection) = upstream.open_connection().filter(|connection| {
            connection.era == Era::Session && connection.capabilities().object("tasks").has("list")
        }) else {
            continue;
        };
        let paging = connection.each_page("tasks/list", |page| {
            pages.push(
                Screen::new(&upstream)
                    .value(page.bytes(), shapes::RESULT)?
                    .0,
            );
            Ok(true)
        });
        if let Ok(Err(fault)) = timeout(FIRST_WAIT, paging).await {
            tracing::warn!(target: NOTICES, "{}", fault.message);
        }
    }
    Ok(Cleared::joined("tasks", &pages))
}
