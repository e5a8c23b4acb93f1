//! Write Corral plugins in Rust. A tool, resource or prompt is one annotated function: its
//! schema comes from its types, and its description from its doc comments.
//!
//! ```
//! use corral_sdk::{plugin, tool};
//!
//! plugin!(tools = [greet]);
//!
//! /// Greet someone by name.
//! #[tool(read_only)]
//! fn greet(
//!     /// Who to greet.
//!     #[default("world")]
//!     name: &str,
//! ) -> String {
//!     format!("Hello, {name}!")
//! }
//! # fn main() {}
//! ```
//!
//! Build it as a `cdylib` for `wasm32-wasip2`.

mod bindings;
mod content;
mod declare;
mod dispatch;
mod dynamic;
mod error;
mod folders;
#[cfg(feature = "http")]
pub mod http;
mod notices;
mod probe;
mod results;
mod rounds;
mod schema;
mod settings;
mod store;

pub use bindings::contract::completion::{CompletionRequest, Subject, Suggestions};
pub use bindings::contract::definitions::{
    PermissionKind, PermissionRequest, PromptArgument, PromptDefinition, ResourceTemplate, Setting,
    ToolDefinition, ToolHints,
};
pub use bindings::contract::host::{ListKind, LogLevel, list_changed, progress, resource_updated};
pub use bindings::contract::prompts::{Message, PromptResult};
pub use bindings::contract::resources::{ReadResult, ResourcePage};
pub use bindings::contract::tools::ToolResult;
pub use bindings::contract::types::{
    Annotations, Answer, Block, Body, CacheHint, Content, Context, Icon, InputKind, InputRequired, Media,
    Question, ResourceContents, ResourceDefinition, Role, Theme,
};
pub use corral_sdk_macros::{completion, plugin, prompt, resource, resource_list, tool};
pub use dynamic::Dynamic;
pub use error::{Error, Result};
pub use folders::{Folder, folders};
pub use notices::{log, log_as};
pub use rounds::{Form, Round};
pub use serde_json::{Value, json};
pub use settings::setting;
pub use store::{Bucket, KeyPage};
pub use {schemars, serde, serde_json, wasip2};

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::contract::definitions::Description;
    pub use crate::dispatch::*;
    pub use crate::probe::{Probe, ReadDefaults, fallbacks};
    pub use crate::schema::input_schema;

    pub mod bindings {
        pub use crate::bindings::{completion, listings, manifest, prompts, resources, tools};
    }
}
