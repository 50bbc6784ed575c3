//! What becomes of a client's rows on their way to the line's output.

use std::ops::RangeInclusive;

use super::clients::listed;
use super::text::{UNKNOWN, has_holes, is_hole};

/// Whether the SQL still describes what the line prints.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Rows {
    /// They only go to files, or are only counted.
    #[default]
    Unprinted,
    /// Lines or fields may be missing, but none has moved or been renamed.
    Printed,
    /// A program such as `awk` or `jq` may have put any value anywhere.
    Rearranged,
}

/// What else a line prints, beside its clients' rows.
#[derive(Clone, Default, Debug)]
pub struct Company {
    /// Lines that stand in the command itself, as those of `echo` do.
    pub echoed: Vec<String>,
    /// Other programs print too, and no row has lost a field on its way.
    pub programs: bool,
    /// The names of the files that hold rows, which `wc` and `tail` print beside them.
    pub files: Vec<String>,
}

impl Company {
    /// `output` is all that the line prints, with holes.
    pub(super) fn of(output: &str, rows_are_whole: bool) -> Self {
        let lines = output
            .split('\n')
            .map(|line| line.trim_start_matches(is_hole));
        let echoed = lines.filter(|line| !has_holes(line)).map(str::trim);
        Self {
            echoed: echoed
                .filter(|it| !it.is_empty())
                .take(MOST_ECHOES)
                .map(String::from)
                .collect(),
            files: Vec::new(),
            programs: rows_are_whole && output.contains(UNKNOWN),
        }
    }
}

const MOST_ECHOES: usize = 64;
/// Programs that pass on only whole lines.
const BY_LINE: &str = "head tail sort cat tee tac";

pub fn keeps_lines(program: &str) -> bool {
    listed(BY_LINE, program)
}

/// Programs that print nothing of what they are given or of what files hold.
const BLIND: &str = "wc ls du df stat file test [ true false : mkdir rm mv cp chmod touch gzip cd pushd \
    pwd date sleep md5sum sha1sum sha256sum shasum which set export local exec";
/// Programs that drop, sort or pad lines and fields, or pass them on.
const ORDERLY: &str = "head tail grep egrep fgrep rg sort uniq cat tee cut less more nl tac \
    column diff echo printf";
const SCRIPTED: &str = "awk gawk mawk jq yq sed perl python python3 ruby node paste join mlr \
    csvcut xsv qsv";

pub fn is_blind(program: &str) -> bool {
    listed(BLIND, program)
}

/// Whether `program` may move or rename the fields of the rows that it is given.
pub fn rearranges(program: &str, arguments: &[String]) -> bool {
    let mut operands = arguments.iter().filter(|word| !word.starts_with('-'));
    let first = operands.next().map_or("", String::as_str);
    match program {
        "jq" => !matches!(first, "" | "." | ".[]" | "length"),
        "sed" => !first
            .chars()
            .all(|next| next.is_ascii_digit() || ",;$pdq".contains(next)),
        // Without its line ends, no row is left.
        "tr" => ["\\n", "\n", "\\012", "[:space:]"]
            .iter()
            .any(|end| first.contains(end)),
        "python" | "python3" => first != "json.tool",
        "read" | "mapfile" => operands.next().is_some(),
        _ => !is_blind(program) && !listed(ORDERLY, program),
    }
}

/// The fields, counted from 0, that `cut` keeps with these arguments. `None` for an open range.
pub fn cut_fields(arguments: &[String]) -> Option<Vec<RangeInclusive<usize>>> {
    let at = arguments.iter().position(|word| word.starts_with("-f"))?;
    let list = match &arguments[at][2..] {
        "" => arguments.get(at + 1)?,
        attached => attached,
    };
    let position = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(position(first)?..=position(last)?)
    };
    let is_plain = !arguments.iter().any(|word| word.starts_with("--"));
    list.split(',')
        .map(range)
        .collect::<Option<_>>()
        .filter(|_| is_plain)
}

/// Whether a command is of the kind that people rearrange a file's rows with.
pub fn is_scripted(program: &str, arguments: &[String]) -> bool {
    listed(SCRIPTED, program) && rearranges(program, arguments)
}
