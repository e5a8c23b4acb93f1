//! JSON to WIT values and back, in the forms that `schema` describes.

use serde_json::{Number, Value};
use wasmtime::component::{Type, Val};

use super::snake_case;
use crate::error::Error;
use crate::text;

/// Takes the field `name` out of `object`.
pub fn field(object: &mut Value, name: &str, ty: &Type) -> Result<Val, Error> {
    let name = snake_case(name);
    let value = object.get_mut(&name).map(Value::take).unwrap_or_default();
    from_json(value, ty).map_err(|error| Error::invalid(format!("`{name}`: {error}")))
}

fn from_json(value: Value, ty: &Type) -> Result<Val, Error> {
    Ok(match (ty, value) {
        (Type::Bool, Value::Bool(value)) => Val::Bool(value),
        (Type::S8, Value::Number(number)) => Val::S8(integer(&number)?),
        (Type::S16, Value::Number(number)) => Val::S16(integer(&number)?),
        (Type::S32, Value::Number(number)) => Val::S32(integer(&number)?),
        (Type::S64, Value::Number(number)) => Val::S64(integer(&number)?),
        (Type::U8, Value::Number(number)) => Val::U8(integer(&number)?),
        (Type::U16, Value::Number(number)) => Val::U16(integer(&number)?),
        (Type::U32, Value::Number(number)) => Val::U32(integer(&number)?),
        (Type::U64, Value::Number(number)) => Val::U64(integer(&number)?),
        (Type::Float32, Value::Number(number)) => {
            let narrow = number.as_f64().map(|wide| wide as f32).filter(|narrow| narrow.is_finite());
            Val::Float32(narrow.ok_or_else(|| does_not_fit::<f32>(&number))?)
        }
        (Type::Float64, Value::Number(number)) => {
            Val::Float64(number.as_f64().ok_or_else(|| does_not_fit::<f64>(&number))?)
        }
        (Type::Char, Value::String(text)) => {
            Val::Char(text.parse().map_err(|_| does_not_fit::<char>(&text))?)
        }
        (Type::String, Value::String(text)) => Val::String(text),
        (Type::List(list), Value::Array(items)) => {
            let ty = list.ty();
            Val::List(items.into_iter().map(|item| from_json(item, &ty)).collect::<Result<_, _>>()?)
        }
        (Type::Tuple(tuple), Value::Array(items)) => {
            let items = items.into_iter().zip(tuple.types());
            Val::Tuple(items.map(|(item, ty)| from_json(item, &ty)).collect::<Result<_, _>>()?)
        }
        (Type::Record(record), mut object @ Value::Object(_)) => {
            let fields =
                record.fields().map(|it| Ok((it.name.to_owned(), field(&mut object, it.name, &it.ty)?)));
            Val::Record(fields.collect::<Result<_, Error>>()?)
        }
        (Type::Enum(_), Value::String(name)) => Val::Enum(name),
        (Type::Flags(_), Value::Array(names)) => {
            Val::Flags(names.iter().filter_map(Value::as_str).map(str::to_owned).collect())
        }
        (Type::Variant(variant), value) => {
            let (name, payload) = case(value, variant.cases().map(|case| (case.name, case.ty)))?;
            Val::Variant(name.to_owned(), payload)
        }
        (Type::Result(result), value) => match case(value, [("ok", result.ok()), ("err", result.err())])? {
            ("ok", payload) => Val::Result(Ok(payload)),
            (_, payload) => Val::Result(Err(payload)),
        },
        (Type::Option(_), Value::Null) => Val::Option(None),
        (Type::Option(option), value) => Val::Option(match option.ty() {
            nested @ Type::Option(_) => case(value, [("some", Some(nested))])?.1,
            inner => Some(Box::new(from_json(value, &inner)?)),
        }),
        (_, value) => return Err(unexpected(&value)),
    })
}

fn case<'a>(
    mut value: Value,
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
) -> Result<(&'a str, Option<Box<Val>>), Error> {
    let chosen = cases.into_iter().find(|(name, _)| value.get(name).is_some());
    let (name, ty) = chosen.ok_or_else(|| unexpected(&value))?;
    Ok((name, ty.map(|ty| from_json(value[name].take(), &ty).map(Box::new)).transpose()?))
}

fn integer<T: TryFrom<i128>>(number: &Number) -> Result<T, Error> {
    // JSON Schema counts 2.0 as an integer. Past 2^53 such a number may have been rounded.
    let is_exact = |float: &f64| float.fract() == 0.0 && float.abs() <= (1u64 << 53) as f64;
    let whole = number.as_i128().or_else(|| number.as_f64().filter(is_exact).map(|float| float as i128));
    whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| does_not_fit::<T>(number))
}

fn does_not_fit<T>(value: &impl std::fmt::Display) -> Error {
    Error::invalid(format!("{value} does not fit in {}", std::any::type_name::<T>()))
}

fn unexpected(value: &Value) -> Error {
    Error::invalid(format!("{} does not match the input schema", text::clipped(&value.to_string(), 200)))
}

pub fn to_json(value: Val) -> Result<Value, Error> {
    let tagged = |name: &str, payload: Option<Box<Val>>| {
        let payload = payload.map(|payload| to_json(*payload)).transpose()?;
        Ok(Value::from_iter([(name, payload.unwrap_or_default())]))
    };
    let float = |float: f64| {
        let number = Number::from_f64(float).map(Value::Number);
        number
            .ok_or_else(|| Error::failed(format!("The function returned {float}, which JSON cannot carry.")))
    };
    Ok(match value {
        Val::Bool(value) => value.into(),
        Val::S8(value) => value.into(),
        Val::S16(value) => value.into(),
        Val::S32(value) => value.into(),
        Val::S64(value) => value.into(),
        Val::U8(value) => value.into(),
        Val::U16(value) => value.into(),
        Val::U32(value) => value.into(),
        Val::U64(value) => value.into(),
        // By way of its shortest text, so that 0.1 stays 0.1.
        Val::Float32(value) => float(value.to_string().parse().unwrap_or(f64::NAN))?,
        Val::Float64(value) => float(value)?,
        Val::Char(value) => value.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect::<Result<_, _>>()?,
        Val::Record(fields) => {
            let fields = fields.into_iter().map(|(name, value)| Ok((snake_case(&name), to_json(value)?)));
            fields.collect::<Result<_, Error>>()?
        }
        Val::Flags(names) => names.into(),
        Val::Variant(name, payload) => tagged(&name, payload)?,
        Val::Result(Ok(payload)) => tagged("ok", payload)?,
        Val::Result(Err(payload)) => tagged("err", payload)?,
        Val::Option(None) => Value::Null,
        Val::Option(Some(nested)) if matches!(*nested, Val::Option(_)) => tagged("some", Some(nested))?,
        Val::Option(Some(inner)) => to_json(*inner)?,
        _ => return Err(Error::failed("The function returned a value that JSON cannot carry.")),
    })
}
