//! `gate servers`: checks the wrapped servers, and signs in to remote ones.

mod edit;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use unicode_width::UnicodeWidthStr;

use super::report::{Failure, print, print_json, printable, to_stderr};
use super::{Outcome, load_policy};
use crate::config::{Server, Servers};
use crate::gateway::{self, Login, LoginError, Source, Status};
use crate::harness::SetupError;

#[derive(clap::Args)]
pub struct Arguments {
    /// The servers file [default: servers.yaml beside the config]
    #[arg(long, value_name = "FILE", global = true)]
    servers: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start each server and show how it fared; this also fills the catalog cache
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add a server: `NAME -- CMD…` or `NAME --url URL`
    Add(Box<edit::AddArguments>),
    /// Remove a server
    Remove {
        /// Its name in the servers file
        name: String,
    },
    /// Sign in to a remote server with OAuth
    Login {
        /// Its name in the servers file
        name: String,
        /// Only print the address to visit
        #[arg(long)]
        no_browser: bool,
    },
    /// Forget a remote server's tokens
    Logout {
        /// Its name in the servers file
        name: String,
    },
}

pub fn run(arguments: Arguments) -> Outcome {
    let source = arguments.servers.map_or(Source::UserFile, Source::File);
    let path = || source.path().ok_or(SetupError::NoHome);
    // The first `add` makes the file.
    let servers = match arguments.action {
        Action::Add(_) => Servers::default(),
        _ => source.load()?,
    };
    match arguments.action {
        Action::Add(arguments) => edit::add(&arguments, path()?)?,
        Action::Remove { name } => {
            named(&servers, &name)?;
            edit::remove(&name, path()?)?;
        }
        Action::List { json } => list(&servers, &source, json)?,
        Action::Login { name, no_browser } => {
            login(named(&servers, &name)?, !no_browser).map_err(|error| {
                Failure::new(format!("cannot sign in to `{name}`")).because(error)
            })?;
            print(&format!("Signed in to `{}`.\n", printable(&name)))?;
        }
        Action::Logout { name } => {
            let had_tokens = gateway::logout(named(&servers, &name)?).map_err(|error| {
                Failure::new(format!("cannot sign out of `{name}`")).because(error)
            })?;
            let state = if had_tokens {
                "Signed out of"
            } else {
                "You were not signed in to"
            };
            print(&format!("{state} `{}`.\n", printable(&name)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(servers: &Servers, source: &Source, as_json: bool) -> Result<(), Failure> {
    source.waiting(servers).into_iter().for_each(super::warn);
    let mut statuses = gateway::survey(load_policy()?, servers)
        .map_err(|error| Failure::new("cannot check the servers").because(error))?;
    // For JSON too, which escapes only the control characters of ASCII.
    for reason in statuses
        .iter_mut()
        .filter_map(|status| status.error.as_mut())
    {
        *reason = printable(reason).into_owned();
    }
    if as_json {
        return print_json(&statuses);
    }
    if statuses.is_empty() {
        let path = source.path().unwrap_or_default();
        let path = path.to_string_lossy();
        return print(&format!("There are no servers in {}.\n", printable(&path)));
    }
    print(&table(&statuses))
}

fn table(statuses: &[Status]) -> String {
    let widths = statuses
        .iter()
        .map(|status| printable(&status.name).width());
    let width = widths.chain(["SERVER".len()]).max().unwrap_or_default();
    let row = |name: &str, transport: &str, state: &str, rest: &str| {
        let padding = " ".repeat(width - name.width());
        format!("{name}{padding}  {transport:9}  {state:8}  {rest}")
            .trim_end()
            .to_owned()
            + "\n"
    };
    let rows = statuses.iter().map(|status| {
        let rest = match (status.tools, status.start_ms) {
            (Some(tools), Some(time)) => format!("{tools:5}  {time} ms"),
            _ => status.error.clone().unwrap_or_default(),
        };
        row(
            &printable(&status.name),
            status.transport,
            status.state,
            &rest,
        )
    });
    std::iter::once(row("SERVER", "TRANSPORT", "STATE", "TOOLS  START"))
        .chain(rows)
        .collect()
}

fn named<'a>(servers: &'a Servers, name: &str) -> Result<&'a Server, Failure> {
    let unknown = || {
        Failure::new(format!("there is no server `{name}`"))
            .hint("`gate servers list` shows the names")
    };
    servers.get(name).ok_or_else(unknown)
}

fn login(server: &Server, opens_browser: bool) -> Result<(), LoginError> {
    gateway::runtime()?.block_on(async {
        let login = Login::begin(server).await?;
        let address = login.address();
        to_stderr(&format!(
            "To sign in, visit\n\n  {}\n\n",
            printable(address)
        ));
        // The address is the server's to choose, and an opener would also run other schemes.
        if opens_browser && (address.starts_with("https://") || address.starts_with("http://")) {
            let system = if cfg!(target_os = "macos") {
                "open"
            } else {
                "xdg-open"
            };
            let mut opener = Command::new(std::env::var_os("BROWSER").unwrap_or(system.into()));
            // Without a browser, the address above still works.
            let _ = opener
                .arg(address)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
        login.finish().await
    })
}
