//! Public IP addresses and MAC addresses. Loopback and private ranges belong to nobody.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::cue::{self, Cue};
use crate::bytes::{self, Classes};
use crate::detect::text::{Text, has_shape, is_any, is_digit};
use crate::detect::{Finding, Kind, Match};

const IP: Finding = Finding::new(Kind::Ip, "public address");

/// The public IPv4 address that starts at `start`.
pub fn ipv4(text: &[u8], start: usize) -> Option<Match> {
    let near = &text[..text.len().min(start + 17)];
    let mut end = near.skip(start, is_digit);
    for _ in 0..3 {
        if text.at(end) != b'.' {
            return None;
        }
        end = near.skip(end + 1, is_digit);
    }
    let address: Ipv4Addr = parse(&text[start..end])?;
    // An OID has more parts. `tcpdump` adds a port, which has more digits.
    let has_more_parts = (text.at(end) == b'.'
        && (1..3).contains(&(text.skip(end + 1, is_digit) - end - 1)))
        || (text.before(start) == b'.' && is_digit(text.before(start - 1)));
    if !is_public_v4(address) || has_more_parts || text.at(end).is_ascii_alphabetic() {
        return None;
    }
    let [first, second, third, last] = address.octets();
    let could_be_version = (first < 32 && second < 32 && third < 32)
        || (second == 0 && third == 0)
        || (last == 0 && (third == 0 || text.at(end) == b'/'));
    let is_one = match cue::before(text, start) {
        Cue::Label(Kind::Ip) | Cue::Hint(Kind::Ip) => true,
        _ if text
            .word_before(start, b" :=\"'")
            .is_some_and(|word| text[word].to_ascii_lowercase().ends_with(b"version")) =>
        {
            false
        }
        _ => !could_be_version || (text.at(end) == b':' && is_digit(text.at(end + 1))),
    };
    is_one.then(|| Match::certain(start, end, IP))
}

/// Reads the hex groups around a colon. If they are a time, an IPv6 or a MAC address, returns the
/// match, if any, and where they end.
#[inline]
pub fn around_colon(text: &[u8], colon: usize) -> Option<(Option<Match>, usize)> {
    let next = text.at(colon + 1);
    if !next.is_ascii_hexdigit() && next != b':' {
        return None;
    }
    let start = text.skip_back(colon, 5, |byte| byte.is_ascii_hexdigit());
    if !(2..=4).contains(&(colon - start)) || text.before(start).is_ascii_alphanumeric() {
        return None;
    }
    let mut end = text.skip(colon, |byte| byte.is_ascii_hexdigit() || byte == b':');
    let next = end;
    if text.before(end) == b':' && text.before(end - 1) != b':' {
        end -= 1;
    }
    let written = &text[start..end];
    if written.len() > 8 && !text.at(end).is_ascii_alphanumeric() {
        let finding = if is_mac(written) {
            Some(MAC)
        } else {
            parse(written)
                .filter(|&address| is_public_v6(address))
                .map(|_| IP)
        };
        if finding.is_some() || written.len() > 17 {
            return Some((
                finding.map(|finding| Match::certain(start, end, finding)),
                next,
            ));
        }
    }
    has_shape(written, b"99:99:99").then_some((None, end))
}

const MAC: Finding = Finding::new(Kind::MacAddress, "mac address");

/// A MAC address with hyphens, as Windows writes it, or with dots, as Cisco does.
#[inline]
pub fn mac(text: &[u8], start: usize) -> Option<Match> {
    let end = start
        + if text.at(start + 2) == b'-' && text.at(start + 14) == b'-' {
            17
        } else if text.at(start + 4) == b'.' && text.at(start + 9) == b'.' {
            14
        } else {
            return None;
        };
    let written = text.get(start..end)?;
    let is_alone =
        !text.at(end).is_ascii_alphanumeric() && text.at(end) != b'-' && text.before(start) != b'-';
    (is_alone && is_mac(written) && written.iter().any(u8::is_ascii_alphabetic))
        .then(|| Match::certain(start, end, MAC))
}

pub fn is_mac(value: &[u8]) -> bool {
    [
        &b"hh:hh:hh:hh:hh:hh"[..],
        b"hh-hh-hh-hh-hh-hh",
        b"hhhh.hhhh.hhhh",
    ]
    .iter()
    .any(|shape| has_shape(value, shape))
        && !Kind::MacAddress.spares(value)
}

fn parse<T: std::str::FromStr>(written: &[u8]) -> Option<T> {
    str::from_utf8(written).ok()?.parse().ok()
}

/// The ranges kept for documentation count as public, since test data uses them in that sense.
fn is_public_v4(address: Ipv4Addr) -> bool {
    !matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [198, 18 | 19, ..]
    )
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let groups = address.segments();
    let is_global = groups[0] >> 13 == 1;
    // Test data has addresses outside that range too. Nothing else has eight wide groups.
    let is_full = groups[0] < 0xfc00 && groups.iter().filter(|&&group| group > 0xff).count() >= 6;
    address
        .to_ipv4_mapped()
        .map_or(is_global || is_full, is_public_v4)
}

/// The address in a value that may also have a port, a prefix length or brackets.
fn host(value: &[u8]) -> Option<IpAddr> {
    let value = value.split(|&byte| is_any(byte, b"/]%")).next()?;
    let value = value.strip_prefix(b"[").unwrap_or(value);
    parse(value).or_else(|| parse(&value[..value.iter().rposition(|&byte| byte == b':')?]))
}

pub fn is_public(value: &[u8]) -> bool {
    host(value).is_some_and(|address| match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    })
}

#[inline(never)]
pub fn is_local(value: &[u8]) -> bool {
    matches!(value, b"localhost" | b"*" | b"[local]")
        || (host(value).is_some() && !is_public(value))
}

/// The address of a socket, a page, a wallet or a place in memory. A public IP in it is left to its own rule.
#[inline(never)]
pub fn is_machine_address(value: &[u8]) -> bool {
    if bytes::any(value, |block| block.is(b' ') | block.non_ascii()) {
        return false;
    }
    if !value.iter().any(|&byte| is_any(byte, b".:/")) {
        let is_code = value.len() >= 12
            && value.iter().all(u8::is_ascii_alphanumeric)
            && value.digit_count() >= 3;
        return is_code || value.starts_with(b"0x") || value == b"localhost";
    }
    let port = value.skip_back(value.len(), 5, is_digit);
    let has_port = port < value.len() && value.before(port) == b':';
    let is_host_name = value.contains(&b'.')
        && !value.contains(&b'@')
        && value[0].is_ascii_lowercase()
        && value[value.len() - 1].is_ascii_lowercase();
    has_port
        || is_host_name
        || is_local(value)
        || is_public(value)
        || value.starts_with(b"/")
        || value.windows(3).any(|bytes| bytes == b"://")
}
