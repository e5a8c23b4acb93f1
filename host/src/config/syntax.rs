//! TOML parsing, with errors that show the line and the likely fix.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer};

use crate::text;
use crate::user_file::UserFile;

pub fn parse_toml<T: DeserializeOwned>(file: &Path) -> Result<T> {
    parse_toml_text(&read_existing(file)?.text, file)
}

pub fn read_existing(file: &Path) -> Result<UserFile> {
    let read = UserFile::read(file)?;
    ensure!(read.exists(), "cannot read {}: there is no such file", file.display());
    Ok(read)
}

pub fn parse_toml_text<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
        let number = before.matches('\n').count() + 1;
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let shown = text::clipped(line, 200);
        let advice = advice(error.message(), line);
        anyhow!("{}:{number}: {advice}\n  {number} | {shown}", file.display())
    })
}

fn advice(message: &str, line: &str) -> String {
    if let Some(rest) = message.strip_prefix("unknown field ") {
        let mut quoted = rest.split('`').skip(1).step_by(2);
        let typed = quoted.next().unwrap_or_default();
        if let Some(nearest) = text::nearest(typed, quoted.clone()) {
            let keys = text::listed(quoted);
            return format!("unknown key `{typed}`; did you mean `{nearest}`? The keys here are {keys}");
        }
    }
    if line.contains(['“', '”', '‘', '’']) {
        format!("{message}; TOML needs straight quotes, not curly ones")
    } else if line.contains(":\\") && line.contains('"') {
        format!("{message}; put a Windows path in single quotes, as in 'C:\\docs'")
    } else {
        message.to_owned()
    }
}

/// JSON has no dates, so a TOML date becomes its text.
pub fn to_json(value: toml::Value) -> serde_json::Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}

/// A value written short, as a string, or long, as a table. Unlike an untagged enum, it keeps the
/// error of the form that was used.
#[derive(JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub enum ShortOrLong<Short, Long> {
    Short(Short),
    Long(Long),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for ShortOrLong<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherForm(PhantomData))
    }
}

struct EitherForm<S, L>(PhantomData<(S, L)>);

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> de::Visitor<'de> for EitherForm<S, L> {
    type Value = ShortOrLong<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a table")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(text.into_deserializer()).map(ShortOrLong::Short)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        L::deserialize(de::value::MapAccessDeserializer::new(map)).map(ShortOrLong::Long)
    }
}
