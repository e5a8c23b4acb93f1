//! The JSON Schema of a WIT type.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

use super::snake_case;

/// Fails, with the reason, for a type that JSON cannot carry.
pub fn of(ty: &Type) -> Result<Value, &'static str> {
    let integer = |min: i64, max: u64| json!({ "type": "integer", "minimum": min, "maximum": max });
    let signed = |bits: u32| integer(-1 << (bits - 1), u64::MAX >> (65 - bits));
    let unsigned = |bits: u32| integer(0, u64::MAX >> (64 - bits));
    Ok(match ty {
        Type::Bool => json!({ "type": "boolean" }),
        Type::S8 => signed(8),
        Type::S16 => signed(16),
        Type::S32 => signed(32),
        Type::U8 => unsigned(8),
        Type::U16 => unsigned(16),
        Type::U32 => unsigned(32),
        // Some clients cannot parse 64-bit bounds, so these are checked on conversion.
        Type::S64 => json!({ "type": "integer" }),
        Type::U64 => json!({ "type": "integer", "minimum": 0 }),
        Type::Float32 | Type::Float64 => json!({ "type": "number" }),
        Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        Type::String => json!({ "type": "string" }),
        Type::List(list) => json!({ "type": "array", "items": of(&list.ty())? }),
        Type::Record(record) => object(record.fields().map(|field| (field.name, field.ty)))?,
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|ty| of(&ty)).collect::<Result<Vec<_>, _>>()?;
            let length = items.len();
            json!({ "type": "array", "prefixItems": items, "items": {}, "minItems": length, "maxItems": length })
        }
        Type::Enum(cases) => one_of_names(cases.names()),
        Type::Flags(flags) => {
            json!({ "type": "array", "items": one_of_names(flags.names()), "uniqueItems": true })
        }
        Type::Variant(variant) => any_case(variant.cases().map(|case| (case.name, case.ty)))?,
        Type::Result(result) => any_case([("ok", result.ok()), ("err", result.err())])?,
        Type::Option(option) => {
            let some = match option.ty() {
                // A bare null could be either level's none.
                nested @ Type::Option(_) => case("some", Some(nested))?,
                inner => of(&inner)?,
            };
            json!({ "anyOf": [some, { "type": "null" }] })
        }
        Type::Own(_) | Type::Borrow(_) => {
            return Err("it takes or returns a resource handle, which JSON cannot carry");
        }
        _ => return Err("it uses a type that is not part of WASI 0.2"),
    })
}

/// An object with these fields, of which options may be left out.
pub fn object<'a>(fields: impl Iterator<Item = (&'a str, Type)>) -> Result<Value, &'static str> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, ty) in fields {
        properties.insert(snake_case(name), of(&ty)?);
        if !matches!(ty, Type::Option(_)) {
            required.push(snake_case(name));
        }
    }
    Ok(closed_object(properties, required))
}

fn closed_object(properties: Map<String, Value>, required: Vec<String>) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn one_of_names<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    json!({ "type": "string", "enum": names.collect::<Vec<_>>() })
}

fn case(name: &str, payload: Option<Type>) -> Result<Value, &'static str> {
    let payload = payload.map_or_else(|| Ok(json!({ "type": "null" })), |ty| of(&ty))?;
    Ok(closed_object(Map::from_iter([(name.to_owned(), payload)]), vec![name.to_owned()]))
}

fn any_case<'a>(cases: impl IntoIterator<Item = (&'a str, Option<Type>)>) -> Result<Value, &'static str> {
    let cases = cases.into_iter().map(|(name, payload)| case(name, payload));
    Ok(json!({ "anyOf": cases.collect::<Result<Vec<_>, _>>()? }))
}
