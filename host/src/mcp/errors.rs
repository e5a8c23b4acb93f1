//! The gate's errors as MCP's.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode};
use serde_json::json;

use super::Reply;
use crate::contract::InputKind;
use crate::error::{Error, ErrorKind};

pub fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        ErrorKind::NotFound | ErrorKind::InvalidArgument | ErrorKind::InvalidState => {
            ErrorData::invalid_params(error.message, None)
        }
        ErrorKind::MissingCapability(kind) => {
            let required = match kind {
                InputKind::Form => json!({ "elicitation": { "form": {} } }),
                InputKind::Url => json!({ "elicitation": { "url": {} } }),
                InputKind::Sampling => json!({ "sampling": {} }),
                InputKind::Roots => json!({ "roots": {} }),
            };
            let data = json!({ "requiredCapabilities": required });
            ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, error.message, Some(data))
        }
        _ => ErrorData::internal_error(error.message, None),
    }
}

pub fn resource_error(error: Error, uri: &str) -> ErrorData {
    match error.kind {
        ErrorKind::NotFound => ErrorData::resource_not_found(error.message, Some(json!({ "uri": uri }))),
        _ => protocol_error(error),
    }
}

/// A failed call is a result, so that the model reads it and can try something else.
pub fn tool_error(error: Error, is_stateless: bool) -> Reply<CallToolResult> {
    match error.kind {
        ErrorKind::NotFound | ErrorKind::InvalidState => Err(protocol_error(error)),
        // Earlier revisions have no error for it.
        ErrorKind::MissingCapability(_) if is_stateless => Err(protocol_error(error)),
        _ => Ok(CallToolResult::error(vec![ContentBlock::text(error.message)])),
    }
}

pub fn cancelled() -> ErrorData {
    ErrorData::internal_error("The request was cancelled.", None)
}
