//! The log's times as people read and write them, in UTC.

use chrono::{DateTime, NaiveDate};

/// In milliseconds, as all times here are.
pub const DAY: u64 = 86_400_000;

fn formatted(time: u64, format: &str) -> String {
    let time = i64::try_from(time)
        .ok()
        .and_then(DateTime::from_timestamp_millis);
    time.unwrap_or_default().format(format).to_string()
}

pub fn date(time: u64) -> String {
    formatted(time, "%Y-%m-%d")
}

pub fn time(time: u64) -> String {
    formatted(time, "%Y-%m-%d %H:%M:%S")
}

/// The time that `7d` or `2027-01-31` means, when it is `now`.
pub fn parse_since(text: &str, now: u64) -> Option<u64> {
    let units = [
        ("s", 1000),
        ("m", 60_000),
        ("h", DAY / 24),
        ("d", DAY),
        ("w", 7 * DAY),
        ("", DAY),
    ];
    let ago = |(unit, length): &(&str, u64)| {
        let count: u64 = text.strip_suffix(unit)?.parse().ok()?;
        Some(now.saturating_sub(count.saturating_mul(*length)))
    };
    units.iter().find_map(ago).or_else(|| {
        let midnight = text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?;
        Some(midnight.and_utc().timestamp_millis().max(0).unsigned_abs())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_is_a_span_or_a_date() {
        let now = parse_since("2024-03-01", 0).unwrap();
        let since = |text| parse_since(text, now).map(time);
        assert_eq!(since("1d").unwrap(), "2024-02-29 00:00:00");
        assert_eq!(since("90m").unwrap(), "2024-02-29 22:30:00");
        assert_eq!(since("7"), since("1w"));
        assert_eq!(since("soon").or(since("2023-02-29")).or(since("-1d")), None);
    }
}
