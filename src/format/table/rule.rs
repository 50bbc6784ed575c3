//! The horizontal lines of drawn tables.

use std::ops::Range;

#[derive(Clone, PartialEq, Eq)]
pub struct Rule {
    /// The runs of dashes, in terminal columns.
    pub runs: Vec<Range<usize>>,
    /// Where bars cross it, leaving out the borders.
    pub crossings: Vec<usize>,
    pub bordered: bool,
    /// It closes the columns above it.
    pub is_bottom: bool,
    pub length: usize,
}

impl Rule {
    #[inline]
    pub fn parse(line: &[u8]) -> Option<Self> {
        match line.trim_ascii_start() {
            [
                b'-' | b'+' | b'|' | b':' | b'=',
                b'-' | b'=' | b':' | b' ' | b'+',
                ..,
            ]
            | [0xe2, 0x94 | 0x95, ..] => Self::read(line),
            _ => None,
        }
    }

    fn read(line: &[u8]) -> Option<Self> {
        let line = str::from_utf8(line.trim_ascii_end()).ok()?;
        let mut rule = Self {
            runs: Vec::new(),
            crossings: Vec::new(),
            bordered: false,
            is_bottom: false,
            length: 0,
        };
        let mut dashes = 0;
        for (at, character) in line.chars().enumerate() {
            rule.length += 1;
            match character {
                '-' | '=' | ':' | '─' | '━' | '═' | '╌' | '┄' => {
                    dashes += usize::from(character != ':');
                    match rule.runs.last_mut() {
                        Some(run) if run.end == at => run.end += 1,
                        _ => rule.runs.push(at..at + 1),
                    }
                }
                ' ' => {}
                '│' | '┃' | '║' | '┆' => return None,
                '+' | '|' | '\u{2500}'..='\u{257f}' if rule.runs.is_empty() => rule.bordered = true,
                '+' | '|' | '\u{2500}'..='\u{257f}' => rule.crossings.push(at),
                _ => return None,
            }
            rule.is_bottom |= "└┴╰╚╧╩┗┻".contains(character);
        }
        if rule.bordered && rule.crossings.last() == Some(&(rule.length - 1)) {
            rule.crossings.pop();
        }
        // A Markdown row of dashes that stand for nothing has one in each cell, and room around it.
        let is_row = rule.bordered && dashes == rule.runs.len() && rule.length > 4 * dashes + 1;
        let has_empty_cell = !rule.crossings.is_empty() && rule.runs.len() <= rule.crossings.len();
        // `cut -c` counts bytes, so it leaves fewer columns of a rule than of the rows.
        let was_cut = rule.bordered && line.ends_with('─');
        (dashes > 1 && !is_row && !has_empty_cell && !was_cut).then_some(rule)
    }

    pub fn width(&self) -> usize {
        if self.has_bars() {
            self.crossings.len() + 1
        } else {
            self.runs.len()
        }
    }

    pub fn has_bars(&self) -> bool {
        self.bordered || !self.crossings.is_empty()
    }
}
