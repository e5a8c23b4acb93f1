//! Short ways to build what a plugin says about itself.

use crate::{
    Icon, PermissionKind, PermissionRequest, PromptDefinition, Setting, ToolDefinition, ToolHints, Value,
    schema,
};
use schemars::JsonSchema;

impl PermissionRequest {
    /// Asks for a kind of grant, and leaves its target to the operator.
    pub fn new(kind: PermissionKind, reason: impl Into<String>) -> Self {
        Self { kind, target: None, reason: reason.into() }
    }

    /// Names the folder, host, variable or secret, written as in the config.
    pub fn with_target(mut self, target: impl Into<String>) -> Self {
        self.target = Some(target.into());
        self
    }
}

impl Setting {
    /// An optional setting whose values have the schema of `T`.
    pub fn new<T: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema: schema::accepted::<T>().to_value().to_string(),
            default_value: None,
            required: false,
        }
    }

    /// Gives the value for when the operator sets none.
    pub fn with_default(mut self, value: impl Into<Value>) -> Self {
        // A null would reach the plugin as the text `null`.
        self.default_value =
            Some(value.into()).filter(|value| !value.is_null()).map(|value| value.to_string());
        self
    }

    /// Stops the plugin from loading without a value.
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }
}

impl Icon {
    /// The picture at an `https:` or `data:` URI, for any size and background.
    pub fn new(src: impl Into<String>) -> Self {
        Self { src: src.into(), mime_type: None, sizes: Vec::new(), theme: None }
    }
}

impl ToolDefinition {
    /// A tool that claims nothing about its effects, for [`Dynamic`](crate::Dynamic) lists.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: Some(description.into()),
            input_schema: schema.to_string(),
            output_schema: None,
            hints: ToolHints { read_only: None, destructive: None, idempotent: None, open_world: None },
            needs: Vec::new(),
            icons: Vec::new(),
            meta: None,
        }
    }
}

impl PromptDefinition {
    /// A prompt with no arguments, for [`Dynamic`](crate::Dynamic) lists.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: Some(description.into()),
            arguments: Vec::new(),
            icons: Vec::new(),
            meta: None,
        }
    }
}
