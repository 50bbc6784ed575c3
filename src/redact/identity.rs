//! The part of a value that says who it is, so that one value gets one token however it is printed.

use std::borrow::Cow;

use percent_encoding::percent_decode;

use crate::detect::Kind;

/// The value that a driver's notation stands for: `Decimal('1.10')`, `datetime.date(1984, 3, 17)`.
pub fn unwrapped(value: &[u8]) -> Cow<'_, [u8]> {
    let value = value.trim_ascii();
    let Some(open) = value
        .ends_with(b")")
        .then(|| memchr::memchr(b'(', value))
        .flatten()
    else {
        return value.into();
    };
    let is_name = open > 0
        && value[..open]
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"._".contains(byte));
    match &value[open + 1..value.len() - 1] {
        [quote @ (b'\'' | b'"'), inner @ .., last]
            if is_name && last == quote && !inner.contains(quote) =>
        {
            inner.into()
        }
        numbers if value.starts_with(b"datetime.date") => {
            iso_date(numbers).map_or(value.into(), Cow::Owned)
        }
        _ => value.into(),
    }
}

fn iso_date(numbers: &[u8]) -> Option<Vec<u8>> {
    let mut parts = str::from_utf8(numbers)
        .ok()?
        .split(", ")
        .map(|part| part.parse::<u16>().ok());
    let (year, month, day) = (parts.next()??, parts.next()??, parts.next()??);
    Some(format!("{year:04}-{month:02}-{day:02}").into_bytes())
}

/// Writes `value` without what does not change its identity.
pub fn normalise(kind: Kind, value: &[u8], out: &mut Vec<u8>) {
    use Kind::*;
    out.clear();
    let significant = value
        .iter()
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    match kind {
        Email if value.is_ascii() && value.contains(&b'@') => {
            out.extend(value.iter().map(u8::to_ascii_lowercase))
        }
        Email => out.extend(
            percent_decode(value)
                .decode_utf8_lossy()
                .to_lowercase()
                .bytes(),
        ),
        Phone | CreditCard | Iban | BankAccount | Ssn | TaxId | NationalId | ResidentId
        | Passport | License | Npi | MacAddress
            if value.iter().any(u8::is_ascii_digit) =>
        {
            out.extend(significant.map(u8::to_ascii_uppercase));
        }
        // Drivers add midnight to a date, and differ on an amount's trailing zeros.
        Dob if matches!(value.get(10..19), Some(b"T00:00:00" | b" 00:00:00")) => {
            out.extend(&value[..10])
        }
        Salary if value.contains(&b'.') && super::evidence::is_number(value) => {
            let zeros = value.iter().rev().take_while(|&&byte| byte == b'0').count();
            let amount = &value[..value.len() - zeros];
            out.extend(amount.strip_suffix(b".").unwrap_or(amount));
        }
        _ => out.extend(value.iter().filter(|&&byte| byte != b'\r')),
    }
}
