//! The pipeline as a library: readers, detection and splicing together.

mod captures;
mod documents;
mod formats;
mod properties;
mod streaming;
mod support;
mod tokens;
