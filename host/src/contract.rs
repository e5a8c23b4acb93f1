//! The types of `wit/`, as Rust.

/// Plain data, which the cache keeps as JSON.
mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "corral:plugin/plugin",
        additional_derives: [serde::Serialize, serde::Deserialize],
        with: { "wasi:keyvalue": super::with_handles::wasi::keyvalue },
    });
}

mod with_handles {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "
            import wasi:keyvalue/store@0.2.0-draft2;
            import wasi:keyvalue/atomics@0.2.0-draft2;
            import wasi:keyvalue/batch@0.2.0-draft2;
        ",
        imports: { default: trappable },
    });
}

pub use generated::corral::plugin::definitions::{
    Description, PermissionKind, PermissionRequest, PromptDefinition, ResourceTemplate, Setting,
    ToolDefinition, ToolHints,
};
pub use generated::corral::plugin::{host, types::*};
pub use generated::exports::corral::plugin::{completion, prompts, resources, tools};
pub use generated::wasi::config::store as settings;
pub use with_handles::wasi::keyvalue;

/// The package that a plugin's interfaces belong to.
pub const PACKAGE: &str = "corral:plugin";

/// The version of the contract that this host implements.
pub const VERSION: &str = "0.1.0";
