//! A plugin's JSON Schemas. They are untrusted, and checking a value runs them in the host, so their
//! size, references, patterns and running time are all bounded.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use tokio::runtime::{Handle, RuntimeFlavor};

use super::watchdog::{Step, within};
use crate::text;

const LARGEST: usize = 512 << 10;
const DEEPEST: usize = 32;
const MOST_REFERENCES: usize = 128;
/// A schema with no more parts than this, and no references, is quick on any value.
const SIMPLE: usize = 128;
const LONGEST_CHECK: Duration = Duration::from_secs(1);
/// A check that takes longer leaves the thread that it shares with other requests.
const QUICK_CHECK: Duration = Duration::from_millis(1);

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const STEP: &str = "x-corral-step";

pub struct Schema {
    pub json: Arc<JsonObject>,
    /// `json` with a step in every part, if it is not simple.
    watched: Option<Value>,
    validator: OnceLock<Result<Validator, String>>,
    /// Held by the one slow check that may run at a time.
    slow: Mutex<()>,
}

/// Why a value did not pass.
pub enum Mismatch {
    /// What is wrong with the value.
    Value(String),
    /// What is wrong with the schema.
    Schema(String),
}

impl Schema {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > LARGEST {
            return Err(format!("it is larger than {}KiB", LARGEST >> 10));
        }
        let mut value: Value =
            serde_json::from_str(source).map_err(|error| format!("it is not JSON: {error}"))?;
        let mut survey = Survey::default();
        visit(&mut value, 0, &mut |part, depth| survey.add(part, depth))?;
        match jsonschema::meta::options().validate(&value) {
            Ok(()) => {}
            Err(error) => return Err(format!("it is not a JSON Schema: {}", describe(&error, &value))),
        }
        let is_simple = survey.references.is_empty() && survey.parts <= SIMPLE;
        let watched = if is_simple { None } else { Some(watch(value.clone(), &survey)?) };
        let Value::Object(json) = value else { return Err("it is not a JSON object".into()) };
        Ok(Self { json: Arc::new(json), watched, validator: OnceLock::new(), slow: Mutex::default() })
    }

    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        let validator = self.validator.get_or_init(|| self.compile()).as_ref();
        let validator = validator.map_err(|why| Mismatch::Schema(why.clone()))?;
        let explain = || {
            validator
                .validate(value)
                .err()
                .map(|error| describe(&error, &Value::Object((*self.json).clone())))
        };
        if self.watched.is_none() {
            return explain().map_or(Ok(()), |why| Err(Mismatch::Value(why)));
        }
        let is_valid = |longest| within(longest, || validator.is_valid(value));
        let slowly = || self.slow.try_lock_for(LONGEST_CHECK).and_then(|_alone| is_valid(LONGEST_CHECK));
        match is_valid(QUICK_CHECK).or_else(|| without_blocking_others(slowly)) {
            Some(true) => Ok(()),
            // Explaining keeps an error for every branch that it tried, so it gets little time.
            Some(false) => Err(Mismatch::Value(
                within(10 * QUICK_CHECK, explain)
                    .flatten()
                    .unwrap_or_else(|| "it does not match the schema".into()),
            )),
            None => Err(Mismatch::Schema("it is too slow or too deep to check this value".into())),
        }
    }

    /// Why no value could be checked against it, if so.
    pub fn flaw(&self) -> Option<&str> {
        self.validator.get_or_init(|| self.compile()).as_ref().err().map(String::as_str)
    }

    fn compile(&self) -> Result<Validator, String> {
        let build = |schema: &Value| {
            jsonschema::options()
                .offline()
                .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
                .with_keyword(STEP, |_, _, _| Ok(Box::new(Step)))
                .build(schema)
                .map_err(|error| text::clipped(&error.to_string(), 300).into_owned())
        };
        let Some(watched) = &self.watched else { return build(&Value::Object((*self.json).clone())) };
        // The compiler recurses through each reference.
        std::thread::scope(|scope| {
            let compiler =
                std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, || build(watched));
            compiler.map_err(|error| error.to_string())?.join().or(Err("it could not be compiled"))?
        })
    }
}

fn without_blocking_others<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// Calls `on_part` for a schema and each schema inside it, the innermost first.
pub fn visit(
    schema: &mut Value,
    depth: usize,
    on_part: &mut impl FnMut(&mut JsonObject, usize) -> Result<(), String>,
) -> Result<(), String> {
    let Value::Object(part) = schema else { return Ok(()) };
    for (keyword, value) in part.iter_mut() {
        let inner: Vec<&mut Value> = match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                Value::Object(named),
            ) => named.values_mut().collect(),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => {
                list.iter_mut().collect()
            }
            (
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contentSchema",
                one,
            ) => vec![one],
            _ => continue,
        };
        inner.into_iter().try_for_each(|schema| visit(schema, depth + 1, on_part))?;
    }
    on_part(part, depth)
}

#[derive(Default)]
struct Survey {
    parts: usize,
    references: std::collections::BTreeSet<String>,
    has_inner_id: bool,
}

impl Survey {
    fn add(&mut self, part: &JsonObject, depth: usize) -> Result<(), String> {
        self.parts += 1;
        self.has_inner_id |= depth > 0 && (part.contains_key("$id") || part.contains_key("id"));
        self.references
            .extend(REFERENCES.iter().filter_map(|key| Some(part.get(*key)?.as_str()?.to_owned())));
        // The error of each branch that fails holds a copy of the value.
        self.parts += 16
            * ["anyOf", "oneOf"]
                .iter()
                .filter_map(|key| Some(part.get(*key)?.as_array()?.len()))
                .sum::<usize>();
        // Each of these checks its siblings again, which multiplies when they nest.
        if part.contains_key("unevaluatedProperties") || part.contains_key("unevaluatedItems") {
            self.parts += SIMPLE;
        }
        if depth > DEEPEST || self.references.len() > MOST_REFERENCES {
            return Err(format!(
                "it nests over {DEEPEST} deep or refers to over {MOST_REFERENCES} definitions"
            ));
        }
        Ok(())
    }
}

/// Puts a step in every part, and one ahead of every reference.
fn watch(mut schema: Value, survey: &Survey) -> Result<Value, String> {
    visit(&mut schema, 0, &mut |part, _| {
        for key in REFERENCES {
            if let Some(target) = part.remove(key)
                && let Value::Array(all) = part.entry("allOf").or_insert_with(|| json!([]))
            {
                all.extend([json!({ STEP: true }), json!({ key: target })]);
            }
        }
        part.insert(STEP.into(), true.into());
        Ok(())
    })?;
    for reference in &survey.references {
        let fragment = reference.strip_prefix('#').filter(|_| !survey.has_inner_id);
        let fragment =
            fragment.map(|fragment| percent_encoding::percent_decode_str(fragment).decode_utf8_lossy());
        let is_watched = |part: &Value| part.is_boolean() || part.get(STEP).is_some();
        if !fragment.is_some_and(|it| !it.starts_with('/') || schema.pointer(&it).is_some_and(is_watched)) {
            return Err(format!(
                "its reference {reference:?} does not lead to a schema in the same document"
            ));
        }
    }
    Ok(schema)
}

/// Quotes the value, says where it is, and lists what is accepted there.
fn describe(error: &ValidationError<'_>, schema: &Value) -> String {
    let quoted = text::clipped(&error.instance().to_string(), 200).into_owned();
    let mut message = text::clipped(&error.masked_with(&quoted).to_string(), 600).into_owned();
    let path = error.instance_path().as_str();
    if !path.is_empty() {
        message = format!("`{}`: {message}", text::clipped(&path[1..], 200));
    }
    let part = error.schema_path().as_str().rsplit_once('/').and_then(|(part, _)| schema.pointer(part));
    match (error.kind(), part) {
        (ValidationErrorKind::Enum { options }, _) => {
            format!("{message}; the values are {}", text::clipped(&options.to_string(), 1000))
        }
        (ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. }, Some(part)) => {
            format!("{message}; it must match {}", text::clipped(&part.to_string(), 1000))
        }
        (
            ValidationErrorKind::AdditionalProperties { .. } | ValidationErrorKind::Required { .. },
            Some(part),
        ) => {
            let names = part["properties"].as_object().into_iter().flat_map(JsonObject::keys);
            format!("{message}; the properties are {}", text::listed(names.map(String::as_str)))
        }
        _ => message,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(links: usize, link: impl Fn(Value) -> Value) -> Schema {
        let reference = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
        let mut definitions: JsonObject =
            (0..links).map(|n| (n.to_string(), link(reference(n + 1)))).collect();
        definitions.insert(links.to_string(), json!({ "type": "string" }));
        Schema::parse(&json!({ "$ref": "#/$defs/0", "$defs": definitions }).to_string()).unwrap()
    }

    #[test]
    fn references_keep_their_meaning() {
        let schema = chain(3, |next| json!({ "type": "array", "items": next }));
        assert!(schema.check(&json!([[["a"]]])).is_ok());
        assert!(
            matches!(schema.check(&json!([[[1]]])), Err(Mismatch::Value(why)) if why.contains("`0/0/0`: 1"))
        );
    }

    #[test]
    fn a_schema_that_doubles_at_each_reference_ends() {
        let schema = chain(100, |next| json!({ "anyOf": [next, next] }));
        assert!(schema.check(&json!(1)).is_err());
        assert!(schema.check(&json!("a")).is_ok());
    }

    #[test]
    fn references_stay_inside_the_schema() {
        for target in ["https://example.com/schema.json", "file:///etc/passwd", "#/const", "#/missing"] {
            let schema = json!({ "const": {}, "items": { "$ref": target } });
            assert!(Schema::parse(&schema.to_string()).err().unwrap().contains(target));
        }
    }
}
