//! The columns that a schema dump defines.
//!
//! Only names are wanted, so this reads tokens and no grammar: a type or option that the parser
//! lacks must not hide a table.

use sqlparser::dialect::{Dialect as Grammar, GenericDialect, MsSqlDialect};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::parse::is_keyword;
use super::split;
use super::words::{first_word, listed};

/// What starts an item of a table's definition that is no column.
const CONSTRAINTS: &str = "constraint primary foreign unique check like fulltext spatial";
const MODIFIERS: &str =
    "or replace temp temporary global local unlogged foreign external virtual transient";

/// Each table and column in the `CREATE TABLE` and `ALTER TABLE … ADD` statements of `script`.
pub fn defined_columns(script: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let is_mysql = script.contains("/*!") || script.contains("ENGINE=");
    for statement in split::statements(script, is_mysql.then_some(super::Dialect::Mysql)) {
        let text = statement.text;
        if !listed("create alter", first_word(text)) {
            continue;
        }
        let opening = text.split('(').next().unwrap_or(text);
        let grammar: &dyn Grammar = match is_mysql {
            true => super::Dialect::Mysql.grammar(),
            false if opening.contains('[') || text.contains("] ") && !text.contains("[] ") => {
                &MsSqlDialect {}
            }
            false => &GenericDialect,
        };
        // What was read before an odd token is still good.
        let mut spanned = Vec::new();
        let _ = Tokenizer::new(grammar, text).tokenize_with_location_into_buf(&mut spanned);
        let tokens = spanned.into_iter().map(|spanned| spanned.token);
        let tokens: Vec<Token> = tokens
            .filter(|token| !matches!(token, Token::Whitespace(_)))
            .collect();
        columns(&tokens, &mut found);
    }
    found
}

fn after<'a>(tokens: &'a [Token], keywords: &str) -> &'a [Token] {
    &tokens[tokens
        .iter()
        .take_while(|token| is_keyword(token, keywords))
        .count()..]
}

fn name(token: &Token) -> Option<&str> {
    match token {
        Token::Word(word) => Some(&word.value),
        Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => Some(text),
        _ => None,
    }
}

fn columns(tokens: &[Token], found: &mut Vec<(String, String)>) -> Option<()> {
    let (verb, rest) = tokens.split_first()?;
    let (_, rest) = after(rest, MODIFIERS)
        .split_first()
        .filter(|(it, _)| is_keyword(it, "table"))?;
    let mut rest = after(rest, "if not exists only");
    let mut table = name(rest.first()?)?.to_owned();
    while let [_, Token::Period, part, ..] = rest {
        table = format!("{table}.{}", name(part)?);
        rest = &rest[2..];
    }
    let is_alter = is_keyword(verb, "alter");
    let body = match &rest[1..] {
        body if is_alter => body,
        [Token::LParen, body @ ..] => body,
        _ => return None,
    };
    let mut depth = 0_isize;
    let mut is_over = false;
    let items = body.split(|token| {
        depth += isize::from(*token == Token::LParen) - isize::from(*token == Token::RParen);
        is_over |= depth < 0;
        !is_over && depth == 0 && *token == Token::Comma
    });
    for item in items {
        let item = match item {
            [add, item @ ..] if is_alter && is_keyword(add, "add") => {
                after(item, "column if not exists")
            }
            _ if is_alter => continue,
            item => item,
        };
        // `key` and `index` may be columns' names. As an index, a list of columns follows.
        let is_index = match item {
            [first, Token::LParen, ..] => is_keyword(first, "key index"),
            [first, _, Token::LParen, Token::Word(_), ..] => is_keyword(first, "key index exclude"),
            _ => false,
        };
        let first = item
            .first()
            .filter(|first| !is_index && !is_keyword(first, CONSTRAINTS));
        found.extend(
            first
                .and_then(name)
                .map(|column| (table.clone(), column.to_owned())),
        );
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_told_from_constraints() {
        for (script, expected) in [
            (
                "\\restrict x\n-- it's\nCREATE UNLOGGED TABLE IF NOT EXISTS s.\"T\" (a numeric(1, 2) DEFAULT ',', \
                 key varchar(9), b text[] NOT NULL, CONSTRAINT c CHECK (a IN (1, 2))) WITH (x = 1, y = 2);\
                 CREATE INDEX i ON t (z); ALTER TABLE ONLY u ADD COLUMN d int, ADD PRIMARY KEY (d), DROP e",
                "s.T.a s.T.key s.T.b u.d",
            ),
            (
                "CREATE TABLE `t` (`a` int COMMENT 'it\\'s', KEY `k` (`a`), `key` int) ENGINE=InnoDB;",
                "t.a t.key",
            ),
            (
                "CREATE TABLE [dbo].[t]([a b] [int] NULL, c int)\nGO\nCREATE TABLE u(x,y)",
                "dbo.t.a b dbo.t.c u.x u.y",
            ),
        ] {
            let columns = defined_columns(script)
                .into_iter()
                .map(|(table, column)| format!("{table}.{column}"));
            assert_eq!(Vec::from_iter(columns).join(" "), expected);
        }
    }
}
