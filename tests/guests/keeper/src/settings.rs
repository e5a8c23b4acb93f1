//! Tools that show the settings.

use corral_sdk::{Result, Value, json, setting, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Window {
    width: u32,
    title: String,
}

/// Read every setting as its own type.
#[tool(read_only)]
pub fn settings() -> Result<String> {
    let values: Value = json!({
        "greeting": setting::<String>("greeting")?,
        "retries": setting::<u32>("retries")?,
        "verbose": setting::<Option<bool>>("verbose")?,
        "ratio": setting::<Option<f64>>("ratio")?,
        "labels": setting::<Option<Vec<String>>>("labels")?,
        "window": setting::<Option<Window>>("window")?,
        "account": setting::<Option<String>>("account")?,
    });
    Ok(values.to_string())
}

/// Give a setting as the host sent it.
#[tool(read_only)]
pub fn text_of(name: &str) -> Result<String> {
    setting(name)
}
