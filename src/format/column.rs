//! One value on each line: a result of one column, or keys and values in turn, as Redis prints.

use super::header::{is_chatter, is_identifier, is_label};
use super::input::{Input, Line, Step, count_leading, is_word, trim};
use super::table::Dialect;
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
    pub fn open(
        key: Cell,
        bytes: &[u8],
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Option<Self> {
        let name = key.of(bytes);
        let is_key =
            is_identifier(name) || is_title(name) && sink.familiarity(name) == Familiarity::Telling;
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

    pub fn read(
        &mut self,
        cell: Cell,
        bytes: &[u8],
        line: Line,
        root: Column,
        sink: &mut impl Sink,
    ) -> Taken {
        let text = cell.of(bytes);
        let may_be_other =
            !self.telling && !matches!(cell.quoting, Quoting::Doubled(_) | Quoting::Backslash(_));
        let is_name = is_identifier(text);
        let familiarity = if is_name {
            sink.familiarity(text)
        } else {
            Familiarity::Strange
        };
        if std::mem::take(&mut self.awaits_value) {
            self.value_was_word = is_name;
            // Label after label is a listing of columns.
            if self.telling
                && (familiarity == Familiarity::Telling
                    || familiarity == Familiarity::Known && !text.contains(&b'.'))
            {
                return Taken::Over;
            }
            if may_be_other && text.iter().any(|byte| b",;|\t:=".contains(byte)) {
                return Taken::No;
            }
        } else if is_name
            && (familiarity > Familiarity::Strange || !self.telling || !self.value_was_word)
        {
            *self = Self::under(cell, bytes, line, root, sink);
            return Taken::Yes;
        } else if is_chatter(text)
            || may_be_other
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

/// The value that starts on `line`, without redis-cli's `1) ` and without quotes, and where the
/// next line starts.
pub fn content(input: Input, line: Line) -> Step<(Cell, usize)> {
    let bytes = input.bytes;
    let mut range = trim(bytes, line.range());
    let digits = count_leading(&bytes[range.clone()], |byte| byte.is_ascii_digit());
    let is_numbered = digits > 0 && bytes[range.start + digits..range.end].starts_with(b") \"");
    if is_numbered {
        range.start += digits + 2;
    }
    // The count that `uniq -c` puts first.
    if digits > 0
        && range.start + digits == line.start + 7
        && line.text.starts_with(b" ")
        && range.len() > digits + 1
        && line.text[7] == b' '
    {
        range.start += digits + 1;
    }
    let inside = |after: usize, quoting: Quoting| {
        Cell::quoted(bytes, range.start + 1..range.end - after, quoting)
    };
    let cell = match bytes[range.clone()] {
        [b'"', .., b'"'] if is_numbered => inside(1, Quoting::Backslash(b'"')),
        // An item of a JSON array that was cut.
        [b'"', .., b'"', b','] => inside(2, Quoting::Backslash(b'"')),
        [b'\'', .., b'\''] => inside(1, Quoting::Doubled(b'\'')),
        [b'"', ..] if !is_numbered => {
            let mut fields = Vec::new();
            let last = Dialect::CSV.split(input, line, &mut fields)?;
            if let [field] = fields[..] {
                return Ok((field, last.next));
            }
            Cell::raw(range)
        }
        _ => Cell::raw(range),
    };
    Ok((cell, line.next))
}

/// `Last Name`, but no sentence and no code.
fn is_title(text: &[u8]) -> bool {
    is_label(text)
        && text
            .iter()
            .all(|&byte| is_word(byte) || b" -.".contains(&byte))
        && text.split(|&byte| byte == b' ').count() <= 3
}
