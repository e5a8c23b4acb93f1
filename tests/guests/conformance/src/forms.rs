//! Forms whose schemas must reach the client as they are written.

use corral_sdk::{Context, Result, Round, Value, json, tool};

use crate::questions::{ask_once, form};

/// Ask the user for an account.
#[tool(read_only)]
pub fn test_elicitation(context: &Context, message: &str) -> Result<Round<String>> {
    let properties = json!({ "username": { "type": "string" }, "email": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["username", "email"] });
    ask_once(context, form("account", message, schema))
}

/// Show a form with a default for each type of field.
#[tool(read_only)]
pub fn test_elicitation_sep1034_defaults(context: &Context) -> Result<Round<String>> {
    let properties = json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    });
    show(context, properties)
}

/// Show a form with each way to write a choice.
#[tool(read_only)]
pub fn test_elicitation_sep1330_enums(context: &Context) -> Result<Round<String>> {
    let plain = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled = [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("Value {n}") }));
    let properties = json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["A", "B", "C"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    });
    show(context, properties)
}

fn show(context: &Context, properties: Value) -> Result<Round<String>> {
    ask_once(context, form("form", "Fill this in.", json!({ "type": "object", "properties": properties })))
}
