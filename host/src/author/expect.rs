//! Comparing what a case got with what it expects.

use std::path::Path;

use serde_json::Value;

use super::cases::Expect;
use crate::config::to_json;
use crate::text;

/// What a request gave.
#[derive(Default)]
pub struct Got {
    pub is_error: bool,
    /// All its text, one line break between two pieces.
    pub text: String,
    pub structured: Option<Value>,
    pub links: Vec<String>,
}

/// Each way in which `got`, and the files in `folder`, fall short.
pub fn mismatches(expect: &Expect, got: &Got, folder: &Path) -> Vec<String> {
    let quoted = |text: &str| format!("{:?}", text::clipped(text, 2000));
    let mut found = Vec::new();
    let mut differs = |what: &str, wanted: String, actual: String| {
        found.push(format!("expected {what} {wanted}\n but got {actual}"))
    };
    match (&expect.error, got.is_error) {
        (None, true) => return vec![format!("it failed: {}", got.text)],
        (Some(part), false) => {
            differs("an error with", quoted(part), format!("the result {}", quoted(&got.text)))
        }
        (Some(part), true) if !got.text.contains(part) => {
            differs("an error with", quoted(part), quoted(&got.text))
        }
        _ => {}
    }
    if let Some(wanted) = expect.text.as_ref().filter(|wanted| **wanted != got.text) {
        differs("the text", quoted(wanted), quoted(&got.text));
    }
    if let Some(part) = expect.contains.as_ref().filter(|part| !got.text.contains(*part)) {
        differs("text with", quoted(part), quoted(&got.text));
    }
    if let Some(wanted) = expect.structured.clone().map(to_json)
        && !got.structured.as_ref().is_some_and(|actual| is_part_of(&wanted, actual))
    {
        let actual = got.structured.as_ref().map_or("no structured result".into(), Value::to_string);
        differs("a result with", wanted.to_string(), text::clipped(&actual, 2000).into());
    }
    for (name, wanted) in &expect.files {
        match std::fs::read_to_string(folder.join(name)) {
            Ok(actual) if actual == *wanted => {}
            actual => differs(
                &format!("in {name}"),
                quoted(wanted),
                actual.map_or_else(|error| error.to_string(), |text| quoted(&text)),
            ),
        }
    }
    found
}

/// Equal, except that objects in `actual` may have more fields, and that 2 is 2.0.
fn is_part_of(wanted: &Value, actual: &Value) -> bool {
    match (wanted, actual) {
        (Value::Object(wanted), Value::Object(actual)) => wanted
            .iter()
            .all(|(key, wanted)| actual.get(key).is_some_and(|actual| is_part_of(wanted, actual))),
        (Value::Array(wanted), Value::Array(actual)) => {
            wanted.len() == actual.len()
                && std::iter::zip(wanted, actual).all(|(wanted, actual)| is_part_of(wanted, actual))
        }
        (Value::Number(wanted), Value::Number(actual)) if wanted.is_f64() || actual.is_f64() => {
            wanted.as_f64() == actual.as_f64()
        }
        _ => wanted == actual,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => rng.u8(..3).into(),
            1 => rng.alphabetic().to_string().into(),
            2 => (0..rng.usize(..3)).map(|_| any_value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..3)).map(|key| (key.to_string(), any_value(rng, depth - 1))).collect(),
        }
    }

    /// Adds a field to every object, and says whether there was any.
    fn widen(value: &mut Value) -> bool {
        match value {
            Value::Array(items) => items.iter_mut().map(widen).filter(|widened| *widened).count() > 0,
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| _ = widen(field));
                fields.insert("more".into(), Value::Null).is_none()
            }
            _ => false,
        }
    }

    #[test]
    fn more_fields_may_be_got_but_not_expected() {
        let mut rng = fastrand::Rng::with_seed(19);
        for _ in 0..5_000 {
            let narrow = any_value(&mut rng, 3);
            let mut wide = narrow.clone();
            let is_wider = widen(&mut wide);
            assert!(is_part_of(&narrow, &wide), "{narrow}");
            assert_eq!(is_part_of(&wide, &narrow), !is_wider, "{narrow}");
        }
    }
}
