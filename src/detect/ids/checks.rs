//! Check digits and embedded birth dates. Each function takes a number in capitals, without
//! punctuation, that has the shape of one of its scheme's forms.

use crate::detect::text::number;

/// A digit's value, or 10 to 35 for a capital.
fn value(byte: u8) -> u32 {
    char::from(byte).to_digit(36).unwrap_or(0)
}

pub fn weigh(id: &[u8], weights: &[u32]) -> u32 {
    id.iter()
        .zip(weights)
        .map(|(&byte, weight)| value(byte) * weight)
        .sum()
}

pub fn pair(id: &[u8], index: usize) -> u32 {
    value(id[index]) * 10 + value(id[index + 1])
}

/// Whether the last character is the digit `check`.
pub fn ends_in(id: &[u8], check: u32) -> bool {
    check < 10 && id.last().is_some_and(|&last| value(last) == check)
}

pub fn luhn(digits: &[u8]) -> bool {
    const DOUBLED: [u32; 16] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9, 0, 0, 0, 0, 0, 0];
    let terms = digits
        .iter()
        .rev()
        .enumerate()
        .map(|(place, digit)| match place % 2 {
            0 => u32::from(digit & 0xf),
            _ => DOUBLED[usize::from(digit & 0xf)],
        });
    terms.sum::<u32>() % 10 == 0
}

/// The check of EAN and GTIN barcodes.
pub fn is_barcode(digits: &[u8]) -> bool {
    digits
        .iter()
        .rev()
        .zip([1, 3].iter().cycle())
        .map(|(&digit, weight)| value(digit) * weight)
        .sum::<u32>()
        % 10
        == 0
}

/// The remainder of a number in which a capital stands for two digits.
pub fn remainder_97<'a>(id: impl IntoIterator<Item = &'a u8>) -> u32 {
    id.into_iter().fold(0, |rest, &byte| {
        (rest * if byte > b'9' { 100 } else { 10 } + value(byte)) % 97
    })
}

pub fn verhoeff(digits: &[u8]) -> bool {
    const PERMUTATION: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    // Multiplication in the dihedral group: 0 to 4 are rotations, 5 to 9 reflections.
    let multiply = |a: u32, b: u32| {
        let turn = if a < 5 { a + b } else { a + 10 - b } % 5;
        turn + if (a < 5) == (b < 5) { 0 } else { 5 }
    };
    let permuted = digits.iter().rev().enumerate().map(|(place, &digit)| {
        (0..place % 8).fold(value(digit), |digit, _| PERMUTATION[digit as usize])
    });
    permuted.fold(0, multiply) == 0
}

pub fn iso_mod_11_10(digits: &[u8]) -> bool {
    digits.iter().fold(5, |check, &digit| {
        (if check == 0 { 10 } else { check } * 2 % 11 + value(digit)) % 10
    }) == 1
}

pub fn is_date(year: u32, month: u32, day: u32) -> bool {
    let days = match month {
        2 => 28 + u32::from(year.is_multiple_of(4)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&day)
}

/// Starts with YYMMDD.
pub fn is_year_first(id: &[u8]) -> bool {
    is_date(pair(id, 0), pair(id, 2), pair(id, 4))
}

/// Starts with DDMMYY.
pub fn is_day_first(id: &[u8]) -> bool {
    is_date(pair(id, 4), pair(id, 2), pair(id, 0))
}

/// Weights count from 1 to `period`; if that gives 10, they count again from 3.
pub fn two_pass_check(id: &[u8], period: u32) -> Option<u32> {
    let pass = |offset| {
        id[..id.len() - 1]
            .iter()
            .zip(offset..)
            .map(|(&digit, place)| value(digit) * (place % period + 1))
            .sum::<u32>()
            % 11
    };
    [0, 2].into_iter().map(pass).find(|&check| check < 10)
}

pub fn us_ssn(id: &[u8]) -> bool {
    !matches!(number(&id[..3]), 0 | 666 | 900..) && pair(id, 3) != 0 && number(&id[5..]) != 0
}

pub fn us_itin(id: &[u8]) -> bool {
    id[0] == b'9' && matches!(pair(id, 3), 50..=65 | 70..=88 | 90..=92 | 94..)
}

pub fn ar_cuit(id: &[u8]) -> bool {
    let check = (11 - weigh(id, &[5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) % 11) % 11;
    matches!(pair(id, 0), 20 | 23 | 24 | 27 | 30 | 33 | 34 | 50 | 51 | 55)
        && ends_in(id, check.min(9))
}

pub fn at_vnr(id: &[u8]) -> bool {
    id[0] != b'0' && weigh(id, &[3, 7, 9, 0, 5, 8, 4, 2, 1, 6]) % 11 == value(id[3])
}

pub fn au_medicare(id: &[u8]) -> bool {
    matches!(id[0], b'2'..=b'6') && ends_in(&id[..9], weigh(id, &[1, 3, 7, 9, 1, 3, 7, 9]) % 10)
}

/// Those born from 2000 on have a 2 put before the number. Foreigners add 20 or 40 to the month.
pub fn be_nn(id: &[u8]) -> bool {
    let passes = |century: u64| 97 - (century + number(&id[..9])) % 97 == number(&id[9..]);
    pair(id, 2) % 20 <= 12
        && pair(id, 2) < 60
        && (passes(0) || (pair(id, 0) < 40 && passes(2_000_000_000)))
}

pub fn bg_egn(id: &[u8]) -> bool {
    pair(id, 2) < 60
        && is_date(pair(id, 0), pair(id, 2) % 20, pair(id, 4))
        && ends_in(id, weigh(id, &[2, 4, 8, 5, 10, 9, 7, 3, 6]) % 11 % 10)
}

pub fn br_cpf(id: &[u8]) -> bool {
    const WEIGHTS: [u32; 10] = [11, 10, 9, 8, 7, 6, 5, 4, 3, 2];
    let check = |weights| weigh(id, weights) * 10 % 11 % 10;
    number(id) != 0 && ends_in(&id[..10], check(&WEIGHTS[1..])) && ends_in(id, check(&WEIGHTS))
}

pub fn cl_rut(id: &[u8]) -> bool {
    let (check, digits) = (id[id.len() - 1], &id[..id.len() - 1]);
    let sum: u32 = digits
        .iter()
        .rev()
        .zip((2..=7).cycle())
        .map(|(&digit, weight)| value(digit) * weight)
        .sum();
    check == b"0K987654321"[sum as usize % 11]
}

pub fn cn_ric(id: &[u8]) -> bool {
    let sum = weigh(id, &[7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    matches!(pair(id, 0), 11..=15 | 21..=23 | 31..=37 | 41..=46 | 50..=54 | 61..=65 | 71 | 81..=83)
        && matches!(pair(id, 6), 19 | 20)
        && is_year_first(&id[8..])
        && id[17] == b"10X98765432"[sum as usize % 11]
}

/// Slovakia's too. Women add 50 to the month.
pub fn cz_rc(id: &[u8]) -> bool {
    is_date(pair(id, 0), pair(id, 2) % 50 % 20, pair(id, 4))
        && ends_in(id, (number(&id[..9]) % 11 % 10) as u32)
}

/// Exactly one of the first ten digits repeats, once or twice.
pub fn de_idnr(id: &[u8]) -> bool {
    let counts =
        (b'0'..=b'9').map(|digit| id[..10].iter().filter(|&&other| other == digit).count());
    let mut repeats = counts.filter(|&count| count > 1);
    id[0] != b'0'
        && matches!((repeats.next(), repeats.next()), (Some(2 | 3), None))
        && iso_mod_11_10(id)
}

pub fn de_rvnr(id: &[u8]) -> bool {
    let letter = value(id[8]) - 9;
    let digits = id[..8].iter().map(|&digit| value(digit)).chain([
        letter / 10,
        letter % 10,
        value(id[9]),
        value(id[10]),
    ]);
    let products = digits
        .zip([2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1])
        .map(|(digit, weight)| digit * weight);
    is_day_first(&id[2..])
        && ends_in(
            id,
            products
                .map(|product| product / 10 + product % 10)
                .sum::<u32>()
                % 10,
        )
}

/// Estonia's and Lithuania's.
pub fn baltic_code(id: &[u8]) -> bool {
    matches!(id[0], b'1'..=b'8')
        && is_year_first(&id[1..])
        && ends_in(id, two_pass_check(id, 9).unwrap_or(0))
}

fn es_letter(number: u64) -> u8 {
    b"TRWAGMYFPDXBNJZSQVHLCKE"[(number % 23) as usize]
}

pub fn es_dni(id: &[u8]) -> bool {
    id[8] == es_letter(number(&id[..8]))
}

pub fn es_nie(id: &[u8]) -> bool {
    id[0] >= b'X' && id[8] == es_letter(u64::from(id[0] - b'X') * 10_000_000 + number(&id[1..8]))
}

/// The century sign is a letter or punctuation, so it may or may not be here.
pub fn fi_hetu(id: &[u8]) -> bool {
    let serial = number(&id[id.len() - 4..id.len() - 1]);
    let check =
        b"0123456789ABCDEFHJKLMNPRSTUVWXY"[((number(&id[..6]) * 1000 + serial) % 31) as usize];
    (id.len() == 10 || b"ABCDEFUVWXY".contains(&id[6]))
        && is_day_first(id)
        && serial >= 2
        && id[id.len() - 1] == check
}

/// Corsica's departments 2A and 2B count as 19 and 18.
pub fn fr_nir(id: &[u8]) -> bool {
    let department = match &id[5..7] {
        b"2A" => 19,
        b"2B" => 18,
        [_, b'A'..=b'Z'] => return false,
        digits => number(digits),
    };
    97 - ((number(&id[..5]) * 100 + department) * 1_000_000 + number(&id[7..13])) % 97
        == number(&id[13..])
}

pub fn gb_nino(id: &[u8]) -> bool {
    !b"DFIQUV".contains(&id[0])
        && !b"DFIOQUV".contains(&id[1])
        && !matches!(
            &id[..2],
            b"BG" | b"GB" | b"KN" | b"NK" | b"NT" | b"TN" | b"ZZ"
        )
        && id[8] <= b'D'
}

pub fn hk_hkid(id: &[u8]) -> bool {
    id[7] <= b'A' && (36 * 9 + weigh(id, &[8, 7, 6, 5, 4, 3, 2, 1])).is_multiple_of(11)
}

pub fn ie_pps(id: &[u8]) -> bool {
    const LETTERS: &[u8; 23] = b"WABCDEFGHIJKLMNOPQRSTUV";
    let second = match id.get(8) {
        None | Some(b'W' | b'T' | b'X') => 0,
        Some(letter @ (b'A' | b'B' | b'H')) => value(*letter) - 9,
        Some(_) => return false,
    };
    id[7] == LETTERS[(weigh(id, &[8, 7, 6, 5, 4, 3, 2]) + 9 * second) as usize % 23]
}

pub fn ir_nid(id: &[u8]) -> bool {
    let rest = weigh(id, &[10, 9, 8, 7, 6, 5, 4, 3, 2]) % 11;
    ends_in(id, if rest < 2 { rest } else { 11 - rest })
}

pub fn is_kennitala(id: &[u8]) -> bool {
    pair(id, 0) < 80
        && is_date(pair(id, 4), pair(id, 2), pair(id, 0) % 40)
        && matches!(id[9], b'0' | b'9')
        && weigh(id, &[3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

pub fn it_codicefiscale(id: &[u8]) -> bool {
    const ODD: [u32; 26] = [
        1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24,
        23,
    ];
    let terms = id[..15].iter().enumerate().map(|(index, &byte)| {
        let rank = if byte > b'9' {
            value(byte) - 10
        } else {
            value(byte)
        };
        if index % 2 == 0 {
            ODD[rank as usize]
        } else {
            rank
        }
    });
    // Where two people would share a code, letters from L to V replace its digits.
    let has_digits = [6, 7, 9, 10, 12, 13, 14]
        .iter()
        .all(|&index| b"0123456789LMNPQRSTUV".contains(&id[index]));
    has_digits
        && b"ABCDEHLMPRST".contains(&id[8])
        && u32::from(id[15] - b'A') == terms.sum::<u32>() % 26
}

pub fn kr_rrn(id: &[u8]) -> bool {
    is_year_first(id)
        && ends_in(
            id,
            (11 - weigh(id, &[2, 3, 4, 5, 6, 7, 8, 9, 2, 3, 4, 5]) % 11) % 10,
        )
}

/// Ñ takes a place in the alphabet, after N.
pub fn mx_curp(id: &[u8]) -> bool {
    let terms = id[..17]
        .iter()
        .zip((2..=18).rev())
        .map(|(&byte, weight)| (value(byte) + u32::from(byte > b'N')) * weight);
    let states = b"ASBCBSCCCHCLCMCSDFDGGRGTHGJCMCMNMSNENLNTOCPLQRQTSLSPSRTCTLTSVZYNZS"
        .as_chunks::<2>()
        .0;
    states.contains(&[id[11], id[12]])
        && is_year_first(&id[4..])
        && b"HMX".contains(&id[10])
        && ends_in(id, (10 - terms.sum::<u32>() % 10) % 10)
}

/// Temporary numbers add 40 to the day or the month.
pub fn no_fodselsnummer(id: &[u8]) -> bool {
    is_date(pair(id, 4), pair(id, 2) % 40, pair(id, 0) % 40)
        && weigh(id, &[3, 7, 6, 1, 8, 9, 4, 5, 2, 1]).is_multiple_of(11)
        && weigh(id, &[5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

pub fn nz_ird(id: &[u8]) -> bool {
    let passes = [[3, 2, 7, 6, 5, 4, 3, 2], [7, 4, 3, 2, 5, 2, 7, 6]];
    let checks = passes.map(|weights| (11 - weigh(id, &weights[9 - id.len()..]) % 11) % 11);
    (10_000_000..150_000_000).contains(&number(id))
        && ends_in(id, checks[usize::from(checks[0] == 10)])
}

/// Each century adds 20 to the month.
pub fn pl_pesel(id: &[u8]) -> bool {
    is_date(pair(id, 0), pair(id, 2) % 20, pair(id, 4))
        && weigh(id, &[1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

pub fn pt_cc(id: &[u8]) -> bool {
    let terms = id
        .iter()
        .rev()
        .enumerate()
        .map(|(place, &byte)| match (place % 2, value(byte)) {
            (0, plain) => plain,
            (_, small @ ..5) => small * 2,
            (_, large) => large * 2 - 9,
        });
    terms.sum::<u32>().is_multiple_of(10)
}

pub fn ro_cnp(id: &[u8]) -> bool {
    let rest = weigh(id, &[2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9]) % 11;
    id[0] != b'0'
        && is_year_first(&id[1..])
        && matches!(pair(id, 7), 1..=48 | 51 | 52 | 70 | 80..=83)
        && ends_in(id, if rest == 10 { 1 } else { rest })
}

pub fn ru_inn(id: &[u8]) -> bool {
    const WEIGHTS: [u32; 11] = [3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8];
    let passes = |id: &[u8]| ends_in(id, weigh(id, &WEIGHTS[12 - id.len()..]) % 11 % 10);
    passes(id) && (id.len() == 10 || passes(&id[..11]))
}

/// Coordination numbers add 60 to the day.
pub fn se_personnummer(id: &[u8]) -> bool {
    let (century, id) = id.split_at(id.len() - 10);
    matches!(century, b"" | b"18" | b"19" | b"20")
        && is_date(pair(id, 0), pair(id, 2), pair(id, 4) % 60)
        && luhn(id)
}

pub fn sg_nric(id: &[u8]) -> bool {
    let (letters, offset) = match id[0] {
        b'S' => (b"JZIHGFEDCBA", 0),
        b'T' => (b"JZIHGFEDCBA", 4),
        b'F' => (b"XWUTRQPNMLK", 0),
        b'G' => (b"XWUTRQPNMLK", 4),
        b'M' => (b"XWUTRQPNJLK", 3),
        _ => return false,
    };
    id[8] == letters[(weigh(&id[1..], &[2, 7, 6, 5, 4, 3, 2]) + offset) as usize % 11]
}

/// The same number serves all of the former Yugoslavia.
pub fn si_emso(id: &[u8]) -> bool {
    let check = (11 - weigh(id, &[7, 6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) % 11) % 11 % 10;
    is_date(number(&id[4..7]) as u32, pair(id, 2), pair(id, 0)) && ends_in(id, check)
}

pub fn tr_tckimlik(id: &[u8]) -> bool {
    id[0] != b'0'
        && ends_in(&id[..10], weigh(id, &[7, 9, 7, 9, 7, 9, 7, 9, 7]) % 10)
        && ends_in(id, weigh(id, &[1; 10]) % 10)
}

pub fn tw_id(id: &[u8]) -> bool {
    let county = (10..)
        .zip(b"ABCDEFGHJKLMNPQRSTUVXYWZIO")
        .find(|(_, letter)| **letter == id[0])
        .map_or(0, |(code, _)| code);
    b"1289".contains(&id[1])
        && (county / 10 + county % 10 * 9 + weigh(&id[1..], &[8, 7, 6, 5, 4, 3, 2, 1, 1]))
            .is_multiple_of(10)
}
