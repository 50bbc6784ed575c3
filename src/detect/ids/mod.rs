//! Personal id numbers by country: how each is written, and its check.

mod checks;
mod forms;

pub(super) use checks::{is_barcode, luhn, remainder_97};

use super::text::{Compact, Text, number};
use super::value::Evidence;
use super::{Finding, Kind};
use crate::bytes::{self, Block, Classes};
use Kind::{Health, NationalId, ResidentId, Ssn, TaxId};
use checks::*;
use forms::Worth;

pub(super) struct Scheme {
    /// Country and scheme, named as python-stdnum names it where it has one.
    pub name: &'static str,
    pub kind: Kind,
    /// Written forms as `has_shape` reads them, separated by `|`. One that opens with `~` is
    /// `Worth::Loose`, and one that opens with `?` is `Worth::Bare`.
    forms: &'static str,
    /// Takes the number without punctuation, in the shape of one of the forms.
    check: fn(&[u8]) -> bool,
    /// Whether the check is selective enough for a column of bare numbers to prove anything.
    is_selective: bool,
}

const fn scheme(
    name: &'static str,
    kind: Kind,
    forms: &'static str,
    check: fn(&[u8]) -> bool,
) -> Scheme {
    Scheme {
        name,
        kind,
        forms,
        check,
        is_selective: true,
    }
}

/// A scheme with no check digit.
const fn unchecked(
    name: &'static str,
    kind: Kind,
    forms: &'static str,
    check: fn(&[u8]) -> bool,
) -> Scheme {
    Scheme {
        is_selective: false,
        ..scheme(name, kind, forms, check)
    }
}

#[rustfmt::skip]
pub(super) const SCHEMES: &[Scheme] = &[
    unchecked("us.ssn", Ssn, "999-99-9999|~999 99 9999|?999999999", us_ssn),
    unchecked("us.itin", TaxId, "999-99-9999|?999999999", us_itin),
    scheme("ae.eid", NationalId, "999-9999-9999999-9|?999999999999999", |n| n.starts_with(b"784") && luhn(n)),
    scheme("ar.cuit", TaxId, "99-99999999-9|99-99.999.999-9|?99999999999", ar_cuit),
    scheme("at.vnr", Ssn, "~9999 999999|?9999999999", at_vnr),
    scheme("au.tfn", TaxId, "~999 999 999|~999-999-999|?999999999", |n| weigh(n, &[1, 4, 3, 7, 5, 8, 6, 9, 10]).is_multiple_of(11)),
    scheme("au.medicare", Health, "~9999 99999 9|?9999999999", au_medicare),
    scheme("be.nn", NationalId, "99.99.99-999.99|99.99.99-999-99|~99 99 99 999 99|999999-999-99|999999-999.99|~999999 999 99|?99999999999", be_nn),
    scheme("bg.egn", NationalId, "~999999 999 9|?9999999999", bg_egn),
    scheme("br.cpf", TaxId, "999.999.999-99|999999999-99|?99999999999", br_cpf),
    scheme("br.pis", Ssn, "999.99999.99-9|?99999999999", |n| ends_in(n, (11 - weigh(n, &[3, 2, 9, 8, 7, 6, 5, 4, 3, 2]) % 11) % 11 % 10)),
    scheme("ca.sin", Ssn, "~999-999-999|~999 999 999|?999999999", |n| !matches!(n[0], b'0' | b'8') && luhn(n)),
    scheme("ca.bc_phn", Health, "~9999 999 999|?9999999999", |n| n[0] == b'9' && ends_in(n, (11 - weigh(n, &[0, 2, 4, 8, 5, 10, 9, 7, 3]) % 11) % 11)),
    scheme("ch.ssn", Ssn, "999.9999.9999.99|?9999999999999", |n| n.starts_with(b"756") && is_barcode(n)),
    scheme("cl.rut", NationalId, "99.999.999-X|9.999.999-X|~99999999-X|?9999999-X|?99999999X", cl_rut),
    scheme("cn.ric", NationalId, "99999999999999999X", cn_ric),
    scheme("cz.rc", NationalId, "999999/9999|?9999999999", cz_rc),
    scheme("de.idnr", TaxId, "~99 999 999 999|?99999999999", de_idnr),
    scheme("de.rvnr", Ssn, "99999999A999|99 999999 A 999", de_rvnr),
    unchecked("dk.cpr", NationalId, "~999999-9999|?9999999999", is_day_first),
    scheme("do.cedula", NationalId, "999-9999999-9|?99999999999", luhn),
    scheme("ec.ci", NationalId, "~999999999-9|?9999999999", |n| matches!(pair(n, 0), 1..=24 | 30 | 50) && n[2] <= b'6' && luhn(n)),
    scheme("ee.ik", NationalId, "?99999999999", baltic_code),
    unchecked("eg.nid", NationalId, "?99999999999999", |n| matches!(n[0], b'2' | b'3') && is_year_first(&n[1..])),
    scheme("es.dni", NationalId, "99999999A|99999999-A|99.999.999-A|~99999999 A", es_dni),
    scheme("es.nie", ResidentId, "A9999999A|A-9999999-A|A9999999-A|A-9999999A", es_nie),
    scheme("fi.hetu", NationalId, "999999-999X|999999+999X|999999A999X", fi_hetu),
    scheme("fr.nir", Ssn, "9 99 99 9X 999 999 99|9 99 99 9X999 999 99|9999999999999 99|9.99.99.9X.999.999.99|9-99-99-9X-999-999-99|999999A99999999|?999999999999999", fr_nir),
    scheme("fr.nif", TaxId, "99 99 999 999 999|?9999999999999", |n| n[0] <= b'3' && number(&n[..10]) % 511 == number(&n[10..])),
    scheme("gb.nhs", Health, "~999 999 9999|?999-999-9999|?9999999999", |n| weigh(n, &[10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)),
    scheme("gb.nino", Ssn, "~AA999999A|AA 99 99 99 A|~AA 999999 A", gb_nino),
    scheme("gb.utr", TaxId, "?99999 99999|?9999999999", |n| n[0] == b"21987654321"[weigh(&n[1..], &[6, 7, 8, 9, 10, 5, 4, 3, 2]) as usize % 11]),
    scheme("gr.amka", Ssn, "?99999999999", |n| is_day_first(n) && luhn(n)),
    scheme("hk.hkid", NationalId, "A999999(X)|?A999999X", hk_hkid),
    scheme("hr.oib", NationalId, "?99999999999", iso_mod_11_10),
    scheme("hu.taj", Ssn, "?999 999 999|?999-999-999|?999999999", |n| ends_in(n, weigh(n, &[3, 7, 3, 7, 3, 7, 3, 7]) % 10)),
    scheme("hu.tin", TaxId, "?9999999999", |n| n[0] == b'8' && ends_in(n, weigh(n, &[1, 2, 3, 4, 5, 6, 7, 8, 9]) % 11)),
    scheme("id.nik", NationalId, "?9999999999999999", |n| (11..=96).contains(&pair(n, 0)) && is_date(pair(n, 10), pair(n, 8), pair(n, 6) % 40)),
    scheme("ie.pps", Ssn, "~9999999A|9999999AA", ie_pps),
    scheme("il.idnr", NationalId, "~99999999-9|?999999999", luhn),
    scheme("in.aadhaar", NationalId, "~9999 9999 9999|~9999-9999-9999|?999999999999", |n| n[0] >= b'2' && !n.iter().eq(n.iter().rev()) && verhoeff(n)),
    scheme("in.epic", NationalId, "?AAA9999999", |n| luhn(&n[3..])),
    scheme("in.pan", TaxId, "AAAAA9999A", |n| b"ABCFGHJKLPT".contains(&n[3]) && number(&n[5..9]) != 0),
    scheme("ir.nid", NationalId, "999-999999-9|?9999999999", ir_nid),
    scheme("is.kennitala", NationalId, "999999-9999|?9999999999", is_kennitala),
    scheme("it.codicefiscale", TaxId, "AAAAAAXXAXXAXXXA", it_codicefiscale),
    scheme("jp.in", NationalId, "~9999 9999 9999|~9999-9999-9999|?999999999999", |n| ends_in(n, (11 - weigh(n, &[6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) % 11) % 11 % 10)),
    scheme("kr.rrn", NationalId, "999999-9999999|?9999999999999", kr_rrn),
    scheme("kz.iin", NationalId, "?999999999999", |n| is_year_first(n) && two_pass_check(n, 11).is_some_and(|check| ends_in(n, check))),
    scheme("lt.asmens", NationalId, "?99999999999", baltic_code),
    scheme("lv.pvn", NationalId, "999999-99999|?99999999999", |n| (n.starts_with(b"32") || is_day_first(n)) && ends_in(n, (1 + weigh(n, &[10, 5, 8, 4, 2, 1, 6, 3, 7, 9])) % 11 % 10)),
    scheme("mx.curp", NationalId, "AAAA999999AAAAAAX9", mx_curp),
    scheme("mx.rfc", TaxId, "~AAAA999999XXX|AAAA-999999-XXX|AAAA 999999 XXX", |n| is_year_first(&n[4..])),
    unchecked("my.nric", NationalId, "999999-99-9999|?999999999999", |n| is_year_first(n) && pair(n, 6) != 0),
    scheme("nl.bsn", NationalId, "9999.99.999|?999.999.999|?999999999", |n| ends_in(n, weigh(n, &[9, 8, 7, 6, 5, 4, 3, 2]) % 11)),
    scheme("no.fodselsnummer", NationalId, "999999 99999|999999-99999|?99999999999", no_fodselsnummer),
    scheme("nz.ird", TaxId, "~999-999-999|~99-999-999|?999999999|?99999999", nz_ird),
    unchecked("pk.cnic", NationalId, "99999-9999999-9|?9999999999999", |n| matches!(n[0], b'1'..=b'7')),
    scheme("pl.pesel", NationalId, "?99999999999", pl_pesel),
    scheme("pl.nip", TaxId, "999-999-99-99|999-99-99-999|?9999999999", |n| ends_in(n, weigh(n, &[6, 5, 7, 2, 3, 4, 5, 6, 7]) % 11)),
    scheme("pt.cc", NationalId, "99999999 9 AA9|999999999AA9|999999999 AA9", pt_cc),
    scheme("pt.nif", TaxId, "?999 999 999|?999999999", |n| n[0] != b'0' && ends_in(n, (11 - weigh(n, &[9, 8, 7, 6, 5, 4, 3, 2]) % 11) % 11 % 10)),
    scheme("ro.cnp", NationalId, "?9999999999999", ro_cnp),
    scheme("ru.inn", TaxId, "?999999999999|?9999999999", ru_inn),
    scheme("ru.snils", Ssn, "999-999-999 99|999-999-999-99|~999 999 999 99|?99999999999", |n| weigh(n, &[9, 8, 7, 6, 5, 4, 3, 2, 1]) % 101 % 100 == pair(n, 9)),
    unchecked("ru.passport", Kind::Passport, "~99 99 999999|?9999 999999", |n| pair(n, 0) > 0 && !(40..97).contains(&pair(n, 2))),
    scheme("sa.nid", NationalId, "?9999999999", |n| matches!(n[0], b'1' | b'2') && luhn(n)),
    scheme("se.personnummer", NationalId, "999999-9999|999999+9999|99999999-9999|?9999999999|?999999999999", se_personnummer),
    scheme("sg.nric", NationalId, "A9999999A", sg_nric),
    scheme("si.emso", NationalId, "?9999999999999", si_emso),
    scheme("th.pin", NationalId, "9-9999-99999-99-9|9 9999 99999 99 9|?9999999999999", |n| !matches!(n[0], b'0' | b'9') && ends_in(n, (11 - weigh(n, &[13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2]) % 11) % 10)),
    scheme("tr.tckimlik", NationalId, "?99999999999", tr_tckimlik),
    scheme("tw.id", NationalId, "~A999999999", tw_id),
    scheme("ua.rntrc", TaxId, "?9999999999", |n| ends_in(n, weigh(n, &[10, 5, 7, 9, 4, 6, 10, 5, 7]) % 11 % 10)),
    scheme("uy.ci", NationalId, "9.999.999-9|?99999999", |n| ends_in(n, (10 - weigh(n, &[2, 9, 8, 7, 6, 3, 4]) % 10) % 10)),
    scheme("za.idnr", NationalId, "999999 9999 99 9|999999 9999 999|?9999999999999", |n| is_year_first(n) && n[10] <= b'1' && luhn(n)),
];

/// Each scheme that accepts a number: its index, and what the number's form is worth.
fn accepting(written: &[u8], least: Worth) -> impl Iterator<Item = (usize, Worth)> {
    forms::matching(written).filter(move |&(scheme, worth)| {
        worth >= least && (SCHEMES[scheme].check)(&Compact::new(written))
    })
}

/// The scheme that a number shows by its form and check alone.
#[inline]
pub(super) fn evident(written: &[u8], evidence: Evidence) -> Option<Finding> {
    // No form that is evidence is shorter, and the one of bare digits is China's.
    if written.len() < 8 || (written.len() != 18 && bytes::all(written, Block::digits)) {
        return None;
    }
    // Versions and serial numbers often open with a date.
    let is_dated = written.starts_with(b"20")
        && written[..8].digit_count() == 8
        && is_year_first(&written[2..]);
    let least = if evidence == Evidence::Any && !is_dated {
        Worth::Loose
    } else {
        Worth::Distinct
    };
    let (scheme, _) = accepting(written, least).next()?;
    Some(Finding::new(SCHEMES[scheme].kind, SCHEMES[scheme].name))
}

/// Whether a number is valid under any scheme of these kinds, for one that a nearby word has hinted at.
pub(super) fn is_valid(kinds: &[Kind], written: &[u8]) -> bool {
    accepting(written, Worth::Bare).any(|(scheme, _)| kinds.contains(&SCHEMES[scheme].kind))
}

/// One bit for each scheme whose column the value counts towards.
pub(super) fn supported(written: &[u8]) -> u128 {
    let telling = accepting(written, Worth::Bare)
        .filter(|&(scheme, worth)| worth > Worth::Bare || SCHEMES[scheme].is_selective);
    telling.fold(0, |bits, (scheme, _)| bits | 1 << scheme)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by `tests/score/vectors.py`: a scheme, python-stdnum's verdict, then numbers.
    const VECTORS: &str = include_str!("../../../tests/score/vectors/ids.txt");

    fn accepts(name: &str, number: &str) -> bool {
        accepting(number.as_bytes(), Worth::Bare).any(|(scheme, _)| SCHEMES[scheme].name == name)
    }

    #[test]
    fn checks_agree_with_python_stdnum() {
        let mut disagreements = Vec::new();
        for line in VECTORS.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split(' ');
            let (name, verdict) = (words.next().unwrap(), words.next().unwrap());
            disagreements.extend(
                words
                    .filter(|number| accepts(name, number) != (verdict == "valid"))
                    .map(|number| format!("{name} {verdict} {number}")),
            );
        }
        assert_eq!(disagreements, [""; 0]);
    }

    #[test]
    fn schemes_outside_python_stdnum_accept_a_specimen_and_refuse_a_slip() {
        for (name, valid, slip) in [
            ("ae.eid", "784-1980-1234567-8", "784-1980-1234567-9"),
            ("au.medicare", "2123 45670 1", "2123 45671 1"),
            ("br.pis", "120.56412.54-5", "120.56412.54-6"),
            ("de.rvnr", "15070649C103", "15070649C104"),
            ("eg.nid", "29001011234567", "29013011234567"),
            ("gb.nino", "AB123456C", "DQ123456C"),
            ("hk.hkid", "A123456(3)", "A123456(4)"),
            ("hu.taj", "123456788", "123456789"),
            ("hu.tin", "8071592153", "8071592154"),
            ("ir.nid", "0499370899", "0499370898"),
            ("kz.iin", "900101300126", "900101300127"),
            ("ru.passport", "45 09 123456", "45 59 123456"),
            ("ru.snils", "112-233-445 95", "112-233-445 96"),
            ("sa.nid", "1000000008", "1000000009"),
            ("sg.nric", "S1234567D", "S1234567E"),
            ("tw.id", "A123456789", "A123456788"),
            ("uy.ci", "1.234.567-2", "1.234.567-3"),
        ] {
            assert!(accepts(name, valid) && !accepts(name, slip), "{name}");
        }
    }

    #[test]
    fn no_check_panics_on_any_value_of_its_forms() {
        let mut state = 1u32;
        let mut pick = |choices: &[u8]| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            choices[(state >> 16) as usize % choices.len()]
        };
        let alphabet = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        for scheme in SCHEMES {
            let mut accepted = 0;
            for form in scheme.forms.split('|').cycle().take(60_000) {
                let written: Vec<u8> = (form.trim_start_matches(['?', '~']).bytes())
                    .map(|byte| match byte {
                        b'9' => pick(&alphabet[..10]),
                        b'A' => pick(&alphabet[10..]),
                        b'X' => pick(alphabet),
                        _ => byte,
                    })
                    .collect();
                accepted += usize::from((scheme.check)(&Compact::new(&written)));
            }
            assert!(
                !scheme.is_selective || accepted < 30_000,
                "{} accepts most values",
                scheme.name
            );
        }
    }

    #[test]
    fn the_docs_list_every_scheme() {
        let docs = include_str!("../../../docs/detection.md");
        for scheme in SCHEMES {
            assert!(
                docs.contains(&format!("`{}`", scheme.name)),
                "{}",
                scheme.name
            );
        }
    }
}
