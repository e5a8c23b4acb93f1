//! The types of `wit/`, as Rust.

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "corral:plugin/plugin",
        additional_derives: [serde::Serialize, serde::Deserialize],
    });
}

pub use generated::corral::plugin::definitions::{
    Description, PermissionKind, PromptDefinition, ResourceTemplate, ToolDefinition, ToolHints,
};
pub use generated::corral::plugin::{host, types::*};
pub use generated::exports::corral::plugin::{prompts, resources, tools};

/// The package that a plugin's interfaces belong to.
pub const PACKAGE: &str = "corral:plugin";

/// The version of the contract that this host implements.
pub const VERSION: &str = "0.1.0";
