//! The reading of a command line, which is the whole input. Nothing is run, and no file is read.

use std::path::Path;

use gate::config::Tools;
use gate::shell::{Limit, Line, Setting, may_be_protected};

pub fn check(input: &[u8]) {
    let tools = Tools::default();
    let setting = Setting {
        tools: &tools,
        directory: Path::new("/project"),
        variable: |name| (name == "HOME").then(|| "/home/me".to_owned()),
    };
    let text = String::from_utf8_lossy(input);
    let parse = |text: &str| match Line::parse(text, setting) {
        Err(Limit::Time) => panic!("the parser is stuck on {text:?}"),
        outcome => outcome.ok(),
    };
    let Some(line) = parse(&text) else { return };
    line.sql();
    line.runs_a_script();
    let mut paths = line.written.iter().chain(&line.named);
    assert!(
        paths.all(|path| path.is_absolute()),
        "a relative path in {text:?}"
    );

    // A shell runs a line before it reads the next, so nothing that follows can hide this call.
    let after_call = format!("psql -c 'select last_name as x from t'\n{text}");
    let Some(line) = parse(&after_call) else {
        return;
    };
    let is_seen = may_be_protected(&after_call, &tools) && line.has_database_client();
    assert!(is_seen, "the call is missed in {after_call:?}");
    let has_query = line
        .sql()
        .scripts
        .iter()
        .any(|script| script.contains("last_name as x"));
    assert!(has_query, "the query is missed in {after_call:?}");

    // The last private-use plane is kept for what is unknown.
    let sql = format!(
        "select {}",
        text.replace(|character| character >= '\u{100000}', "")
    );
    if let Ok(quoted) = shlex::try_quote(&sql) {
        let Some(line) = parse(&format!("psql -c {quoted}")) else {
            return;
        };
        let is_exact = !line.understood || line.sql().scripts == [sql.as_str()];
        assert!(is_exact, "{quoted} is misread");
    }
}
