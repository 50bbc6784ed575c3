//! Finds the SQL that a command is about to run, wherever it comes from, and plans for it.

use std::path::Path;

use super::Failure;
use crate::config::Policy;
use crate::format::utf16::text_of;
use crate::harness::Refusal;
use crate::process::Preview;
use crate::redact::{Plan, guard};
use crate::shell::{MAX_SQL_BYTES, Sql};

/// The plan for `sql`, with what a client will read from stdin. The preview must be passed on to
/// the command.
pub fn plan(mut sql: Sql, directory: &Path, policy: &Policy) -> Result<(Plan, Preview), Failure> {
    let mut preview = Preview::default();
    if sql.reads_stdin {
        preview = Preview::of_stdin(MAX_SQL_BYTES)
            .map_err(|error| Failure::new("cannot read the SQL on stdin").because(error))?;
        sql.add(text_of(&preview.bytes), directory);
        sql.is_cut_short |= !preview.is_whole;
    }
    let holds_placeholder =
        |sql: &String| guard::holds_placeholder(sql.as_bytes(), &policy.template);
    if sql.scripts.iter().any(holds_placeholder) {
        return Err(Refusal::Placeholder.into());
    }
    Ok((Plan::of_line(&sql, policy)?, preview))
}
