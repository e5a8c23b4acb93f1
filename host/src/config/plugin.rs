//! One `[plugins.NAME]` table.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::allow::{Allow, AllowTable};
use super::limits::{Limits, LimitsTable};
use super::paths;
use crate::source::Source;

/// One installed plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginConfig {
    /// The operator's name for it.
    pub name: String,
    /// Where its component is.
    pub source: Source,
    /// Its tools and prompts are `PREFIX_NAME`, or `NAME` if this is empty.
    pub prefix: String,
    /// Patterns of the tools to expose.
    pub tools: Vec<String>,
    /// What it may reach.
    pub allow: Allow,
    /// How much it may use.
    pub limits: Limits,
}

impl PluginConfig {
    /// The plugin at `typed`, with no grants, named after its file. A relative path starts at `base`.
    pub fn from_source(typed: &str, base: &Path, limits: Limits) -> Result<Self> {
        let source = parse_source(typed, base)?;
        let stem = Path::new(typed).file_stem().unwrap_or_default().to_string_lossy();
        let words = stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        name.truncate(LONGEST_NAME);
        let name = Some(name.trim_end_matches('_')).filter(|name| !name.is_empty());
        Ok(Self::new(name.unwrap_or("plugin"), source, limits))
    }

    fn new(name: &str, source: Source, limits: Limits) -> Self {
        Self {
            name: name.to_owned(),
            source,
            prefix: name.to_owned(),
            tools: vec!["*".into()],
            allow: Allow::default(),
            limits,
        }
    }
}

fn parse_source(typed: &str, base: &Path) -> Result<Source> {
    ensure!(!typed.contains("://"), "cannot load {typed} from a URL; download it and give its path");
    match Source::bundled(typed) {
        Some(bundled) => Ok(bundled),
        None => paths::resolve(typed, base).map(Source::Path),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginTable {
    source: String,
    prefix: Option<String>,
    tools: Option<Vec<String>>,
    #[serde(default)]
    allow: AllowTable,
    #[serde(default)]
    limits: LimitsTable,
}

impl PluginTable {
    pub fn resolve(self, name: &str, base: &Path, limits: Limits) -> Result<PluginConfig> {
        let defaults = PluginConfig::new(name, parse_source(&self.source, base)?, self.limits.over(limits));
        if let Some(prefix) = self.prefix.as_ref().filter(|prefix| !prefix.is_empty()) {
            Name::try_from(prefix.clone()).map_err(|why| anyhow::anyhow!("`prefix`: {why}"))?;
        }
        Ok(PluginConfig {
            prefix: self.prefix.unwrap_or(defaults.prefix),
            tools: self.tools.unwrap_or(defaults.tools),
            allow: self.allow.resolve(base)?,
            ..defaults
        })
    }
}

const LONGEST_NAME: usize = 32;

/// A name that clients accept at the start of a tool's name.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if name.len() <= LONGEST_NAME && name.split('_').all(is_word) {
            return Ok(Self(name));
        }
        Err(format!(
            "clients would refuse the name {name:?}; use up to {LONGEST_NAME} ASCII letters, \
             digits and `-`, with single `_` between words"
        ))
    }
}
