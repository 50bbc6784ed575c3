//! One value on each line: a result of one column, or keys and values in turn, as Redis prints.

use super::header::{is_chatter, is_identifier, is_label};
use super::input::{Line, count_leading, trim};
use super::{Cell, Column, Familiarity, Footing, Quoting, Sink};

/// The lines under a bare label.
pub struct Lines {
    column: Column,
    telling: bool,
    /// The next line is the label's value, whatever it looks like.
    awaits_value: bool,
    /// The last value could itself have been a key, so only a familiar word counts as one.
    value_was_word: bool,
    after_blank: bool,
}

/// What became of a line.
pub enum Taken {
    Yes,
    /// It is for the other readers, and the labels go on after it.
    No,
    Over,
}

impl Lines {
    /// Starts at a label that opens a block of output.
    pub fn open(bytes: &[u8], line: Line, root: Column, sink: &mut impl Sink) -> Option<Self> {
        let key = content(bytes, line);
        let name = key.of(bytes);
        let is_key = is_identifier(name)
            || is_label(name) && name.len() <= 32 && sink.familiarity(name) == Familiarity::Telling;
        (is_key && !is_chatter(name)).then(|| Self::under(key, bytes, line, root, sink))
    }

    fn under(key: Cell, bytes: &[u8], line: Line, root: Column, sink: &mut impl Sink) -> Self {
        sink.text(line.range());
        let name = key.of(bytes);
        let telling = sink.familiarity(name) == Familiarity::Telling;
        Self {
            column: sink.named(root, name),
            telling,
            awaits_value: true,
            value_was_word: false,
            after_blank: false,
        }
    }

    /// The column of a document that starts on the next line.
    pub fn take_document(&mut self) -> Option<Column> {
        std::mem::take(&mut self.awaits_value).then_some(self.column)
    }

    /// An empty value, or a NULL in a column.
    pub fn blank_line(&mut self) {
        self.after_blank |= !std::mem::take(&mut self.awaits_value);
    }

    pub fn read(&mut self, bytes: &[u8], line: Line, root: Column, sink: &mut impl Sink) -> Taken {
        let cell = content(bytes, line);
        let text = cell.of(bytes);
        let is_word = is_identifier(text);
        let familiarity = if is_word {
            sink.familiarity(text)
        } else {
            Familiarity::Strange
        };
        if std::mem::take(&mut self.awaits_value) {
            self.value_was_word = is_word;
            // Label after label is a listing of columns.
            if self.telling
                && (familiarity == Familiarity::Telling
                    || familiarity == Familiarity::Known && !text.contains(&b'.'))
            {
                return Taken::Over;
            }
            if !self.telling && text.iter().any(|byte| b",;|\t:=".contains(byte)) {
                return Taken::No;
            }
        } else if is_word
            && (familiarity > Familiarity::Strange || !self.telling || !self.value_was_word)
        {
            *self = Self::under(cell, bytes, line, root, sink);
            return Taken::Yes;
        } else if is_chatter(text)
            || !self.telling
                && text
                    .iter()
                    .any(|byte| !byte.is_ascii_alphanumeric() && !b"-. ".contains(byte))
        {
            return Taken::Over;
        }
        sink.text(line.start..cell.start);
        let footing = if self.after_blank {
            Footing::Stray
        } else {
            Footing::Doubtful
        };
        sink.cell(self.column, cell.with_footing(footing));
        Taken::Yes
    }
}

/// A line's value, without redis-cli's `1) ` and without quotes.
pub fn content(bytes: &[u8], line: Line) -> Cell {
    let mut range = trim(bytes, line.range());
    let digits = count_leading(&bytes[range.clone()], |byte| byte.is_ascii_digit());
    let is_numbered = digits > 0 && bytes[range.start + digits..range.end].starts_with(b") \"");
    if is_numbered {
        range.start += digits + 2;
    }
    match bytes[range.clone()] {
        [b'"', .., b'"'] => {
            let quoting = if is_numbered {
                Quoting::Backslash(b'"')
            } else {
                Quoting::Doubled(b'"')
            };
            Cell::quoted(bytes, range.start + 1..range.end - 1, quoting)
        }
        _ => Cell::raw(range),
    }
}
