//! What `--verbose` says of each column. It names columns and rules, never a value.

use super::columns::Rule;
use super::judge::{NOTHING_IN_VALUES, Verdict};
use super::pass::Run;
use crate::detect::Finding;
use crate::format::Column;

impl Run<'_> {
    #[cold]
    pub fn explain(&mut self, column: Column, verdict: Verdict) {
        let why = match (verdict, self.columns[column].rule) {
            (Verdict::Mask(finding), _) => return self.explain_finding(column, "masked", finding),
            (Verdict::Text | Verdict::Document | Verdict::Release, _) => return,
            // A NULL among personal values says nothing about the column.
            (_, Rule::Whole(finding)) if !finding.is_tentative() => {
                return self.explain_finding(column, "masked", finding);
            }
            (_, Rule::Scan(why) | Rule::Harmless(why)) => why,
            (_, Rule::IfPerson(_) | Rule::Special(_)) => "not a person's",
            (_, Rule::Paired) => "its row names no personal field",
            (_, Rule::Profile | Rule::Blind) => NOTHING_IN_VALUES,
            _ => "not a value that could be personal",
        };
        let name = self.columns.describe(column);
        self.summary
            .decide(format!("{name}: kept but for matches ({why})"));
    }

    /// A column with no values so far has only its rule to show.
    #[cold]
    pub fn explain_empty(&mut self, column: Column) {
        match self.columns[column].rule {
            Rule::Whole(finding) => self.explain(column, Verdict::Mask(finding)),
            Rule::Scan(_) | Rule::Harmless(_) | Rule::Profile => {
                self.explain(column, Verdict::Scan)
            }
            _ => {}
        }
    }

    pub fn explain_finding(&mut self, column: Column, done: &str, Finding { kind, rule }: Finding) {
        let (name, label) = (
            self.columns.describe(column),
            self.policy.detector.label(kind),
        );
        self.summary
            .decide(format!("{name}: {done} as {label} ({rule})"));
    }
}
