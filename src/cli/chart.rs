//! Rows of bars for the reports, which fit in 80 columns and read the same without colour.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::report::printable;

pub const TITLE: Style = Style::new().bold();
const BAR: Style = AnsiColor::Cyan.on_default();
const BAR_WIDTH: usize = 20;
const WIDEST_NAME: usize = 26;

/// One name, a bar that is `share` full, and the figures behind it.
pub struct Row {
    pub name: String,
    pub share: f64,
    pub figures: String,
}

/// A titled block of rows, or nothing if there are none.
pub fn chart(title: &str, rows: impl IntoIterator<Item = Row>) -> String {
    let rows: Vec<(String, Row)> = rows
        .into_iter()
        .map(|row| (shortened(&row.name), row))
        .collect();
    let Some(width) = rows.iter().map(|(name, _)| name.width()).max() else {
        return String::new();
    };
    let mut text = format!("\n{TITLE}{title}{TITLE:#}\n");
    for (name, Row { share, figures, .. }) in rows {
        let full = ((share * BAR_WIDTH as f64).ceil() as usize).min(BAR_WIDTH);
        let (bar, rest) = ("█".repeat(full), "░".repeat(BAR_WIDTH - full));
        let padding = " ".repeat(width - name.width());
        let _ = writeln!(
            text,
            "  {name}{padding}  {BAR}{bar}{BAR:#}{rest}  {figures}"
        );
    }
    text
}

/// The end of a long name, which is where a table differs from its neighbours.
fn shortened(name: &str) -> String {
    let name = printable(name);
    if name.width() <= WIDEST_NAME {
        return name.into_owned();
    }
    let mut width = 1;
    let kept = name.chars().rev().take_while(|character| {
        width += character.width().unwrap_or(0);
        width <= WIDEST_NAME
    });
    let kept: Vec<char> = kept.chain(['…']).collect();
    kept.iter().rev().collect()
}

/// `1 table`, `2 tables`.
pub fn counted(count: impl Into<u128> + Copy, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
