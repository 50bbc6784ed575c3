//! `gate mcp`: the gateway, for the servers of a file or for one command.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use super::Outcome;
use super::notices::Notices;
use super::report::{Failure, to_stderr};
use crate::config::Server;
use crate::gateway::{self, Gateway, HttpFront, Setup, Source};

#[derive(clap::Args)]
pub struct Arguments {
    /// The servers file [default: servers.yaml beside the config]
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    servers: Option<PathBuf>,
    /// The agent being served, for servers that list their `agents`
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    agent: Option<String>,
    /// Serve Streamable HTTP at HOST:PORT, in place of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Ask for no bearer token (on a loopback address only)
    #[arg(long, requires = "http")]
    no_auth: bool,
    /// What to call the one server in messages
    #[arg(long, requires = "command")]
    name: Option<String>,
    /// One server to run, whose names and URIs stay unchanged
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
}

pub fn run(arguments: Arguments) -> Outcome {
    if let Some(program) = arguments
        .command
        .first()
        .filter(|program| !can_run(program))
    {
        let failure =
            Failure::new(format!("cannot start `{program}`")).because("there is no such program");
        return Err(
            failure.hint("give its full path; an agent's PATH may be shorter than your shell's")
        );
    }
    crate::process::keep_freed_memory();
    let _notices = Notices::show();
    let source = match (arguments.command.split_first(), arguments.servers) {
        (Some((program, rest)), _) => Source::Command {
            name: arguments
                .name
                .unwrap_or_else(|| default_name(&arguments.command)),
            server: Box::new(Server::from_command(program.clone(), rest.to_vec())),
        },
        (None, Some(path)) => Source::File(path),
        (None, None) => Source::UserFile,
    };
    let gateway = Gateway::open(Setup {
        source,
        agent: arguments.agent.map(crate::harness::servers::agent_name),
    })?;
    let cannot_serve = |error| Failure::new("cannot run the gateway").because(error);
    let runtime = gateway::runtime().map_err(cannot_serve)?;
    let outcome = runtime.block_on(async {
        match &arguments.http {
            Some(address) => listen(gateway, address, !arguments.no_auth)
                .await?
                .serve()
                .await
                .map(|()| 0),
            None => gateway.serve_stdio().await,
        }
        .map_err(cannot_serve)
    });
    // A thread may be stuck reading a terminal.
    runtime.shutdown_background();
    outcome.map(ExitCode::from)
}

async fn listen(
    gateway: Arc<Gateway>,
    text: &str,
    needs_token: bool,
) -> Result<HttpFront, Failure> {
    let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
    let host = if host.is_empty() { "127.0.0.1" } else { host };
    let addresses = format!("{host}:{port}")
        .to_socket_addrs()
        .into_iter()
        .flatten();
    let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| {
        Failure::new(format!("`{text}` is not an address"))
            .hint("give HOST:PORT, as in `--http 127.0.0.1:3000`")
    })?;
    let front = HttpFront::bind(gateway, address, host, needs_token).await;
    let front = front.map_err(|error| Failure::of(&error))?;
    to_stderr(&format!(
        "gate is listening on http://{}/mcp\n",
        front.address
    ));
    if let Some(path) = &front.token_path {
        to_stderr(&format!("Its bearer token is in {}\n", path.display()));
    }
    Ok(front)
}

/// Without its one server the gateway has nothing to offer, and the agent should show it as failed.
fn can_run(program: &str) -> bool {
    match std::env::var_os("PATH").filter(|_| !program.contains('/')) {
        Some(path) => std::env::split_paths(&path).any(|folder| folder.join(program).is_file()),
        None => !program.contains('/') || Path::new(program).is_file(),
    }
}

/// The last word that names a program or a package. A connection string is never taken, since the
/// name is shown.
fn default_name(command: &[String]) -> String {
    let is_nameable = |word: &&String| {
        !word.starts_with('-')
            && word
                .chars()
                .all(|next| next.is_alphanumeric() || "-_./@".contains(next))
    };
    let is_flag_value = |index: usize| index > 0 && command[index - 1].starts_with("--");
    let words = command
        .iter()
        .enumerate()
        .filter(|(index, _)| !is_flag_value(*index));
    let last = words.map(|(_, word)| word).rfind(is_nameable);
    let name = last
        .and_then(|word| Path::new(word).file_name()?.to_str())
        .unwrap_or("server");
    name.strip_prefix("mcp-server-").unwrap_or(name).to_owned()
}
