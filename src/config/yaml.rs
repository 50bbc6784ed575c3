//! Reads a YAML file into a schema, with errors that name the line and quote no value.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_saphyr::{Error as YamlError, MessageFormatter, UserMessageFormatter};

const MAX_BYTES: u64 = 4 << 20;

/// A file that gate cannot use as it stands.
#[derive(Debug)]
pub struct ConfigError {
    /// What is wrong, as the start of a sentence that ends with the place.
    pub problem: String,
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: Option<Box<dyn std::error::Error + Send + Sync>>,
    pub hint: String,
}

impl ConfigError {
    /// A problem in the file at `path`.
    pub fn new(problem: impl Into<String>, path: &Path, line: Option<u64>) -> Self {
        Self {
            problem: problem.into(),
            path: path.to_owned(),
            line,
            cause: None,
            hint: "fix the file; gate forwards nothing until then".to_owned(),
        }
    }

    /// Gives the reason.
    pub fn because(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in `{}`", self.problem, self.path.display())?;
        self.line
            .map_or(Ok(()), |line| write!(formatter, ", line {line}"))
    }
}

impl std::error::Error for ConfigError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Reads the file at `path`. `None` means that there is no such file; an empty one gives the default.
pub fn read_yaml<T: DeserializeOwned + Default>(path: &Path) -> Result<Option<T>, ConfigError> {
    read_bytes(path)?
        .map(|bytes| parse_yaml(&bytes, path))
        .transpose()
}

pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, ConfigError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Ok(length) if length as u64 > MAX_BYTES => {
            let problem = format!("more than {} MiB of settings", MAX_BYTES >> 20);
            Err(ConfigError::new(problem, path, None))
        }
        Ok(_) => Ok(Some(bytes)),
        // A link to nowhere was meant to be a config, so it is not the same as having none.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Err(error) => Err(ConfigError::new("cannot read the settings", path, None)
            .because(error)
            .hint("make it a file that you can read, or remove it")),
    }
}

/// Parses the content of a file: UTF-8, or UTF-16 with its byte order mark. `path` is for errors.
pub fn parse_yaml<T: DeserializeOwned + Default>(
    bytes: &[u8],
    path: &Path,
) -> Result<T, ConfigError> {
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    // The parser would call this an I/O error, and give no line.
    if !is_utf16 && let Err(error) = str::from_utf8(bytes) {
        let line = memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1;
        let error = ConfigError::new("text that is not UTF-8", path, Some(line as u64));
        return Err(error.hint("save the file as UTF-8"));
    }
    serde_saphyr::from_reader::<_, Option<T>>(bytes)
        .map(Option::unwrap_or_default)
        .map_err(|error| explain(&error, path))
}

/// For `deserialize_with`: a section whose lines are all commented out is an empty one.
pub fn default_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The parser's own report shows the lines around a mistake, which may hold a password.
fn explain(error: &YamlError, path: &Path) -> ConfigError {
    let line = error.location().map(|location| location.line());
    let problem = |problem: &str| ConfigError::new(problem, path, line);
    match error.original_error() {
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => problem(&format!("unknown key `{field}`")).hint(suggest(field, expected)),
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => problem("unknown choice").hint(suggest(variant, expected)),
        YamlError::SerdeMissingField { field, .. } => {
            problem(&format!("the key `{field}` is missing"))
        }
        YamlError::SerdeInvalidType { expected, .. }
        | YamlError::SerdeInvalidValue { expected, .. } => {
            problem("wrong kind of value").because(format!("expected {expected}"))
        }
        other => {
            problem("invalid YAML").because(UserMessageFormatter.format_message(other).into_owned())
        }
    }
}

fn suggest(given: &str, known: &[&str]) -> String {
    let given = given.to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, name), name))
        .max_by(|left, right| left.0.total_cmp(&right.0));
    match nearest {
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean `{name}`?"),
        _ => format!("expected one of `{}`", known.join("`, `")),
    }
}
