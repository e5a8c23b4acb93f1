//! Generated bindings. Each export has a world of its own, so that a component exports only the
//! interfaces that its plugin provides. The linker drops the imports that it never calls.

wit_bindgen::generate!({
    path: "wit",
    inline: "package corral:sdk;
        world shared {
            import corral:plugin/definitions@0.1.0;
            import corral:plugin/host@0.1.0;
        }",
    world: "corral:sdk/shared",
    generate_all,
    generate_unused_types: true,
    additional_derives: [PartialEq],
});

/// The WASI proposals that the `wasip2` crate lacks. Their handles cannot derive `PartialEq`.
mod drafts {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package corral:sdk;
            world drafts {
                import wasi:config/store@0.2.0-rc.1;
                import wasi:keyvalue/store@0.2.0-draft2;
                import wasi:keyvalue/atomics@0.2.0-draft2;
                import wasi:keyvalue/batch@0.2.0-draft2;
            }",
        world: "corral:sdk/drafts",
        generate_all,
    });
}

macro_rules! export_world {
    ($module:ident, $wit:tt, $export:tt, $($shared:tt => $name:ident),+) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "wit",
                inline: $wit,
                generate_all,
                with: { $($shared: crate::bindings::corral::plugin::$name),+ },
                pub_export_macro: true,
                export_macro_name: $export,
                additional_derives: [PartialEq],
            });
        }
    };
}

export_world!(
    manifest,
    "package corral:sdk; world manifest { export corral:plugin/manifest@0.1.0; }",
    "export_manifest",
    "corral:plugin/types@0.1.0" => types,
    "corral:plugin/definitions@0.1.0" => definitions
);
export_world!(
    tools,
    "package corral:sdk; world tools { export corral:plugin/tools@0.1.0; }",
    "export_tools",
    "corral:plugin/types@0.1.0" => types
);
export_world!(
    resources,
    "package corral:sdk; world resources { export corral:plugin/resources@0.1.0; }",
    "export_resources",
    "corral:plugin/types@0.1.0" => types
);
export_world!(
    prompts,
    "package corral:sdk; world prompts { export corral:plugin/prompts@0.1.0; }",
    "export_prompts",
    "corral:plugin/types@0.1.0" => types
);
export_world!(
    completion,
    "package corral:sdk; world completion { export corral:plugin/completion@0.1.0; }",
    "export_completion",
    "corral:plugin/types@0.1.0" => types
);
export_world!(
    listings,
    "package corral:sdk; world listings { export corral:plugin/listings@0.1.0; }",
    "export_listings",
    "corral:plugin/types@0.1.0" => types,
    "corral:plugin/definitions@0.1.0" => definitions
);

/// Every interface of the contract, under one short path.
pub(crate) mod contract {
    pub use super::completion::exports::corral::plugin::completion;
    pub use super::corral::plugin::{definitions, host, types};
    pub use super::drafts::wasi::config::store as config;
    pub use super::drafts::wasi::keyvalue;
    pub use super::listings::exports::corral::plugin::listings;
    pub use super::manifest::exports::corral::plugin::manifest;
    pub use super::prompts::exports::corral::plugin::prompts;
    pub use super::resources::exports::corral::plugin::resources;
    pub use super::tools::exports::corral::plugin::tools;
}
