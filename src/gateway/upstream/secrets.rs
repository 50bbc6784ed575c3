//! Keeps a server's configured secrets out of what gate says about it.
//!
//! A program that cannot start likes to print its connection string, or only the password in it.
//! No rule can tell a password from any other word, but gate knows what it passed.

use std::sync::Arc;

use super::Upstream;
use crate::config::Endpoint;
use crate::gateway::screen::Screen;

const HIDDEN: &str = "[hidden]";
const LONGEST_REASON: usize = 300;

/// Someone else's words about a failure, fit for the user and the agent.
pub fn explain(upstream: &Arc<Upstream>, text: &str) -> String {
    let values = match upstream.definition().endpoint() {
        Ok(Endpoint::Stdio { args, env, .. }) => {
            args.into_iter().chain(env.into_values()).collect()
        }
        Ok(Endpoint::Http { url, headers }) => headers.into_values().chain([url]).collect(),
        Err(_) => Vec::new(),
    };
    let pieces = values
        .iter()
        .flat_map(|value| pieces(value).chain([&**value]));
    let text = without(
        text,
        pieces.filter(|piece| piece.len() >= 4 && !is_flag(piece)),
    );
    let text = Screen::new(upstream)
        .text(text.as_bytes())
        .unwrap_or_default();
    text.trim().chars().take(LONGEST_REASON).collect()
}

/// A server's log without the values of its environment. Short ones are settings, not secrets.
pub fn scrub_log(upstream: &Upstream, text: &str) -> String {
    let Ok(Endpoint::Stdio { env, args, .. }) = upstream.definition().endpoint() else {
        return text.to_owned();
    };
    let is_secret_flag = |flag: &str| {
        let flag = flag.to_lowercase();
        flag.starts_with('-')
            && ["pass", "token", "secret", "key"]
                .iter()
                .any(|word| flag.contains(word))
    };
    let attached = args.iter().filter_map(|argument| argument.split_once('='));
    let apart = args.windows(2).map(|pair| (&*pair[0], &*pair[1]));
    let flagged = attached
        .chain(apart)
        .filter(|(flag, _)| is_secret_flag(flag));
    let passwords = args.iter().chain(env.values()).filter_map(|value| {
        let (credentials, _) = value.split_once("://")?.1.rsplit_once('@')?;
        Some(credentials.split_once(':')?.1)
    });
    let named = flagged.map(|(_, value)| value).chain(passwords);
    let secrets = env
        .values()
        .map(String::as_str)
        .filter(|value| value.len() >= 8);
    without(
        text,
        secrets.chain(named.filter(|value| value.len() >= 4 && !is_flag(value))),
    )
}

fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(|next: char| next.is_whitespace() || "=:@&?,;\"'".contains(next))
}

fn is_flag(piece: &str) -> bool {
    piece.starts_with("--")
        && piece
            .chars()
            .all(|next| next.is_ascii_lowercase() || next == '-')
}

fn without<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let mut secrets: Vec<_> = secrets.collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    // NUL stands in until the end, so that no secret is looked for in the word that replaces it.
    let marked = secrets.iter().fold(text.replace('\0', ""), |text, secret| {
        text.replace(secret, "\0")
    });
    marked.replace('\0', HIDDEN)
}
