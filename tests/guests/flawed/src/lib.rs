//! Makes each mistake that `corral check` knows.

use corral_sdk::{
    Content, PermissionKind, PermissionRequest, ResourceDefinition, Setting, json, plugin, prompt, resource,
    tool,
};

plugin! {
    tools = [
        get_user, run, double, union, look_ahead, cite, one, two, three, four, five, six, seven, eight, nine, ten,
    ],
    resources = [orders],
    prompts = [ask],
    permissions = [PermissionRequest::new(PermissionKind::Net, "")],
    settings = [Setting::new::<u32>("days", "How far back.").with_default("week")],
}

/// Look up a user.
#[tool(read_only)]
fn get_user(
    /// Which.
    user_id: String,
) -> String {
    user_id
}

#[tool]
fn run(what: String) -> String {
    what
}

/// Link to a URI.
#[tool(read_only)]
fn cite(
    /// The URI.
    uri: String,
) -> Content {
    Content::link(ResourceDefinition::new(uri, "cited"))
}

macro_rules! tools {
    ($($name:ident($($option:tt)*);)*) => {$(
        /// Do nothing.
        #[tool(read_only, $($option)*)]
        fn $name() -> &'static str {
            "nothing"
        }
    )*};
}

tools! {
    double(name = "double__underscore");
    union(input_schema = json!({ "type": "object", "anyOf": [{ "required": ["a"] }] }));
    look_ahead(input_schema = json!({ "type": "object", "propertyNames": { "pattern": "(?=a)" } }));
    one(); two(); three(); four(); five(); six(); seven(); eight(); nine(); ten();
}

#[resource(uri = "data://orders{?status,since,limit}")]
fn orders() -> String {
    "none".into()
}

#[prompt]
fn ask() -> String {
    "Why?".into()
}
