//! The key that gate makes for `hash_values`.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Run, Scratch};

const KEY: &str = "home/.config/gate/hash.key";

fn hashing() -> Scratch {
    let scratch = Scratch::new();
    scratch.config("pii: {hash_values: true}");
    scratch
}

#[test]
fn racing_first_runs_agree_on_one_private_key() {
    let scratch = hashing();
    let race =
        "for n in 1 2 3 4 5 6 7 8; do echo orla@example.com | gate run --verbose & done; wait";
    let ran = scratch.bash(race).run().success();
    let first = ran.stdout.lines().next().unwrap();
    assert!(
        first.starts_with("[PII:email:") && first.len() == 24,
        "{first}"
    );
    assert_eq!(ran.stdout, format!("{first}\n").repeat(8));
    assert_eq!(
        scratch.path(KEY).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(!ran.all().contains(scratch.read(KEY).trim()));

    let elsewhere = hashing().gate(&["run"]).feed("orla@example.com").success();
    assert_ne!(elsewhere.stdout, first);
}

#[test]
fn a_team_shares_a_key_through_a_variable() {
    let token = |secret: &str| {
        let scratch = Scratch::new();
        scratch.config("pii: {hash_values: true, hash_salt: '${TEAM_KEY}'}");
        let ran = scratch
            .gate(&["run"])
            .env("TEAM_KEY", secret)
            .feed("orla@example.com")
            .success();
        assert!(!scratch.path(KEY).exists());
        ran.stdout
    };
    assert_eq!(token("one"), token("one"));
    assert_ne!(token("one"), token("two"));
}

#[test]
fn a_damaged_key_gives_plain_labels_and_is_left_alone() {
    let scratch = hashing();
    scratch.write(KEY, "short");
    let ran = scratch.gate(&["run"]).feed("orla@example.com").success();
    assert_eq!(ran.stdout, "[PII:email]");
    assert!(
        ran.stderr.contains("too short to be a key"),
        "{}",
        ran.stderr
    );
    assert_eq!(scratch.read(KEY), "short");
}
