//! The manual's `console` examples, run page by page on the shop in a real PostgreSQL.

use crate::rig::{self, Postgres};
use crate::support::Run;
use crate::support::manual::pages;

fn lines(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

#[test]
fn the_manuals_examples_print_what_it_shows() {
    let (postgres, mut count) = (Postgres::start(&rig::scratch()), 0);
    for page in pages() {
        let mut blocks = page.blocks("console").peekable();
        let Some(scratch) = blocks.peek().map(|_| rig::scratch()) else {
            continue;
        };
        for example in blocks.flat_map(|block| block.strip_prefix("$ ").unwrap().split("\n$ ")) {
            let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
            let ran = scratch.bash(command).envs(postgres.variables()).run();
            let home = scratch.path("home");
            let shown = ran.all().replace(home.to_str().unwrap(), "/home/you");
            // The summary is on stderr, and an example that is about something else leaves it out.
            let mut shown = lines(&shown);
            if !expected.contains("_gate_summary") {
                shown.retain(|line| !line.starts_with(r#"{"_gate_summary""#));
            }
            assert_eq!(shown, lines(expected), "{}: {command}", page.name);
            count += 1;
        }
    }
    assert!(count > 5);
}
