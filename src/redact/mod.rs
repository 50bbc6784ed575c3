//! The one pipeline: cells, the policy and the query in; spliced bytes and a summary out.

mod plan;

pub use plan::{Plan, PlannedColumn, PlannedResult, Rejection};
