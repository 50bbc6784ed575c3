//! Rules for the commonest kinds, in English.

use memchr::memmem;

use super::{ColumnClass, Finding, Kind, Match};

pub(super) fn classify(name: &str) -> ColumnClass {
    let name = name.to_lowercase().replace([' ', '_', '-'], "");
    let ends = |words: &[&str]| words.iter().any(|word| name.ends_with(word));
    let kind = if ends(&["firstname", "lastname", "fullname", "surname", "toname"]) {
        Kind::Name
    } else if ends(&["email", "emails", "emailaddress"]) {
        Kind::Email
    } else if ends(&["phone", "phonenumber", "mobile"]) {
        Kind::Phone
    } else if ends(&["address", "street"]) {
        Kind::Address
    } else if ends(&["dob", "birthdate", "dateofbirth"]) {
        Kind::Dob
    } else if ends(&["taxid"]) {
        Kind::TaxId
    } else if ends(&["ssn"]) {
        Kind::Ssn
    } else if ends(&["cardnumber"]) {
        Kind::CreditCard
    } else if ends(&["iban"]) {
        Kind::Iban
    } else if name == "name" {
        return ColumnClass::IfPerson(Finding::new(Kind::Name, "column name"));
    } else if ends(&["id", "count", "status", "price"]) {
        return ColumnClass::Harmless;
    } else {
        return ColumnClass::Unknown;
    };
    ColumnClass::Personal(Finding::new(kind, "column name"))
}

pub(super) fn find(text: &[u8], matches: &mut Vec<Match>) {
    let inside = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._+-".contains(byte);
    for at in memchr::memchr_iter(b'@', text) {
        let start = at - text[..at].iter().rev().take_while(inside).count();
        let end = at + 1 + text[at + 1..].iter().take_while(inside).count();
        if start < at && text[at..end].contains(&b'.') {
            matches.push(Match::certain(
                start,
                end,
                Finding::new(Kind::Email, "email"),
            ));
        }
    }
}

impl Kind {
    /// Whether a value in a column of this kind stays all the same.
    pub fn spares(self, value: &[u8]) -> bool {
        matches!(
            value,
            b"" | b"NULL" | b"null" | b"None" | b"\\N" | b"true" | b"false"
        )
    }
}

/// Evidence on one column, from its first values.
#[derive(Default, Debug)]
pub struct Profile {
    seen: usize,
    names: usize,
}

impl Profile {
    pub const WINDOW: usize = 32;

    pub fn observe(&mut self, value: &[u8]) -> bool {
        let is_name = reads_as_person(value);
        self.seen += 1;
        self.names += usize::from(is_name);
        is_name
    }

    pub fn is_settled(&self) -> bool {
        self.seen >= Self::WINDOW || self.names < self.seen
    }

    pub fn verdict(&self) -> Option<Finding> {
        self.suspicion().filter(|_| self.names >= 3)
    }

    pub fn suspicion(&self) -> Option<Finding> {
        (self.names > 0 && self.names == self.seen)
            .then_some(Finding::new(Kind::Name, "column of names"))
    }
}

pub fn guess(value: &[u8]) -> Option<Finding> {
    let text = str::from_utf8(value).ok()?;
    let is_name = text
        .split(' ')
        .all(|word| word.starts_with(char::is_uppercase));
    is_name.then_some(Finding::new(Kind::Name, "shaped like a name"))
}

pub fn reads_as_person(value: &[u8]) -> bool {
    [&b"Mr. "[..], b"Mrs. ", b"Ms. ", b"Dr. "]
        .iter()
        .any(|title| value.starts_with(title))
}

/// Bounded memory of the names masked so far in one output.
#[derive(Default, Debug)]
pub struct SeenNames(Vec<Vec<u8>>);

impl SeenNames {
    pub fn remember(&mut self, name: &[u8]) {
        if self.0.len() < 64 && name.len() > 4 {
            self.0.push(name.to_vec());
        }
    }

    pub fn find(&self, text: &[u8], matches: &mut Vec<Match>) {
        let finding = Finding::new(Kind::Name, "name seen earlier");
        for name in &self.0 {
            matches.extend(
                memmem::find_iter(text, name)
                    .map(|start| Match::certain(start, start + name.len(), finding)),
            );
        }
    }
}

pub fn opens_key_block(line: &[u8]) -> bool {
    memmem::find(line, b"-----BEGIN").is_some() && memmem::find(line, b"PRIVATE KEY").is_some()
}

pub fn closes_key_block(line: &[u8]) -> bool {
    memmem::find(line, b"-----END").is_some()
}
