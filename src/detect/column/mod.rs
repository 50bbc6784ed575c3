//! Column name → class, from the parts of the name.
//!
//! A list of whole names would miss the next schema's `BillToFirstNm`. So a name is read as words
//! with roles, and a few rules over the roles decide, in either word order.

mod terms;

pub(super) use terms::{Role, Terms};

use super::lexicon::{FILE_EXTENSION, Traits};
use super::{Category, ColumnClass, Finding, Kind};
use ColumnClass::{Harmless, IfPerson, Personal, Unknown};

/// SQL functions whose result tells nothing of any one value.
const COUNTING: [&str; 12] = [
    "count",
    "count_big",
    "count_if",
    "countif",
    "uniq",
    "approx_count_distinct",
    "length",
    "len",
    "char_length",
    "octet_length",
    "typeof",
    "exists",
];

pub(super) fn classify(name: &str, context: &[&str]) -> ColumnClass {
    // A URL or a file's path is no label, whatever words are in it.
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| Traits::of(extension.as_bytes()));
    if name.contains('/')
        && (name.contains("://") && name.contains(['?', '@'])
            || extension.is_some_and(|traits| traits.has(FILE_EXTENSION)))
    {
        return Unknown;
    }
    if let Some(class) = expression(name, context) {
        return class;
    }
    if let Some(kind) = other_identifier(name, context) {
        return sure(kind);
    }
    // In `customer.address.line1`, the qualifiers are context. In `Tel. No.` they are not.
    let is_path = !name.contains(". ") && !name.ends_with('.');
    let mut path = name.rsplit(|letter| is_path && letter == '.');
    let last = path.next().unwrap_or(name);
    let own = terms(last);
    // A parent and its key may spell one word of the vocabulary: `api` > `key`, `document` > `number`.
    if let Some(parent) = path.clone().chain(context.iter().copied()).next()
        && own.len() == 1
        && !matches!(own[0], Role::Id | Role::Name | Role::Field(_))
        && let whole @ [Role::Field(_) | Role::Weak(_)] = &*terms(&format!("{parent} {last}"))
    {
        return decide(whole);
    }
    // Wrappers such as `data` and `attributes` stand between a key and its real parent.
    let is_wrapper = |parent: &Terms| {
        parent
            .iter()
            .all(|role| matches!(role, Role::Content | Role::Plain))
    };
    let parents = path.chain(context.iter().copied()).take(4).map(terms);
    match in_context(own, &mut parents.filter(|parent| !is_wrapper(parent))) {
        // `last4` is no last name.
        IfPerson(_)
            if *own == [Role::Part] && name.ends_with(|last: char| last.is_ascii_digit()) =>
        {
            Unknown
        }
        Unknown if name.contains('.') => decide(&terms(name)),
        class => class,
    }
}

/// ISO 20022 puts a number of no standard scheme under `Othr` > `Id`, far from the tag that says whose.
fn other_identifier(name: &str, context: &[&str]) -> Option<Kind> {
    match (name, context) {
        ("Id", ["Othr", "PrvtId", ..]) => Some(Kind::NationalId),
        ("Id", ["Othr", "Id", owner, ..]) if owner.ends_with("Acct") => Some(Kind::BankAccount),
        _ => None,
    }
}

fn terms(name: &str) -> Terms {
    let mut terms = Terms::of(name.as_bytes()).without(|role| role == Role::Link);
    let meaning = if terms.contains(&Role::Slot)
        && terms
            .iter()
            .all(|role| matches!(role, Role::Slot | Role::Other))
    {
        Role::Other
    } else {
        Role::Thing
    };
    terms
        .iter_mut()
        .filter(|role| **role == Role::Slot)
        .for_each(|role| *role = meaning);
    terms
}

/// A header such as `CONCAT(first_name, ' ', last_name)` is as personal as the columns in it.
fn expression(name: &str, context: &[&str]) -> Option<ColumnClass> {
    let is_identifier = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    let arguments = match name.split_once('(') {
        Some((function, _))
            if COUNTING
                .iter()
                .any(|known| known.eq_ignore_ascii_case(function)) =>
        {
            return Some(Harmless);
        }
        Some((function, arguments)) if function.chars().all(is_identifier) => arguments,
        _ if name.contains("||") => name,
        _ => return None,
    };
    let columns = arguments
        .split(|letter| !is_identifier(letter))
        .filter(|word| !word.is_empty());
    columns
        .take(64)
        .map(|column| classify(column, context))
        .find(|class| class.is_sure())
}

/// Reads a name that says little by itself together with its parent: `card` > `number`.
fn in_context(own: Terms, parents: &mut dyn Iterator<Item = Terms>) -> ColumnClass {
    let alone = decide(&own);
    let completes = own.iter().all(|&role| {
        is_transparent(role)
            || matches!(
                role,
                Role::Date | Role::Amount | Role::Code | Role::Expiry | Role::Place
            )
    });
    let has_field = own
        .iter()
        .any(|role| matches!(role, Role::Weak(_) | Role::Field(_)));
    if alone.is_sure() || has_field || (alone == Harmless && !completes) {
        return alone;
    }
    let Some(parent) = parents.next() else {
        return alone;
    };
    // `name` > `first` and `names` > `value`; but a `name` has no say over its other children.
    let is_bare_name = *parent.without(is_transparent) == [Role::Name];
    if is_bare_name && !own.iter().all(|&role| is_transparent(role)) {
        return alone;
    }
    match (alone, decide(&parent.then(&own))) {
        (_, Personal(finding)) if !finding.is_tentative() => {
            Personal(Finding::new(finding.kind, "parent key"))
        }
        (IfPerson(_), Harmless) if parent.last() == Some(&Role::Thing) => Harmless,
        (Unknown, joined @ Personal(finding))
            if finding.kind != Kind::Name && !own.contains(&Role::Text) =>
        {
            joined
        }
        (Unknown, _) if is_bare_name => in_context(parent, parents),
        _ => alone,
    }
}

impl ColumnClass {
    /// Whether the name alone settles that the column is personal.
    pub fn is_sure(self) -> bool {
        matches!(self, Personal(finding) if !finding.is_tentative())
    }
}

fn is_transparent(role: Role) -> bool {
    matches!(
        role,
        Role::Plain | Role::Content | Role::Number | Role::Part
    )
}

fn sure(kind: Kind) -> ColumnClass {
    Personal(Finding::new(kind, "column name"))
}

fn tentative(kind: Kind) -> ColumnClass {
    Personal(Finding::tentative(kind))
}

fn decide(roles: &[Role]) -> ColumnClass {
    if roles.len() > 1 && roles[0] == Role::Flag {
        return Harmless;
    }
    // `address` yields to the field beside it, as in `email_address` and `adresse_ip`.
    let rank = |role: &Role| match role {
        Role::Field(Kind::Address) => Some(2),
        Role::Field(_) => Some(3),
        Role::Weak(_) => Some(1),
        _ => None,
    };
    let field = (0..roles.len())
        .filter(|&index| rank(&roles[index]).is_some())
        .max_by_key(|&index| rank(&roles[index]));
    let name = roles.iter().rposition(|&role| role == Role::Name);
    match (field.map(|index| (index, roles[index])), name) {
        (Some((index, Role::Field(kind))), _) => {
            of_field(kind, &roles[..index], &roles[index + 1..])
        }
        (_, Some(index)) => of_name(&roles[..index], &roles[index + 1..]),
        (Some((index, Role::Weak(kind))), _) => {
            match of_field(kind, &roles[..index], &roles[index + 1..]) {
                Personal(finding) if finding.kind == kind => tentative(kind),
                class => class,
            }
        }
        _ => of_other(roles),
    }
}

/// Whether a word that would make most fields harmless is part of this one: `birth_date`, `salary_amount`.
pub(super) fn belongs_to(role: Role, kind: Kind) -> bool {
    match role {
        Role::Date | Role::When => matches!(kind, Kind::Dob | Kind::Expiry),
        Role::Amount => kind == Kind::Salary,
        Role::Place => matches!(kind, Kind::BirthPlace | Kind::Nationality),
        Role::Text => matches!(kind, Kind::Medical | Kind::Health),
        Role::Code => !matches!(
            kind,
            Kind::Phone
                | Kind::Address
                | Kind::Email
                | Kind::CreditCard
                | Kind::Salary
                | Kind::JobTitle
        ),
        _ => is_transparent(role),
    }
}

fn of_field(kind: Kind, before: &[Role], after: &[Role]) -> ColumnClass {
    let beside = |role| before.contains(&role) || after.contains(&role);
    let kind = match kind {
        Kind::Dob if beside(Role::Place) => Kind::BirthPlace,
        Kind::Dob if beside(Role::Name) => Kind::Name,
        Kind::CreditCard if beside(Role::Expiry) && !beside(Role::Measure) => {
            return sure(Kind::Expiry);
        }
        Kind::CreditCard if beside(Role::Name) => return tentative(Kind::Name),
        kind => kind,
    };
    let is_document = kind.category() == Category::GovernmentIds;
    let mut is_certain = true;
    for &role in after.iter().filter(|&&role| !belongs_to(role, kind)) {
        match role {
            Role::Person | Role::Party | Role::Field(_) | Role::Doubtful(_) => {}
            Role::Name
                if !matches!(
                    kind,
                    Kind::AuthToken | Kind::Password | Kind::PrivateKey | Kind::Email
                ) => {}
            Role::Weak(other) if other == kind => {}
            Role::Weak(other @ Kind::AuthToken) => return tentative(other),
            Role::Name => return tentative(Kind::Name),
            Role::Other | Role::Place if kind == Kind::Name => {}
            Role::Id if is_document => is_certain = false,
            Role::Thing | Role::Other | Role::Cue(_) | Role::Weak(_) | Role::Flag => {
                is_certain = false
            }
            Role::Text => return Unknown,
            _ => return Harmless,
        }
    }
    match before.iter().rev().find(|&&role| !belongs_to(role, kind)) {
        Some(Role::Id) if before.len() == 1 && !is_document => return Harmless,
        Some(Role::Measure) if kind == Kind::Salary => return Harmless,
        Some(Role::Measure | Role::Date | Role::Code | Role::Amount | Role::Name | Role::Id)
            if before.len() == 1 && kind != Kind::Name =>
        {
            is_certain = false
        }
        // A repository has a `full_name` too.
        Some(Role::Thing) if kind == Kind::Name => is_certain = false,
        _ => {}
    }
    // `num_phones` is a count, `num_telefono` a phone.
    let may_count =
        before == [Role::Number] && matches!(kind, Kind::Phone | Kind::Address | Kind::Email);
    if is_certain && !may_count {
        sure(kind)
    } else {
        tentative(kind)
    }
}

/// Whose name it is: the nearest word before `name` says, or else the first one after it.
fn of_name(before: &[Role], after: &[Role]) -> ColumnClass {
    let is_fact = |role: &Role| {
        matches!(
            role,
            Role::About | Role::Measure | Role::Id | Role::Date | Role::When | Role::Code
        )
    };
    if after.iter().any(is_fact) {
        return Harmless;
    }
    let has_part = before.last() == Some(&Role::Part) || after.first() == Some(&Role::Part);
    let owner = before
        .iter()
        .rev()
        .chain(after)
        .find(|&&role| !is_transparent(role) && role != Role::Name);
    match owner {
        Some(Role::Person) => sure(Kind::Name),
        Some(Role::Thing) if has_part => tentative(Kind::Name),
        _ if has_part => sure(Kind::Name),
        None => IfPerson(Finding::new(Kind::Name, "column name")),
        Some(Role::Party | Role::Weak(_) | Role::About | Role::Text) => tentative(Kind::Name),
        Some(Role::Other | Role::Cue(_) | Role::Doubtful(_)) if before.contains(&Role::Person) => {
            tentative(Kind::Name)
        }
        Some(Role::Other | Role::Cue(_) | Role::Doubtful(_)) => Unknown,
        Some(_) => Harmless,
    }
}

/// A name with no field in it.
fn of_other(roles: &[Role]) -> ColumnClass {
    let mut telling = roles.iter().copied().filter(|&role| !is_transparent(role));
    let Some(head) = telling.next_back() else {
        let is_part = roles.contains(&Role::Part) && roles.len() == 1;
        return if is_part {
            IfPerson(Finding::new(Kind::Name, "column name"))
        } else {
            Unknown
        };
    };
    let opens_with_fact = matches!(
        roles[0],
        Role::Id | Role::Measure | Role::Date | Role::Code | Role::Amount
    );
    match head {
        Role::Text => Unknown,
        Role::Doubtful(kind) => match telling.next_back() {
            None => IfPerson(Finding::new(kind, "column name")),
            Some(Role::Person) => sure(kind),
            Some(_) => Unknown,
        },
        Role::Person if roles.last() == Some(&Role::Part) => sure(Kind::Name),
        Role::Person | Role::Party if opens_with_fact || roles.contains(&Role::Number) => Harmless,
        Role::Person | Role::Party => tentative(Kind::Name),
        Role::Other | Role::Cue(_) if opens_with_fact => Harmless,
        Role::Other | Role::Cue(_) => Unknown,
        _ if roles.last() == Some(&Role::Content) => Unknown,
        _ => Harmless,
    }
}
