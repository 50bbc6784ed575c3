//! Finds the credentials in what starts a server, so that they can be kept out of what gate shows.

const TELLTALES: [&str; 7] = [
    "key",
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "credential",
];

/// Whether a flag or a variable of this name is likely to hold a secret.
pub fn is_telling(name: &str) -> bool {
    let name = name.to_lowercase();
    TELLTALES.iter().any(|word| name.contains(word))
}

/// What a flag, an option's name or its place in a URL marks as secret. Some may be empty.
pub fn secrets_among<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let (mut found, mut follows_telltale) = (Vec::new(), false);
    for word in words {
        if follows_telltale {
            found.push(word);
        }
        // Database clients take a password as `-pSECRET`, `-P SECRET` or `-a SECRET`.
        let short = ["-p", "-P", "-a"]
            .iter()
            .find_map(|flag| word.strip_prefix(flag));
        found.push(short.unwrap_or_default());
        follows_telltale =
            short == Some("") || word.starts_with('-') && !word.contains('=') && is_telling(word);
        for part in word.split(['?', '&', ';']) {
            match part.split_once(['=', ' ']) {
                Some((name, value)) if is_telling(name) => found.push(value),
                _ => {}
            }
        }
        let account = word
            .split_once("://")
            .and_then(|(_, rest)| rest.rsplit_once('@'));
        if let Some((_, password)) = account.and_then(|(account, _)| account.split_once(':')) {
            found.push(password);
        }
    }
    found
}
