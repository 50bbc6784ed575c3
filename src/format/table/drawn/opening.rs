//! The ways in which a drawn table begins.

use super::layout::{Cut, Layout};
use super::{Drawn, Rows};
use crate::format::header::{
    is_header, is_identifier, is_label, is_one_word, is_row_count, leads_fields, lists_fields,
    names_field,
};
use crate::format::input::{Input, Line, Step, count_leading};
use crate::format::table::bars::Bars;
use crate::format::table::{Rule, Table, spaces};
use crate::format::{Column, Extent, Familiarity, Heading, Sink, display_width};

/// How many lines are searched for a rule between the first two rows.
const TALLEST_ROW: usize = 64;
/// pandas prints 60 values unless told otherwise.
const LONGEST_SERIES: usize = 1000;

impl Drawn {
    fn new(layout: Layout, rows: Rows, rule: Option<Rule>) -> Self {
        Self {
            layout,
            rows,
            crossings: rule
                .iter()
                .flat_map(|rule| &rule.crossings)
                .copied()
                .collect(),
            rule,
            ruled_rows: false,
            after_rule: false,
            after_blank: false,
            interrupted: false,
            line: Cut::default(),
            pieces: Vec::new(),
        }
    }

    fn headed(
        layout: Layout,
        names: &[Vec<u8>],
        rule: Option<Rule>,
        root: Column,
        sink: &mut impl Sink,
    ) -> Self {
        Self::new(
            layout,
            Rows::Positional(Table::open(root, Heading::Names(names), sink)),
            rule,
        )
    }

    /// The table whose header is `above` this rule.
    pub fn under_header(
        above: &[u8],
        rule: Rule,
        root: Column,
        sink: &mut impl Sink,
    ) -> Option<Self> {
        let layout = match Bars::of(above).filter(|_| rule.has_bars()) {
            Some(bars) => Layout::Bars(bars),
            // `column -t -s '|'` takes the bars out, and leaves the rule as it was.
            None if !rule.bordered
                && rule.has_bars()
                && spaces::chunks(above).len() == rule.width() =>
            {
                Layout::Spaces(Vec::new())
            }
            None if rule.has_bars() || above.trim_ascii().is_empty() => return None,
            // One column, which psql indents unless it draws no border.
            None if rule.runs.len() == 1
                && above.starts_with(b" ")
                && display_width(above) <= rule.length =>
            {
                Layout::Bars(Bars {
                    unicode: !above.is_ascii(),
                    bordered: false,
                })
            }
            None if rule.runs.len() > 1 => Layout::Spaces(rule.runs.clone()),
            None => {
                // Anything else that is underlined is a title.
                let name = above.trim_ascii();
                let is_column = is_identifier(name)
                    || is_label(name) && sink.familiarity(name) == Familiarity::Telling;
                (is_column || sink.expects_name(name)).then(|| Layout::Spaces(rule.runs.clone()))?
            }
        };
        let mut cut = Cut::default();
        let fits = layout.cut(above, rule.width(), &rule.crossings, &mut cut) && cut.placed;
        cut.segments.resize(rule.width(), 0..0);
        fits.then(|| Self::headed(layout, &cut.names(above), Some(rule), root, sink))
    }

    /// The table that starts after a top rule, and where its rows start.
    pub fn under_top(
        input: Input,
        top: Line,
        rule: Rule,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Self, usize)>> {
        let Some(first) = input.peek(top.next)? else {
            return Ok(None);
        };
        let Some(bars) = Bars::of(first.text).filter(|bars| bars.bordered) else {
            return Ok(None);
        };
        let (layout, mut cut) = (Layout::Bars(bars), Cut::default());
        if !layout.cut(first.text, rule.width(), &rule.crossings, &mut cut)
            || cut.closed && cut.segments.len() != rule.width()
        {
            return Ok(None);
        }
        // DuckDB has a line of types under the names.
        let (mut last, mut divider) = (first, None);
        for _ in 0..2 {
            let Some(line) = input.peek(last.next)? else {
                break;
            };
            if Rule::parse(line.text).is_some() {
                divider = Some(line);
                break;
            }
            last = line;
        }
        let names = cut.names(first.text);
        let is_header = cut.closed && is_header(&names, sink);
        if !is_header
            && rule.width() == 2
            && names_field(&names[0], sink)
            && divider.is_none_or(|_| {
                sink.expects_name(&names[0])
                    || sink.familiarity(&names[0]) == Familiarity::Telling
                    || !is_label(&names[names.len() - 1])
            })
        {
            sink.open_record(Extent::Open);
            return Ok(Some((
                Self::new(layout, Rows::Expanded(root), None),
                first.start,
            )));
        }
        let first_row = divider
            .map(|divider| input.peek(divider.next))
            .transpose()?
            .flatten();
        let first_row = first_row.filter(|row| bars.inside(row.text).is_some());
        let has_header = is_header || cut.closed && first_row.is_some();
        if !has_header {
            let table = Table::open(root, Heading::Width(rule.width()), sink);
            return Ok(Some((
                Self::new(layout, Rows::Positional(table), Some(rule)),
                first.start,
            )));
        }
        let ruled_rows = first_row.map_or(Ok(false), |row| has_ruled_rows(input, row, bars))?;
        let last = if divider.is_some() { last } else { first };
        sink.text(first.start..last.end());
        Ok(Some((
            Self {
                ruled_rows,
                ..Self::headed(layout, &names, Some(rule), root, sink)
            },
            last.next,
        )))
    }

    /// The table that `line` heads with no rule under it, as pandas and kubectl print.
    pub fn from_header(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let text = line.text.strip_suffix(b"\\").unwrap_or(line.text);
        if let Some(bars) =
            Bars::of(text).filter(|bars| bars.bordered || bars.unicode || text.starts_with(b" "))
        {
            let (layout, mut cut) = (Layout::Bars(bars), Cut::default());
            let names = layout
                .cut(text, 0, &[], &mut cut)
                .then(|| cut.names(text))
                .filter(|names| is_header(names, sink));
            return Ok(names.map(|names| Self::headed(layout, &names, None, root, sink)));
        }
        let mut words = spaces::header_words(text);
        let mut names: Vec<_> = words
            .iter()
            .map(|word| text[word.clone()].to_vec())
            .collect();
        names
            .iter_mut()
            .filter(|name| *name == b"...")
            .for_each(Vec::clear);
        let is_plain = |name: &Vec<u8>| {
            name.is_empty() || is_label(name) && !name.ends_with(b",") && !name.ends_with(b":")
        };
        if names.len() < 2 || !names.iter().all(is_plain) {
            return Ok(None);
        }
        let familiarities: Vec<_> = names.iter().map(|name| sink.familiarity(name)).collect();
        if spaces::chunks(text).len() < 2
            && !(text.starts_with(b" ")
                && text.contains(&b'_')
                && !familiarities.contains(&Familiarity::Strange))
            || !familiarities.contains(&Familiarity::Telling)
            || !is_header(&names, sink)
        {
            return Ok(None);
        }
        // pandas gives its index no name.
        let index = input.peek(line.next)?.map_or(0, |row| {
            count_leading(row.text, |byte| byte.is_ascii_digit())
        });
        if index > 0 && index < words[0].start {
            words.insert(0, 0..1);
            names.insert(0, b"index".to_vec());
        }
        Ok(Some(Self::headed(
            Layout::Spaces(spaces::in_columns(text, &words)),
            &names,
            None,
            root,
            sink,
        )))
    }

    /// A pandas series, whose name comes after its values.
    pub fn series(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        let mut next = line.next;
        for _ in 0..LONGEST_SERIES {
            let Some(below) = input.peek(next)? else {
                break;
            };
            if let Some(footer) = below.text.strip_prefix(b"Name: ") {
                let names = [
                    b"index".to_vec(),
                    footer[..count_leading(footer, |byte| byte != b',')].to_vec(),
                ];
                return Ok(Some(Self::headed(
                    Layout::Spaces(Vec::new()),
                    &names,
                    None,
                    root,
                    sink,
                )));
            }
            if !below
                .text
                .first()
                .is_some_and(|first| (b'1'..=b'9').contains(first) || b" .".contains(first))
            {
                break;
            }
            next = below.next;
        }
        Ok(None)
    }

    /// The table that `line` is a row of, if it has padded bars.
    pub fn from_barred_row(line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let is_padded = |bars: &Bars| bars.bordered || bars.unicode || line.text.starts_with(b" ");
        let (layout, mut cut) = (
            Layout::Bars(Bars::of(line.text).filter(is_padded)?),
            Cut::default(),
        );
        let is_row =
            layout.cut(line.text, 0, &[], &mut cut) && (cut.segments.len() > 1 || cut.closed);
        is_row.then(|| {
            Self::new(
                layout,
                Rows::Positional(Table::open_headless(root, cut.segments.len(), sink)),
                None,
            )
        })
    }

    /// The expected result, if the lines from `line` on are aligned with single spaces between its
    /// columns, as psql's `-t` prints them with no border.
    pub fn from_aligned_rows(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<Self>> {
        // Quoted values, as sqlite's `tcl` mode prints, line up only by chance.
        if line.text.starts_with(b"\"") {
            return Ok(None);
        }
        let (mut lines, mut next) = (vec![line.text], line.next);
        // psql ends such a result with a blank line.
        loop {
            match input.peek(next)? {
                Some(row) if row.text.is_empty() => break,
                Some(row) if lines.len() < TALLEST_ROW => {
                    lines.push(row.text);
                    next = row.next;
                }
                Some(_) => break,
                None if lines.len() > 1 => break,
                None => return Ok(None),
            }
        }
        let expected = sink.expected_widths();
        // In a row or two, a space inside a value would pass for the end of an empty column.
        let readings = [true, lines.len() < 3].map(|padded| spaces::spans(&lines, padded));
        let fits =
            |spans: &&Vec<_>| spans.len() > 1 && lines.len() > 1 && expected.contains(&spans.len());
        let is_open = expected.contains(&0) && lines.len() > 1;
        let padded = Some(&readings[0]).filter(|it| is_open && it.len() > 2);
        Ok(readings.iter().find(fits).or(padded).map(|spans| {
            let table = Table::open(root, Heading::Width(spans.len()), sink);
            Self::new(Layout::Spaces(spans.clone()), Rows::Positional(table), None)
        }))
    }

    /// The table that `line` is a row of, if spaces set it in columns.
    pub fn from_spaced_row(line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let is_expected = !sink.expected_widths().is_empty();
        spaces::next_gap(line.text, 0)?;
        let width =
            (is_expected || line.text.contains(&b'@')).then(|| spaces::chunks(line.text).len())?;
        let is_row = width > if is_expected { 1 } else { 2 };
        is_row.then(|| {
            Self::new(
                Layout::Spaces(Vec::new()),
                Rows::Positional(Table::open_headless(root, width, sink)),
                None,
            )
        })
    }

    /// Expanded records, if `line` is the title of one, or a field of one whose title was cut.
    /// The flag says which.
    pub fn expanded(
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<(Self, bool)>> {
        let has_title = is_record_title(line.text);
        let layout = if has_title {
            let first = input.peek(line.next)?.map_or(&[][..], |first| first.text);
            let plain = Bars {
                unicode: !line.text.is_ascii(),
                bordered: line.text.starts_with(b"+"),
            };
            if line.text.starts_with(b"*") {
                Layout::Spaces(Vec::new())
            } else {
                Layout::Bars(Bars::of(first).unwrap_or(plain))
            }
        } else {
            let (key, rest) = line
                .text
                .split_at(count_leading(line.text, |byte| byte != b' '));
            let Some(bars) = Bars::of(rest).filter(|_| is_one_word(key)) else {
                return Ok(None);
            };
            let (layout, mut cut) = (
                Layout::Bars(Bars {
                    bordered: false,
                    ..bars
                }),
                Cut::default(),
            );
            layout.cut(line.text, 0, &[], &mut cut);
            let is_pair =
                cut.segments.len() == 2 && line.text[cut.segments[0].clone()].trim_ascii() == key;
            if !is_pair
                || !names_field(key, sink) && !leads_fields(input, line, sink)?
                || is_header(&cut.names(line.text), sink) && !lists_fields(input, line, sink)?
            {
                return Ok(None);
            }
            layout
        };
        Ok(Some((
            Self::new(layout, Rows::Expanded(root), None),
            has_title,
        )))
    }
}

/// `-[ RECORD 1 ]---` in any style and language, or `* Record 1`.
pub fn is_record_title(line: &[u8]) -> bool {
    let Some(open) = line.iter().take(8).position(|&byte| byte == b'[') else {
        let number = line.strip_prefix(b"* Record ").map(<[u8]>::trim_ascii);
        return number.is_some_and(|it| it.iter().all(u8::is_ascii_digit));
    };
    let is_drawn = open > 0
        && line[..open]
            .iter()
            .all(|&byte| b"+-".contains(&byte) || !byte.is_ascii());
    is_drawn
        && line[open..].starts_with(b"[ ")
        && line
            .windows(3)
            .any(|end| end[0].is_ascii_digit() && end[1..] == *b" ]")
}

/// sqlite draws a rule under every row once any row takes several lines.
fn has_ruled_rows<'a>(input: Input<'a>, mut line: Line<'a>, bars: Bars) -> Step<bool> {
    for _ in 0..TALLEST_ROW {
        let Some(next) = input.peek(line.next)? else {
            break;
        };
        if let Some(rule) = Rule::parse(next.text) {
            let is_row = |row: Line| {
                bars.inside(row.text)
                    .is_some_and(|(inside, _)| !is_row_count(&row.text[inside]))
            };
            return Ok(!rule.is_bottom && input.peek(next.next)?.is_some_and(is_row));
        }
        line = next;
    }
    Ok(false)
}
