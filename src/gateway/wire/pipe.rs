//! The stdio transport, for both of gate's roles.

use std::io;

use futures::future::BoxFuture;
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::backlog::{Backlog, Held};
use super::lines::Lines;
use super::message::{Message, Unreadable};

/// What one side of gate makes of a message.
pub trait Side: Send + 'static {
    type Role: ServiceRole;

    /// The hollow form of a message, unless it is not for rmcp.
    fn receive(
        &self,
        message: Result<Message, Unreadable>,
    ) -> Arrival<RxJsonRpcMessage<Self::Role>>;

    fn fill(&self, message: TxJsonRpcMessage<Self::Role>) -> Vec<u8>;

    /// The peer has closed its end.
    fn ended(&self);
}

pub enum Arrival<Hollow> {
    Pass(Hollow),
    /// Dealt with, or dropped.
    Done,
    /// Answered at once with this.
    Reply(Message),
}

impl<Hollow> From<Option<Hollow>> for Arrival<Hollow> {
    fn from(hollow: Option<Hollow>) -> Self {
        hollow.map_or(Self::Done, Self::Pass)
    }
}

pub struct Pipe<S> {
    side: S,
    lines: Lines,
    outbox: Outbox,
    /// Kept here since rmcp drops `receive` whenever it has something else to do.
    parsing: Option<BoxFuture<'static, Result<Message, Unreadable>>>,
}

impl<S> Pipe<S> {
    pub fn new(side: S, lines: Lines, outbox: Outbox) -> Self {
        Self {
            side,
            lines,
            outbox,
            parsing: None,
        }
    }

    /// Safe to cancel.
    async fn next_message(&mut self) -> Option<Result<Message, Unreadable>> {
        loop {
            if let Some(parsing) = &mut self.parsing {
                let message = parsing.await;
                self.parsing = None;
                return Some(message);
            }
            match self.lines.next().await? {
                Ok(line) if line.is_empty() => {}
                Ok(line) => self.parsing = Some(Box::pin(Message::parse_aside(line))),
                Err(unreadable) => return Some(Err(unreadable)),
            }
        }
    }
}

impl<S: Side> Transport<S::Role> for Pipe<S> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<S::Role>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.outbox.send(self.side.fill(message)))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<S::Role>> {
        while let Some(message) = self.next_message().await {
            match self.side.receive(message) {
                Arrival::Pass(hollow) => return Some(hollow),
                Arrival::Done => {}
                Arrival::Reply(reply) => drop(self.outbox.send(reply.into_bytes())),
            }
        }
        self.side.ended();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outbox.close();
        // A server that is still writing would get a broken pipe, and not end in its own way.
        while S::Role::IS_CLIENT && self.lines.next().await.is_some() {}
        Ok(())
    }
}

/// Lines that wait to be written, in the order of the calls to [`Outbox::send`].
#[derive(Clone)]
pub struct Outbox {
    queue: mpsc::UnboundedSender<Option<(Vec<u8>, Held)>>,
    pub backlog: Backlog,
}

impl Outbox {
    /// Starts the task that writes. It ends once the outbox is closed and empty, or `sink` fails.
    pub fn start(
        sink: impl AsyncWrite + Send + Unpin + 'static,
        backlog: Backlog,
    ) -> (Self, JoinHandle<io::Result<()>>) {
        let (queue, mut waiting) = mpsc::unbounded_channel::<Option<(Vec<u8>, Held)>>();
        let writer = tokio::spawn(async move {
            let mut sink = BufWriter::new(sink);
            while let Some(Some((line, _held))) = waiting.recv().await {
                sink.write_all(&line).await?;
                if waiting.is_empty() {
                    sink.flush().await?;
                }
            }
            sink.flush().await
        });
        (Self { queue, backlog }, writer)
    }

    pub fn send(&self, mut message: Vec<u8>) -> io::Result<()> {
        message.push(b'\n');
        let held = self.backlog.hold(message.len());
        let sent = self.queue.send(Some((message, held)));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    pub fn close(&self) {
        // An error means that the writer has ended already.
        let _ = self.queue.send(None);
    }
}

/// Asks for a large pipe, which halves the time of a 1 MB message. A refusal costs only that.
pub fn widen(pipe: impl std::os::fd::AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
    #[cfg(not(target_os = "linux"))]
    drop(pipe);
}
