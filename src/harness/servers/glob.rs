//! What is left of a permission pattern once a server's part of a tool's name has been matched.

use std::collections::BTreeSet;

/// The patterns that `name` must fit for `prefix` + `name` to fit `pattern`, with `*` and `?`.
pub fn remainders<'a>(pattern: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let mut states = BTreeSet::from([pattern]);
    for character in prefix.chars() {
        let mut next = BTreeSet::new();
        for state in states {
            let rest = state.trim_start_matches('*');
            if rest.len() < state.len() {
                next.insert(state);
            }
            next.extend(rest.strip_prefix([character, '?']));
        }
        states = next;
    }
    states.remove("");
    states
}

pub fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn remainders_match_what_the_pattern_did(pattern in "[ab*?]{0,6}", prefix in "[ab]{0,3}", name in "[ab]{1,3}") {
            let rest = remainders(&pattern, &prefix);
            let fits = rest.iter().any(|rest| matches(rest, &name));
            prop_assert_eq!(fits, matches(&pattern, &format!("{prefix}{name}")));
        }
    }
}
