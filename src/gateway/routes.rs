//! Finds the server that a request is for, and puts the request in that server's terms.

use std::sync::Arc;

use futures::future::join_all;
use rmcp::model::ErrorCode;
use serde_json::json;

use super::bridge;
use super::directory::{label, stem};
use super::forward::{Job, forward};
use super::json::{self, Object};
use super::screen::{ClearedAnswer, Screen};
use super::session::{Request, Session, own_result};
use super::upstream::{List, Upstream};
use super::uris::{self, Target};
use super::wire::message::{Call, error_code};
use super::{Fault, lists, lock, tokens};
use crate::audit::{Event, Route};
use crate::redact::Plan;
use crate::shell::sql_in_arguments;

pub async fn route(session: &Session, request: &Request) -> Result<ClearedAnswer, Fault> {
    let call = &request.call;
    let params = call.params();
    let required = |object: &Object, key: &str| {
        let missing = || Fault::invalid(format!("`{}` needs a `{key}`", call.method));
        object.string(key).map(String::from).ok_or_else(missing)
    };
    let mut jobs: Vec<Job> = match call.method.as_str() {
        "tools/call" => return call_tool(session, request, &required(&params, "name")?).await,
        "prompts/get" => {
            let (upstream, name) =
                find(session, List::Prompts, &required(&params, "name")?).await?;
            vec![Job::new(&upstream, renamed(call, "name", &name))]
        }
        "completion/complete" => {
            let reference = params.object("ref");
            let (key, targets) = match reference.has("uri") {
                true => ("uri", locate(session, &required(&reference, "uri")?).await?),
                false => (
                    "name",
                    vec![find(session, List::Prompts, &required(&reference, "name")?).await?],
                ),
            };
            let job = |(upstream, target): (Arc<Upstream>, String)| {
                let reference = reference.with(key, &json::quote(&target));
                let mut job = Job::new(&upstream, call.with("ref", &reference));
                job.screen.argument = params.object("argument").string("name").map(String::from);
                job
            };
            targets.into_iter().map(job).collect()
        }
        method if method.starts_with("tasks/") => {
            let (upstream, id) = find_task(session, &required(&params, "taskId")?)?;
            let mut job = Job::new(&upstream, renamed(call, "taskId", &id));
            job.screen.plan = lock(&upstream.tasks).get(&id).cloned().unwrap_or_default();
            vec![job]
        }
        method if method == "resources/read" || params.has("uri") => {
            let targets = locate(session, &required(&params, "uri")?).await?;
            let job =
                |(upstream, uri): (_, String)| Job::new(&upstream, renamed(call, "uri", &uri));
            targets.into_iter().map(job).collect()
        }
        _ => session
            .upstreams()
            .iter()
            .map(|upstream| Job::new(upstream, call.clone()))
            .collect(),
    };
    for job in jobs
        .iter_mut()
        .filter(|_| call.method != "completion/complete")
    {
        let resolved = tokens::resolve(session, &job.upstream, &job.call, &[]);
        if let Some(call) = resolved.map_err(Fault::invalid)? {
            job.call = call;
        }
    }
    Box::pin(first_to_know(session, request, jobs)).await
}

/// Asks in turn until a server knows the method or the resource. Nothing else is asked twice.
async fn first_to_know(
    session: &Session,
    request: &Request,
    jobs: Vec<Job>,
) -> Result<ClearedAnswer, Fault> {
    let method = request.call.method.as_str();
    let only_reads = matches!(method, "resources/read" | "completion/complete");
    let mut outcome = Err(match only_reads {
        true => bridge::unknown_resource(session.agent.identity.era),
        false => Fault::unknown_method(),
    });
    let is_choice = jobs.len() > 1;
    for job in jobs {
        if is_choice && job.upstream.started().await.is_err() {
            continue;
        }
        outcome = forward(session, request, job).await;
        let code = outcome
            .as_ref()
            .ok()
            .and_then(|answer| answer.as_ref().err());
        let is_unknown =
            code.is_some_and(|error| error_code(error.bytes()) == ErrorCode::METHOD_NOT_FOUND);
        if is_unknown && method == "completion/complete" {
            // gate offers completions for all of its servers, so one without them has none to give.
            outcome = Ok(Ok(own_reply(
                session,
                method,
                &json!({"completion": {"values": []}}),
            )));
        } else if matches!(outcome, Ok(Ok(_))) || !(is_unknown || only_reads) {
            break;
        }
    }
    outcome
}

async fn call_tool(
    session: &Session,
    request: &Request,
    exposed: &str,
) -> Result<ClearedAnswer, Fault> {
    let (upstream, name) = find(session, List::Tools, exposed).await?;
    let mut job = Job::new(&upstream, renamed(&request.call, "name", &name));
    let policy = session.gateway.policy();
    if upstream.is_redacted(&policy) {
        // As a tool's error, so that the model reads it and can try another way.
        let refuse = |text: &str| {
            let event = Event::refusal(&policy, Route::Mcp, &upstream.name);
            session.gateway.record(event);
            let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
            Ok(Ok(own_reply(session, "tools/call", &result)))
        };

        let sql = sql_in_arguments(request.call.params().get("arguments").unwrap_or_default());
        match tokens::resolve(session, &upstream, &job.call, &sql) {
            Ok(Some(resolved)) => job.call = resolved,
            Ok(None) => {}
            Err(refusal) => return refuse(&refusal),
        }
        // The plan sees the tokens and not their values: what stands in the SQL counts as known.
        if !sql.is_empty() {
            match Plan::new(&sql, upstream.definition().dialect, &policy) {
                Ok(plan) => job.screen.plan = Arc::new(plan),
                Err(rejection) => {
                    return refuse(&format!(
                        "gate refused this call: {rejection}; {}",
                        rejection.hint()
                    ));
                }
            }
        }
    }
    job.definition = session
        .directory()
        .entries(List::Tools)
        .get(exposed)
        .map(|entry| entry.definition.clone());
    forward(session, request, job).await
}

fn own_reply(
    session: &Session,
    method: &str,
    result: &serde_json::Value,
) -> super::screen::Cleared {
    bridge::completed(
        &Object::or_empty(b""),
        own_result(result),
        method,
        session.agent.identity.era,
    )
}

fn renamed(call: &Call, key: &str, value: &str) -> Call {
    // Every member of that name is set, so a server cannot be made to read another than gate did.
    call.with(key, &json::quote(value))
}

/// The server behind the name of a tool or prompt, and its own name for it.
async fn find(
    session: &Session,
    list: List,
    exposed: &str,
) -> Result<(Arc<Upstream>, String), Fault> {
    let listed = || {
        let directory = session.directory();
        let entry = directory.entries(list).get(exposed)?;
        Some((entry.upstream.clone(), entry.name.clone()))
    };
    if let Some(found) = listed() {
        return Ok(found);
    }
    let mut upstreams = session.upstreams();
    if !session.gateway.prefixes {
        return Ok((upstreams.swap_remove(0), exposed.to_owned()));
    }
    upstreams.retain(|upstream| exposed.starts_with(&stem(&upstream.name)));
    let unlisted = upstreams.iter().find_map(|upstream| {
        let name = exposed.strip_prefix(&upstream.name)?.strip_prefix("__")?;
        Some((upstream.clone(), name.to_owned()))
    });
    match &unlisted {
        Some((upstream, _)) => drop(lists::settle(upstream).await),
        None => drop(join_all(upstreams.iter().map(Upstream::settled)).await),
    }
    if let Some(found) = listed() {
        return Ok(found);
    }
    // A server may take more names than it lists. With a filter, only listed ones are safe.
    let is_callable = |(upstream, name): &(Arc<Upstream>, String)| {
        let filter = &upstream.definition().tools;
        list != List::Tools
            || filter.is_open()
            || (filter.permits(name) && upstream.catalog().is_none())
    };
    let noun = if list == List::Tools {
        "tool"
    } else {
        "prompt"
    };
    unlisted
        .filter(is_callable)
        .ok_or_else(|| Fault::invalid(format!("Unknown {noun}: {exposed}")))
}

/// The servers that may have a resource, each with its own URI for it.
pub async fn locate(session: &Session, uri: &str) -> Result<Vec<(Arc<Upstream>, String)>, Fault> {
    let mut upstreams = session.upstreams();
    let resolve = || {
        session.directory();
        session.agent.uris.resolve(uri)
    };
    let mut target = resolve();
    if target == Target::Unclaimed && upstreams.len() > 1 {
        join_all(upstreams.iter().map(lists::settle)).await;
        target = resolve();
    }
    let real = match target {
        Target::Server(server, real) => {
            upstreams.retain(|upstream| label(&upstream.name) == server);
            real
        }
        Target::Unclaimed => {
            let has_none = |upstream: &Arc<Upstream>| {
                let catalog = upstream.catalog().filter(|_| session.gateway.prefixes);
                catalog.is_some_and(|known| {
                    !Object::or_empty(known.capabilities.as_bytes()).has("resources")
                })
            };
            upstreams.retain(|upstream| !has_none(upstream));
            uri.to_owned()
        }
        Target::Forgotten => {
            return Err(Fault::invalid(
                "This URI is from an earlier session; list the resources again",
            ));
        }
    };
    Ok(upstreams
        .into_iter()
        .map(|upstream| (upstream, real.clone()))
        .collect())
}

/// A task's id as the agent sees it. The plan is kept for the result, which is fetched later.
pub fn expose_task(upstream: &Upstream, id: &str, plan: &Arc<Plan>) -> String {
    if plan.is_known() {
        uris::remember(&mut lock(&upstream.tasks), id.to_owned(), plan.clone());
    }
    match upstream.gateway.prefixes {
        true => format!("{}:{id}", label(&upstream.name)),
        false => id.to_owned(),
    }
}

pub fn find_task(session: &Session, exposed: &str) -> Result<(Arc<Upstream>, String), Fault> {
    let own_id = |upstream: Arc<Upstream>| {
        let id = match session.gateway.prefixes {
            true => exposed
                .strip_prefix(&label(&upstream.name))?
                .strip_prefix(':')?,
            false => exposed,
        };
        Some((upstream, id.to_owned()))
    };
    session
        .upstreams()
        .into_iter()
        .find_map(own_id)
        .ok_or_else(|| Fault::invalid("Unknown task"))
}

impl Job {
    fn new(upstream: &Arc<Upstream>, call: Call) -> Self {
        Self {
            upstream: upstream.clone(),
            call,
            screen: Screen::new(upstream),
            definition: None,
        }
    }
}
