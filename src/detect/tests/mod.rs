//! The detector through its public interface. The cases are in the text files beside this one.

mod properties;

use super::*;

fn cases(file: &str) -> impl Iterator<Item = &str> {
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The text with each match written as `«label:value»`.
fn marked(detector: &Detector, text: &str, matches: &[Match]) -> String {
    let mut marked = text.to_owned();
    for found in matches.iter().rev() {
        marked.insert(found.end, '»');
        marked.insert_str(
            found.start,
            &format!("«{}:", detector.label(found.finding.kind)),
        );
    }
    marked
}

fn find(detector: &Detector, text: &str) -> String {
    let mut matches = Vec::new();
    detector.find(text.as_bytes(), &mut matches);
    marked(detector, text, &matches)
}

fn unmarked(case: &str) -> String {
    let mut parts = case.split('«');
    let first = parts.next().unwrap();
    let rest = parts.map(|part| part.split_once(':').unwrap().1);
    std::iter::once(first)
        .chain(rest)
        .collect::<String>()
        .replace(['»', '¦'], "")
}

fn class(detector: &Detector, path: &str) -> String {
    let path: Vec<&str> = path.rsplit('>').collect();
    match detector.column(path[0], &path[1..]) {
        ColumnClass::Personal(finding) if finding.is_tentative() => {
            format!("?{}", detector.label(finding.kind))
        }
        ColumnClass::Personal(finding) => detector.label(finding.kind).to_owned(),
        ColumnClass::IfPerson(finding) => format!("if:{}", detector.label(finding.kind)),
        other => format!("{other:?}"),
    }
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn columns_are_classified_by_their_parts() {
    let mut faults = Vec::new();
    for line in cases(include_str!("columns.txt")) {
        let (expected, names) = line.split_once(": ").unwrap();
        for name in names.split(", ") {
            let actual = class(&Detector::default(), &name.replace(';', ","));
            if actual != expected
                && !(expected == "kept" && matches!(&*actual, "Harmless" | "Unknown"))
            {
                faults.push(format!("{name}: {actual}, not {expected}"));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn text_loses_exactly_its_personal_spans() {
    let results = cases(include_str!("text.txt")).map(|case| {
        (
            case.replace('¦', ""),
            find(&Detector::default(), &unmarked(case)),
        )
    });
    let faults = results.filter(|(expected, actual)| expected != actual);
    assert_none(
        faults
            .map(|(expected, actual)| format!("- {expected}\n+ {actual}"))
            .collect(),
    );
}

#[test]
fn a_harmless_column_keeps_names_of_things_and_loses_evident_values() {
    let evident = |text: &str| {
        let mut matches = Vec::new();
        Detector::default().find_evident(text.as_bytes(), &mut matches);
        marked(&Detector::default(), text, &matches)
    };
    for kept in [
        "Eleanor Rigby",
        "221 Baker Street",
        "415-555-0142",
        "4111111111111111110",
    ] {
        assert_eq!(evident(kept), kept);
        assert_ne!(
            find(&Detector::default(), &format!("it is {kept}")),
            format!("it is {kept}")
        );
    }
    for case in [
        "«email:ann@example.org»",
        "«ssn:536-90-4399»",
        "«credit_card:4111111111111111»",
        "«phone:+14155550142»",
    ] {
        assert_eq!(evident(&unmarked(case)), case);
    }
}

#[test]
fn a_personal_column_spares_what_is_nobodys() {
    let spares = |column: &str, value: &str| match Detector::default().column(column, &[]) {
        ColumnClass::Personal(finding) => finding.spares(value.as_bytes()),
        other => panic!("{column} is {other:?}"),
    };
    #[rustfmt::skip]
    let table = [
        ("email", &["", "NULL", "\\N", "true", "4", "character varying(120)", "Optional[str]", "[PII:email]"][..], &["ann", "5d41402abc4b2a76"][..]),
        ("last_name", &["varchar(60)", "text"], &["Long", "Null", "Li", "李"]),
        ("full_name", &["larkfield/api"], &["Ann Lee"]),
        ("gender", &[], &["f", "1"]),
        ("password", &["********"], &["string123", "secret"]),
        ("ip", &["10.0.0.7", "::1", "127.0.0.1/32", "^2.0.1"], &["81.2.69.142", "2a02:6b8::2"]),
        ("address", &["127.0.0.1:80", "db.internal", "0x7ffee4b0"], &["7 Pellam Court", "Wrenfield"]),
        ("token", &["the", "1532", "end_of_sentence"], &["9fK2mQ7xLp0aZ3vB"]),
        ("license", &["MIT", "Apache-2.0", "GPL-3.0-or-later"], &["D1234567"]),
        ("manager", &["postgres", "17", "Acme Corp", "Sales Team"], &["Oyelaran Quillfeather", "Marisol", "王小明"]),
        ("mobile", &["iOS", "2024-01-15"], &["07700 900461"]),
        ("lat", &["12", "0.25"], &["37.7749"]),
    ];
    for (column, spared, masked) in table {
        spared
            .iter()
            .for_each(|value| assert!(spares(column, value), "{column}: {value}"));
        masked
            .iter()
            .for_each(|value| assert!(!spares(column, value), "{column}: {value}"));
    }
}

#[test]
fn every_type_word_is_spared() {
    let english = include_str!("../data/languages/en.txt");
    let section = english.split("[prose type]").nth(1).unwrap();
    for word in section.split('[').next().unwrap().split_whitespace() {
        assert!(Kind::Email.spares(word.as_bytes()), "{word}");
    }
}

#[test]
fn a_column_is_judged_by_nearly_all_of_its_values() {
    let verdict = |values: &str| {
        let mut profile = Profile::default();
        let held: Vec<bool> = values
            .split('|')
            .map(|value| profile.observe(value.as_bytes()))
            .collect();
        let verdict = profile.verdict().map(|finding| finding.rule);
        assert!(
            verdict.is_none() || held.iter().all(|&held| held),
            "{values}"
        );
        verdict
    };
    assert_eq!(
        verdict("44051401359|02070803628|90090515836|92071314764"),
        Some("pl.pesel")
    );
    assert_eq!(
        verdict("44051401359|44051401359|44051401359|44051401359"),
        None
    );
    assert_eq!(
        verdict("44051401359|02070803629|90090515837|92071314765|44051401358"),
        None
    );
    assert_eq!(
        verdict("Marisol Quenneville|Ann Lee|Jürgen Weißmüller|Oyelaran Quillfeather"),
        Some("column of names")
    );
    assert_eq!(
        verdict("SMITH|JOHNSON|WILLIAMS|QUILLFEATHER"),
        Some("column of names")
    );
    assert_eq!(
        verdict("7 Pellam Court|Amselgrundstraße 14b|9 Quillon Mews"),
        Some("column of streets")
    );
    assert_eq!(
        verdict("07700900461|07700900112|07700900873|07700900954"),
        Some("column of phones")
    );
    for harmless in [
        "Walnut Desk Lamp|Earl Grey Tea|Victoria Sponge Tin",
        "Paris|London|Austin|Sydney",
        "Red|Green|Brown|White",
        "1725272100|1725272160|1725272220|1725272280",
    ] {
        assert_eq!(verdict(harmless), None, "{harmless}");
    }
}

#[test]
fn a_column_of_plain_values_settles_early() {
    let mut profile = Profile::default();
    assert!(
        ["active", "closed", "12", "3.50"]
            .iter()
            .all(|value| !profile.observe(value.as_bytes()))
    );
    assert!(profile.is_settled());
    assert_eq!(profile.suspicion(), None);
}

#[test]
fn whole_values_are_guessed() {
    let kind = |value: &str| guess(value.as_bytes()).map(|finding| finding.kind);
    for name in [
        "Quenneville",
        "O'Dwyer",
        "van der Oosterhuis",
        "Кречетова",
        "小鳥遊",
        "Will",
    ] {
        assert_eq!(kind(name), Some(Kind::Name), "{name}");
    }
    assert_eq!(kind("1984-03-17"), Some(Kind::Dob));
    assert_eq!(kind("86095742719"), Some(Kind::NationalId));
    assert_eq!(kind("Amselgrundstraße 14b"), Some(Kind::Address));
    for harmless in [
        "active",
        "101",
        "2024-01-15 09:30:00",
        "179.80",
        "NULL",
        "USD",
        "Gift wrap every order",
    ] {
        assert_eq!(kind(harmless), None, "{harmless}");
    }
    assert!(
        [
            "Ann Lee",
            "SMITH, JOHN",
            "Dr. Quillfeather",
            "Анна Кречетова"
        ]
        .iter()
        .all(|name| reads_as_person(name.as_bytes()))
    );
    assert!(
        ![
            "Earl Grey Tea",
            "Walnut Desk",
            "San Jose",
            "postgres",
            "Morgan Stanley Bank"
        ]
        .iter()
        .any(|name| reads_as_person(name.as_bytes()))
    );
}

#[test]
fn seen_names_are_found_in_prose() {
    let mut seen = SeenNames::default();
    ["QUENNEVILLE", "Will", "van der Oosterhuis", "小鳥遊"]
        .iter()
        .for_each(|name| seen.remember(name.as_bytes()));
    let case = "Will pay. Ask «name:Quenneville» or «name:Will Oosterhuis», not Quennevilles; «name:小鳥遊»さん [PII:name]";
    let mut matches = Vec::new();
    seen.find(unmarked(case).as_bytes(), &mut matches);
    assert_eq!(
        marked(&Detector::default(), &unmarked(case), &matches),
        case
    );
}

fn with_patterns(patterns: &[(&str, &str, f64)]) -> Result<Detector, PatternError> {
    let pattern = |&(name, regex, confidence): &(&str, &str, f64)| Pattern {
        name: name.into(),
        regex: regex.into(),
        confidence,
    };
    Detector::new(Settings {
        patterns: patterns.iter().map(pattern).collect(),
        ..Settings::default()
    })
}

#[test]
fn user_patterns_mask_at_the_threshold_and_warn_below_it() {
    let patterns = [
        ("staff", r"E\d{3}", 0.8),
        ("desk", r"D\d", 0.79),
        ("shout", "PII", 1.0),
        ("nothing", "x*", 1.0),
    ];
    for count in [2, patterns.len()] {
        let detector = with_patterns(&patterns[..count]).unwrap();
        let mut matches = Vec::new();
        detector.find(b"E123 at D4 [PII:email]", &mut matches);
        let found: Vec<_> = matches
            .iter()
            .map(|found| (detector.label(found.finding.kind), found.masked))
            .collect();
        assert_eq!(found, [("staff", true), ("desk", false)]);
    }
    assert_eq!(
        with_patterns(&[("staff", "(", 1.0)]).unwrap_err().name,
        "staff"
    );
}

#[test]
fn a_warning_never_uncovers_a_match() {
    let detector = with_patterns(&[("line", "to .*", 0.1)]).unwrap();
    assert_eq!(
        find(&detector, "to ann@example.org, bo@example.org"),
        "to «email:ann@example.org», «email:bo@example.org»"
    );
}

#[test]
fn a_pattern_with_a_built_in_name_replaces_it() {
    let detector = with_patterns(&[("email", r"\w+@corp\.example", 0.9)]).unwrap();
    assert_eq!(
        find(&detector, "ann@corp.example bo@example.org +14155550142"),
        "«email:ann@corp.example» bo@example.org «phone:+14155550142»"
    );
}

#[test]
fn the_lists_override_the_vocabulary() {
    let detector = Detector::new(Settings {
        column_denylist: vec!["User_ID".into(), "orders.ref".into()],
        column_allowlist: vec!["username".into(), "user_id".into()],
        ..Settings::default()
    })
    .unwrap();
    for (name, expected) in [
        ("userId", "user_id"),
        ("u.user_id", "user_id"),
        ("user_id>old", "user_id"),
        ("orders>ref", "ref"),
        ("ref", "Unknown"),
        ("USERNAME", "Allowed"),
    ] {
        assert_eq!(class(&detector, name), expected, "{name}");
    }
    assert_eq!(
        find(&detector, "user_id=17 username=ann"),
        "user_id=«user_id:17» username=ann"
    );
}

#[test]
fn the_docs_hold_the_table_of_kinds() {
    let docs = include_str!("../../../docs/detection.md");
    let rows = KINDS.iter().map(|info| {
        format!(
            "| `{}` | {} | {} | {} |",
            info.label,
            info.category.name(),
            info.category.sensitivity().name(),
            info.value_rule
        )
    });
    assert_none(rows.filter(|row| !docs.contains(row)).collect());
}

/// Written by `tests/score/vectors.py`: a label or `none`, then a value that the reference library judged so.
#[test]
fn phones_and_ibans_agree_with_their_reference_libraries() {
    let faults = cases(include_str!("../../../tests/score/vectors/values.txt")).flat_map(|line| {
        let (label, values) = line.split_once(": ").unwrap();
        values.split(", ").filter_map(move |value| {
            let actual = find(&Detector::default(), value);
            let agrees = match label.strip_prefix("not ") {
                Some(label) => !actual.contains(&format!("«{label}:")),
                None => actual == format!("«{label}:{value}»"),
            };
            (!agrees).then(|| format!("{label}: {actual}"))
        })
    });
    assert_none(faults.collect());
}
