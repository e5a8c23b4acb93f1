//! Long lists and large schemas. The benchmark sets their lengths.

use corral_sdk::{
    ResourceDefinition, ResourcePage, Result, Setting, Value, json, plugin, resource, resource_list, setting,
    tool,
};

plugin! {
    tools = [form_100, form_1000, rows],
    resources = [item],
    resource_list = items,
    settings = [
        Setting::new::<usize>("resources", "How many resources to list.").with_default(0),
        Setting::new::<usize>("page", "How many resources to give the host at once.").with_default(500),
    ],
}

fn form(fields: usize) -> Value {
    let field = |number| {
        let description = format!("The code that goes in box {number} of the form.");
        (
            format!("f{number}"),
            json!({ "type": "string", "pattern": "^v[0-9]+$", "description": description }),
        )
    };
    let properties: Value = (0..fields).map(field).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// Count the fields of a form of 100.
#[tool(read_only, input_schema = form(100))]
fn form_100(#[arguments] fields: Value) -> String {
    fields.as_object().map_or(0, |fields| fields.len()).to_string()
}

/// Count the fields of a form of 1,000.
#[tool(read_only, input_schema = form(1000))]
fn form_1000(#[arguments] fields: Value) -> String {
    form_100(fields)
}

fn table() -> Value {
    let properties = json!({ "id": { "type": "integer", "minimum": 0 }, "name": { "type": "string" } });
    let row = json!({ "type": "object", "properties": properties, "required": ["id", "name"] });
    json!({ "type": "object", "properties": { "rows": { "type": "array", "items": row } } })
}

/// Return a table unchanged.
#[tool(read_only, input_schema = table(), output_schema = table())]
fn rows(#[arguments] table: Value) -> Value {
    table
}

/// One item.
#[resource(uri = "bulk://{number}")]
fn item(number: usize) -> String {
    format!("item {number}")
}

#[resource_list]
fn items(cursor: Option<String>) -> Result<ResourcePage> {
    let total: usize = setting("resources")?;
    let start = cursor.map_or(Ok(0), |cursor| cursor.parse())?;
    let end = total.min(start + setting::<usize>("page")?);
    let define = |number| ResourceDefinition::new(format!("bulk://{number}"), format!("item {number}"));
    let next_cursor = (end < total).then(|| end.to_string());
    Ok(ResourcePage { items: (start..end).map(define).collect(), next_cursor, cache: None })
}
