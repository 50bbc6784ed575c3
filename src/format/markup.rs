//! XML and HTML. An element or attribute labels its text, and a table's header labels its cells.

use std::ops::Range;

use memchr::{memchr, memmem};

use super::header::{is_header, names_field};
use super::input::{
    Input, Line, Step, Supply, Wait, count_leading, is_one_of, is_word, starts_with_ignoring_case,
    trim,
};
use super::table::{Table, names};
use super::{Cell, Column, Extent, Heading, LOOK_AHEAD, Quoting, Sink};

const MOST_LINES_IN_TAG: usize = 64;
const MOST_NESTING: usize = 256;
const VOID_ELEMENTS: &[&str] = &[
    "br", "hr", "img", "input", "meta", "link", "area", "base", "col", "source", "wbr",
];
/// Elements that say what they are in an attribute: `<field name="email">`.
const GENERIC_ELEMENTS: &[&str] = &[
    "field",
    "column",
    "col",
    "cell",
    "property",
    "attribute",
    "param",
    "entry",
    "value",
    "string",
    "str",
];

#[derive(Default)]
pub struct Markup {
    open: Vec<Element>,
    table: Option<Table>,
}

struct Element {
    name: Vec<u8>,
    column: Column,
}

struct Tag {
    name: Range<usize>,
    closes: bool,
    is_empty: bool,
    /// Names and values.
    attributes: Vec<(Range<usize>, Range<usize>)>,
    /// Where it starts and ends, and where the last thing in it that was understood does.
    range: Range<usize>,
}

impl Markup {
    pub fn starts(input: Input, line: Line) -> Step<bool> {
        // A tag's attributes may run over lines, and so may their values.
        let (mut last, mut lines) = (line, 1);
        let has_attribute = memmem::find(line.text, b"=\"").is_some();
        while has_attribute
            && !last.text.contains(&b'>')
            && lines < MOST_LINES_IN_TAG
            && let Some(next) = input.peek(last.next)?
        {
            (last, lines) = (next, lines + 1);
        }
        let text = input.bytes[line.start..last.end()].trim_ascii();
        let is_declaration =
            text.starts_with(b"<?xml") || starts_with_ignoring_case(text, b"<!doctype");
        let is_tag = || matches!(parse_tag(Input::whole(text), 0), Ok(Some(_)));
        Ok(text.starts_with(b"<")
            && (is_declaration
                || (text.ends_with(b">")
                    || is_table_tag(&text[1..])
                    || memmem::find(text, b"</").is_some())
                    && is_tag()))
    }

    /// Where the element that ends a line of other text opens, as in a log of requests.
    #[inline]
    pub fn inside(line: &[u8]) -> Option<usize> {
        let line = line.strip_suffix(b">")?;
        let name = line[memchr::memrchr(b'<', line)?..].strip_prefix(b"</")?;
        let first = memmem::find(line, &[b"<", name].concat()).filter(|&at| at > 0)?;
        matches!(parse_tag(Input::whole(line), first), Ok(Some(_))).then_some(first)
    }

    pub fn close(&mut self, sink: &mut impl Sink) {
        self.open.drain(..).for_each(|_| sink.close_record());
        self.table.take().inspect(|table| table.close(sink));
    }

    /// Reads one tag or run of text, or returns `None` if the markup is over.
    pub fn read(
        &mut self,
        input: Input,
        at: usize,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<Option<usize>> {
        let (start, Some(first)) = input
            .skip(at, |byte| byte.is_ascii_whitespace())
            .or_else(|wait| self.idle(input, at, wait))?
        else {
            return Ok((at < input.bytes.len()).then_some(input.bytes.len()));
        };
        let column = self.open.last().map_or(root, |element| element.column);
        if first == b'<' {
            if let Some(end) = special(input, start, column, sink)? {
                return Ok(Some(end));
            }
            if let Some(tag) = parse_tag(input, start)? {
                return self.take_tag(input, &tag, root, sink).map(Some);
            }
        }
        if self.open.is_empty() {
            return Ok(None);
        }
        // Past this much text with no tag, an element was left open and other output has begun.
        let Some(end) = find_within(input, start + 1, |text| memchr(b'<', text))? else {
            return Ok(None);
        };
        sink.cell(
            column,
            Cell::quoted(input.bytes, trim(input.bytes, start..end), Quoting::Markup),
        );
        Ok(Some(end))
    }

    /// White space between documents goes out at once.
    fn idle(&self, input: Input, at: usize, wait: Wait) -> Step<(usize, Option<u8>)> {
        if at < input.bytes.len() && input.supply == Supply::Paused {
            Ok((at, None))
        } else {
            Err(wait)
        }
    }

    fn take_tag(
        &mut self,
        input: Input,
        tag: &Tag,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<usize> {
        let bytes = input.bytes;
        let name = &bytes[tag.name.clone()];
        let parent = self.open.last().map_or(root, |element| element.column);
        if tag.closes {
            sink.text(tag.range.clone());
            if let Some(depth) = self
                .open
                .iter()
                .rposition(|element| element.name.eq_ignore_ascii_case(name))
            {
                self.open.drain(depth..).for_each(|_| sink.close_record());
            }
            return Ok(tag.range.end);
        }
        if name.eq_ignore_ascii_case(b"tr") {
            return self.read_row(input, tag.range.clone(), root, sink);
        }
        // The start of this cell's row was cut off.
        if name.eq_ignore_ascii_case(b"td") {
            return self.read_row(input, tag.range.start..tag.range.start, root, sink);
        }
        if name.eq_ignore_ascii_case(b"table") {
            self.table.take().inspect(|table| table.close(sink));
        }
        let script_end = match is_one_of(name, &["script", "style"]) {
            true => find_within(input, tag.range.end, |text| memmem::find(text, b"</s"))?,
            false => None,
        };

        let label = tag
            .attributes
            .iter()
            .find(|(key, _)| is_one_of(&bytes[key.clone()], &["name", "key"]));
        let label = label.filter(|_| is_one_of(name, GENERIC_ELEMENTS));
        let column = match label {
            Some((_, value)) => {
                sink.field(parent, Cell::quoted(bytes, value.clone(), Quoting::Markup))
            }
            None => {
                let local = tag.name.start + memchr(b':', name).map_or(0, |colon| colon + 1);
                sink.text(tag.name.start..local);
                sink.field(parent, Cell::raw(local..tag.name.end))
            }
        };
        // An element's text describes the same thing as its siblings' does, so it has no record yet.
        let has_attributes = tag.attributes.len() > usize::from(label.is_some());
        if has_attributes {
            sink.open_record(Extent::Delimited);
            for (key, value) in tag
                .attributes
                .iter()
                .filter(|&attribute| Some(attribute) != label)
            {
                let attribute = sink.field(column, Cell::raw(key.clone()));
                sink.cell(
                    attribute,
                    Cell::quoted(bytes, value.clone(), Quoting::Markup),
                );
            }
            sink.close_record();
        }
        if let Some(end) = script_end {
            sink.cell(column, Cell::raw(tag.range.end..end));
            return Ok(end);
        }
        if tag.is_empty
            || is_one_of(name, VOID_ELEMENTS)
                && label.is_none()
                && tag.attributes.len() + usize::from(name.len() == 2) > 0
        {
            return Ok(tag.range.end);
        }
        Ok(self.enter(input.bytes, tag, column, sink))
    }

    /// Opens an element, or reads all of it if it holds only text.
    fn enter(&mut self, bytes: &[u8], tag: &Tag, column: Column, sink: &mut impl Sink) -> usize {
        match tag.leaf_end(bytes) {
            Some(end) => {
                sink.cell(
                    column,
                    Cell::quoted(bytes, trim(bytes, tag.range.end..end), Quoting::Markup),
                );
                end + tag.name.len() + 3
            }
            None => {
                if self.open.len() < MOST_NESTING {
                    self.open.push(Element {
                        name: bytes[tag.name.clone()].to_vec(),
                        column,
                    });
                    sink.open_record(Extent::Open);
                }
                tag.range.end
            }
        }
    }

    /// Reads a whole `<tr>`. A cell keeps the tags inside it, and is read again.
    fn read_row(
        &mut self,
        input: Input,
        row: Range<usize>,
        root: Column,
        sink: &mut impl Sink,
    ) -> Step<usize> {
        let bytes = input.bytes;
        let (mut cells, mut tags) = (Vec::new(), vec![row.clone()]);
        let (mut at, mut cell_start, mut headings) = (row.end, None, 0);
        let mut end = at;
        loop {
            let next = find_within(input, at, |text| memchr(b'<', text))?
                .filter(|&next| next < bytes.len() && next < row.end + LOOK_AHEAD);
            let tag = next
                .map(|next| parse_tag(input, next))
                .transpose()?
                .flatten();
            let name = tag.as_ref().map_or(&[][..], |tag| &bytes[tag.name.clone()]);
            let is_cell_tag = is_one_of(name, &["td", "th"]);
            let ends_row = next.is_none() || is_one_of(name, &["tr", "table", "tbody", "thead"]);
            if is_cell_tag || ends_row {
                let boundary = next.unwrap_or(if input.has_ended() { bytes.len() } else { at });
                match cell_start.take() {
                    Some(start) => cells.push(Cell::quoted(
                        bytes,
                        trim(bytes, start..boundary),
                        Quoting::Markup,
                    )),
                    None => tags.push(end..boundary),
                }
                end = boundary;
            }
            match tag {
                _ if ends_row => break,
                Some(tag) if is_cell_tag => {
                    headings += usize::from(!tag.closes && name.eq_ignore_ascii_case(b"th"));
                    cell_start = (!tag.closes).then_some(tag.range.end);
                    (at, end) = (tag.range.end, tag.range.end);
                    tags.push(tag.range);
                }
                _ => at = next.unwrap_or(at) + 1,
            }
        }
        tags.into_iter()
            .filter(|tag| tag.len() > 5)
            .for_each(|tag| sink.text(trim(bytes, tag)));
        self.take_row(bytes, cells, headings, end == bytes.len(), root, sink);
        Ok(end)
    }

    fn take_row(
        &mut self,
        bytes: &[u8],
        mut cells: Vec<Cell>,
        headings: usize,
        was_cut: bool,
        root: Column,
        sink: &mut impl Sink,
    ) {
        for cell in cells.iter_mut().filter(|cell| cell.of(bytes) == b"&nbsp;") {
            cell.end = cell.start;
        }
        if cells.is_empty() {
            return;
        }
        let is_header = headings == cells.len()
            || self.table.is_none() && is_header(&names(bytes, &cells), sink);
        let is_headless = self
            .table
            .is_none_or(|table| !table.width_is_known || table.width != 2);
        if let [key, value] = cells[..]
            && !is_header
            && is_headless
            && (headings == 1 || names_field(key.of(bytes), sink))
        {
            let column = sink.field(root, key);
            sink.cell(column, value);
        } else if is_header {
            cells
                .iter()
                .for_each(|cell| sink.text(cell.start..cell.end));
            let table = Table::open(root, Heading::Names(&names(bytes, &cells)), sink);
            self.table.replace(table).inspect(|table| table.close(sink));
        } else {
            self.table
                .take_if(|table| table.is_left_for_width(cells.len(), sink))
                .inspect(|table| table.close(sink));
            let table = self
                .table
                .get_or_insert_with(|| Table::open_headless(root, cells.len(), sink));
            if was_cut {
                table.leading_cells(&cells, sink)
            } else {
                table.row(&cells, sink)
            }
        }
    }
}

impl Tag {
    /// Where the element's text ends, if the next tag closes it.
    fn leaf_end(&self, bytes: &[u8]) -> Option<usize> {
        let end = self.range.end
            + memchr(
                b'<',
                &bytes[self.range.end..bytes.len().min(self.range.end + LOOK_AHEAD)],
            )?;
        let rest = bytes[end..]
            .strip_prefix(b"</")?
            .strip_prefix(&bytes[self.name.clone()])?;
        rest.starts_with(b">").then_some(end)
    }
}

fn is_table_tag(text: &[u8]) -> bool {
    is_one_of(
        &text[..count_leading(text, is_word)],
        &["table", "tr", "td"],
    )
}

/// The first hit of `find` within the look-ahead from `at`, or the end of the input.
fn find_within(
    input: Input,
    at: usize,
    find: impl Fn(&[u8]) -> Option<usize>,
) -> Step<Option<usize>> {
    let bytes = input.bytes;
    match find(&bytes[at..bytes.len().min(at + LOOK_AHEAD)]) {
        Some(offset) => Ok(Some(at + offset)),
        None => Ok(input
            .byte(at + LOOK_AHEAD)?
            .is_none()
            .then_some(bytes.len())),
    }
}

/// Passes on the comment, CDATA section or declaration at `start`, and returns its end.
fn special(
    input: Input,
    start: usize,
    column: Column,
    sink: &mut impl Sink,
) -> Step<Option<usize>> {
    if !matches!(input.byte(start + 1)?, Some(b'!' | b'?')) {
        return Ok(None);
    }
    let (opening, closing): (usize, &[u8]) = match input.byte(start + 2)? {
        Some(b'[') => (b"<![CDATA[".len(), b"]]>"),
        Some(b'-') => (2, b"-->"),
        _ => (2, b">"),
    };
    let Some(end) = find_within(input, start, |text| memmem::find(text, closing))? else {
        return Ok(None);
    };
    let content = (start + opening).min(end)..end;
    if closing == b"]]>" {
        sink.text(start..content.start);
        sink.cell(column, Cell::raw(content));
    } else {
        sink.text(content);
    }
    Ok(Some((end + closing.len()).min(input.bytes.len())))
}

/// The tag at `start`, if it is one. After an opening tag, what follows must have arrived too.
fn parse_tag(input: Input, start: usize) -> Step<Option<Tag>> {
    let in_name = |byte: u8| is_word(byte) || b":-.".contains(&byte);
    let is_space = |byte: u8| byte.is_ascii_whitespace();
    let closes = input.byte(start + 1)? == Some(b'/');
    let name_start = start + 1 + usize::from(closes);
    let (mut at, _) = input.skip(name_start, in_name)?;
    if at == name_start || input.bytes[name_start].is_ascii_digit() {
        return Ok(None);
    }
    let mut tag = Tag {
        name: name_start..at,
        closes,
        is_empty: false,
        attributes: Vec::new(),
        range: start..start,
    };
    loop {
        let (next, byte) = input.skip(at, is_space)?;
        match byte {
            Some(b'>') => {
                tag.range.end = next + 1;
                break;
            }
            Some(b'/') => (tag.is_empty, at) = (true, next + 1),
            Some(byte) if in_name(byte) && next > at => {
                let (end, byte) = input.skip(next, in_name)?;
                let mut value = end..end;
                at = end;
                if byte == Some(b'=') {
                    (value, at) = match input.byte(end + 1)? {
                        Some(quote @ (b'"' | b'\'')) => {
                            let (close, byte) =
                                input.skip(end + 2, |byte| byte != quote && byte != b'<')?;
                            if byte != Some(quote) {
                                return Ok(None);
                            }
                            (end + 2..close, close + 1)
                        }
                        _ => {
                            let close = end
                                + 1
                                + count_leading(&input.bytes[end + 1..], |byte| {
                                    !is_space(byte) && !b"<>".contains(&byte)
                                });
                            (end + 1..close, close)
                        }
                    };
                }
                tag.attributes.push((next..end, value));
            }
            _ => return Ok(None),
        }
    }
    if !closes
        && !tag.is_empty
        && let Some(next) = find_within(input, tag.range.end, |text| memchr(b'<', text))?
    {
        input.skip(next, |byte| byte != b'>' && byte != b'\n' && byte != b' ')?;
    }
    Ok(Some(tag))
}
