//! What a plugin says of itself, in the form that the lock pins and `update` compares.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::grant::Grant;
use crate::contract::Description;

/// The fields of the contract that hold JSON as text.
const JSON_FIELDS: [&str; 5] = ["input_schema", "output_schema", "schema", "default_value", "meta"];

/// JSON, under names such as `tool search` and `permission net example.com`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile(BTreeMap<String, String>);

/// How one item differs.
pub struct Difference<'a> {
    pub item: &'a str,
    pub verb: &'static str,
    /// Each field that differs, with its old and its new value.
    pub fields: Vec<(String, Option<String>, Option<String>)>,
}

impl Profile {
    pub fn of(description: &Description) -> Self {
        let Description { tools, prompts, templates, settings, permissions, .. } = description;
        let mut profile = Self::default();
        let mut plugin = json!(description);
        for list in ["tools", "prompts", "templates", "settings", "permissions"] {
            plugin[list].take();
        }
        profile.add("plugin".into(), plugin);
        tools.iter().for_each(|it| profile.add(format!("tool {}", it.name), json!(it)));
        prompts.iter().for_each(|it| profile.add(format!("prompt {}", it.name), json!(it)));
        templates.iter().for_each(|it| profile.add(format!("template {}", it.uri_template), json!(it)));
        settings.iter().for_each(|it| profile.add(format!("setting {}", it.name), json!(it)));
        permissions
            .iter()
            .for_each(|it| profile.add(permission_item(&it.into()), json!({ "reason": it.reason })));
        profile
    }

    fn add(&mut self, item: String, mut record: Value) {
        drop_empty_fields(&mut record);
        for field in record.as_object_mut().into_iter().flatten() {
            if let (name, Value::String(text)) = &field
                && JSON_FIELDS.contains(&name.as_str())
                && let Ok(parsed) = serde_json::from_str(text)
            {
                *field.1 = parsed;
            }
        }
        record.sort_all_objects();
        // A second item of one name must not hide the first.
        let mut item = item;
        while self.0.contains_key(&item) {
            item = format!("{item} ({})", self.0.len());
        }
        self.0.insert(item, record.to_string());
    }

    pub fn own_name(&self) -> Option<Value> {
        Some(serde_json::from_str::<Value>(self.0.get("plugin")?).ok()?["name"].take())
    }

    pub fn asks_for(&self, grant: &Grant) -> bool {
        self.0.contains_key(&permission_item(grant))
    }

    pub fn differences<'a>(&'a self, new: &'a Self) -> Vec<Difference<'a>> {
        let items: BTreeSet<_> = self.0.keys().chain(new.0.keys()).collect();
        let differ = |item: &'a String| {
            let (old, new) = (self.0.get(item), new.0.get(item));
            let verb = match (old, new) {
                _ if old == new => return None,
                (None, _) => "new",
                (_, None) => "removed",
                _ => "changed",
            };
            let [old, new] = [old, new].map(|json| {
                let mut fields = BTreeMap::new();
                if let Some(Ok(record)) = json.map(|json| serde_json::from_str(json)) {
                    flatten(String::new(), record, &mut fields);
                }
                fields
            });
            let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let fields =
                paths.into_iter().map(|path| (path.clone(), old.get(path).cloned(), new.get(path).cloned()));
            Some(Difference { item, verb, fields: fields.filter(|(_, old, new)| old != new).collect() })
        };
        items.into_iter().filter_map(differ).collect()
    }
}

fn permission_item(grant: &Grant) -> String {
    format!("permission {grant}")
}

fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty_fields(field);
            ![Value::Null, json!([]), json!({})].contains(field)
        }),
        _ => {}
    }
}

fn flatten(path: String, value: Value, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(inner) if !inner.is_empty() => {
            for (name, value) in inner {
                // Quoted, a name with a dot cannot pass for a path.
                let name =
                    if name.is_empty() || name.contains(['.', '"']) { format!("{name:?}") } else { name };
                flatten(if path.is_empty() { name } else { format!("{path}.{name}") }, value, fields);
            }
        }
        leaf => drop(fields.insert(path, leaf.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    fn schema(rng: &mut fastrand::Rng, depth: usize) -> Value {
        match rng.usize(..if depth == 0 { 3 } else { 6 }) {
            0 => json!(sample(rng, &["a", "1"], 1)),
            1 => json!(1),
            2 => json!([]),
            _ => (0..rng.usize(..3)).map(|_| (sample(rng, &["a", "."], 3), schema(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn every_change_to_a_schema_is_shown() {
        let mut rng = fastrand::Rng::with_seed(32);
        let profile = |schema: &Value| {
            let mut profile = Profile::default();
            profile.add("tool t".into(), json!({ "name": "t", "input_schema": schema.to_string() }));
            profile
        };
        for _ in 0..10_000 {
            let (old, new) = (schema(&mut rng, 2), schema(&mut rng, 2));
            let (before, after) = (profile(&old), profile(&new));
            let is_shown = before.differences(&after).iter().any(|it| !it.fields.is_empty());
            assert_eq!(is_shown, old != new, "{old} to {new}");
        }
    }
}
