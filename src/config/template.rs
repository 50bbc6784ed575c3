//! `pii.redaction`: what a placeholder looks like.

/// The text of a placeholder, around its label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    pub before: String,
    pub after: String,
    /// False if the template has no `{type}`; it is then all in `before`.
    pub labelled: bool,
}

impl Template {
    const LABEL: &str = "{type}";

    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let (before, after) = text.split_once(Self::LABEL).unwrap_or((text, ""));
        if after.contains(Self::LABEL) {
            return Err("`{type}` may appear only once");
        }
        if text.contains(char::is_control) {
            return Err("a line break or other control character would change the output's rows");
        }
        if before.trim().is_empty() && after.trim().is_empty() {
            return Err("a placeholder needs text of its own to be told from data");
        }
        Ok(Self {
            before: before.to_owned(),
            after: after.to_owned(),
            labelled: before.len() < text.len(),
        })
    }
}

impl Default for Template {
    fn default() -> Self {
        Self {
            before: "[PII:".to_owned(),
            after: "]".to_owned(),
            labelled: true,
        }
    }
}
