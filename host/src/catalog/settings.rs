//! Checking the operator's settings against those that the plugin declares.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::schema::{Mismatch, Schema};
use crate::config::PluginConfig;
use crate::contract::Setting;
use crate::text;

/// Each setting's value, as the plugin reads it.
pub fn resolve(config: &PluginConfig, declared: &[Setting]) -> Result<BTreeMap<String, String>> {
    let names = || declared.iter().map(|setting| setting.name.as_str());
    if let Some(unknown) = config.settings.keys().find(|key| !names().any(|name| name == *key)) {
        let guess = text::nearest(unknown, names()).map(|nearest| format!("; did you mean `{nearest}`?"));
        bail!(
            "it has no setting `{unknown}`{} Its settings are: {}",
            guess.unwrap_or(".".into()),
            text::listed(names())
        );
    }
    let mut values = BTreeMap::new();
    for Setting { name, description, schema, default_value, required } in declared {
        let value = match (config.settings.get(name), default_value) {
            (Some(value), _) => {
                let checked =
                    Schema::parse(schema).map_err(Mismatch::Schema).and_then(|schema| schema.check(value));
                checked.map_err(|mismatch| match mismatch {
                    Mismatch::Value(why) => {
                        anyhow!("the setting `{name}` is invalid: {why}. About it: {description}")
                    }
                    Mismatch::Schema(why) => anyhow!("the schema of its setting `{name}` is unusable: {why}"),
                })?;
                value.clone()
            }
            (None, Some(default)) => serde_json::from_str(default)
                .map_err(|_| anyhow!("the default of its setting `{name}` is not JSON"))?,
            (None, None) if *required => bail!(
                "it needs the setting `{name}`; write `{name} = ...` under [plugins.{}.settings]. About it: {description}",
                config.name,
            ),
            (None, None) => continue,
        };
        values.insert(name.clone(), if let Value::String(text) = value { text } else { value.to_string() });
    }
    Ok(values)
}

/// What is wrong with a declaration, if anything.
pub fn flaw(Setting { name, schema, default_value, .. }: &Setting) -> Option<String> {
    let check = || {
        let schema = Schema::parse(schema).map_err(|why| format!("its schema is unusable: {why}"))?;
        let Some(default) = default_value else { return Ok(()) };
        let default = serde_json::from_str(default).or(Err("its default is not JSON"))?;
        schema.check(&default).map_err(|(Mismatch::Value(why) | Mismatch::Schema(why))| {
            format!("its default is invalid: {why}")
        })
    };
    check().err().map(|why: String| format!("the setting `{name}`: {why}"))
}
