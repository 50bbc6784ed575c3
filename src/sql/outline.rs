//! A script without its values: what can be stored of it, and still says what its output holds.

use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::limits::MAX_STATEMENT_BYTES;
use super::{Dialect, split, words};

/// The statements that bear on the output, with strings, numbers and comments left out.
pub fn outlines(script: &str, dialect: Option<Dialect>) -> impl Iterator<Item = String> {
    let statements = split::statements(script, dialect).into_iter();
    statements
        .map(|statement| statement.text)
        .filter(|text| text.len() <= MAX_STATEMENT_BYTES)
        .filter(|text| words::starts_like_sql(text) && !words::is_silent(text))
        .filter_map(move |text| outline(text, dialect))
}

fn outline(statement: &str, dialect: Option<Dialect>) -> Option<String> {
    let grammar = dialect.map_or(&GenericDialect as _, Dialect::grammar);
    let tokens = Tokenizer::new(grammar, statement).tokenize().ok()?;
    let (mut text, mut among_values, mut after_arrow) = (String::new(), false, false);
    for token in tokens {
        let spelling = token.to_string();
        text += match &token {
            Token::Whitespace(_) => {
                text.push(' ');
                continue;
            }
            // SQLite also takes double quotes for strings.
            Token::Word(word) if word.quote_style.is_some() && among_values => "x",
            Token::Word(word) => {
                match word.keyword {
                    Keyword::WHERE | Keyword::VALUES | Keyword::SET | Keyword::HAVING => {
                        among_values = true;
                    }
                    Keyword::SELECT | Keyword::RETURNING => among_values = false,
                    _ => {}
                }
                &spelling
            }
            Token::Number(..) => "0",
            // A JSON key is a column's name.
            Token::SingleQuotedString(_) if after_arrow => &spelling,
            _ if spelling.contains(['\'', '"']) || spelling.starts_with('$') => "''",
            _ => &spelling,
        };
        after_arrow = matches!(token, Token::Arrow | Token::LongArrow);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_holds_no_value() {
        let script = r#"\o out.txt
COPY c FROM stdin;
1	Orla	Quenby
\.
INSERT INTO c VALUES (2, 'Bram');
SELECT "last_name" AS n, p ->> 'phone', E'Orla' /* Bram */ FROM c
WHERE a = 'o@example.com' OR b IN ("Quenby", $$Tamsin$$, 4155550142);"#;
        let kept: Vec<_> = outlines(script, Some(Dialect::Postgres)).collect();
        let query = r#"SELECT "last_name" AS n, p ->> 'phone', ''   FROM c WHERE a = '' OR b IN (x, '', 0)"#;
        assert_eq!(kept.last().unwrap(), query);
        assert!(!kept.concat().contains("Orla") && !kept.concat().contains("Bram"));

        let escaped: Vec<_> =
            outlines(r"SELECT 'O\'Dwyer', 'x\'y'", Some(Dialect::Mysql)).collect();
        assert_eq!(escaped, ["SELECT '', ''"]);
        assert_eq!(outlines("(PGPASSWORD=hunter2 psql", None).count(), 0);
    }
}
