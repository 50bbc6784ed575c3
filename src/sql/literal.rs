//! Puts values into the string literals of a statement, so that they stay data.
//!
//! Escaping is not trusted by itself. The outcome is read again, and must have the same tokens as
//! before, with only the literals' contents changed, and changed to exactly what was meant.

use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Dialect, starts_like_sql};

/// Why a value cannot be put in safely.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unquotable {
    #[error("it must stand inside a plain single-quoted string of well-formed SQL")]
    OutsideLiteral,
    #[error("its value cannot be quoted safely without the server's `dialect`")]
    NeedsDialect,
    #[error("its value would not stay plain text in that string; compare with `=`, or use the id")]
    ReadAgain,
}

/// `sql` with each marker replaced by its value. No marker may hold a quote or a backslash.
pub fn fill_literals(
    sql: &str,
    values: &[(&str, &str)],
    dialect: Option<Dialect>,
) -> Result<String, Unquotable> {
    let has_backslash = sql.contains('\\') || values.iter().any(|(_, value)| value.contains('\\'));
    if dialect.is_none() && has_backslash {
        return Err(Unquotable::NeedsDialect);
    }
    let filled = replace_markers(sql, values, |value| escape(value, dialect));
    // With no dialect, every database that can read the statement has to read it alike.
    let dialects = dialect
        .as_ref()
        .map_or(&Dialect::ALL[..], std::slice::from_ref);
    let verdict = |dialect: &Dialect| {
        let tokens = |text| Tokenizer::new(dialect.grammar(), text).tokenize().ok();
        let (before, after) = (tokens(sql)?, tokens(&filled).unwrap_or_default());
        Some(check(&before, &after, values))
    };
    let verdicts: Vec<_> = dialects.iter().filter_map(verdict).collect();
    let is_safe_somewhere = verdicts.iter().any(Result::is_ok);
    match (
        verdicts.into_iter().find_map(Result::err),
        is_safe_somewhere,
    ) {
        (None, true) => Ok(filled),
        (Some(_), true) => Err(Unquotable::NeedsDialect),
        (reason, false) => Err(reason.unwrap_or(Unquotable::OutsideLiteral)),
    }
}

fn check(before: &[Token], after: &[Token], values: &[(&str, &str)]) -> Result<(), Unquotable> {
    if before.len() != after.len() {
        return Err(Unquotable::OutsideLiteral);
    }
    // A literal with a quote in it may be SQL or JSON that the database reads once more.
    let has_inner_quotes = before
        .iter()
        .filter_map(content)
        .any(|text| text.contains(['\'', '"']));
    let is_pattern_word = |token: &Token| {
        let words = ["like", "ilike", "rlike", "regexp", "glob", "similar"];
        matches!(token, Token::Word(word) if words.iter().any(|known| word.value.eq_ignore_ascii_case(known)))
    };
    let mut is_pattern = false;
    for (old, new) in before.iter().zip(after) {
        let starts_clause = |word: &str| {
            ["and", "or"]
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known))
        };
        is_pattern = is_pattern_word(old)
            || (is_pattern && !matches!(old, Token::Word(word) if starts_clause(&word.value)));
        if old == new {
            continue;
        }
        let (old, new) = content(old)
            .zip(content(new))
            .ok_or(Unquotable::OutsideLiteral)?;
        if new != replace_markers(old, values, str::to_owned) {
            return Err(Unquotable::OutsideLiteral);
        }
        let held = || {
            values
                .iter()
                .filter(|(marker, _)| old.contains(marker))
                .map(|(_, value)| value)
        };
        if starts_like_sql(old)
            || held().any(|value| value.contains('\0'))
            || (has_inner_quotes && held().any(|value| value.contains(['\'', '"', '\\'])))
            || (is_pattern
                && held().any(|value| value.contains(['%', '_', '\\', '*', '?', '[', '|'])))
        {
            return Err(Unquotable::ReadAgain);
        }
    }
    Ok(())
}

fn content(token: &Token) -> Option<&str> {
    match token {
        Token::SingleQuotedString(text) | Token::NationalStringLiteral(text) => Some(text),
        _ => None,
    }
}

/// A doubled quote is used wherever it works, since MySQL can be told to ignore backslashes.
fn escape(value: &str, dialect: Option<Dialect>) -> String {
    match dialect {
        Some(Dialect::Bigquery | Dialect::Databricks) => value
            .replace('\\', r"\\")
            .replace('\'', r"\'")
            .replace('\n', r"\n")
            .replace('\r', r"\r"),
        Some(dialect) if dialect.has_backslash_escapes() => {
            value.replace('\\', r"\\").replace('\'', "''")
        }
        _ => value.replace('\'', "''"),
    }
}

/// Replaces markers in one pass, so that a value which looks like a marker stays as it is.
pub fn replace_markers(
    text: &str,
    values: &[(&str, &str)],
    quote: impl Fn(&str) -> String,
) -> String {
    let places = values.iter().flat_map(|(marker, value)| {
        text.match_indices(marker)
            .map(move |(start, _)| (start, start + marker.len(), value))
    });
    let mut places: Vec<_> = places.collect();
    places.sort_unstable();
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, end, value) in places {
        if start >= copied {
            replaced += &text[copied..start];
            replaced += &quote(value);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MARKER: &str = "[PII:name:0123456789ab]";

    fn fill(sql: &str, value: &str, dialect: Option<Dialect>) -> Result<String, Unquotable> {
        fill_literals(&sql.replace("@@", MARKER), &[(MARKER, value)], dialect)
    }

    #[test]
    fn a_value_is_quoted_for_its_dialect() {
        for (dialect, value, expected) in [
            (None, "O'Dwyer", "'O''Dwyer'"),
            (Some(Dialect::Postgres), r"O'D\w", r"'O''D\w'"),
            (Some(Dialect::Mysql), r"O'D\w", r"'O''D\\w'"),
            (Some(Dialect::Bigquery), "O'D\n", r"'O\'D\n'"),
        ] {
            assert_eq!(
                fill("SELECT '@@'", value, dialect).unwrap(),
                format!("SELECT {expected}")
            );
        }
        assert_eq!(
            fill("SELECT '@@'", r"a\", None),
            Err(Unquotable::NeedsDialect)
        );
        assert!(
            fill(
                "SELECT 1 WHERE a LIKE '%@@%' AND b = N'@@'",
                "Ann Lee",
                None
            )
            .is_ok()
        );
    }

    #[test]
    fn anywhere_but_a_plain_literal_is_refused() {
        for sql in [
            "SELECT @@",
            "SELECT \"@@\"",
            "SELECT 1 -- '@@'",
            "SELECT /* '@@' */ 1",
            "SELECT $$ '@@' $$",
            "SELECT E'@@'",
            "SELECT '@@",
            r"SELECT 'a\', '@@', 'b\'",
            "SELECT 1 # '@@'",
        ] {
            assert!(fill(sql, "Ann", None).is_err(), "{sql}");
        }
    }

    #[test]
    fn a_literal_that_is_read_again_takes_no_value_that_would_act_there() {
        for (sql, value) in [
            ("EXEC('SELECT 1 WHERE a = @@')", "1"),
            ("SELECT dblink('a = ''' || '@@' || '''')", "O'Dwyer"),
            (r#"SELECT '{"a": "@@"}'::json"#, r#"", "admin": "yes"#),
            ("DELETE FROM t WHERE a LIKE lower('@@')", "%"),
        ] {
            assert_eq!(
                fill(sql, value, Some(Dialect::Postgres)),
                Err(Unquotable::ReadAgain),
                "{sql}"
            );
        }
    }

    /// A reader written apart from the parser: the text outside the literals, and their contents.
    fn read(sql: &str, has_backslashes: bool) -> (String, Vec<String>) {
        let (mut outside, mut literals) = (String::new(), Vec::new());
        let mut characters = sql.chars().peekable();
        while let Some(character) = characters.next() {
            outside.push(character);
            if character != '\'' {
                continue;
            }
            let mut literal = String::new();
            while let Some(next) = characters.next() {
                literal.push(match next {
                    '\'' if characters.next_if_eq(&'\'').is_none() => break,
                    '\\' if has_backslashes => match characters.next().unwrap() {
                        'n' => '\n',
                        'r' => '\r',
                        other => other,
                    },
                    other => other,
                });
            }
            literals.push(literal);
        }
        (outside, literals)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            cases: 1000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_value_changes_a_statements_structure(
            value in r#"(['"`\\;%_#\n\r é]|--|/\*|\*/|\$\$|OR 1=1|\[PII:name:0123456789ab\]){1,8}"#,
            dialect in prop::option::of(prop::sample::select(&Dialect::ALL[..])),
        ) {
            let sql = "UPDATE t SET a = 'to @@.' WHERE b = '@@' AND c = 'x'";
            let has_backslashes = dialect.is_some_and(Dialect::has_backslash_escapes);
            match fill(sql, &value, dialect) {
                Ok(filled) => {
                    let literals = vec![format!("to {value}."), value, "x".to_owned()];
                    prop_assert_eq!(read(&filled, has_backslashes), (read(sql, false).0, literals));
                }
                // It is refused only where a tokenizer is in doubt, which takes one of these.
                Err(_) => prop_assert!(value.contains('\\') || value.contains("''") || value.starts_with('\''), "{value:?}"),
            }
        }
    }
}
