//! Keeps a server's configured secrets out of what gate says about it.
//!
//! A program that cannot start likes to print its connection string, or only the password in it.
//! No rule can tell a password from any other word, but gate knows what it passed.

use std::path::Path;
use std::sync::Arc;

use super::Upstream;
use crate::config::Endpoint;
use crate::config::credentials::{is_telling, secrets_among};
use crate::gateway::screen::Screen;

const HIDDEN: &str = "[hidden]";
const LONGEST_REASON: usize = 300;
const SCRIPTS: [&str; 8] = ["js", "mjs", "cjs", "ts", "py", "jar", "rb", "sh"];

/// Someone else's words about a failure, fit for the user and the agent.
pub fn explain(upstream: &Arc<Upstream>, text: &str) -> String {
    let text = match upstream.definition().endpoint() {
        Ok(endpoint) => without(text, possible_secrets(&endpoint)),
        Err(_) => text.to_owned(),
    };
    let text = Screen::new(upstream)
        .text(text.as_bytes())
        .unwrap_or_default();
    text.trim().chars().take(LONGEST_REASON).collect()
}

/// A server's log without the values of its environment. Short ones are settings, not secrets.
pub fn scrub_log(upstream: &Upstream, text: &str) -> String {
    match upstream.definition().endpoint() {
        Ok(endpoint) => without(text, likely_secrets(&endpoint)),
        Err(_) => text.to_owned(),
    }
}

/// What a name or a place marks as secret, and long values of the environment other than paths.
fn likely_secrets(endpoint: &Endpoint) -> Vec<&str> {
    let Endpoint::Stdio { env, args, .. } = endpoint else {
        return Vec::new();
    };
    let mut named = secrets_among(args.iter().map(String::as_str));
    for (name, value) in env {
        named.extend(secrets_among([value.as_str()].into_iter()));
        named.extend(is_telling(name).then_some(value.as_str()));
    }
    let secrets = env
        .values()
        .map(String::as_str)
        .filter(|value| value.len() >= 8 && !is_file(value));
    let named = named
        .into_iter()
        .filter(|value| value.len() >= 4 && !is_flag(value));
    secrets.chain(named).collect()
}

/// Every value and every piece of one, but for what says where a server or its data is.
fn possible_secrets(endpoint: &Endpoint) -> Vec<&str> {
    let values: Vec<_> = match endpoint {
        Endpoint::Stdio { args, env, .. } => args.iter().chain(env.values()).collect(),
        Endpoint::Http { url, headers } => headers.values().chain([url]).collect(),
    };
    let unknown = values.into_iter().flat_map(|value| unknown_parts(value));
    let parts = unknown.chain(
        likely_secrets(endpoint)
            .into_iter()
            .filter(|value| !value.contains("://")),
    );
    let pieces = parts.flat_map(|part| {
        let is_separator = |next: char| next.is_whitespace() || "=:@&?,;\"'".contains(next);
        part.split(is_separator).chain([part])
    });
    pieces
        .filter(|piece| piece.len() >= 4 && !is_flag(piece))
        .collect()
}

/// A value without its flag, and without a URL's scheme, host and database. Nothing of a file's
/// or a package's name. The path of a web address stays in, since some servers put a key there.
fn unknown_parts(value: &str) -> Vec<&str> {
    let attached = value.split_once('=').filter(|(flag, _)| is_flag(flag));
    let value = attached.map_or(value, |(_, value)| value);
    if is_file(value) || is_package(value) {
        return Vec::new();
    }
    let is_scheme = |scheme: &str| is_spelled_with(scheme, "+:");
    let Some((scheme, rest)) = value
        .split_once("://")
        .filter(|(scheme, _)| is_scheme(scheme))
    else {
        return vec![value];
    };
    let (account, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let (place, options) = rest.split_at(rest.find(['?', ';', '#']).unwrap_or(rest.len()));
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    let port = host.rsplit_once(':').map_or("", |(_, port)| port);
    // An `@` in a path or an option would make what follows it look like a host.
    let is_clear = is_spelled_with(host, ".-_:")
        && port.bytes().all(|byte| byte.is_ascii_digit())
        && !account.contains(['/', '?', ';']);
    match is_clear {
        true if !scheme.starts_with("http") && is_spelled_with(path, "._-/") => {
            vec![account, options]
        }
        true => path.split('/').chain([account, path, options]).collect(),
        false => vec![value],
    }
}

/// Base64 may begin with a slash too, but has no dot and names nothing on this machine.
fn is_file(value: &str) -> bool {
    let path = Path::new(value);
    let is_rooted = ["/", "./", "../", "~/"]
        .iter()
        .any(|root| value.starts_with(root));
    let is_script = path
        .extension()
        .is_some_and(|extension| SCRIPTS.iter().any(|known| extension == *known));
    let is_in_folder = || {
        path.ancestors()
            .any(|folder| folder.file_name().is_some() && folder.is_dir())
    };
    is_spelled_with(value, "/._-~ ")
        && (is_script && !value.contains(' ') || is_rooted && is_in_folder())
}

fn is_package(value: &str) -> bool {
    let is_scoped = value.starts_with('@') && value.matches('/').count() == 1;
    let is_server = value.split(['-', '_']).any(|word| word == "mcp") && value.contains("server");
    (is_scoped || is_server)
        && is_spelled_with(value, "@/._-")
        && !value.contains(char::is_uppercase)
}

fn is_spelled_with(text: &str, marks: &str) -> bool {
    text.chars()
        .all(|next| next.is_alphanumeric() || marks.contains(next))
}

fn is_flag(piece: &str) -> bool {
    piece.starts_with("--")
        && piece
            .chars()
            .all(|next| next.is_ascii_lowercase() || next == '-')
}

fn without(text: &str, mut secrets: Vec<&str>) -> String {
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    // NUL stands in until the end, so that no secret is looked for in the word that replaces it.
    let marked = secrets.iter().fold(text.replace('\0', ""), |text, secret| {
        text.replace(secret, "\0")
    });
    marked.replace('\0', HIDDEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_shows_where_and_hides_how_to_get_in() {
        for (arguments, reason, expected) in [
            ("/usr/none/main.js", "no module '/usr/none/main.js'", None),
            ("--db=/usr/none.db", "cannot open /usr/none.db", None),
            ("-y @acme/dbhub@2", "404 @acme/dbhub@2", None),
            ("mcp-server-none", "no mcp-server-none", None),
            (
                "postgres://clerk:hunter2@db.internal:5433/shop?sslkey=sesame",
                "postgres: db.internal:5433 has no shop for clerk, hunter2, sesame",
                Some("postgres: db.internal:5433 has no shop for #, #, #"),
            ),
            (
                "https://a.example/s/k3y5/mcp",
                "a.example: bad k3y5",
                Some("a.example: bad #"),
            ),
            (
                "mysql://clerk:hunter2/shop",
                "bad hunter2/shop",
                Some("bad #"),
            ),
            ("pg://db/x?password=a@sesame", "bad sesame", Some("bad #")),
            ("-phunter2", "bad hunter2", Some("bad #")),
            ("--token /usr/abcd", "bad /usr/abcd", Some("bad #")),
            ("/9fKq/Zx81 sesame", "/9fKq/Zx81 or sesame", Some("# or #")),
        ] {
            let endpoint = Endpoint::Stdio {
                command: "server".to_owned(),
                args: arguments.split(' ').map(String::from).collect(),
                env: Default::default(),
                cwd: None,
            };
            let shown = without(reason, possible_secrets(&endpoint));
            assert_eq!(shown.replace(HIDDEN, "#"), expected.unwrap_or(reason));
        }
    }
}
