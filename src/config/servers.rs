//! `servers.yaml`: the MCP servers behind the gateway.
//!
//! The keys are those that agents use for their own entries, so an entry can be pasted in.
//! Variables stay unexpanded until [`Server::endpoint`]: an unset one then stops only its server.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error as _};
use serde_saphyr::Spanned;

use super::variables::{UnsetVariable, expand};
use super::{ConfigError, config_path, default_if_null, home_directory, parse_yaml, read_yaml};
use crate::sql::Dialect;

/// The servers by name, in the order of the file.
pub type Servers = IndexMap<String, Server>;

/// The user's servers file, which need not exist.
pub fn servers_path() -> Option<PathBuf> {
    Some(config_path()?.with_file_name("servers.yaml"))
}

/// Reads a servers file. `None` means that there is no such file.
pub fn read_servers(path: &Path) -> Result<Option<Servers>, ConfigError> {
    let file = read_yaml::<File>(path)?;
    file.map(|file| file.check(path)).transpose()
}

/// Parses the content of a servers file. `path` is for errors.
pub fn parse_servers(bytes: &[u8], path: &Path) -> Result<Servers, ConfigError> {
    parse_yaml::<File>(bytes, path)?.check(path)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(alias = "mcpServers", deserialize_with = "default_if_null")]
    servers: IndexMap<String, Spanned<Server>>,
}

impl File {
    fn check(self, path: &Path) -> Result<Servers, ConfigError> {
        let check = |(name, server): (String, Spanned<Server>)| match server.value.mistake(&name) {
            None => Ok((name, server.value)),
            Some(why) => {
                let problem = format!("invalid server `{}`", name.escape_debug());
                Err(ConfigError::new(problem, path, Some(server.referenced.line())).because(why))
            }
        };
        self.servers.into_iter().map(check).collect()
    }
}

/// One entry of the file. It has no `Debug`, as most of its fields may hold a secret.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    #[serde(rename = "type")]
    pub kind: Option<ServerKind>,
    pub command: Option<String>,
    #[serde(deserialize_with = "default_if_null")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "default_if_null")]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    #[serde(deserialize_with = "default_if_null")]
    pub headers: BTreeMap<String, String>,
    pub oauth: Option<OAuthClient>,
    #[serde(deserialize_with = "default_if_null")]
    pub tools: ToolFilter,
    pub dialect: Option<Dialect>,
    pub agents: Option<Vec<String>>,
    pub projects: Option<Vec<String>>,
    #[serde(deserialize_with = "default_if_null")]
    pub except_projects: Vec<String>,
    /// How long a call may go without a reply or progress. The default is no limit.
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    pub enabled: Option<bool>,
    pub redact: Option<bool>,
    /// Overrides `pii.hash_values`.
    pub hash_values: Option<bool>,
    /// The other servers toward which this one's tokens may be resolved.
    #[serde(deserialize_with = "default_if_null")]
    pub share_tokens_with: Vec<String>,
    /// Placeholders that cannot be resolved are passed on as they are, not refused.
    pub allow_placeholders: bool,
    /// Set for a command from the command line, which a shell has expanded already.
    #[serde(skip)]
    pub literal: bool,
}

/// The `type` that some agents write. `command` or `url` says the same.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerKind {
    #[serde(alias = "local")]
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamableHttp", alias = "remote")]
    Http,
}

/// An OAuth client that was registered by hand, for a server that registers none itself.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthClient {
    #[serde(alias = "clientId")]
    pub client_id: Option<String>,
    #[serde(alias = "callbackPort")]
    pub callback_port: Option<u16>,
    pub scopes: Vec<String>,
}

/// Which of a server's tools the agent may list and call.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolFilter {
    pub allow: Option<Vec<String>>,
    #[serde(deserialize_with = "default_if_null")]
    pub deny: Vec<String>,
}

impl ToolFilter {
    /// Whether the tool is offered. `deny` wins, and ignores letter case.
    pub fn permits(&self, tool: &str) -> bool {
        let allows = |pattern: &String| glob_matches(pattern, tool);
        let denies = |pattern: &String| glob_matches(&pattern.to_lowercase(), &tool.to_lowercase());
        let allowed = self.allow.as_ref().is_none_or(|all| all.iter().any(allows));
        allowed && !self.deny.iter().any(denies)
    }

    /// Whether every tool is offered.
    pub fn is_open(&self) -> bool {
        self.allow.is_none() && self.deny.is_empty()
    }
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(text)
}

/// How to reach a server, with its variables expanded.
#[derive(Clone, PartialEq, serde::Serialize)]
pub enum Endpoint {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

impl Server {
    /// A server that runs `command` exactly as given.
    pub fn from_command(command: String, args: Vec<String>) -> Self {
        Self {
            command: Some(command),
            args,
            literal: true,
            ..Self::default()
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// Whether `agent`, working in `directory`, gets this server.
    pub fn serves(&self, agent: Option<&str>, directory: &Path) -> bool {
        let is_agent = |name: &String| agent.is_some_and(|agent| name.eq_ignore_ascii_case(agent));
        self.is_enabled()
            && self
                .agents
                .as_ref()
                .is_none_or(|all| all.iter().any(is_agent))
            && self.is_for_project(directory)
            && !any_holds(&self.except_projects, directory)
    }

    /// Whether `projects` takes in `directory`.
    pub fn is_for_project(&self, directory: &Path) -> bool {
        (self.projects.as_ref()).is_none_or(|all| any_holds(all, directory))
    }

    /// Expands `${NAME}` and `${NAME:-default}` from the environment.
    pub fn endpoint(&self) -> Result<Endpoint, UnsetVariable> {
        let text = |text: &String| match self.literal {
            true => Ok(text.clone()),
            false => expand(text, |name| env::var(name).ok()),
        };
        let path = |path: &String| text(path).map(|path| expand_home(&path));
        let map = |map: &BTreeMap<String, String>| -> Result<BTreeMap<_, _>, UnsetVariable> {
            let entry = |(key, value)| Ok((String::clone(key), text(value)?));
            map.iter().map(entry).collect()
        };
        Ok(match &self.url {
            Some(url) => Endpoint::Http {
                url: text(url)?,
                headers: map(&self.headers)?,
            },
            None => Endpoint::Stdio {
                command: self
                    .command
                    .as_ref()
                    .map(path)
                    .transpose()?
                    .unwrap_or_default(),
                args: self.args.iter().map(text).collect::<Result<_, _>>()?,
                env: map(&self.env)?,
                cwd: self.cwd.as_ref().map(path).transpose()?,
            },
        })
    }

    fn mistake(&self, name: &str) -> Option<&'static str> {
        let remote = self.url.is_some();
        let has_local_keys = !self.args.is_empty() || !self.env.is_empty() || self.cwd.is_some();
        Some(
            if name.trim().is_empty() || name.contains(char::is_control) {
                "a name must be printable text"
            } else if remote == self.command.is_some() {
                "give either `command` or `url`"
            } else if self
                .kind
                .is_some_and(|kind| remote != (kind == ServerKind::Http))
            {
                "`type: stdio` goes with `command`, and `type: http` with `url`"
            } else if remote && has_local_keys {
                "`args`, `env` and `cwd` go with `command`, not with `url`"
            } else if !remote && (!self.headers.is_empty() || self.oauth.is_some()) {
                "`headers` and `oauth` go with `url`, not with `command`"
            } else {
                return None;
            },
        )
    }
}

fn any_holds(projects: &[String], directory: &Path) -> bool {
    projects.iter().any(|project| {
        let project = PathBuf::from(expand_home(project));
        directory.starts_with(project.canonicalize().unwrap_or(project))
    })
}

fn expand_home(path: &str) -> String {
    match (path.strip_prefix('~'), home_directory()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => path.to_owned(),
    }
}

/// A bare number is refused: some agents mean seconds by it, and others milliseconds.
fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else {
        return Ok(None);
    };
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let parse = |&(unit, seconds): &(&str, f64)| {
        let number: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
        Duration::try_from_secs_f64(number * seconds).ok()
    };
    match units.iter().find_map(parse) {
        Some(duration) if !duration.is_zero() => Ok(Some(duration)),
        _ => Err(D::Error::custom(
            "expected a time such as `500ms`, `120s` or `10m`",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Servers, String> {
        parse_servers(text.as_bytes(), Path::new("servers.yaml")).map_err(|error| {
            let cause = error.cause.as_ref().map(ToString::to_string);
            format!("{error} / {} / {}", cause.unwrap_or_default(), error.hint)
        })
    }

    #[test]
    fn the_example_file_loads() {
        let servers = parse(include_str!("../../servers.example.yaml")).unwrap();
        assert_eq!(servers.keys().collect::<Vec<_>>(), ["shop", "files", "crm"]);
        assert_eq!(servers["crm"].timeout, Some(Duration::from_secs(120)));
    }

    #[test]
    fn an_agents_json_loads() {
        let json =
            "\u{feff}{\r\n\t\"mcpServers\": {\"db\": {\"type\": \"stdio\", \"command\": \"x\",
            \"args\": [\"-p\", 5432], \"env\": {\"DEBUG\": true}}}}";
        let servers = parse(json).unwrap();
        assert_eq!(servers["db"].args, ["-p", "5432"]);
        assert_eq!(servers["db"].env["DEBUG"], "true");
    }

    #[test]
    fn mistakes_name_their_line() {
        for (entry, expected) in [
            ("{comand: x}", "did you mean `command`?"),
            ("{}", "either `command` or `url`"),
            ("{command: x, url: y}", "either `command` or `url`"),
            ("{url: y, env: {A: b}}", "go with `command`"),
            ("{url: y, type: sse}", "`http`"),
            ("{command: x, timeout: 30}", "`120s`"),
            ("{command: x, tools: {deni: [a]}}", "did you mean `deny`?"),
        ] {
            let error = parse(&format!("servers:\n  a: {entry}\n")).err().unwrap();
            assert!(
                error.contains("line 2") && error.contains(expected),
                "{error}"
            );
        }
    }

    #[test]
    fn deny_wins_over_allow() {
        let servers =
            parse("servers: {a: {command: x, tools: {allow: ['*_row'], deny: ['drop*']}}}");
        let tools = &servers.unwrap()["a"].tools;
        assert!(tools.permits("read_row"));
        assert!(!tools.permits("Drop_row") && !tools.permits("read_rows"));
    }

    #[test]
    fn agents_and_projects_narrow_a_server() {
        let servers = parse("servers: {a: {command: x, agents: [codex], projects: [/code/shop]}}");
        let server = &servers.unwrap()["a"];
        assert!(server.serves(Some("codex"), Path::new("/code/shop/src")));
        assert!(!server.serves(Some("codex"), Path::new("/code/shopping")));
        assert!(!server.serves(None, Path::new("/code/shop")));
    }
}
