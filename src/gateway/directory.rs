//! The tools and prompts of all servers, under the names that the agent sees.

use std::sync::Arc;

use indexmap::IndexMap;

use super::json::{self, Object};
use super::upstream::{List, Upstream};
use super::{NOTICES, bridge, digest, schema};

/// Gemini allows 63 characters, and the longest prefix that an agent adds is `mcp__gate__`.
const LONGEST: usize = 63 - "mcp__gate__".len();
const LONGEST_LABEL: usize = 20;
const HASH: usize = 8;

/// The name under which the gateway offers a server's tool or prompt.
///
/// It depends on nothing else, so that permission rules keep matching. A name that has to be cut
/// or respelled ends in a hash of the original, which keeps it apart from its neighbours.
pub fn exposed_name(server: &str, name: &str) -> String {
    let plain = format!("{server}__{name}");
    let is_unambiguous = !server.contains("__") && !server.ends_with('_');
    if is_unambiguous && plain.len() <= LONGEST && plain.chars().all(is_portable) {
        return plain;
    }
    let start = format!("{}__{name}", stem(server));
    let hash = digest(format!("{server}\0{name}").as_bytes());
    format!("{}_{}", portable(&start, LONGEST - HASH - 1), &hash[..HASH])
}

/// What all of a server's exposed names begin with.
pub fn stem(server: &str) -> String {
    portable(server, LONGEST_LABEL)
}

/// A server's name in a form that can stand in a URI's host or in a task's id.
pub fn label(server: &str) -> String {
    match server
        .chars()
        .all(|next| is_portable(next) && !next.is_ascii_uppercase())
    {
        true => server.to_owned(),
        false => format!(
            "{}-{}",
            stem(server).to_lowercase(),
            &digest(server.as_bytes())[..HASH]
        ),
    }
}

fn is_portable(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn portable(text: &str, longest: usize) -> String {
    let respell = |character| {
        if is_portable(character) {
            character
        } else {
            '_'
        }
    };
    text.chars().map(respell).take(longest).collect()
}

#[derive(Default)]
pub struct Directory {
    tools: IndexMap<String, Entry>,
    prompts: IndexMap<String, Entry>,
    pub templates: Vec<Vec<u8>>,
}

pub struct Entry {
    pub upstream: Arc<Upstream>,
    /// The name that the server knows.
    pub name: String,
    /// The definition that the agent gets.
    pub definition: Vec<u8>,
}

impl Directory {
    /// Servers go in the order of the file, which also settles who keeps a contested URI.
    pub fn of(upstreams: &[Arc<Upstream>]) -> Self {
        let mut directory = Self::default();
        for upstream in upstreams {
            let Some(catalog) = upstream.catalog() else {
                continue;
            };
            let filter = &upstream.definition().tools;
            for tool in &catalog.tools {
                let tool = Object::or_empty(tool.as_bytes());
                if filter.permits(&tool.string("name").unwrap_or_default()) {
                    add(
                        &mut directory.tools,
                        upstream,
                        &offered_tool(upstream, &tool),
                    );
                }
            }
            for prompt in &catalog.prompts {
                add(&mut directory.prompts, upstream, prompt.as_bytes());
            }
            for resource in catalog.resources.iter().flatten() {
                relinked(upstream, resource.as_bytes(), "uri");
            }
            let templates = catalog.templates.iter();
            let offered =
                templates.map(|template| relinked(upstream, template.as_bytes(), "uriTemplate"));
            directory.templates.extend(offered);
        }
        directory
    }

    pub fn entries(&self, list: List) -> &IndexMap<String, Entry> {
        match list {
            List::Prompts => &self.prompts,
            _ => &self.tools,
        }
    }
}

fn add(entries: &mut IndexMap<String, Entry>, upstream: &Arc<Upstream>, definition: &[u8]) {
    let object = Object::or_empty(definition);
    let name = object.string("name").unwrap_or_default().into_owned();
    let (exposed, definition) = match upstream.gateway.prefixes {
        true => {
            let exposed = exposed_name(&upstream.name, &name);
            let definition = object.with("name", &json::quote(&exposed));
            (exposed, definition)
        }
        false => (name.clone(), definition.to_vec()),
    };
    if entries.contains_key(&exposed) {
        tracing::warn!(target: NOTICES, "`{exposed}` is listed twice; the first is offered");
        return;
    }
    let upstream = upstream.clone();
    entries.insert(
        exposed,
        Entry {
            upstream,
            name,
            definition,
        },
    );
}

fn offered_tool(upstream: &Upstream, tool: &Object) -> Vec<u8> {
    let is_redacted = upstream.is_redacted(&upstream.gateway.policy());
    let output = tool
        .get("outputSchema")
        .filter(|_| is_redacted)
        .map(schema::widened);
    let meta = tool.get("_meta").map(|meta| {
        let flat = ["ui/resourceUri", "openai/outputTemplate"];
        let meta = flat
            .iter()
            .fold(meta.to_vec(), |meta, key| relinked(upstream, &meta, key));
        let members = Object::or_empty(&meta);
        match members
            .get("ui")
            .map(|old| (old, relinked(upstream, old, "resourceUri")))
        {
            Some((old, new)) if old != new => members.with("ui", &new),
            _ => meta,
        }
    });
    let mut edits = bridge::tool_edits(tool, upstream.agent.identity.era);
    for (key, value) in [("outputSchema", &output), ("_meta", &meta)] {
        if value.is_some() && value.as_deref() != tool.get(key) {
            edits.push((key, value.as_deref()));
        }
    }
    if edits.is_empty() {
        tool.bytes().to_vec()
    } else {
        tool.edited(&edits)
    }
}

/// The object with the URI under `key` as the agent has to spell it.
fn relinked(upstream: &Upstream, bytes: &[u8], key: &str) -> Vec<u8> {
    let object = Object::or_empty(bytes);
    let uri = object.string(key);
    match uri
        .as_deref()
        .map(|uri| (uri, upstream.agent.uris.expose(&upstream.name, uri)))
    {
        Some((uri, exposed)) if uri != exposed => object.with(key, &json::quote(&exposed)),
        _ => bytes.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_that_fits_is_plain_and_the_others_never_change() {
        assert_eq!(exposed_name("shop", "read-query"), "shop__read-query");
        assert_eq!(
            exposed_name("shop", "orders.list"),
            "shop__orders_list_34645080"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::default()
        })]

        #[test]
        fn names_fit_and_stay_apart(whole in "[a_.é-]{2,70}", first: usize, second: usize) {
            let characters: Vec<char> = whole.chars().collect();
            let name = |cut: usize| {
                let (server, tool) = characters.split_at(1 + cut % (characters.len() - 1));
                let server = String::from_iter(server);
                (exposed_name(&server, &String::from_iter(tool)), server)
            };
            let ((first, first_server), (second, second_server)) = (name(first), name(second));
            prop_assert!(first.len() <= LONGEST && first.chars().all(is_portable));
            prop_assert!(first.starts_with(&stem(&first_server)));
            prop_assert_eq!(first == second, first_server == second_server);
        }
    }
}
