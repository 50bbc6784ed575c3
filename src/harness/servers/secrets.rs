//! Keeps the secrets in servers' entries out of the plan that is shown, which an agent may read.

use std::collections::BTreeSet;

use serde_json::Value;

use super::document::{members, strings};
use super::variables::has_reference;

/// A shorter value is a switch such as `true` or `3000`, and hiding it would garble the rest.
const SHORTEST_SECRET: usize = 6;
const TELLTALES: [&str; 7] = [
    "key",
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "credential",
];

#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Notes whatever may be secret in an entry, in any agent's format.
    pub fn note(&mut self, entry: &Value) {
        let is_telling = |name: &str| {
            TELLTALES
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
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
        let mut follows_telltale = false;
        let addresses = ["url", "httpUrl"]
            .into_iter()
            .filter_map(|key| entry[key].as_str());
        for word in strings(&entry["command"])
            .chain(strings(&entry["args"]))
            .chain(addresses)
        {
            if follows_telltale {
                self.add(word);
            }
            // Database clients take a password as `-pSECRET`, `-P SECRET` or `-a SECRET`.
            let short = ["-p", "-P", "-a"]
                .iter()
                .find_map(|flag| word.strip_prefix(flag));
            self.add(short.unwrap_or_default());
            follows_telltale = short == Some("")
                || word.starts_with('-') && !word.contains('=') && is_telling(word);
            for part in word.split(['?', '&', ';']) {
                match part.split_once(['=', ' ']) {
                    Some((name, value)) if is_telling(name) => self.add(value),
                    _ => {}
                }
            }
            let account = word
                .split_once("://")
                .and_then(|(_, rest)| rest.rsplit_once('@'));
            if let Some((_, password)) = account.and_then(|(account, _)| account.split_once(':')) {
                self.add(password);
            }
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
