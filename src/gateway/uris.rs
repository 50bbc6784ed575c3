//! Resource URIs as the agent sees them.
//!
//! A URI stays as it is unless it has to change, since people and models quote URIs in text. The
//! first server to use a scheme and host owns them; another server's URIs there get its name as
//! their host (`ui://gate--crm/widget`), which needs no table to undo and suits templates too.
//! A URI that holds a personal value is replaced whole, and remembered.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};

use indexmap::IndexMap;

use super::directory::label;
use super::{digest, lock};
use crate::config::secret::random_secret;

const ALIAS: &str = "gate--";
const HIDDEN: &str = "hidden-";
/// For each table. Past it, the older half is forgotten.
const MOST: usize = 1 << 16;

#[derive(Default)]
pub struct Uris {
    /// The server that owns each namespace.
    owners: Mutex<IndexMap<String, String>>,
    hidden: Mutex<IndexMap<String, String>>,
    /// Without a key, the model could test a guess at a hidden value.
    key: OnceLock<String>,
}

/// Where a URI from the agent leads.
#[derive(Debug, PartialEq)]
pub enum Target {
    /// The server with this label, under the URI given.
    Server(String, String),
    Unclaimed,
    Forgotten,
}

impl Uris {
    /// The URI, or the template, that stands for this one of `server`.
    pub fn expose<'a>(&self, server: &str, uri: &'a str) -> Cow<'a, str> {
        let (server, namespace) = (label(server), namespace(uri));
        let mut owners = lock(&self.owners);
        let is_own = match owners.get(namespace) {
            Some(owner) => *owner == server,
            None => {
                remember(&mut owners, namespace.to_owned(), server.clone());
                true
            }
        };
        if is_own {
            uri.into()
        } else {
            alias(&server, uri).into()
        }
    }

    pub fn hide(&self, server: &str, uri: &str) -> String {
        let key = self.key.get_or_init(random_secret);
        let code = digest(format!("{key}{uri}").as_bytes());
        let name = format!("{HIDDEN}{}", &code[..16]);
        // Only `ui` means something to an agent; any other scheme might itself be personal.
        let scheme = if uri.starts_with("ui://") {
            "ui"
        } else {
            "gate"
        };
        remember(&mut lock(&self.hidden), name.clone(), uri.to_owned());
        format!("{scheme}://{ALIAS}{}/{name}", label(server))
    }

    pub fn resolve(&self, uri: &str) -> Target {
        let (scheme, rest) = split_scheme(uri);
        let aliased = rest
            .strip_prefix(ALIAS)
            .and_then(|rest| rest.split_once('/'));
        if let Some((server, rest)) = aliased {
            let real = match lock(&self.hidden).get(rest) {
                Some(real) => real.clone(),
                None if scheme == "gate://" && rest.starts_with(HIDDEN) => {
                    return Target::Forgotten;
                }
                None => format!("{scheme}{rest}"),
            };
            return Target::Server(server.to_owned(), real);
        }
        let owners = lock(&self.owners);
        let owner = owners.get(namespace(uri)).or_else(|| owners.get(scheme));
        owner.map_or(Target::Unclaimed, |owner| {
            Target::Server(owner.clone(), uri.to_owned())
        })
    }

    /// Frees the namespaces of a server that is gone.
    pub fn release(&self, server: &str) {
        let server = label(server);
        lock(&self.owners).retain(|_, owner| *owner != server);
    }
}

/// Adds an entry to a table of bounded size.
pub fn remember<T>(table: &mut IndexMap<String, T>, key: String, value: T) {
    if table.len() >= MOST {
        table.drain(..MOST / 2);
    }
    table.insert(key, value);
}

fn alias(server: &str, uri: &str) -> String {
    let (scheme, rest) = split_scheme(uri);
    format!("{scheme}{ALIAS}{server}/{rest}")
}

/// The scheme with its `:` or `://`, and the rest.
fn split_scheme(uri: &str) -> (&str, &str) {
    let colon = uri.find(':').map_or(0, |colon| colon + 1);
    uri.split_at(colon + if uri[colon..].starts_with("//") { 2 } else { 0 })
}

/// The scheme and the host; only the scheme if there is no host, or it is a template's variable.
fn namespace(uri: &str) -> &str {
    let (scheme, rest) = split_scheme(uri);
    // These lead somewhere without gate too, so they are respelled only for the very same URI.
    if matches!(scheme, "http://" | "https://" | "file://") {
        return uri;
    }
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    match scheme.ends_with("//") && !host.contains('{') {
        true => &uri[..scheme.len() + host.len()],
        false => scheme,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clash_gets_an_alias_that_leads_back() {
        for uri in [
            "ui://app/view",
            "file:///etc/x",
            "memo:insights",
            "users://{id}/card",
            "bare",
        ] {
            let uris = Uris::default();
            assert_eq!(uris.expose("a", uri), uri);
            let second = uris.expose("b", uri);
            assert_ne!(second, uri);
            assert_eq!(uris.resolve(uri), Target::Server("a".into(), uri.into()));
            assert_eq!(
                uris.resolve(&second),
                Target::Server("b".into(), uri.into())
            );
        }
    }

    #[test]
    fn a_template_claims_what_it_expands_to() {
        let uris = Uris::default();
        uris.expose("a", "users://{id}/card");
        assert_eq!(uris.expose("b", "docs://guide"), "docs://guide");
        assert_eq!(
            uris.resolve("users://7/card"),
            Target::Server("a".into(), "users://7/card".into())
        );
        assert_eq!(uris.resolve("docs://other"), Target::Unclaimed);
    }

    #[test]
    fn links_to_the_web_and_to_files_stay_usable() {
        let uris = Uris::default();
        for site in ["https://example.com", "file://"] {
            uris.expose("a", &format!("{site}/first"));
            let second = format!("{site}/second");
            assert_eq!(uris.expose("b", &second), second);
            assert_eq!(uris.resolve(&second), Target::Server("b".into(), second));
        }
    }

    #[test]
    fn a_hidden_uri_leads_back_only_in_its_own_session() {
        let (uris, real) = (Uris::default(), "crm://people/ann@example.com");
        let hidden = uris.hide("crm", real);
        assert_eq!(
            uris.resolve(&hidden),
            Target::Server("crm".into(), real.into())
        );
        assert_eq!(Uris::default().resolve(&hidden), Target::Forgotten);
    }
}
