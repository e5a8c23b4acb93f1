//! The values of the settings that the plugin declares.

use crate::bindings::contract::config;
use crate::{Error, Result, Value};
use serde::de::DeserializeOwned;

/// A setting's value: the operator's, else the declared default.
///
/// Read one that may have neither as an `Option`.
///
/// ```no_run
/// # fn main() -> corral_sdk::Result<()> {
/// let retries: u32 = corral_sdk::setting("retries")?;
/// let locale: Option<String> = corral_sdk::setting("locale")?;
/// # Ok(()) }
/// ```
pub fn setting<T: DeserializeOwned>(name: &str) -> Result<T> {
    let text = config::get(name).map_err(|(config::Error::Upstream(why) | config::Error::Io(why))| {
        Error::Failed(format!("cannot read the setting `{name}`: {why}"))
    })?;
    match text {
        Some(text) => parse(text)
            .map_err(|error| Error::Failed(format!("the setting `{name}` does not fit its type: {error}"))),
        None => T::deserialize(Value::Null).map_err(|_| {
            Error::Failed(format!("the setting `{name}` has no value; ask the user to set it in the config"))
        }),
    }
}

/// The string `12` and the number 12 arrive alike, so `T` decides which was meant.
fn parse<T: DeserializeOwned>(text: String) -> serde_json::Result<T> {
    match serde_json::from_str(&text) {
        // A string is never sent in quotes, and a config cannot hold a null.
        Ok(Value::String(_) | Value::Null) | Err(_) => T::deserialize(Value::String(text)),
        Ok(json) => T::deserialize(json).or_else(|error| T::deserialize(Value::String(text)).or(Err(error))),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;
    use crate::{Value, json};

    #[test]
    fn every_string_is_read_as_it_is() {
        let pieces = ["1", "-", ".", "e", "\"", "\\", "[", "]", "{", "}", " ", "null", "true", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(parse::<String>(text.clone()).unwrap(), text);
            assert_eq!(parse::<Option<String>>(text.clone()).unwrap(), Some(text));
        }
    }

    #[test]
    fn other_values_are_read_as_json() {
        assert_eq!(parse::<Option<i32>>("-12".into()).unwrap(), Some(-12));
        assert_eq!(parse::<Vec<String>>(r#"["1"]"#.into()).unwrap(), ["1"]);
        assert_eq!(parse::<Value>(r#"{"on":true}"#.into()).unwrap(), json!({"on": true}));
        assert!(parse::<u8>("300".into()).unwrap_err().to_string().contains("integer `300`"));
    }
}
