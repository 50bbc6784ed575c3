//! The front for one agent on a pair of streams.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio_util::sync::CancellationToken;

use super::Front;
use crate::gateway::Gateway;
use crate::gateway::wire::backlog::Backlog;
use crate::gateway::wire::lines::Lines;
use crate::gateway::wire::message::{Message, Unreadable};
use crate::gateway::wire::pipe::{self, Arrival, Outbox, Pipe, Side};

/// How long the last replies may take to be read, once the agent has closed its end.
const FLUSH_WAIT: Duration = Duration::from_secs(5);

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Serves until the input ends or the output is closed.
pub async fn serve(gateway: Arc<Gateway>, input: Input, output: Output) {
    let closing = CancellationToken::new();
    let (outbox, mut writer) = Outbox::start(output, gateway.backlog.clone());
    let lines = Lines::new(input, gateway.limit.clone(), Backlog::default());
    let pipe = Pipe::new(AgentSide(closing.clone()), lines, outbox.clone());
    let front = Front {
        gateway,
        own: Mutex::default(),
        shared: None,
        closing,
    };
    let serving = async {
        if let Ok(running) = front.serve(pipe).await {
            let _ = running.waiting().await;
        }
        outbox.close();
        tokio::time::sleep(FLUSH_WAIT).await;
    };
    tokio::select! {
        () = serving => {}
        _ = &mut writer => {}
    }
}

struct AgentSide(CancellationToken);

impl Side for AgentSide {
    type Role = RoleServer;

    fn receive(&self, message: Result<Message, Unreadable>) -> Arrival<ClientJsonRpcMessage> {
        super::hollow_out(message)
    }

    fn fill(&self, message: ServerJsonRpcMessage) -> Vec<u8> {
        super::fill(message)
    }

    fn ended(&self) {
        self.0.cancel();
    }
}

/// stdin and stdout, without the thread that tokio puts behind them where that can be avoided.
/// Node gives its children sockets, and most other programs give pipes.
pub fn standard_streams() -> io::Result<(Input, Output)> {
    let input: Input = match Stream::of(io::stdin().as_fd())? {
        Stream::Pipe(file) => Box::new(Receiver::from_file(file)?),
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdin()),
    };
    let output: Output = match Stream::of(io::stdout().as_fd())? {
        Stream::Pipe(file) => {
            pipe::widen(&file);
            Box::new(Sender::from_file(file)?)
        }
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

enum Stream {
    Pipe(File),
    Socket(UnixStream),
    Other,
}

impl Stream {
    fn of(descriptor: BorrowedFd) -> io::Result<Self> {
        let file = File::from(descriptor.try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(if kind.is_fifo() {
            Self::Pipe(file)
        } else if kind.is_socket() {
            let socket = std::os::unix::net::UnixStream::from(std::os::fd::OwnedFd::from(file));
            socket.set_nonblocking(true)?;
            Self::Socket(UnixStream::from_std(socket)?)
        } else {
            Self::Other
        })
    }
}
