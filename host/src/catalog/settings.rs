//! Checking the operator's settings against those that the plugin declares.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::schema::{Mismatch, Schema};
use crate::config::PluginConfig;
use crate::contract::Setting;
use crate::text;

pub fn find<'a>(name: &str, declared: &'a [Setting]) -> Result<&'a Setting> {
    declared.iter().find(|setting| setting.name == name).ok_or_else(|| {
        let names = || declared.iter().map(|setting| setting.name.as_str());
        let guess = text::nearest(name, names()).map(|nearest| format!("; did you mean `{nearest}`?"));
        anyhow!(
            "it has no setting `{name}`{} Its settings are: {}",
            guess.unwrap_or(".".into()),
            text::listed(names())
        )
    })
}

fn check(Setting { name, description, schema, .. }: &Setting, value: Value) -> Result<Value> {
    match Schema::parse(schema).map_err(Mismatch::Schema).and_then(|schema| schema.check(&value)) {
        Ok(()) => Ok(value),
        Err(Mismatch::Value(why)) => bail!("the setting `{name}` is invalid: {why}. About it: {description}"),
        Err(Mismatch::Schema(why)) => bail!("the schema of its setting `{name}` is unusable: {why}"),
    }
}

/// A value that was typed without quotes: text if the setting takes that, or else JSON.
pub fn from_text(setting: &Setting, typed: &str) -> Result<Value> {
    check(setting, typed.into())
        .or_else(|as_text| check(setting, serde_json::from_str(typed).or(Err(as_text))?))
}

/// Each setting's value, as the plugin reads it.
pub fn resolve(config: &PluginConfig, declared: &[Setting]) -> Result<BTreeMap<String, String>> {
    config.settings.keys().try_for_each(|name| find(name, declared).map(drop))?;
    let mut values = BTreeMap::new();
    for setting @ Setting { name, description, default_value, required, .. } in declared {
        let value = match (config.settings.get(name), default_value) {
            (Some(value), _) => check(setting, value.clone())?,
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
