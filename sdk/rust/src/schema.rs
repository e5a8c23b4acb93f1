//! JSON Schemas from Rust types, in the plain form that MCP clients accept.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas, RestrictFormats};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// The schema of a tool's arguments.
pub fn input_schema<T: JsonSchema>() -> String {
    let mut schema = accepted::<T>();
    // Some clients refuse an object schema with no `properties`.
    let object = schema.ensure_object();
    object.entry("type").or_insert_with(|| json!("object"));
    object.entry("properties").or_insert_with(|| json!({}));
    schema.to_value().to_string()
}

pub(crate) fn output_schema<T: JsonSchema>() -> String {
    let schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    schema.to_value().to_string()
}

/// The values that deserialise as `T`.
pub(crate) fn accepted<T: JsonSchema>() -> Schema {
    generate::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// A form's fields have one type each, so an optional field is left out but never null.
pub(crate) fn form<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(forbid_null));
    let mut schema = generate::<T>(settings);
    schema.remove("description");
    schema
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Schema {
    let mut objects_for_booleans = ReplaceBoolSchemas::default();
    objects_for_booleans.skip_additional_properties = true;
    let mut schema = settings
        .with(|settings| settings.inline_subschemas = true)
        // Validators warn about formats such as `uint32`.
        .with_transform(RestrictFormats::default())
        .with_transform(objects_for_booleans)
        .with_transform(RecursiveTransform(give_arrays_items))
        .into_generator()
        .into_root_schema_for::<T>();
    // 2020-12 is MCP's default dialect, and the title is only the name of a Rust type.
    schema.remove("$schema");
    schema.remove("title");
    schema
}

fn give_arrays_items(schema: &mut Schema) {
    if schema.get("prefixItems").is_some() && schema.get("items").is_none() {
        schema.insert("items".into(), json!({}));
    }
}

fn forbid_null(schema: &mut Schema) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
}
