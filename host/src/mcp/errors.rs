//! The gate's errors as MCP's.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock};

use crate::error::{Error, ErrorKind};

pub fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        ErrorKind::NotFound | ErrorKind::InvalidArgument => ErrorData::invalid_params(error.message, None),
        _ => ErrorData::internal_error(error.message, None),
    }
}

pub fn resource_error(error: Error, uri: &str) -> ErrorData {
    match error.kind {
        ErrorKind::NotFound => {
            ErrorData::resource_not_found(error.message, Some(serde_json::json!({ "uri": uri })))
        }
        _ => protocol_error(error),
    }
}

/// A failed call is a result, so that the model reads it and can try something else.
pub fn tool_error(error: Error) -> Result<CallToolResult, ErrorData> {
    match error.kind {
        ErrorKind::NotFound => Err(protocol_error(error)),
        _ => Ok(CallToolResult::error(vec![ContentBlock::text(error.message)])),
    }
}
