//! Keeps the secrets in servers' entries out of the plan that is shown, which an agent may read.

use std::collections::BTreeSet;

use serde_json::Value;

use super::document::{members, strings};
use super::variables::has_reference;
use crate::config::credentials::{is_telling, secrets_among};

/// A shorter value is a switch such as `true` or `3000`, and hiding it would garble the rest.
const SHORTEST_SECRET: usize = 6;

#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Notes whatever may be secret in an entry, in any agent's format.
    pub fn note(&mut self, entry: &Value) {
        for table in [
            "env",
            "environment",
            "headers",
            "http_headers",
            "oauth",
            "auth",
        ] {
            let values = members(&entry[table]).filter(|(name, _)| !name.starts_with("GATE_"));
            for (name, value) in values.filter_map(|(name, value)| Some((name, value.as_str()?))) {
                if value.len() >= SHORTEST_SECRET || is_telling(name) {
                    self.add(value);
                }
            }
        }
        let addresses = ["url", "httpUrl"]
            .into_iter()
            .filter_map(|key| entry[key].as_str());
        let words = strings(&entry["command"]).chain(strings(&entry["args"]));
        for secret in secrets_among(words.chain(addresses)) {
            self.add(secret);
        }
    }

    fn add(&mut self, value: &str) {
        let is_only_a_reference =
            has_reference(value) && value.len() < 64 && !value.contains(['@', '/']);
        if value.len() > 2 && !is_only_a_reference {
            let quoted = Value::from(value).to_string();
            self.0.insert(quoted[1..quoted.len() - 1].to_owned());
            self.0.insert(value.to_owned());
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let mut secrets: Vec<&String> = self.0.iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let hide = |text: String, secret: &String| text.replace(secret, "…");
        secrets.into_iter().fold(text.to_owned(), hide)
    }
}
