//! Subscriptions, in the terms of either era on either side.
//!
//! An old agent says `resources/subscribe` and gets every notification; a stateless one holds a
//! `subscriptions/listen` open and gets what it named. Toward a server, each topic is subscribed
//! to once, for as long as anyone wants it, and again after a restart.

use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::agent::own_notification;
use super::bridge::{self, Era};
use super::json::{self, Object};
use super::screen::{Cleared, ClearedAnswer, ClearedCall, Screen};
use super::session::{Request, Session, own_result};
use super::upstream::{Connection, List, Upstream};
use super::wire::message::{Answer, Call};
use super::{Fault, lock, routes};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
const LIST_FILTERS: [(&str, List); 3] = [
    ("toolsListChanged", List::Tools),
    ("promptsListChanged", List::Prompts),
    ("resourcesListChanged", List::Resources),
];
/// The pause before a stream that a server has ended is opened again.
const RETRY: Duration = Duration::from_secs(1);
/// How long an acknowledgement waits for the servers' own.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Resource(String),
    Task(String),
}

/// `resources/subscribe`.
pub async fn subscribe(session: &Session, request: &Request) -> Result<ClearedAnswer, Fault> {
    let uri = request.call.params().string("uri");
    let uri = uri.ok_or_else(|| Fault::invalid("`resources/subscribe` needs a `uri`"))?;
    let mut outcome = Err(bridge::unknown_resource(Era::Session));
    for (upstream, real) in routes::locate(session, &uri).await? {
        match hold(&upstream, Topic::Resource(real)).await? {
            Ok(subscription) => {
                lock(&session.subscribed).insert(uri.into_owned(), subscription);
                return Ok(Ok(own_result(&json!({}))));
            }
            Err(error) => {
                outcome = Screen::new(&upstream)
                    .answer(Err(error), |_, result| result)
                    .await
            }
        }
    }
    outcome
}

/// `resources/unsubscribe`.
pub fn unsubscribe(session: &Session, request: &Request) -> Cleared {
    lock(&session.subscribed).remove(&*request.call.params().string("uri").unwrap_or_default());
    own_result(&json!({}))
}

/// `subscriptions/listen`, which lasts until `closing` or until the agent cancels it.
pub async fn listen(
    session: &Session,
    request: &Request,
    closing: &CancellationToken,
) -> Result<Cleared, Fault> {
    let filter = request
        .call
        .params()
        .get("notifications")
        .and_then(Object::parse);
    let filter =
        filter.ok_or_else(|| Fault::invalid("`subscriptions/listen` needs `notifications`"))?;
    let strings = |key: &str| -> Vec<String> {
        filter
            .array(key)
            .into_iter()
            .filter_map(json::string)
            .map(String::from)
            .collect()
    };
    let (uris, tasks) = (strings("resourceSubscriptions"), strings("taskIds"));
    let lists = LIST_FILTERS
        .into_iter()
        .filter(|(key, _)| filter.get(key) == Some(b"true"));
    let lists: Vec<_> = lists.collect();

    let mut accepted = json!({});
    lists
        .iter()
        .for_each(|(key, _)| accepted[key] = true.into());
    let wanted = (uris.clone(), tasks.clone());
    let mut notifications = session.agent.listen(Box::new(move |notification| {
        let params = Object::or_empty(notification.params.bytes());
        let (uri, task) = (params.string("uri"), params.string("taskId"));
        match notification.method.as_str() {
            "notifications/resources/updated" => {
                uri.is_some_and(|uri| wanted.0.iter().any(|wanted| is_within(&uri, wanted)))
            }
            "notifications/tasks" => {
                task.is_some_and(|task| wanted.1.iter().any(|wanted| *wanted == task))
            }
            method => lists.iter().any(|(_, list)| list.changed() == method),
        }
    }));

    let resource = async |uri: &String| {
        for (upstream, real) in routes::locate(session, uri).await.ok()? {
            if let Ok(Ok(subscription)) = hold(&upstream, Topic::Resource(real)).await {
                return Some((uri.clone(), subscription));
            }
        }
        None
    };
    let task = async |exposed: &String| {
        let (upstream, id) = routes::find_task(session, exposed).ok()?;
        Some((
            exposed.clone(),
            hold(&upstream, Topic::Task(id)).await.ok()?.ok()?,
        ))
    };
    let mut held = Vec::new();
    for (key, names) in [("resourceSubscriptions", &uris), ("taskIds", &tasks)] {
        let mut granted = Vec::new();
        for name in names {
            let subscription = if key == "taskIds" {
                task(name).await
            } else {
                resource(name).await
            };
            if let Some((name, subscription)) = subscription {
                granted.push(name);
                held.push(subscription);
            }
        }
        if !granted.is_empty() {
            accepted[key] = granted.into();
        }
    }

    let tagged = |notification: ClearedCall| ClearedCall {
        params: notification.params.tagged(SUBSCRIPTION_ID, &request.id),
        ..notification
    };
    let accepted = json::encode(&json!({"notifications": accepted}));
    let acknowledgement = own_notification("notifications/subscriptions/acknowledged", accepted);
    request.line.notify(tagged(acknowledgement)).await;
    while let Some(Some((notification, _held))) =
        closing.run_until_cancelled(notifications.recv()).await
    {
        request.line.notify(tagged(notification)).await;
    }
    Ok(own_result(&json!({"resultType": "complete"})).tagged(SUBSCRIPTION_ID, &request.id))
}

fn is_within(uri: &str, parent: &str) -> bool {
    let rest = uri.strip_prefix(parent);
    rest.is_some_and(|rest| {
        rest.is_empty() || parent.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}

/// Keeps a stateless server's list changes coming. It never ends; the connection does.
pub async fn follow_lists(upstream: &Arc<Upstream>, server: &Connection) {
    let mut filter = json!({});
    for (key, list) in LIST_FILTERS {
        if server
            .capabilities()
            .object(list.capability())
            .get("listChanged")
            == Some(b"true")
        {
            filter[key] = true.into();
        }
    }
    let call = listen_call(&filter);
    let mut pause = RETRY;
    while server.era == Era::Stateless && filter != json!({}) {
        if let Ok(Err(_refused)) = server.request(&call).await {
            break;
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(RETRY * 30);
        // A change may have been missed meanwhile.
        upstream.refresh_soon();
    }
    std::future::pending().await
}

fn listen_call(filter: &serde_json::Value) -> Call {
    Call::new(
        "subscriptions/listen",
        json::encode(&json!({"notifications": filter})),
    )
}

/// Subscribes until the last guard is dropped. Gives the server's error object if it refuses.
async fn hold(
    upstream: &Arc<Upstream>,
    topic: Topic,
) -> Result<Result<Arc<DropGuard>, Vec<u8>>, Fault> {
    upstream.connection().await?;
    let released = CancellationToken::new();
    let guard = Arc::new(released.clone().drop_guard());
    {
        let mut held = lock(&upstream.subscriptions);
        if let Some(guard) = held.get(&topic).and_then(Weak::upgrade) {
            return Ok(Ok(guard));
        }
        held.retain(|_, guard| guard.strong_count() > 0);
        held.insert(topic.clone(), Arc::downgrade(&guard));
    }
    let (confirm, confirmed) = oneshot::channel();
    let upstream = upstream.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = keep(&upstream, &topic, Some(confirm)) => {}
            () = upstream.stopped() => {}
            () = released.cancelled() => release(&upstream, &topic).await,
        }
    });
    Ok(
        match tokio::time::timeout(CONFIRMATION_WAIT, confirmed).await {
            Ok(Ok(Err(error))) => Err(error),
            _ => Ok(guard),
        },
    )
}

async fn keep(upstream: &Upstream, topic: &Topic, mut confirm: Option<oneshot::Sender<Answer>>) {
    let mut report = |answer: Answer| confirm.take().map(|confirm| confirm.send(answer));
    loop {
        let server = upstream.next_connection().await;
        if let (Era::Session, Topic::Resource(uri)) = (server.era, topic) {
            if let Ok(answer) = server
                .request(&resource_call("resources/subscribe", uri))
                .await
            {
                report(answer);
            }
            server
                .inbox
                .ended
                .run_until_cancelled(server.inbox.renewed.notified())
                .await;
            continue;
        }
        let call = listen_call(&match topic {
            Topic::Resource(uri) => json!({"resourceSubscriptions": [uri]}),
            Topic::Task(id) => json!({"taskIds": [id]}),
        });
        let acknowledged = async {
            server.inbox.acknowledged.notified().await;
            report(Ok(Vec::new()));
            std::future::pending().await
        };
        let ending = tokio::select! {
            biased;
            never = acknowledged => never,
            ending = server.request(&call) => ending,
        };
        if let Ok(Err(error)) = ending {
            report(Err(error));
            return;
        }
        tokio::time::sleep(RETRY).await;
    }
}

/// A stateless server's stream has been cancelled by now; an old server has to be told.
async fn release(upstream: &Upstream, topic: &Topic) {
    let is_wanted_again = lock(&upstream.subscriptions)
        .get(topic)
        .is_some_and(|guard| guard.strong_count() > 0);
    if let (Some(server), Topic::Resource(uri)) = (upstream.open_connection(), topic)
        && server.era == Era::Session
        && !is_wanted_again
    {
        let _ = server
            .request(&resource_call("resources/unsubscribe", uri))
            .await;
    }
}

fn resource_call(method: &str, uri: &str) -> Call {
    Call::new(method, json::object(&[("uri", &json::quote(uri))]))
}
