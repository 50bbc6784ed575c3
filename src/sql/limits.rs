//! The bounds on following SQL. A statement past one is judged by the names in it.

pub const MAX_STATEMENT_BYTES: usize = 256 << 10;
/// How much of one script goes to the parser, counting each dialect that is tried.
pub const MAX_PARSED_BYTES: usize = 4 << 20;
/// How deep expressions, subqueries and joins may nest.
pub const MAX_DEPTH: usize = 64;

/// The bound that a statement is past.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Limit {
    #[error("a statement is longer than {} KiB", MAX_STATEMENT_BYTES >> 10)]
    Statement,
    #[error("the script has more than {} MiB to parse", MAX_PARSED_BYTES >> 20)]
    Script,
    #[error("a statement nests more than {MAX_DEPTH} levels deep")]
    Nesting,
}
