//! Finds the SQL, and the files to be written, among a client's arguments.

use super::clients::{Client, Operands, QUESTIONS, listed};
use crate::config::ToolConfig;
use crate::sql::starts_like_sql;

/// Something that an argument gives the client.
#[derive(Debug, PartialEq, Eq)]
pub enum Given<'a> {
    Sql(&'a str),
    /// A file of SQL.
    File(&'a str),
    Stdin,
    /// A request body, and the dotted path to the SQL in it if the user gave one.
    Body(&'a str, Option<&'a str>),
    Output(&'a str),
}

/// What `arguments`, which follow the program's name, give to `client`, in order.
pub fn read<'a>(
    client: &Client,
    config: Option<&'a ToolConfig>,
    arguments: &'a [String],
) -> Vec<Given<'a>> {
    let own_option = config.and_then(|config| config.sql_arg.as_deref());
    let lists = [
        client.sql,
        client.file,
        client.first_sql,
        client.first_file,
        client.body,
        client.output,
        client.valued,
    ];
    let takes_value =
        |option: &str| own_option == Some(option) || lists.iter().any(|list| has(list, option));
    let mut given = Vec::new();
    let runs_sql = |word: &String| word == client.subcommand;
    let mut reads_stdin =
        client.reads_stdin && (client.subcommand.is_empty() || arguments.iter().any(runs_sql));
    let mut operands = 0;
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(argument) = rest.next() {
        let Some((option, attached)) = option_in(argument, client.clusters, takes_value) else {
            let is_option = argument.starts_with('-') && !argument.contains('\n');
            let value = argument.split_once('=').filter(|_| is_option);
            let value = value.map_or(argument, |(_, value)| value);
            let operand = match client.operands {
                Operands::SqlAfterDatabase if !is_option && operands > 0 => Some(Given::Sql(value)),
                Operands::SqlAnywhere if is_statement(value) => Some(Given::Sql(value)),
                Operands::SqlAnywhere => argument.strip_prefix('@').map(Given::File),
                _ => None,
            };
            operands += usize::from(!is_option);
            let lists_databases = listed(client.names, "psql") && is_cluster_with(argument, 'l');
            reads_stdin &= operand.is_none() && !listed(QUESTIONS, argument) && !lists_databases;
            given.extend(operand);
            continue;
        };
        let Some(value) = attached.or_else(|| rest.next()) else {
            break;
        };
        let is_own = own_option == Some(&*option);
        let json_path = config.and_then(|config| config.json_sql_path.as_deref());
        let is = |list| has(list, &option);
        reads_stdin &= !(is_own || is(client.sql) || is(client.file));
        given.push(if is_own && json_path.is_some() {
            Given::Body(value, json_path)
        } else if is(client.body) {
            Given::Body(value, None)
        } else if is(client.file) || is(client.first_file) {
            Given::File(value)
        } else if is_own || is(client.sql) || is(client.first_sql) {
            Given::Sql(value)
        } else if is(client.output) {
            Given::Output(value)
        } else {
            continue;
        });
    }
    given.extend(reads_stdin.then_some(Given::Stdin));
    given
}

fn is_cluster_with(argument: &str, letter: char) -> bool {
    let letters = argument.strip_prefix('-').unwrap_or_default();
    !letters.starts_with('-') && letters.contains(letter)
}

/// SQLite takes `--init` for `-init`.
fn has(list: &str, option: &str) -> bool {
    listed(list, option)
        || option.len() > 3 && option.starts_with("--") && listed(list, &option[1..])
}

/// The option in `argument` that takes a value, and the value if it is in the same word.
pub fn option_in(
    argument: &str,
    clusters: bool,
    takes_value: impl Fn(&str) -> bool,
) -> Option<(String, Option<&str>)> {
    if takes_value(argument) {
        return Some((argument.to_owned(), None));
    }
    let letters = argument.strip_prefix('-')?;
    if let Some((option, value)) = argument.split_once('=')
        && takes_value(option)
    {
        return Some((option.to_owned(), Some(value)));
    }
    if !clusters || letters.starts_with('-') {
        return None;
    }
    for (index, letter) in letters.char_indices() {
        let option = format!("-{letter}");
        let value = &letters[index + letter.len_utf8()..];
        if takes_value(&option) {
            return Some((option, Some(value).filter(|value| !value.is_empty())));
        }
        // What touches MySQL's `-p` is a password, not more options.
        if letter == 'p' {
            break;
        }
    }
    None
}

/// A lone `show` or `update` is a subcommand.
fn is_statement(text: &str) -> bool {
    text.contains(char::is_whitespace) && starts_like_sql(text) || super::text::has_holes(text)
}
