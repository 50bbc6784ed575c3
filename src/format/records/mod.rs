//! A field on each line: MySQL's `\G`, sqlite's `-line`, YAML, `key: value` and `key=value`.

mod field;
mod scalar;

use std::ops::Range;

use super::header::{is_identifier, is_row_count};
use super::input::{Input, Line, Step, is_blank, trim, words};
use super::{Cell, Column, Extent, Familiarity, Footing, Quoting, Rule, Sink};
use crate::bytes::{self, Classes};
use field::{Field, Separator, indent_of, is_code};
use scalar::{block_scalar, is_block_indicator, last_line, quoted_scalar, string_quoting};

const MOST_NESTING: usize = 256;

#[derive(Default)]
pub struct Records {
    /// The open mappings and list items, each with a record in the sink.
    frames: Vec<Frame>,
    /// Under a `\G` title, where every line is a field or part of one.
    titled: bool,
    /// Where the last field's separator stood.
    separator_at: Option<usize>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// Lines indented further belong to it. The outermost has none.
    indent: Option<usize>,
    column: Column,
    is_item: bool,
    /// Its key is one whose value must not be missed.
    telling: bool,
}

impl Frame {
    fn outermost(root: Column) -> Self {
        Self {
            indent: None,
            column: root,
            is_item: false,
            telling: false,
        }
    }
}

impl Records {
    pub fn is_open(&self) -> bool {
        !self.frames.is_empty()
    }

    pub fn is_titled(&self) -> bool {
        self.titled
    }

    pub fn close(&mut self, sink: &mut impl Sink) {
        self.frames.drain(..).for_each(|_| sink.close_record());
        (self.titled, self.separator_at) = (false, None);
    }

    /// A blank line ends a flat record, but not what is nested in YAML.
    pub fn blank_line(&mut self, sink: &mut impl Sink) {
        if self.frames.len() < 2 {
            self.close(sink);
        }
    }

    /// The key of the field on `line`, if there is one.
    pub fn key<'a>(line: Line<'a>) -> Option<&'a [u8]> {
        Field::parse(line.text).map(|field| &line.text[field.key])
    }

    /// Whether `line` is a title, or a field that no other reader must be offered.
    #[inline(always)]
    pub fn claims(&self, line: Line, may_have_field: bool, sink: &impl Sink) -> bool {
        let is_nested = || {
            self.frames.len() > 1
                && line.text.starts_with(b" ")
                && line.text[bytes::run_end(line.text, 0, |block| words(block) | block.is(b' '))..]
                    .starts_with(b": ")
        };
        is_title(line.text)
            || may_have_field && is_nested()
            || self.expression_field(line.text, sink).is_some()
            || self.titled && !is_row_count(line.text) && Rule::parse(line.text).is_none()
    }

    /// Reads the field at `line`, or returns `None` if there is none.
    pub fn read(
        &mut self,
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        if is_title(line.text) {
            self.close(sink);
            sink.text(line.range());
            self.titled = true;
            self.push(Frame::outermost(root), sink);
            return Ok(Some(line.next));
        }
        if self.titled {
            return self.read_titled(input, line, root, sink);
        }
        let expression = self.expression_field(line.text, sink);
        let is_expression = expression.is_some();
        let Some(field) = expression.or_else(|| Field::parse(line.text)) else {
            return Ok(self.read_item(input.bytes, line, sink));
        };
        let (key, value) = (
            &line.text[field.key.clone()],
            &line.text[field.value.clone()],
        );
        let is_one_word = !bytes::has(key, b' ');
        let familiarity = sink.familiarity(key);
        let telling = familiarity == Familiarity::Telling;
        let is_log_level =
            field.separator == Separator::Colon && key.iter().all(u8::is_ascii_uppercase);
        let in_block = self.is_open() || field.dash.is_some() || value.is_empty();
        let is_field = telling
            || is_one_word
                && !is_log_level
                && (in_block || familiarity == Familiarity::Known || !value.contains(&b' '))
            || self.is_open() && familiarity == Familiarity::Known;
        if !is_expression && (!is_field || is_code(value) && !sink.expects_name(key)) {
            return Ok(None);
        }

        let is_yaml = field.separator == Separator::Colon
            && is_one_word
            && !line.text[..field.key.start].ends_with(b"*");
        let is_aligned = self.separator_at.is_none_or(|at| at == field.separator_at);
        let has_plain_key = is_identifier(key);
        let mut pieces = Vec::new();
        let (mut cell, last) = if is_yaml && is_block_indicator(value) {
            (
                Cell::raw(line.end()..line.end()),
                block_scalar(input, line, field.key.start, &mut pieces)?,
            )
        } else if let Some(quoted) = quoted_scalar(input, line, &field)? {
            quoted
        } else {
            let runs_on = |next: Line| match field.separator {
                Separator::SpacedEquals => {
                    // A section or comment of an INI file, or indented source code.
                    let is_other = |first: &u8| b"[#;".contains(first) || telling && *first == b' ';
                    let ends = next.is_blank()
                        || next.text.first().is_some_and(is_other)
                        || next.text.windows(2).any(|pair| pair == b" =");
                    is_aligned && !ends
                }
                Separator::Colon if value.is_empty() || !telling && !in_block => false,
                Separator::Colon => {
                    !next.is_blank()
                        && indent_of(next.text) > field.key.start
                        && Field::parse(next.text).is_none()
                }
                Separator::Equals => false,
            };
            let waits =
                field.separator == Separator::SpacedEquals || telling || in_block && has_plain_key;
            // Only an indented line can run on from a colon.
            let may_run_on = field.separator != Separator::Colon
                || input
                    .bytes
                    .get(line.next + field.key.start)
                    .is_none_or(|&byte| is_blank(byte));
            let last = if waits && may_run_on {
                last_line(input, line, runs_on)?
            } else {
                line
            };
            let end = if last.start == line.start {
                line.start + field.value.end
            } else {
                last.end()
            };
            (Cell::raw(line.start + field.value.start..end), last)
        };
        if cell.quoting == Quoting::Raw && field.separator == Separator::Colon {
            let is_alone = line.start == 0 && line.is_unterminated();
            cell.footing = Footing::Loose;
            if let Some(comment) = bytes::positions(value, 1..value.len(), |block| block.is(b'#'))
                .map(|hash| hash - 1)
                .find(|&at| matches!(value[at..], [b' ', b'#', b' ', b'a'..=b'z', ..]))
                .filter(|_| is_yaml && last.start == line.start)
            {
                cell.end = trim(input.bytes, cell.start..cell.start + comment).end;
            }
            cell.quoting = match value.first() {
                _ if !is_yaml || is_alone => Quoting::Raw,
                Some(b'[' | b'{') if !telling => Quoting::Raw,
                _ if in_block && has_plain_key || field.dash.is_some() => Quoting::Yaml,
                _ => Quoting::MaybeYaml,
            };
        }

        let parent = self.enter(&field, root, sink);
        let at = |range: &Range<usize>| line.start + range.start..line.start + range.end;
        let column = sink.field(parent, Cell::raw(at(&field.key)));
        self.separator_at = Some(field.separator_at);
        if !pieces.is_empty() {
            sink.pieces(column, &pieces);
        } else if value.is_empty() && field.separator == Separator::Colon {
            let telling = telling && (is_one_word || key[0].is_ascii_uppercase());
            self.push(
                Frame {
                    indent: Some(field.key.start),
                    column,
                    is_item: false,
                    telling,
                },
                sink,
            );
        } else if let [b'[', items @ .., b']'] = cell.of(input.bytes)
            && is_yaml
            && cell.quoting != Quoting::Raw
            && !value.iter().any(|byte| b"\"'{".contains(byte))
            && items.contains(&b',')
        {
            let mut start = cell.start + 1;
            for item in items.split(|&byte| byte == b',') {
                sink.cell(
                    column,
                    Cell::new(
                        trim(input.bytes, start..start + item.len()),
                        Quoting::Bare(b'"'),
                    ),
                );
                start += item.len() + 1;
            }
            sink.text(cell.end..last.end());
        } else {
            sink.cell(column, cell);
            if cell.end < last.end() {
                let rest = (cell.end + 1).max(line.start + field.value.start)..last.end();
                sink.text(trim(input.bytes, rest));
            }
        }
        Ok(Some(last.next))
    }

    /// A line of sqlite's `-line` whose key is an expression, which may itself hold ` = `.
    #[inline(always)]
    fn expression_field(&self, text: &[u8], sink: &impl Sink) -> Option<Field> {
        let is_aligned = self.is_open()
            && self
                .separator_at
                .is_some_and(|at| at > 0 && text.get(at - 1..at + 2) == Some(b" = "));
        let is_key =
            |&at: &usize| text[at - 1] == b' ' && sink.expects_name(text[..at].trim_ascii());
        let at = match is_aligned {
            true => self.separator_at?,
            false if sink.expected_widths().is_empty() => return None,
            false => memchr::memchr_iter(b'=', &text[..text.len().min(1024)])
                .filter(|&at| at > 0)
                .find(is_key)?,
        };
        let (key, value) = (trim(text, 0..at), trim(text, at + 1..text.len()));
        (!key.is_empty()).then_some(Field {
            dash: None,
            key,
            separator: Separator::SpacedEquals,
            separator_at: at,
            value,
        })
    }

    /// `\G` aligns its keys to the right, so a line with no colon in that place runs on from the last.
    fn read_titled(
        &mut self,
        input: Input,
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let first_colon = |text: &[u8]| {
            (1..text.len())
                .find(|&at| text[at] == b':' && text.get(at + 1).is_none_or(|&next| next == b' '))
        };
        let in_place = self.separator_at.or_else(|| first_colon(line.text));
        let colon = |text: &[u8]| {
            let is_placed = |&at: &usize| {
                text.get(at) == Some(&b':') && text.get(at + 1).is_none_or(|&next| next == b' ')
            };
            let is_key = |&at: &usize| is_identifier(text[..at].trim_ascii_start());
            in_place
                .filter(is_placed)
                .or_else(|| first_colon(text).filter(is_key))
        };
        let Some(at) = colon(line.text) else {
            self.close(sink);
            return Ok(None);
        };
        let runs_on = |next: Line| {
            colon(next.text).is_none()
                && !is_title(next.text)
                && !is_row_count(next.text)
                && !next.text.starts_with(b"+-")
        };
        let last = last_line(input, line, runs_on)?;
        self.separator_at = in_place;
        let column = sink.field(
            root,
            Cell::raw(trim(input.bytes, line.start..line.start + at)),
        );
        sink.cell(
            column,
            Cell::raw(trim(input.bytes, line.start + at + 1..last.end())),
        );
        Ok(Some(last.next))
    }

    /// A list item, or an indented value, under a key that had none on its own line.
    fn read_item(&mut self, bytes: &[u8], line: Line, sink: &mut impl Sink) -> Option<usize> {
        let indent = indent_of(line.text);
        let is_item = line.text[indent..].starts_with(b"- ");
        if line.text[indent..].starts_with(b"#") && self.is_open() {
            sink.text(line.range());
            return Some(line.next);
        }
        self.leave(
            |frame| {
                frame
                    .indent
                    .is_some_and(|at| at > indent || at == indent && (frame.is_item || !is_item))
            },
            sink,
        );
        let frame = self
            .frames
            .last()
            .filter(|frame| frame.indent.is_some() && (is_item || frame.telling))?;
        let range = trim(
            bytes,
            line.start + indent + usize::from(is_item)..line.end(),
        );
        let cell = match bytes[range.clone()] {
            [quote @ (b'"' | b'\''), .., last] if last == quote => {
                Cell::quoted(bytes, range.start + 1..range.end - 1, string_quoting(quote))
            }
            [b'[' | b'{', ..] => Cell::raw(range),
            _ => Cell::new(range, Quoting::Yaml),
        };
        sink.cell(frame.column, cell);
        Some(line.next)
    }

    /// Closes what the field's indent ends, and returns the column that it belongs to.
    fn enter(&mut self, field: &Field, root: Column, sink: &mut impl Sink) -> Column {
        if !self.is_open() {
            self.push(Frame::outermost(root), sink);
        }
        let indent = field.dash.unwrap_or(field.key.start);
        self.leave(
            |frame| {
                frame.indent.is_some_and(|at| {
                    at > indent || at == indent && (frame.is_item || field.dash.is_none())
                })
            },
            sink,
        );
        let column = self.frames.last().map_or(root, |frame| frame.column);
        if field.dash.is_some() {
            self.push(
                Frame {
                    indent: field.dash,
                    column,
                    is_item: true,
                    telling: false,
                },
                sink,
            );
        }
        column
    }

    fn leave(&mut self, is_over: impl Fn(&Frame) -> bool, sink: &mut impl Sink) {
        while self.frames.pop_if(|frame| is_over(frame)).is_some() {
            sink.close_record();
        }
    }

    fn push(&mut self, frame: Frame, sink: &mut impl Sink) {
        if self.frames.len() < MOST_NESTING {
            self.frames.push(frame);
            sink.open_record(Extent::Open);
        }
    }
}

/// `*** 1. row ***`
fn is_title(text: &[u8]) -> bool {
    text.starts_with(b"***") && text.windows(8).any(|part| part == b". row **")
}
