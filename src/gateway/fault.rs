//! Errors in gate's own words.

use rmcp::model::ErrorCode;
use serde_json::json;

use super::json;

/// A request that gate answers with an error of its own. The message holds no data value.
pub struct Fault {
    pub code: ErrorCode,
    pub message: String,
}

impl Fault {
    pub fn internal(message: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::INTERNAL_ERROR, format!("gate: {message}"))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::INVALID_PARAMS, message)
    }

    pub fn unknown_method() -> Self {
        Self::new(ErrorCode::METHOD_NOT_FOUND, "Method not found")
    }

    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }

    pub fn to_json(&self) -> Vec<u8> {
        json::encode(&json!({"code": self.code, "message": self.message}))
    }
}
