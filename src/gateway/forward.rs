//! Sends a request to its server and brings the answer back: the one path of every routed method.
//!
//! A future is as large as its largest branch, and is copied several times on its way into a task.
//! So here and on the way here, the branches that few calls take are boxed.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::bridge::{self, Era, Resumed};
use super::json::Object;
use super::screen::{ClearedAnswer, Screen};
use super::session::{Request, Session};
use super::upstream::{Connection, Exchange, Question, Step, Upstream};
use super::wire::aside::{LONG_TO_READ, aside};
use super::wire::message::{Answer, Call};
use super::{Fault, NOTICES};

/// A server that asks for input this often in one call is going in circles.
const MOST_ROUNDS: usize = 64;
/// A timeout that is meant for calls does not cut a start shorter than this.
const SHORTEST_START: std::time::Duration = std::time::Duration::from_secs(10);

/// A request in its server's terms.
pub struct Job {
    pub upstream: Arc<Upstream>,
    pub call: Call,
    pub screen: Screen,
    /// The tool's definition, if it is listed.
    pub definition: Option<Vec<u8>>,
}

enum Outcome {
    Answered(Answer),
    /// The server has a question, and the agent can only get it in place of a result.
    Asked(Question),
}

pub async fn forward(
    session: &Session,
    request: &Request,
    mut job: Job,
) -> Result<ClearedAnswer, Fault> {
    let (era, upstream) = (session.agent.identity.era, job.upstream.clone());
    let _in_flight = upstream.admit_call()?;
    let mut exchange = match bridge::resume(session, &mut job)? {
        Resumed::Unanswered(result) => return Ok(Ok(result)),
        Resumed::InFlight(exchange) => *exchange,
        Resumed::Unsent => {
            let connection = connect(&job.upstream).await?;
            let held = match bridge::can_park(&job.call) {
                true => connection.questions_before_call().await,
                false => Vec::new(),
            };
            if !held.is_empty() {
                return bridge::park(session, &job, None, held).map(Ok);
            }
            bridge::pass_log_level(&connection, &job.call).await;
            connection
                .exchange(&bridge::as_task_if_required(&job, &connection))
                .await?
        }
    };
    for _ in 0..MOST_ROUNDS {
        let answer = match follow(&mut exchange, request, &job, era).await? {
            Outcome::Answered(answer) => answer,
            Outcome::Asked(question) => {
                return bridge::park(session, &job, Some(exchange), vec![question]).map(Ok);
            }
        };
        let connection = exchange.connection.clone();
        drop(exchange);
        let Some(next) = bridge::next_round(request, &job, &connection, &answer).await? else {
            let method = job.call.method.clone();
            let (Ok(bytes) | Err(bytes)) = &answer;
            let (is_long, server) = (bytes.len() >= LONG_TO_READ, connection.era);
            let translate = move || (bridge::for_agent(answer, server, era, &method), method);
            let (answer, method) = aside(is_long && server != era, translate).await;
            let finish = move |original: &Object, cleared| {
                bridge::completed(original, cleared, &method, era)
            };
            return job.screen.answer(answer, finish).await;
        };
        exchange = connection.exchange(&next).await?;
    }
    Err(job.upstream.fault(format_args!(
        "asked for input more than {MOST_ROUNDS} times"
    )))
}

async fn connect(upstream: &Upstream) -> Result<Arc<Connection>, Fault> {
    if let Some(connection) = upstream.open_connection() {
        return Ok(connection);
    }
    let Some(timeout) = upstream.definition().timeout else {
        return upstream.connection().await;
    };
    let connecting = tokio::time::timeout(timeout.max(SHORTEST_START), upstream.connection());
    connecting
        .await
        .unwrap_or_else(|_| Err(upstream.fault("timed out: it is still starting")))
}

/// Relays what the server sends during a call, in order, until there is something to reply.
async fn follow(
    exchange: &mut Exchange,
    request: &Request,
    job: &Job,
    era: Era,
) -> Result<Outcome, Fault> {
    let timeout = job.upstream.definition().timeout;
    let deadline = || timeout.map(|timeout| tokio::time::Instant::now() + timeout);
    let mut expiry = deadline();
    let mut open_questions = FuturesUnordered::new();
    loop {
        // A person may take their time over a question.
        let expired = async {
            match expiry {
                Some(expiry) => tokio::time::sleep_until(expiry).await,
                None => std::future::pending().await,
            }
        };
        let step = tokio::select! {
            biased;
            step = exchange.next() => step,
            Some(_) = open_questions.next() => {
                expiry = deadline();
                continue;
            }
            () = expired, if open_questions.is_empty() => {
                let timeout = timeout.unwrap_or_default();
                let what = format_args!("timed out: no reply or progress in {timeout:?}; the request was cancelled");
                return Err(job.upstream.fault(what));
            }
        };
        match step {
            Step::Done(answer) => return answer.map(Outcome::Answered),
            Step::Notification(notification, _held) => {
                if notification.method == "notifications/progress" {
                    expiry = deadline();
                }
                let wanted = bridge::notification_for_agent(notification, &request.call, era);
                if let Some(notification) = wanted {
                    Box::pin(pass_on(notification, request, job)).await;
                }
            }
            Step::Question(question) if era == Era::Session => {
                let cleared = job.screen.call(&question.call);
                let answering = Box::pin(request.line.relay(question, cleared)).await;
                open_questions.push(tokio::spawn(answering));
            }
            Step::Question(question) => match bridge::refusal(&question.call, &request.call) {
                Some(fault) => drop(question.reply.send(Err(fault.to_json()))),
                None => return Ok(Outcome::Asked(question)),
            },
        }
    }
}

async fn pass_on(notification: Call, request: &Request, job: &Job) {
    let size = notification.params.len();
    let screening = job
        .screen
        .sized(size, move |screen| screen.call(&notification));
    match screening.await {
        Ok(cleared) => request.line.notify(cleared).await,
        Err(fault) => tracing::warn!(target: NOTICES, "{}", fault.message),
    }
}
