//! The values that handlers may return, as the contract's results.

use crate::{
    CacheHint, Content, Message, PromptResult, ReadResult, ResourceContents, ResourceDefinition,
    ResourcePage, Result, Suggestions, ToolResult, Value,
};
use serde::Serialize;

impl ToolResult {
    /// A result as data. While `content` is empty, the host also sends it as text.
    pub fn structured(value: &impl Serialize) -> Result<Self> {
        Ok(Self { structured: Some(serde_json::to_string(value)?), ..().into() })
    }

    /// A failure that takes more than an [`Error`](crate::Error)'s text to explain.
    pub fn error(content: impl Into<Self>) -> Self {
        Self { is_error: true, ..content.into() }
    }

    /// Adds a JSON object, sent as `_meta`.
    pub fn with_meta(mut self, meta: Value) -> Self {
        self.meta = Some(meta.to_string());
        self
    }
}

impl From<Vec<Content>> for ToolResult {
    fn from(content: Vec<Content>) -> Self {
        Self { content, structured: None, is_error: false, meta: None }
    }
}

impl From<()> for ToolResult {
    fn from((): ()) -> Self {
        Vec::new().into()
    }
}

impl<T: Into<Content>> From<T> for ToolResult {
    fn from(content: T) -> Self {
        vec![content.into()].into()
    }
}

impl From<Vec<Message>> for PromptResult {
    fn from(messages: Vec<Message>) -> Self {
        Self { description: None, messages, meta: None }
    }
}

impl From<Message> for PromptResult {
    fn from(message: Message) -> Self {
        vec![message].into()
    }
}

impl<T: Into<Content>> From<T> for PromptResult {
    fn from(content: T) -> Self {
        Message::user(content).into()
    }
}

impl From<Vec<ResourceContents>> for ReadResult {
    fn from(contents: Vec<ResourceContents>) -> Self {
        Self { contents, cache: None, meta: None }
    }
}

impl From<ResourceContents> for ReadResult {
    fn from(contents: ResourceContents) -> Self {
        vec![contents].into()
    }
}

impl From<Vec<ResourceDefinition>> for ResourcePage {
    fn from(items: Vec<ResourceDefinition>) -> Self {
        Self { items, next_cursor: None, cache: None }
    }
}

impl From<Vec<String>> for Suggestions {
    fn from(values: Vec<String>) -> Self {
        Self { total: values.len().try_into().ok(), has_more: false, values }
    }
}

impl CacheHint {
    /// The result is the same for every user, for this many milliseconds.
    pub const fn public(ttl_ms: u64) -> Self {
        let public = true;
        Self { ttl_ms, public }
    }

    /// The result holds for this user alone, for this many milliseconds.
    pub const fn private(ttl_ms: u64) -> Self {
        let public = false;
        Self { ttl_ms, public }
    }
}
