//! Columns set apart by spaces alone: sqlite's `-column`, sqlcmd, pandas, psql with no border.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use crate::bytes::{self, Classes};
use crate::format::header::is_identifier;

/// Clients pad by terminal columns, by characters or by bytes, and do not say which.
#[derive(Clone, Copy)]
pub enum Measure {
    Terminal,
    Characters,
    Bytes,
}

impl Measure {
    pub fn candidates(line: &[u8]) -> &'static [Self] {
        if line.is_ascii() {
            &[Self::Bytes]
        } else {
            &[Self::Terminal, Self::Characters, Self::Bytes]
        }
    }

    /// The offset in `line` of the character at each of its columns.
    pub fn offsets(self, line: &[u8]) -> Vec<usize> {
        let (Ok(text), false) = (str::from_utf8(line), matches!(self, Self::Bytes)) else {
            return (0..line.len()).collect();
        };
        let width = |character: char| {
            if matches!(self, Self::Terminal) {
                character.width().unwrap_or(1)
            } else {
                1
            }
        };
        text.char_indices()
            .flat_map(|(at, character)| std::iter::repeat_n(at, width(character)))
            .collect()
    }
}

/// The runs of text that two or more spaces set apart.
pub fn chunks(line: &[u8]) -> Vec<Range<usize>> {
    let (mut chunks, mut at) = (Vec::new(), 0);
    let line = line.trim_ascii_end();
    while at < line.len() {
        let start = bytes::run_end(line, at, |block| block.is(b' '));
        at = next_gap(line, start).unwrap_or(line.len());
        chunks.push(start..at);
    }
    chunks
}

/// Where `lines` have text between the columns that are blank in all of them. With `padded`, a blank
/// counts only if it is the end of some line's padding, since values may have spaces in line.
pub fn spans(lines: &[&[u8]], padded: bool) -> Vec<Range<usize>> {
    let (mut filled, mut proven) = (Vec::new(), Vec::new());
    for line in lines {
        let offsets = Measure::Terminal.offsets(line);
        let at = |column: usize| offsets.get(column).map(|&at| line[at]);
        filled.resize(filled.len().max(offsets.len()), false);
        proven.resize(filled.len(), false);
        for column in 0..offsets.len() {
            // psql marks a value that goes on below in place of the space after it.
            let is_mark =
                at(column) == Some(b'+') && !at(column + 1).is_some_and(|it| it.is_ascii_digit());
            let is_space = at(column) == Some(b' ');
            filled[column] |= !is_space && !is_mark;
            let beside = [column.wrapping_sub(1), column + 1].map(|it| at(it) == Some(b' '));
            let ends_id = || {
                line[..offsets[column]]
                    .trim_ascii_start()
                    .iter()
                    .all(u8::is_ascii_digit)
            };
            proven[column] |=
                is_mark || is_space && (beside[0] != beside[1] || !beside[0] && ends_id());
        }
    }
    let mut spans: Vec<Range<usize>> = Vec::new();
    for column in (0..filled.len()).filter(|&column| filled[column]) {
        match spans.last_mut() {
            Some(span)
                if span.end == column || padded && span.end + 1 == column && !proven[span.end] =>
            {
                span.end = column + 1
            }
            _ => spans.push(column..column + 1),
        }
    }
    spans
}

/// Where the first two spaces in a row stand, from `at` on.
pub fn next_gap(line: &[u8], at: usize) -> Option<usize> {
    // Blocks overlap by a byte, for a pair that straddles two.
    (at..line.len()).step_by(15).find_map(|start| {
        let spaces = bytes::hits(line, start, |block| block.is(b' '));
        let pairs = spaces & spaces >> 1;
        (pairs != 0).then(|| start + pairs.trailing_zeros() as usize)
    })
}

/// The words of a row that runs past its last column, which starts at `last`, because `column -t`
/// gave each word of a value a column of its own.
#[inline]
pub fn overflowing_words(line: &[u8], last: usize) -> Option<Vec<Range<usize>>> {
    next_gap(line.get(last..)?.trim_ascii(), 0)?;
    let words = chunks(line);
    words
        .iter()
        .all(|word| !line[word.clone()].contains(&b' '))
        .then_some(words)
}

/// The names in a header. pandas may leave one space between two, and so does `First Name`.
pub fn header_words(line: &[u8]) -> Vec<Range<usize>> {
    let split = |chunk: Range<usize>| {
        let mut start = chunk.start;
        let words: Vec<_> = line[chunk.clone()]
            .split(|&byte| byte == b' ')
            .map(|word| {
                start += word.len() + 1;
                start - word.len() - 1..start - 1
            })
            .collect();
        let is_phrase = words.iter().any(|word| {
            matches!(
                &line[word.clone()],
                b"of" | b"de" | b"first" | b"last" | b"full"
            )
        });
        if !is_phrase && words.iter().all(|word| is_identifier(&line[word.clone()])) {
            words
        } else {
            vec![chunk]
        }
    };
    chunks(line).into_iter().flat_map(split).collect()
}

/// Ranges of bytes as ranges of terminal columns.
pub fn in_columns(line: &[u8], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let offsets = Measure::Terminal.offsets(line);
    let column = |offset: usize| offsets.partition_point(|&at| at < offset);
    ranges
        .iter()
        .map(|range| column(range.start)..column(range.end))
        .collect()
}

/// Cuts `line` once between each two `spans`, where its spaces are. Returns the offsets after
/// the cuts, or `None` if text runs across a boundary.
pub fn cuts(line: &[u8], spans: &[Range<usize>]) -> Option<Vec<usize>> {
    let attempt = |measure: &Measure| {
        let offsets = (!matches!(measure, Measure::Bytes)).then(|| measure.offsets(line));
        let offset = |column: usize| {
            offsets
                .as_ref()
                .map_or(Some(column), |offsets| offsets.get(column).copied())
                .map_or(line.len(), |at| at.min(line.len()))
        };
        let mut total = 0;
        let cut = |pair: &[Range<usize>]| {
            let (cut, score) = best_gap(
                line,
                offset(pair[0].end),
                offset(pair[1].start),
                pair[1].start - pair[0].end == 1,
            )?;
            total += score;
            Some(cut)
        };
        let mut cuts = Vec::with_capacity(spans.len());
        for cut in spans.windows(2).map(cut) {
            cuts.push(cut?);
        }
        Some((cuts, total))
    };
    Measure::candidates(line)
        .iter()
        .rev()
        .filter_map(attempt)
        .max_by_key(|(_, total)| *total)
        .map(|(cuts, _)| cuts)
}

/// The likeliest gap between the offsets `from` and `to`: wide, and flush with a column's edge.
fn best_gap(line: &[u8], from: usize, to: usize, may_be_mark: bool) -> Option<(usize, usize)> {
    let is_space = |at: usize| line.get(at).is_none_or(|&byte| byte == b' ');
    if from >= line.len() {
        return Some((line.len(), 4));
    }
    if line.get(from..to) == Some(b"  ") {
        return Some((to, 4));
    }
    let (mut best, mut at) = (None, from);
    while at < to {
        let end = (at..to).find(|&at| !is_space(at)).unwrap_or(to);
        if end > at {
            let wide = end - at > 1 || at > 0 && is_space(at - 1) || is_space(end);
            let flush = usize::from(at == from) + usize::from(end == to);
            best = best.max(Some((2 * usize::from(wide) + flush, end)));
        }
        at = end + 1;
    }
    let is_mark = may_be_mark && super::bars::Mark::ending(&line[from..to]).is_some();
    best.map(|(score, cut)| (cut, score))
        .or(is_mark.then_some((to, 0)))
}
