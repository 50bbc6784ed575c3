//! The two shapes in which a rewritten line sends its output through gate.

use std::path::Path;

/// Ends a piped line with the status of the line inside it.
pub const KEEP_STATUS: &str = "exit ${PIPESTATUS[0]}";

/// One shell word that stands for exactly `text`.
pub fn quote(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._-+".contains(it);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    // Always single quotes: agents' rule checkers read those, and not every other kind.
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

pub fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// gate runs the line. The agent's rules then see only gate, so the hook has to uphold them.
pub fn wrapped(gate: &Path, text: &str) -> String {
    format!("{} run --shell {}", quote_path(gate), quote(text))
}

/// The line stays in view of the agent's rules, and its output is piped to `filter`, which can run
/// nothing. Its first call announces the line's shell, so that the second need not wait for
/// background jobs. The empty line ends a comment, a here-document or a last backslash.
pub fn piped(filter: &str, pipe: &str, text: &str) -> String {
    let line = quote(text);
    format!("{{ {filter} --begin; {text}\n\n}} {pipe} {filter} --line={line}; {KEEP_STATUS}")
}

/// [`piped`], for an agent whose shell may be bash of any age, or zsh.
pub fn piped_in_any_shell(gate: &Path, text: &str) -> String {
    piped(&filter(gate), "2>&1 |", text) + "${pipestatus[1]}"
}

/// The command that [`piped`] takes as its filter.
pub fn filter(gate: &Path) -> String {
    format!("{} filter", quote_path(gate))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_quoted_word_reads_back_as_itself(text in r#"[a '"\\$`\n#*~=é]{0,12}"#) {
            prop_assert_eq!(shlex::split(&quote(&text)), Some(vec![text]));
        }
    }
}
