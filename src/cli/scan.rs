//! `gate scan`: a schema on stdin, and a report of its personal columns.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use indexmap::IndexMap;

use super::chart::{Row, TITLE, chart, counted};
use super::report::{only_for_people, print_json, printable};
use super::{Failure, Outcome, load_policy, print, settings};
use crate::process::Descriptor;
use crate::scan::{Report, TableReport};

const LARGEST_INPUT: u64 = 256 << 20;
const HOW: &str = "pipe in `pg_dump --schema-only`, or the output of \
    `SELECT table_name, column_name FROM information_schema.columns`";

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long, conflicts_with = "review")]
    json: bool,
    /// Also list each personal column, with its rule
    #[arg(long, short)]
    verbose: bool,
    /// Go through the findings on the terminal, and allowlist the wrong ones
    #[arg(long)]
    review: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let policy = load_policy()?;
    let terminal = arguments.review.then(open_terminal).transpose()?;
    let report = Report::of(&read_schema()?, &policy.detector)
        .ok_or_else(|| Failure::new("there are no table and column names on stdin").hint(HOW))?;
    if arguments.json {
        print_json(&report)?;
    } else {
        print(&describe(&report, arguments.verbose))?;
    }
    if let Some(terminal) = terminal {
        review(&report, terminal)?;
    }
    Ok(u8::from(report.pii_columns > 0).into())
}

fn read_schema() -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        return Err(Failure::new("`gate scan` reads a schema from stdin").hint(HOW));
    }
    let mut bytes = Vec::new();
    let read = Descriptor(io::stdin())
        .take(LARGEST_INPUT + 1)
        .read_to_end(&mut bytes);
    if read.map_err(|error| Failure::new("cannot read stdin").because(error))? as u64
        > LARGEST_INPUT
    {
        let what = format!("the input is larger than {} MiB", LARGEST_INPUT >> 20);
        return Err(Failure::new(what).hint("dump the schema alone, without its data"));
    }
    let text = crate::format::utf16::text_of(&bytes);
    Ok(match text.contains('\x1b') {
        true => anstream::adapter::strip_str(&text).to_string(),
        false => text,
    })
}

fn describe(report: &Report, verbose: bool) -> String {
    let mut text = format!(
        "Scanned {} in {}: {} personal ({:.1}%).\n",
        counted(report.columns_scanned as u64, "column"),
        counted(report.tables_scanned as u64, "table"),
        report.pii_columns,
        report.pii_percentage
    );
    let row = |table: &TableReport| Row {
        name: table.name.clone(),
        share: table.share(),
        figures: format!(
            "{:3.0}%  {} of {}",
            100.0 * table.share(),
            table.personal.len(),
            table.columns
        ),
    };
    text += &chart("Tables", report.tables.iter().map(row));
    if !report.categories.is_empty() {
        let _ = writeln!(text, "\n{TITLE}Categories{TITLE:#}");
    }
    for category in &report.categories {
        let (name, sensitivity) = (category.name, category.sensitivity);
        let _ = writeln!(
            text,
            "  {name:24}{sensitivity:10}{}",
            counted(category.count as u64, "column")
        );
    }
    for table in report.tables.iter().filter(|_| verbose) {
        let conditional = table
            .conditional
            .iter()
            .map(|column| (column, "if the value looks like one"));
        let mut columns = table
            .personal
            .iter()
            .map(|column| (column, column.rule))
            .chain(conditional)
            .peekable();
        if columns.peek().is_some() {
            let _ = writeln!(text, "\n{TITLE}{}{TITLE:#}", printable(&table.name));
        }
        for (column, why) in columns {
            let _ = writeln!(
                text,
                "  {:23} {:17} {why}",
                printable(&column.name),
                printable(&column.label)
            );
        }
    }
    let _ = writeln!(text, "\n{TITLE}Risk: {}{TITLE:#}", report.risk_level);
    text + "Other columns are still searched for personal values when they are queried.\n"
}

/// stdin holds the schema, so the answers come from the terminal itself.
fn open_terminal() -> Result<BufReader<File>, Failure> {
    only_for_people("scan --review")?;
    let terminal = File::open("/dev/tty")
        .ok()
        .filter(|_| io::stdout().is_terminal());
    terminal.map(BufReader::new).ok_or_else(|| {
        Failure::new("`--review` needs a terminal")
            .hint("in a script, use `gate allowlist add COLUMN`")
    })
}

fn review(report: &Report, terminal: impl BufRead) -> Result<(), Failure> {
    // The allowlist goes by name alone, so each name is asked about once.
    let mut names: IndexMap<String, (&str, Vec<&str>)> = IndexMap::new();
    for table in &report.tables {
        for column in &table.personal {
            let (_, tables) = names
                .entry(column.name.to_lowercase())
                .or_insert((&column.label, Vec::new()));
            tables.push(&table.name);
        }
    }
    let (mut answers, mut allowed) = (terminal.lines().map_while(Result::ok), Vec::new());
    for (number, (name, (label, tables))) in names.iter().enumerate() {
        let more = if tables.len() > 3 { ", …" } else { "" };
        print(&format!(
            "\n({}/{}) {TITLE}{}{TITLE:#} is masked as {} in {}{more}\nStop masking it by name, in every table? [y/N/q] ",
            number + 1,
            names.len(),
            printable(name),
            printable(label),
            printable(&tables[..tables.len().min(3)].join(", ")),
        ))?;
        match answers
            .next()
            .map(|answer| answer.trim().to_lowercase())
            .as_deref()
        {
            Some("y" | "yes") => allowed.push(name.clone()),
            Some("q" | "quit") | None => break,
            Some(_) => {}
        }
    }
    if allowed.is_empty() {
        return print("\nThe allowlist is unchanged.\n");
    }
    settings::allow(&allowed)?;
    print(&format!(
        "\nAdded to the allowlist: {}\n",
        printable(&allowed.join(", "))
    ))
}
