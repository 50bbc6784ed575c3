//! The table of kinds. Redaction, `gate scan` and the reference in the docs all read it.

/// A kind of personal data. One kind has one label, whichever rule found it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    Name,
    Salutation,
    Gender,
    Nationality,
    Demographic,
    NationalId,
    TaxId,
    Visa,
    ResidentId,
    ImmigrationId,
    Passport,
    License,
    Ssn,
    Email,
    Phone,
    Dob,
    BirthPlace,
    Address,
    Gps,
    CreditCard,
    Cvv,
    Iban,
    Swift,
    BankAccount,
    Expiry,
    Salary,
    JobTitle,
    Medical,
    Health,
    Npi,
    Username,
    AuthToken,
    Password,
    PrivateKey,
    MacAddress,
    Ip,
    DeviceId,
    Biometric,
    NextOfKin,
    EmergencyContact,
    /// A value that must be hidden though nothing says what it is.
    Unlabelled,
    /// One of the user's patterns or denylist entries; `Detector::label` names it.
    Custom(u16),
}

/// A group of kinds. The order is that of reports.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Category {
    Names,
    Demographics,
    GovernmentIds,
    Contact,
    DateOfBirth,
    LocationOfBirth,
    Location,
    Financial,
    Employment,
    Health,
    Online,
    Biometric,
    Family,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Sensitivity {
    Unknown,
    Standard,
    Elevated,
    Critical,
}

/// One row of [`KINDS`].
#[derive(Debug)]
pub struct KindInfo {
    pub kind: Kind,
    /// The word in the placeholder, and the heading of its column words in `data/languages/`.
    pub label: &'static str,
    pub category: Category,
    /// How a value is recognised without a column name, in the words of the docs.
    pub value_rule: &'static str,
}

const fn row(
    kind: Kind,
    label: &'static str,
    category: Category,
    value_rule: &'static str,
) -> KindInfo {
    KindInfo {
        kind,
        label,
        category,
        value_rule,
    }
}

const LABELLED: &str = "after its label";
const SCHEME: &str = "a national scheme, or after its label";

#[rustfmt::skip]
pub const KINDS: &[KindInfo] = &[
    row(Kind::Name, "name", Category::Names, "a cue, the name lists, or seen earlier in a name column"),
    row(Kind::Salutation, "salutation", Category::Names, LABELLED),
    row(Kind::Gender, "gender", Category::Demographics, LABELLED),
    row(Kind::Nationality, "nationality", Category::Demographics, LABELLED),
    row(Kind::Demographic, "demographic", Category::Demographics, LABELLED),
    row(Kind::NationalId, "national_id", Category::GovernmentIds, SCHEME),
    row(Kind::TaxId, "tax_id", Category::GovernmentIds, SCHEME),
    row(Kind::Visa, "visa", Category::GovernmentIds, LABELLED),
    row(Kind::ResidentId, "resident_id", Category::GovernmentIds, SCHEME),
    row(Kind::ImmigrationId, "immigration_id", Category::GovernmentIds, LABELLED),
    row(Kind::Passport, "passport", Category::GovernmentIds, LABELLED),
    row(Kind::License, "license", Category::GovernmentIds, LABELLED),
    row(Kind::Ssn, "ssn", Category::GovernmentIds, SCHEME),
    row(Kind::Email, "email", Category::Contact, "mailbox and domain, in any script"),
    row(Kind::Phone, "phone", Category::Contact, "calling code and length, or national punctuation"),
    row(Kind::Dob, "dob", Category::DateOfBirth, "a date after a word of birth"),
    row(Kind::BirthPlace, "lob", Category::LocationOfBirth, LABELLED),
    row(Kind::Address, "address", Category::Location, "a street word with a house number"),
    row(Kind::Gps, "gps", Category::Location, "a latitude and longitude of four decimals or more"),
    row(Kind::CreditCard, "credit_card", Category::Financial, "Luhn, with an issuer's range and length"),
    row(Kind::Cvv, "cvv", Category::Financial, LABELLED),
    row(Kind::Iban, "iban", Category::Financial, "the country's length and mod 97"),
    row(Kind::Swift, "swift", Category::Financial, LABELLED),
    row(Kind::BankAccount, "bank_account", Category::Financial, LABELLED),
    row(Kind::Expiry, "expiry", Category::Financial, LABELLED),
    row(Kind::Salary, "salary", Category::Employment, LABELLED),
    row(Kind::JobTitle, "job_title", Category::Employment, LABELLED),
    row(Kind::Medical, "medical", Category::Health, LABELLED),
    row(Kind::Health, "health", Category::Health, SCHEME),
    row(Kind::Npi, "npi", Category::Health, LABELLED),
    row(Kind::Username, "username", Category::Online, LABELLED),
    row(Kind::AuthToken, "auth_token", Category::Online, "a service's prefix, a JWT, or an assignment"),
    row(Kind::Password, "password", Category::Online, "a password hash, a URL's password, or an assignment"),
    row(Kind::PrivateKey, "private_key", Category::Online, "a PEM, OpenSSH or PGP block"),
    row(Kind::MacAddress, "mac_address", Category::Online, "six pairs of hex digits"),
    row(Kind::Ip, "ip", Category::Online, "a public IPv4 or IPv6 address"),
    row(Kind::DeviceId, "id", Category::Online, LABELLED),
    row(Kind::Biometric, "biometric", Category::Biometric, LABELLED),
    row(Kind::NextOfKin, "next_of_kin", Category::Family, LABELLED),
    row(Kind::EmergencyContact, "emergency_contact", Category::Family, LABELLED),
    row(Kind::Unlabelled, "value", Category::Other, "being quoted from a row in a database's error"),
];

impl Kind {
    /// The row of a built-in kind.
    pub fn info(self) -> Option<&'static KindInfo> {
        KINDS.iter().find(|info| info.kind == self)
    }

    pub fn from_label(label: &str) -> Option<Kind> {
        KINDS
            .iter()
            .find(|info| info.label == label)
            .map(|info| info.kind)
    }

    pub fn category(self) -> Category {
        self.info().map_or(Category::Other, |info| info.category)
    }

    /// Whether a column of this kind shows that its row is about a person.
    pub fn marks_person(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            Address
                | Gps
                | Swift
                | Expiry
                | AuthToken
                | Password
                | PrivateKey
                | MacAddress
                | Ip
                | DeviceId
                | Unlabelled
                | Custom(_)
        )
    }
}

impl Category {
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    pub fn sensitivity(self) -> Sensitivity {
        self.describe().1
    }

    fn describe(self) -> (&'static str, Sensitivity) {
        use Sensitivity::*;
        match self {
            Self::Names => ("Names", Elevated),
            Self::Demographics => ("Demographics", Standard),
            Self::GovernmentIds => ("Government IDs", Critical),
            Self::Contact => ("Contact", Elevated),
            Self::DateOfBirth => ("Date of birth", Elevated),
            Self::LocationOfBirth => ("Location of birth", Elevated),
            Self::Location => ("Address & location", Standard),
            Self::Financial => ("Financial", Critical),
            Self::Employment => ("Employment", Elevated),
            Self::Health => ("Health & medical", Critical),
            Self::Online => ("Online & technical", Standard),
            Self::Biometric => ("Biometric", Critical),
            Self::Family => ("Family & relationships", Elevated),
            Self::Other => ("Other", Unknown),
        }
    }
}

impl Sensitivity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Standard => "standard",
            Self::Elevated => "elevated",
            Self::Critical => "critical",
        }
    }
}
