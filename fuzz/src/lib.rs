//! What the fuzz targets assert. A panic or a hang in gate fails a target too.

pub mod envelope;
pub mod readers;
pub mod shell;
pub mod sql;

#[path = "../../tests/pipeline/documents.rs"]
pub mod documents;
#[path = "../../tests/pipeline/support.rs"]
pub mod support;
