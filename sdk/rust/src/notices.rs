//! Log messages for the client.

use crate::bindings::contract::host;
use crate::{LogLevel, Value};

/// Sends a text or any other JSON value to the client's log, if it asked for this level.
pub fn log(level: LogLevel, data: impl Into<Value>) {
    host::log(level, None, &data.into().to_string());
}

/// Like [`log`], under the name of a part of the plugin.
pub fn log_as(logger: &str, level: LogLevel, data: impl Into<Value>) {
    host::log(level, Some(logger), &data.into().to_string());
}
