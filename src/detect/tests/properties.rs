//! What holds for any input.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{cases, unmarked};
use crate::detect::*;

/// Pieces of the test texts, cut anywhere and joined by stray bytes, so that rules start and then fail.
fn splinters() -> impl Strategy<Value = Vec<u8>> {
    let texts: Vec<String> = cases(include_str!("text.txt")).map(unmarked).collect();
    let splinter = (
        select(texts),
        any::<Index>(),
        0..32usize,
        prop::option::of(any::<u8>()),
    )
        .prop_map(|(text, start, length, stray)| {
            let rest = &text.as_bytes()[start.index(text.len())..];
            rest.iter()
                .copied()
                .take(length)
                .chain(stray)
                .collect::<Vec<u8>>()
        });
    let mark = select(&b" :=@.-_'\"()[]+/,\\%&$\n019Aa"[..]).prop_map(|byte| vec![byte]);
    prop::collection::vec(prop_oneof![splinter, mark], 1..7)
        .prop_map(|splinters| splinters.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn matches_are_sorted_disjoint_and_on_character_boundaries(text in splinters()) {
        let mut matches = Vec::new();
        Detector::default().find(&text, &mut matches);
        let mut previous_end = 0;
        for found in matches {
            prop_assert!(previous_end <= found.start && found.start < found.end && found.end <= text.len());
            if let Ok(text) = str::from_utf8(&text) {
                prop_assert!(text.is_char_boundary(found.start) && text.is_char_boundary(found.end));
            }
            previous_end = found.end;
        }
    }

    #[test]
    fn a_profile_holds_every_value_that_it_could_mask(value in splinters()) {
        let mut profile = Profile::default();
        let is_held = profile.observe(&value);
        prop_assert!(is_held || profile.suspicion().is_none());
        // The other judges of a whole value take any bytes too, and agree on the blank ones.
        let name = String::from_utf8_lossy(&value);
        Detector::default().column(&name, &[&name]);
        let mut seen = SeenNames::default();
        seen.remember(&value);
        seen.find(&value, &mut Vec::new());
        let is_personal = guess(&value).is_some() | reads_as_person(&value);
        let spared = KINDS.iter().filter(|info| Finding::tentative(info.kind).spares(&value)).count();
        prop_assert!(!value.trim_ascii().is_empty() || (spared == KINDS.len() && !is_personal));
    }

    #[test]
    fn an_email_is_found_whatever_stands_before_it(before in splinters()) {
        let text = [&before[..], b"\n ann.lee@example.org"].concat();
        let mut matches = Vec::new();
        Detector::default().find(&text, &mut matches);
        prop_assert!(matches.last().is_some_and(|found| found.start <= before.len() + 2 && found.end == text.len()));
    }
}

/// Rules look a few bytes back and ahead, so the ends of a text are where they could slip.
#[test]
fn a_text_may_start_or_end_anywhere() {
    let detector = Detector::default();
    let mut matches = Vec::new();
    for text in cases(include_str!("text.txt")).map(unmarked) {
        for (head, tail) in (0..text.len()).map(|cut| text.as_bytes().split_at(cut)) {
            for part in [
                &head[head.len().saturating_sub(40)..],
                &tail[..tail.len().min(40)],
            ] {
                matches.clear();
                detector.find(part, &mut matches);
                assert!(
                    matches
                        .iter()
                        .all(|found| found.start < found.end && found.end <= part.len())
                );
                let mut profile = Profile::default();
                assert!(profile.observe(part) || profile.suspicion().is_none());
            }
        }
    }
}
