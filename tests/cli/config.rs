//! The config file, as people save it and as they break it.

use crate::support::{Run, Scratch};

/// What a broken config says. Nothing may be forwarded or started under it.
fn refusal(scratch: &Scratch) -> String {
    let started = scratch.gate(&["run", "touch", "ran"]).run();
    assert!(!scratch.path("project/ran").exists());
    let ran = scratch.gate(&["run"]).feed("ship_to_name\nOrla Quenby\n");
    assert_eq!((started.code, &started.stderr), (ran.code, &ran.stderr));
    scratch.show(&ran)
}

#[test]
fn a_misspelt_key_is_refused_with_the_nearest_one() {
    let scratch = Scratch::new();
    scratch.config("# policy\npii:\n  colum_denylist: [ship_to_name]\n");
    insta::assert_snapshot!(refusal(&scratch), @r"
    exit 1
    --- stdout
    --- stderr
    error: unknown key `colum_denylist` in `[ROOT]/home/.config/gate/config.yaml`, line 3

    hint: did you mean `column_denylist`?
    ");
}

#[test]
fn bad_yaml_and_a_bad_regex_name_their_lines() {
    let scratch = Scratch::new();
    scratch.config("pii:\n  column_denylist: [ship_to_name\n");
    let said = refusal(&scratch);
    assert!(
        said.contains("invalid YAML") && said.contains("line 2"),
        "{said}"
    );
    scratch.config("pii:\n  patterns:\n    staff_id:\n      regex: 'E(\\d'\n      confidence: 1\n");
    insta::assert_snapshot!(refusal(&scratch), @r"
    exit 1
    --- stdout
    --- stderr
    error: invalid pattern `staff_id` in `[ROOT]/home/.config/gate/config.yaml`, line 4
      Caused by: unclosed group

    hint: fix the file; gate forwards nothing until then
    ");
}

#[test]
fn a_config_that_cannot_be_read_is_not_taken_for_none() {
    let scratch = Scratch::new();
    scratch.config(b"pii: {column_denylist: [pr\xe9nom]}");
    assert!(refusal(&scratch).contains("UTF-8"));
    let path = scratch.path("home/.config/gate/config.yaml");
    std::fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("moved.yaml", path).unwrap();
    assert!(refusal(&scratch).contains("cannot read"));
}

#[test]
fn every_usual_encoding_gives_the_same_policy() {
    let scratch = Scratch::new();
    let text = "pii:\n  column_denylist:\n    - Größe\n  include_summary: false\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), windows.as_bytes(), &utf16] {
        let path = scratch.write("elsewhere.yaml", content);
        let mut command = scratch.gate(&["run"]);
        let ran = command.env("GATE_CONFIG", path).feed(r#"{"größe":"XL"}"#);
        assert!(ran.all().starts_with(r#"{"größe":"[PII:"#), "{ran:?}");
    }
}
