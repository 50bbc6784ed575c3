//! `${NAME}` and `${NAME:-default}` in a setting.

/// A `${NAME}` with no value and no default.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the variable `{0}` is not set")]
pub struct UnsetVariable(pub String);

/// Anything but a well-formed reference stays as it is, so `$1` and `${a.b}` need no escape.
pub(super) fn expand(
    text: &str,
    lookup: impl Fn(&str) -> Option<String>,
) -> Result<String, UnsetVariable> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        let (reference, tail) = after.split_once('}').unwrap_or_default();
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || next == '_');
        if !is_name {
            expanded += "${";
            rest = after;
            continue;
        }
        match (lookup(name), default) {
            (Some(value), default) if default.is_none() || !value.is_empty() => expanded += &value,
            (_, Some(default)) => expanded += default,
            _ => return Err(UnsetVariable(name.to_owned())),
        }
        rest = tail;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_once() {
        let lookup = |name: &str| match name {
            "A" => Some("${B}".to_owned()),
            "EMPTY" => Some(String::new()),
            _ => None,
        };
        for (text, expected) in [
            ("x${A}y", "x${B}y"),
            ("${B:-d:-e} ${EMPTY:-d} [${EMPTY}]", "d:-e d []"),
            ("$A ${1} ${a.b} ${} ${A", "$A ${1} ${a.b} ${} ${A"),
        ] {
            assert_eq!(expand(text, lookup).unwrap(), expected);
        }
        assert_eq!(expand("${B}", lookup), Err(UnsetVariable("B".to_owned())));
    }
}
