//! The checked and compiled form of the config, which the pipeline runs on.

use std::collections::BTreeSet;
use std::path::Path;

use serde_saphyr::Spanned;

use super::hash_key::{HashKey, KeySource};
use super::schema::Pii;
use super::{Action, Config, ConfigError, Template, Tools, WildcardPolicy, parse_yaml};
use crate::detect::{Detector, Pattern, Settings};

const DEFAULT_MAX_PAYLOAD_BYTES: usize = 64 << 20;

/// What to mask and how to show it.
pub struct Policy {
    /// False passes everything through.
    pub enabled: bool,
    pub detector: Detector,
    pub template: Template,
    pub include_summary: bool,
    /// Whether each response is noted in the log.
    pub keeps_stats: bool,
    /// Placeholders carry a keyed hash of their value.
    pub hash_values: bool,
    pub key_source: KeySource,
    pub action: Action,
    pub wildcard_policy: WildcardPolicy,
    pub redact_tool_results: bool,
    pub max_payload_bytes: usize,
    pub tools: Tools,
    /// Settings that were accepted but will not do what they ask.
    pub warnings: Vec<String>,
}

impl Policy {
    /// The user's policy, or the default one if there is no config file.
    pub fn load() -> Result<Self, ConfigError> {
        Self::compile(Config::load()?)
    }

    /// The policy that a `config.yaml` with this text gives.
    pub fn from_yaml(text: &str) -> Result<Self, ConfigError> {
        let path = Path::new("config.yaml");
        Self::compile(Config {
            path: path.to_owned(),
            ..parse_yaml(text.as_bytes(), path)?
        })
    }

    /// The key for `hash_values`, made on first use, or why there is none.
    pub fn hash_key(&self) -> Result<&HashKey, &str> {
        self.key_source.key()
    }

    /// Checks a config and compiles its patterns.
    pub fn compile(mut config: Config) -> Result<Self, ConfigError> {
        let Some(team) = config.team.take() else {
            return Self::compile_merged(config);
        };
        // A merged value does not know its file, so a mistake is looked for in the team's first.
        let mut policy =
            Self::compile_merged(config).map_err(|error| team.check().err().unwrap_or(error))?;
        let waiting: BTreeSet<_> = team.waiting.iter().map(|part| part.key.as_str()).collect();
        if !waiting.is_empty() {
            policy.warnings.push(format!(
                "these parts of `{}` wait for a person to run `gate config --sync`: {}",
                team.file.path.display(),
                Vec::from_iter(waiting).join(", ")
            ));
        }
        Ok(policy)
    }

    fn compile_merged(config: Config) -> Result<Self, ConfigError> {
        let Config { pii, mcp, path, .. } = &config;
        let template = match &pii.redaction {
            Some(text) => Template::parse(&text.value)
                .map_err(|why| invalid("pii.redaction", text, path).because(why))?,
            None => Template::default(),
        };
        let max_payload_bytes = match &mcp.max_payload_bytes {
            Some(limit) if limit.value == 0 => {
                let error = invalid("mcp.max_payload_bytes", limit, path);
                return Err(error.because("no message fits in 0 bytes"));
            }
            Some(limit) => limit.value,
            None => DEFAULT_MAX_PAYLOAD_BYTES,
        };
        Ok(Self {
            enabled: config.enabled,
            detector: detector(pii, path)?,
            template,
            include_summary: pii.include_summary.unwrap_or(true),
            hash_values: pii.hash_values,
            key_source: KeySource::new(pii.hash_salt.as_deref(), path),
            keeps_stats: config.stats.enabled.unwrap_or(true),
            action: pii.action,
            wildcard_policy: pii.wildcard_policy,
            redact_tool_results: mcp.redact_tool_results.unwrap_or(true),
            max_payload_bytes,
            warnings: warnings(&config)?,
            tools: config.tools,
        })
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::compile(Config::default()).expect("the default config sets nothing to check")
    }
}

fn detector(pii: &Pii, path: &Path) -> Result<Detector, ConfigError> {
    let fraction = |key: &str, number: &Spanned<f64>| {
        if (0.0..=1.0).contains(&number.value) {
            Ok(number.value)
        } else {
            Err(invalid(key, number, path).because("expected a number from 0 to 1"))
        }
    };
    let mut settings = Settings {
        column_denylist: [&pii.column_denylist[..], &pii.column_names].concat(),
        column_allowlist: pii.column_allowlist.clone(),
        ..Settings::default()
    };
    // These names become labels, and so part of the output.
    let mut labels = pii.patterns.keys().chain(&settings.column_denylist);
    if let Some(label) = labels.find(|label| label.contains(char::is_control)) {
        let line = pii.patterns.get(label).map(|it| it.regex.referenced.line());
        let error = ConfigError::new(format!("invalid name `{label}`"), path, line);
        return Err(error.because("it holds a line break or another control character"));
    }
    if let Some(threshold) = &pii.confidence_threshold {
        settings.confidence_threshold = fraction("pii.confidence_threshold", threshold)?;
    }
    if let Some(boost) = &pii.column_name_boost {
        settings.column_name_boost = fraction("pii.column_name_boost", boost)?;
    }
    for (name, pattern) in &pii.patterns {
        let key = format!("pii.patterns.{name}.confidence");
        settings.patterns.push(Pattern {
            name: name.clone(),
            regex: pattern.regex.value.clone(),
            confidence: fraction(&key, &pattern.confidence)?,
        });
    }
    Detector::new(settings).map_err(|error| {
        let pattern = pii.patterns.get(&error.name);
        let line = pattern.map(|pattern| pattern.regex.referenced.line());
        // The regex crate draws the pattern over several lines, and ends with the reason.
        let drawing = error.source.to_string();
        let reason = drawing.lines().next_back().unwrap_or_default();
        ConfigError::new(format!("invalid pattern `{}`", error.name), path, line)
            .because(reason.trim_start_matches("error: "))
    })
}

fn warnings(config: &Config) -> Result<Vec<String>, ConfigError> {
    let mut warnings = Vec::new();
    if let Some(minimum) = &config.min_gate_version {
        let wanted = version_numbers(&minimum.value).ok_or_else(|| {
            invalid("min_gate_version", minimum, &config.path)
                .because("expected a version such as 1.2.3")
        })?;
        let ours = env!("CARGO_PKG_VERSION");
        if Some(wanted) > version_numbers(ours) {
            let wanted = &minimum.value;
            warnings.push(format!("the config asks for gate {wanted}; this is {ours}"));
        }
    }
    Ok(warnings)
}

fn version_numbers(version: &str) -> Option<Vec<u64>> {
    let release = version.trim_start_matches('v').split(['-', '+']).next()?;
    release.split('.').map(|part| part.parse().ok()).collect()
}

fn invalid<T>(key: &str, value: &Spanned<T>, path: &Path) -> ConfigError {
    let line = Some(value.referenced.line());
    ConfigError::new(format!("invalid `{key}`"), path, line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        let error = Policy::from_yaml(text).err().expect("the config is broken");
        let cause = error.cause.as_ref().map(ToString::to_string);
        format!("{error} / {} / {}", cause.unwrap_or_default(), error.hint)
    }

    #[test]
    fn files_that_set_nothing_give_the_defaults() {
        for text in [
            "",
            "\n",
            "\u{feff}",
            "# only a comment\r\n",
            "---\n",
            "{}",
            "tools:\npii:\nmcp:\nstats:\n",
            "pii:\n  column_denylist:\n  patterns:\n  hash_salt: ''\n",
        ] {
            let policy = Policy::from_yaml(text).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert!(policy.enabled && policy.include_summary && policy.warnings.is_empty());
            assert_eq!(policy.template, Template::default());
        }
    }

    #[test]
    fn every_key_is_read() {
        let policy = Policy::from_yaml(
            "\u{feff}enabled: false\r
min_gate_version: 99.0.0\r
tools:\r
  psql: {sql_arg: -c, extra_args: [--csv, -p, 5433], pipe: cat, json_tool: j, json_sql_path: a.b}\r
  curl: false\r
  mine:\r
pii:\r
  column_denylist: [a]\r
  column_names: [b]\r
  column_allowlist: [c]\r
  action: reject\r
  wildcard_policy: reject\r
  patterns: {staff_id: {regex: 'E\\d+', confidence: 1}}\r
  confidence_threshold: 0.5\r
  column_name_boost: 0\r
  redaction: <{type}>\r
  include_summary: false\r
  hash_values: true\r
  hash_salt: x\r
mcp: {redact_tool_results: false, max_payload_bytes: 5242880}\r
stats: {enabled: true}\r
",
        )
        .unwrap();
        assert!(!policy.enabled && !policy.include_summary && !policy.redact_tool_results);
        assert_eq!(policy.action, Action::Reject);
        assert_eq!(policy.wildcard_policy, WildcardPolicy::Reject);
        assert_eq!(policy.max_payload_bytes, 5_242_880);
        assert_eq!(policy.template.before, "<");
        let psql = policy.tools.get("psql").unwrap();
        assert_eq!(psql.extra_args, ["--csv", "-p", "5433"]);
        assert_eq!(policy.tools.protects("curl"), Some(false));
        assert_eq!(policy.tools.protects("mine"), Some(true));
        assert_eq!(policy.tools.protects("ls"), None);
        assert_eq!(policy.warnings.len(), 1);
    }

    #[test]
    fn mistakes_name_their_line() {
        for (text, expected) in [
            (
                "pii:\n  colum_denylist: [a]\n",
                ["line 2", "did you mean `column_denylist`?"],
            ),
            (
                "tools:\n  psql:\n    sqlarg: -c\n",
                ["line 3", "did you mean `sql_arg`?"],
            ),
            ("enabled: true\nzzz: 1\n", ["line 2", "`enabled`, `tools`"]),
            ("\npii: {column_denylist: [a\n", ["line", "invalid YAML"]),
            ("pii:\n  action: Reject\n", ["line 2", "`reject`?"]),
            (
                "pii:\n  patterns: {\"a\\n\": {regex: x, confidence: 1}}",
                ["line 2", "line break"],
            ),
            ("pii: {}\npii: {}\n", ["line 2", "duplicate"]),
            ("pii:\n  confidence_threshold: 80\n", ["line 2", "0 to 1"]),
            ("pii:\n  redaction: '{type}'\n", ["line 2", "of its own"]),
            (
                "pii:\n  patterns:\n    a:\n      confidence: 1\n      regex: '('\n",
                ["line 5", "unclosed group"],
            ),
            (
                "pii:\n  patterns:\n    a: {regex: x}\n",
                ["line 3", "`confidence` is missing"],
            ),
        ] {
            let error = error(text);
            assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        }
    }

    #[test]
    fn an_error_quotes_no_value() {
        for text in [
            "enabled: hunter2\n",
            "tools: hunter2\n",
            "tools: {psql: hunter2}\n",
            "mcp: {max_payload_bytes: hunter2}\n",
            "pii:\n  hash_salt: hunter2\n  oops\n",
        ] {
            let error = error(text);
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
