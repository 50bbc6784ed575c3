//! `gate retro`: the log's totals.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::chart::{Row, TITLE, chart, counted};
use super::log::{log_path, unreadable};
use super::report::{print_json, printable};
use super::{Outcome, load_policy, print};
use crate::audit::{self, DAY, Event, Report, Totals};
use crate::detect::ColumnClass;

const MOST_BARS: usize = 10;
const MOST_DAYS: u64 = 14;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only since this long ago (12h, 7d, 4w) or this date (2027-01-31)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn since(text: &str) -> Result<u64, &'static str> {
    audit::parse_since(text, audit::now())
        .ok_or("expected a span such as `7d`, or a date such as `2027-01-31`")
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (path, since, mut report) = (log_path()?, arguments.since.unwrap_or(0), Report::default());
    let add = |event: &Event| {
        // A sum is dated at the start of its day.
        let length = if event.rollup.is_some() { DAY - 1 } else { 0 };
        if event.ts.saturating_add(length) >= since {
            report.add(event);
        }
    };
    let damaged = audit::read(&path, add).map_err(unreadable(&path))?;
    let detector = load_policy()?.detector;
    let is_settled = |column: &str| {
        matches!(
            detector.column(column, &[]),
            ColumnClass::Allowed | ColumnClass::Personal(_)
        )
    };
    report
        .low_confidence
        .retain(|column, _| !is_settled(column));
    if arguments.json {
        print_json(&as_json(&report, damaged))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut text = describe(&report);
    if damaged > 0 {
        let _ = writeln!(
            text,
            "\nSkipped {} of the log.",
            counted(damaged, "damaged line")
        );
    }
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn as_json(report: &Report, damaged: u64) -> Value {
    let figures = |totals: &Totals| {
        json!({
            "responses": totals.counts.responses,
            "responses_with_pii": totals.counts.hits,
            "values_masked": totals.masked,
            "refusals": totals.counts.refusals,
        })
    };
    let by_name = |all: &BTreeMap<String, Totals>| -> Value {
        all.iter()
            .map(|(name, totals)| (name.clone(), figures(totals)))
            .collect()
    };
    let totals = &report.totals;
    let mut json = figures(totals);
    json["hit_rate"] = ((totals.hit_rate() * 1000.0).round() / 1000.0).into();
    json["overhead_us"] =
        json!({"p50": totals.overhead(50), "p95": totals.overhead(95), "p99": totals.overhead(99)});
    json["tools"] = by_name(&report.tools);
    json["servers"] = by_name(&report.servers);
    json["kinds"] = json!(report.kinds);
    json["days"] = report
        .days
        .iter()
        .map(|(day, totals)| (audit::date(*day), figures(totals)))
        .collect();
    json["low_confidence"] = json!(report.low_confidence);
    json["damaged_lines"] = damaged.into();
    json
}

fn describe(report: &Report) -> String {
    let (Some(first), Some(last)) = (report.days.keys().next(), report.days.keys().next_back())
    else {
        return "The log has no events for this time.\n".to_owned();
    };
    let (totals, counts) = (&report.totals, &report.totals.counts);
    let mut text = format!(
        "{TITLE}{} to {}{TITLE:#}\n  Responses      {}\n  Values masked  {}\n  Hit rate       {:.1}% ({} with something masked)\n  Refusals       {}\n",
        audit::date(*first),
        audit::date(*last),
        counts.responses,
        totals.masked,
        100.0 * totals.hit_rate(),
        counts.hits,
        counts.refusals,
    );
    let percentile = |percent| {
        Some(format!(
            "p{percent} {}",
            milliseconds(totals.overhead(percent)?)
        ))
    };
    if let Some(times) = [50, 95, 99]
        .into_iter()
        .map(percentile)
        .collect::<Option<Vec<_>>>()
    {
        let _ = writeln!(text, "  Overhead       {}", times.join(", "));
    }
    let source =
        |(name, totals): (&String, &Totals)| (name.clone(), totals.masked, in_responses(totals));
    text += &ranking(
        "Values masked by tool",
        report.tools.iter().map(source).collect(),
    );
    text += &ranking(
        "Values masked by server",
        report.servers.iter().map(source).collect(),
    );
    let kinds = report
        .kinds
        .iter()
        .map(|(kind, count)| (kind.clone(), *count, String::new()));
    text += &ranking("Values masked by kind", kinds.collect());

    let quiet = Totals::default();
    let start = last.saturating_sub((MOST_DAYS - 1) * DAY).max(*first);
    let days = (start..=*last).step_by(DAY as usize).map(|day| {
        let totals = report.days.get(&day).unwrap_or(&quiet);
        (audit::date(day), totals.masked, in_responses(totals))
    });
    text += &bars("Values masked by day (UTC)", days.collect());

    let mut doubtful: Vec<_> = report.low_confidence.iter().collect();
    doubtful.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    if !doubtful.is_empty() {
        let _ = writeln!(
            text,
            "\n{TITLE}Low-confidence columns, shown unmasked{TITLE:#}"
        );
    }
    for (column, count) in doubtful.into_iter().take(MOST_BARS) {
        let word = shlex::try_quote(column).unwrap_or_default();
        let (column, word) = (printable(column), printable(&word));
        let _ = writeln!(text, "  {column}, in {}", counted(*count, "response"));
        let _ = writeln!(text, "    if it is harmless: gate allowlist add {word}");
        let _ = writeln!(
            text,
            "    if it is personal: gate config, and add it to pii.column_denylist"
        );
    }
    text
}

fn in_responses(totals: &Totals) -> String {
    format!(" in {}", counted(totals.counts.responses, "response"))
}

/// The largest of `rows`: names, counts, and what follows the count.
fn ranking(title: &str, mut rows: Vec<(String, u64, String)>) -> String {
    rows.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
    let left_out = rows.len().saturating_sub(MOST_BARS);
    rows.truncate(MOST_BARS);
    let mut text = bars(title, rows);
    if left_out > 0 {
        let _ = writeln!(text, "  and {left_out} more, which --json lists");
    }
    text
}

fn bars(title: &str, rows: Vec<(String, u64, String)>) -> String {
    let most = rows
        .iter()
        .map(|(_, count, _)| *count)
        .max()
        .unwrap_or(0)
        .max(1);
    let width = most.to_string().len();
    let row = |(name, count, rest): (String, u64, String)| Row {
        name,
        share: count as f64 / most as f64,
        figures: format!("{count:width$}{rest}"),
    };
    chart(title, rows.into_iter().map(row))
}

fn milliseconds(microseconds: u64) -> String {
    format!("{:.2} ms", microseconds as f64 / 1000.0)
}
