//! Tools whose input schemas are the point.

use corral_sdk::serde_json::Map;
use corral_sdk::{Value, json, tool};

/// Return the arguments, which a schema of draft 2020-12 describes.
#[tool(read_only, input_schema = contact())]
pub fn json_schema_2020_12_tool(#[arguments] all: Map<String, Value>) -> String {
    Value::Object(all).to_string()
}

/// The suite also wants an `allOf` at the top, for which the host would leave the tool out.
fn contact() -> Value {
    let text = json!({ "type": "string" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": { "$anchor": "addressDef", "type": "object", "properties": { "street": text, "city": text } },
        },
        "properties": {
            "name": text,
            "address": { "$ref": "#/$defs/address" },
            "contactMethod": { "type": "string", "enum": ["phone", "email"] },
            "phone": text,
            "email": text,
        },
        "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    })
}

/// Return the arguments, which HTTP clients repeat in headers.
#[tool(read_only, input_schema = mirrored())]
pub fn route(#[arguments] all: Map<String, Value>) -> String {
    Value::Object(all).to_string()
}

fn mirrored() -> Value {
    json!({
        "type": "object",
        "properties": {
            "region": { "type": "string", "x-mcp-header": "Region" },
            "shard": { "type": "integer", "x-mcp-header": "Shard" },
            "urgent": { "type": "boolean", "x-mcp-header": "Urgent" },
        },
        "required": ["region"],
    })
}
