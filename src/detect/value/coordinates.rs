//! A latitude and longitude precise enough to point at a house.

use super::Evidence;
use crate::detect::text::{Text, is_any, is_digit, number};
use crate::detect::{Finding, Kind, Match};

/// `37.7749, -122.4194`: a pair with four to eight decimals, and no third number as a vector would have.
#[inline]
pub fn pair(text: &[u8], start: usize, point: usize, evidence: Evidence) -> Option<Match> {
    let degrees = |start: usize, limit: u64| {
        let point = text.skip(start, is_digit);
        let end = text[..text.len().min(point + 16)].skip(point + 1, is_digit);
        let whole = number(&text[start..point]);
        (point - start <= 3
            && whole < limit
            && text.at(point) == b'.'
            && (5..=9).contains(&(end - point)))
        .then_some((whole, end))
    };
    if !is_digit(text.at(point + 4)) || evidence == Evidence::Strong {
        return None;
    }
    let (latitude, middle) = degrees(start, 90)?;
    let second = middle
        + [&b", -"[..], b", ", b",-", b","]
            .iter()
            .find(|gap| text.has_at(middle, gap))?
            .len();
    let (longitude, end) = degrees(second, 180)?;
    let start = start - usize::from(text.before(start) == b'-');
    let is_gap = |byte| is_any(byte, b", -");
    let is_listed = (text.at(end) == b',' && is_digit(text.at(text.skip(end, is_gap)))) || {
        let earlier = text.skip_back(start, 3, is_gap);
        text.at(earlier) == b',' && is_digit(text.before(earlier))
    };
    (latitude > 0 && latitude + longitude > 12 && !is_listed)
        .then(|| Match::certain(start, end, Finding::new(Kind::Gps, "coordinates")))
}
