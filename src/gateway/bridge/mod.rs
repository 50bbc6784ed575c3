//! Translates between MCP's two eras, for an agent and a server that differ.
//!
//! | | Session (to 2025-11-25) | Stateless (2026-07-28) |
//! |---|---|---|
//! | Who the agent is | `initialize` | `_meta` of each request |
//! | A server needs input | It sends a request | It answers `input_required`, and is called again |
//! | Logs | `logging/setLevel` | `_meta` of each request |
//! | Results | Bare | `resultType`, cache hints |
//!
//! Subscriptions differ too; they are in `subscriptions`.

mod parking;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rmcp::model::{ErrorCode, ProtocolVersion};
use serde_json::{Value, json};

pub use parking::{Parked, Resumed, can_park, park, refusal, resume};

use super::forward::Job;
use super::json::{self, Object};
use super::screen::Cleared;
use super::session::{Request, Session};
use super::upstream::Connection;
use super::wire::message::{Answer, Call, error_code};
use super::{Fault, lock};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const LOG_LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    Session,
    Stateless,
}

impl Era {
    pub fn of(version: &ProtocolVersion) -> Self {
        if version.has_initialize() {
            Self::Session
        } else {
            Self::Stateless
        }
    }
}

/// A request with the `_meta` that the server's era expects.
pub fn for_server(call: &Call, server: &Connection, progress_token: Option<&[u8]>) -> Call {
    let agent = &server.inbox.upstream.agent;
    let mut edits = vec![("progressToken", progress_token)];
    if server.era == Era::Session {
        edits.extend([VERSION, CLIENT_INFO, CAPABILITIES, LOG_LEVEL].map(|key| (key, None)));
        return call.with_meta(&edits);
    }
    let version = json::encode(&server.version);
    edits.push((VERSION, Some(&version)));
    if !call.params().object("_meta").has(CAPABILITIES) {
        edits.push((CLIENT_INFO, Some(&agent.identity.info)));
        edits.push((CAPABILITIES, Some(&agent.identity.capabilities)));
    }
    // In the old era a server logs unless it is told not to.
    let level = lock(&agent.log_level)
        .clone()
        .unwrap_or_else(|| json::quote("info"));
    if agent.identity.era == Era::Session {
        edits.push((LOG_LEVEL, Some(&level)));
    }
    call.with_meta(&edits)
}

/// An answer without what the agent's era does not know.
pub fn for_agent(answer: Answer, server: Era, agent: Era, method: &str) -> Answer {
    match (answer, server, agent) {
        (Ok(result), Era::Stateless, Era::Session) => Ok(older_result(&result).unwrap_or(result)),
        (Err(error), ..) if server != agent && method == "resources/read" => {
            Err(match error_code(&error) == unknown_resource(server).code {
                true => Object::or_empty(&error)
                    .with("code", &json::encode(&unknown_resource(agent).code)),
                false => error,
            })
        }
        (answer, ..) => answer,
    }
}

fn older_result(result: &[u8]) -> Option<Vec<u8>> {
    let result = Object::parse(result)?;
    let mut edits: Vec<(&str, Option<&[u8]>)> =
        Vec::from(["resultType", "ttlMs", "cacheScope"].map(|key| (key, None)));
    // The old era allows only an object here; anything else can still be read as text.
    let content;
    if let Some(structured) = result
        .get("structuredContent")
        .filter(|value| !value.starts_with(b"{"))
    {
        edits.push(("structuredContent", None));
        if structured != b"null" && result.array("content").is_empty() {
            let text = json::quote(&String::from_utf8_lossy(structured));
            content = json::array([json::object(&[("type", b"\"text\""), ("text", &text)])]);
            edits.push(("content", Some(&content)));
        }
    }
    Some(result.edited(&edits))
}

/// A result with what the agent's era requires, if the `original` lacks it.
pub fn completed(original: &Object, mut result: Cleared, method: &str, agent: Era) -> Cleared {
    let is_cacheable = method.ends_with("/list") || method == "resources/read";
    let is_final = !original.has("resultType") || original.is("resultType", "complete");
    let defaults = [
        (
            "cacheScope",
            r#""cacheScope":"private""#,
            is_cacheable && is_final,
        ),
        ("ttlMs", r#""ttlMs":0"#, is_cacheable && is_final),
        ("resultType", r#""resultType":"complete""#, true),
    ];
    for (key, member, applies) in defaults {
        if agent == Era::Stateless && applies && !original.has(key) {
            result = result.led_by(member);
        }
    }
    result
}

pub fn unknown_resource(era: Era) -> Fault {
    let code = match era {
        Era::Session => ErrorCode::RESOURCE_NOT_FOUND,
        Era::Stateless => ErrorCode::INVALID_PARAMS,
    };
    Fault::new(code, "Resource not found")
}

/// Removals from a tool's definition of what would make the agent reject the list.
pub fn tool_edits<'a>(tool: &Object, agent: Era) -> Vec<(&'static str, Option<&'a [u8]>)> {
    let is_too_new = tool.has("outputSchema") && !tool.object("outputSchema").is("type", "object");
    Vec::from_iter((agent == Era::Session && is_too_new).then_some(("outputSchema", None)))
}

/// What to offer for a server that has not yet said whether it runs tasks.
pub fn task_capabilities(agent: Era) -> Value {
    match agent {
        Era::Session => {
            json!({"tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}})
        }
        Era::Stateless => json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}),
    }
}

/// A notification that came during `request`, if the agent asked for its kind.
pub fn notification_for_agent(notification: Call, request: &Call, agent: Era) -> Option<Call> {
    let meta = request.params().object("_meta");
    match notification.method.as_str() {
        "notifications/progress" => {
            Some(notification.with("progressToken", meta.get("progressToken")?))
        }
        "notifications/message" if agent == Era::Stateless => {
            let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
            let level = rank(&notification.params().string("level")?)?;
            (level >= rank(&meta.string(LOG_LEVEL)?)?).then_some(notification)
        }
        _ => Some(notification),
    }
}

pub async fn set_log_level(session: &Session, call: &Call) -> Result<(), Fault> {
    let level = call
        .params()
        .string("level")
        .filter(|level| LOG_LEVELS.contains(&&**level));
    let level = level.ok_or_else(|| Fault::invalid("Invalid log level"))?;
    *lock(&session.agent.log_level) = Some(json::quote(&level));
    let connections: Vec<_> = session
        .upstreams()
        .iter()
        .filter_map(|one| one.open_connection())
        .collect();
    let passing = connections.iter().map(|connection| {
        connection.has_log_level.store(false, Relaxed);
        pass_log_level(connection, call)
    });
    futures::future::join_all(passing).await;
    Ok(())
}

/// Tells a server of the old era how much to log, once the agent has said. For a stateless agent
/// that is everything, since each request has its own level.
pub async fn pass_log_level(server: &Connection, call: &Call) {
    if server.era == Era::Stateless || server.has_log_level.load(Relaxed) {
        return;
    }
    let chosen = lock(&server.inbox.upstream.agent.log_level).clone();
    let asks_for_logs = || call.params().object("_meta").has(LOG_LEVEL);
    let Some(level) = chosen.or_else(|| asks_for_logs().then(|| json::quote("debug"))) else {
        return;
    };
    server.has_log_level.store(true, Relaxed);
    if server.capabilities().has("logging") {
        let call = Call::new("logging/setLevel", json::object(&[("level", &level)]));
        let _ = tokio::time::timeout(Duration::from_secs(1), Box::pin(server.request(&call))).await;
    }
}

/// A stateless agent cannot ask for a task, so gate does where an old tool runs only as one.
fn needs_task(job: &Job, server: &Connection) -> bool {
    let is_required = |tool: &Vec<u8>| {
        Object::or_empty(tool)
            .object("execution")
            .is("taskSupport", "required")
    };
    (job.upstream.agent.identity.era, server.era) == (Era::Stateless, Era::Session)
        && job.definition.as_ref().is_some_and(is_required)
}

pub fn as_task_if_required<'a>(job: &'a Job, server: &Connection) -> std::borrow::Cow<'a, Call> {
    match needs_task(job, server) {
        true => std::borrow::Cow::Owned(job.call.with("task", b"{}")),
        false => std::borrow::Cow::Borrowed(&job.call),
    }
}

/// The request that has to follow, if `answer` is not yet one that the agent could use.
pub async fn next_round(
    request: &Request,
    job: &Job,
    server: &Connection,
    answer: &Answer,
) -> Result<Option<Call>, Fault> {
    let Ok(result) = answer else {
        return Ok(None);
    };
    if needs_task(job, server) {
        let id = Object::or_empty(result).object("task").get("taskId");
        return Ok(id.map(|id| Call::new("tasks/result", json::object(&[("taskId", id)]))));
    }
    if (job.upstream.agent.identity.era, server.era) != (Era::Session, Era::Stateless) {
        return Ok(None);
    }
    let result = Object::or_empty(result);
    if !result.is("resultType", "input_required") {
        return Ok(None);
    }
    let mut responses = b"{}".to_vec();
    let requests: Vec<_> = result.object("inputRequests").iter().collect();
    for (name, input) in &requests {
        let input = Object::or_empty(input);
        let method = input.string("method").unwrap_or_default();
        let question = Call::new(&method, input.get("params").unwrap_or_default());
        let asked = Box::pin(request.line.ask(job.screen.call(&question)?)).await;
        let response = asked
            .await?
            .map_err(|_| job.upstream.fault("needs input that the agent refused"))?;
        responses = Object::or_empty(&responses).with(name, &response);
    }
    if requests.is_empty() {
        // The server only wants to be asked again.
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    let responses = Some(&responses[..]).filter(|_| !requests.is_empty());
    let edits = [
        ("inputResponses", responses),
        ("requestState", result.get("requestState")),
    ];
    Ok(Some(Call::new(
        &job.call.method,
        job.call.params().edited(&edits),
    )))
}
