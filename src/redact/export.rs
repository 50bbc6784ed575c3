//! The headers of an export, which label its rows when `tail` or `grep` shows them alone.

use super::pass::{Level, Pass, Run};
use super::{PlannedResult, Redactor, guarded};

impl Redactor<'_> {
    /// The columns of each table that has a header in `start`, the first bytes of a file.
    pub fn headers(&self, start: &[u8]) -> Vec<PlannedResult> {
        let read = || {
            let (mut run, mut level) = (Run::new(*self), Level::output());
            run.columns.headers = Some(Vec::new());
            level.root = run.columns.root(true);
            Pass::read_whole(start, &mut level, &mut run);
            Ok(run.columns.headers.unwrap_or_default())
        };
        // Without them, the rows are judged like any others that have no header.
        guarded(read).unwrap_or_default()
    }
}
