//! One statement's text to syntax trees, in whichever dialect can read it.
//!
//! A few spellings that the parser lacks or misreads are first replaced by ones with the same
//! lineage.

use sqlparser::ast::Statement;
use sqlparser::dialect::{Dialect as Grammar, GenericDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Dialect;
use super::limits::{Limit, MAX_DEPTH, MAX_STATEMENT_BYTES};
use super::words::{first_word, listed};

/// What an attempt costs however short its text.
const LEAST_CHARGE: usize = 16;

/// The trees of one piece of a script. T-SQL needs no semicolons, so there can be several.
pub struct Parsed {
    pub statements: Vec<Statement>,
    /// DuckDB's `SUMMARIZE`: the columns become rows of statistics.
    pub summarised: bool,
}

/// Tries `preferred` and then the other dialects, charging each attempt to `allowance`. `None` if
/// no dialect reads the text.
pub fn statements(
    text: &str,
    preferred: Option<Dialect>,
    allowance: &mut usize,
) -> Result<Option<Parsed>, Limit> {
    if text.len() > MAX_STATEMENT_BYTES {
        return Err(Limit::Statement);
    }
    let summarised = first_word(text).eq_ignore_ascii_case("summarize");
    let others = Dialect::ALL.into_iter().filter(|d| Some(*d) != preferred);
    let dialects = preferred.into_iter().chain(others).map(Some).chain([None]);
    // Running statements together would make sense of nearly anything, so it is tried last.
    let attempts = dialects.map(|dialect| (dialect, true));
    let may_be_tsql = matches!(preferred, None | Some(Dialect::Mssql));
    let run_together = may_be_tsql.then_some((Some(Dialect::Mssql), false));
    for (dialect, semicolons) in attempts.chain(run_together) {
        let left = allowance.checked_sub(text.len().max(LEAST_CHARGE));
        *allowance = left.ok_or(Limit::Script)?;
        match attempt(text, dialect, semicolons) {
            Ok(statements) => {
                return Ok(Some(Parsed {
                    statements,
                    summarised,
                }));
            }
            Err(ParserError::RecursionLimitExceeded) => return Err(Limit::Nesting),
            Err(_) => {}
        }
    }
    Ok(None)
}

fn attempt(
    text: &str,
    dialect: Option<Dialect>,
    semicolons: bool,
) -> Result<Vec<Statement>, ParserError> {
    let grammar: &dyn Grammar = dialect.map_or(&GenericDialect, Dialect::grammar);
    let mut tokens = Tokenizer::new(grammar, text).tokenize()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    // PostgreSQL alone reads `@name` as an absolute value, and it is far more often a variable.
    let is_variable = |pair: &[Token]| matches!(pair, [Token::AtSign, Token::Word(_)]);
    if dialect == Some(Dialect::Postgres) && tokens.windows(2).any(is_variable) {
        return Err(ParserError::ParserError(String::new()));
    }
    if open_joins(&tokens) > MAX_DEPTH {
        return Err(ParserError::RecursionLimitExceeded);
    }
    respell_operators(&mut tokens, dialect);
    respell_statement(&mut tokens);
    let mut options = ParserOptions::new().with_trailing_commas(grammar.supports_trailing_commas());
    options.require_semicolon_stmt_delimiter = semicolons;
    let mut parser = Parser::new(grammar)
        .with_options(options)
        .with_recursion_limit(MAX_DEPTH)
        .with_tokens(tokens);
    let statements = parser.parse_statements()?;
    // The parser stops quietly at a stray `END`.
    parser.expect_token(&Token::EOF)?;
    Ok(statements)
}

/// The most joins that wait for their condition at once. The parser recurses for each, unchecked.
fn open_joins(tokens: &[Token]) -> usize {
    let keyword = |token: &Token| match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    };
    let counts = tokens.windows(2).scan(0_usize, |open, pair| {
        match (keyword(&pair[0]), keyword(&pair[1])) {
            (Keyword::NATURAL, _) => {}
            (_, Keyword::JOIN) => *open += 1,
            (_, Keyword::ON | Keyword::USING | Keyword::UNION) => *open = open.saturating_sub(1),
            _ => {}
        }
        Some(*open)
    });
    counts.max().unwrap_or(0)
}

fn respell_operators(tokens: &mut [Token], dialect: Option<Dialect>) {
    use Token::{Arrow, Colon, Comma, Eq, LParen, Number, SingleQuotedString};
    for index in 2..tokens.len() {
        tokens[index - 1] = match &tokens[index - 2..=index] {
            // `profile -> 'key'` would be read as a lambda where the dialect has them.
            [_, Arrow, SingleQuotedString(_) | Number(..)] => Token::LongArrow,
            // psql's `:'variable'`.
            [Eq | LParen | Comma, Colon, SingleQuotedString(_)]
                if dialect == Some(Dialect::Postgres) =>
            {
                Token::Plus
            }
            _ => continue,
        };
    }
}

/// Whether `token` is one of these space-separated words, unquoted.
pub fn is_keyword(token: &Token, keywords: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && listed(keywords, &word.value))
}

fn respell_statement(tokens: &mut Vec<Token>) {
    let starts = |tokens: &[Token], words| tokens.first().is_some_and(|it| is_keyword(it, words));
    let keyword = Token::make_keyword;
    let select_all = || [keyword("SELECT"), Token::Mul, keyword("FROM")];
    if starts(tokens, "table") {
        tokens.splice(..1, select_all());
    } else if starts(tokens, "summarize") {
        tokens.remove(0);
        if !starts(tokens, "select with from") {
            let table = usize::from(starts(tokens, "table"));
            tokens.splice(..table, select_all());
        }
    } else if starts(tokens, "copy") {
        // Targets and options vary by database and client, and say nothing about the columns.
        let mut depth = 0_isize;
        let target = tokens.iter().position(|token| {
            depth += isize::from(*token == Token::LParen) - isize::from(*token == Token::RParen);
            depth == 0 && is_keyword(token, "to from")
        });
        if let Some(target) = target {
            let outward = is_keyword(&tokens[target], "to");
            tokens.truncate(target + 1);
            tokens.push(match outward {
                true => keyword("STDOUT"),
                false => Token::SingleQuotedString(String::new()),
            });
        }
    }
}
