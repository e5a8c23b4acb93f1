//! One `[plugins.NAME]` table.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::{AccessRule, AccessTable, ResourceRule};
use super::allow::{Allow, AllowTable, has_all};
use super::limits::{Limits, LimitsTable, Rates, RatesTable};
use super::lock::Pinning;
use super::paths;
use super::secret::{Secret, SecretOrigin, SecretTable};
use super::syntax::to_json;
use crate::identity::Identity;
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
    /// Which of its tools' calls the user is asked about first.
    pub approve: Approve,
    /// Rules for single tools, by the plugin's names for them.
    pub tool: BTreeMap<String, ToolConfig>,
    /// Who may use it at all.
    pub access: Option<AccessRule>,
    /// Who may use single prompts, by the plugin's names for them.
    pub prompt: BTreeMap<String, AccessRule>,
    /// Who may see some of its resources.
    pub resource: Vec<ResourceRule>,
    /// Whether an instance outlives its call.
    pub instance: Instancing,
    /// The operator's values for the settings that it declares.
    pub settings: BTreeMap<String, serde_json::Value>,
    /// The credentials that the host holds for it.
    pub secrets: Vec<Secret>,
    /// What it may reach.
    pub allow: Allow,
    /// How much it may use.
    pub limits: Limits,
    /// Whether its table says `pinned = false`.
    pub is_unpinned: bool,
    pub pinning: Pinning,
}

/// Which calls need the user's approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Approve {
    /// None.
    #[default]
    Never,
    /// Those that can change something or send data away.
    Writes,
    /// All.
    Always,
}

/// The rules of one tool.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolConfig {
    /// Replaces the plugin's.
    pub approve: Option<Approve>,
    /// Apply beside the plugin's.
    pub rates: Rates,
    /// Applies beside the plugin's.
    pub access: Option<AccessRule>,
}

/// How long an instance lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Instancing {
    /// For one call.
    #[default]
    Fresh,
    /// For all the calls of one user, which it takes in turn.
    Reuse,
}

impl PluginConfig {
    /// The plugin at `typed`, with no grants, named after its file. A relative path starts at `base`.
    pub fn from_source(typed: &str, base: &Path, limits: Limits) -> Result<Self> {
        let source = parse_source(typed, base)?;
        let stem = source.stem().into_owned();
        let words = stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        name.truncate(LONGEST_NAME);
        let name = Some(name.trim_end_matches('_')).filter(|name| !name.is_empty());
        Ok(Self::new(name.unwrap_or("plugin"), source, limits))
    }

    /// What its store goes by, from one version to the next.
    pub fn lineage(&self) -> String {
        match &self.pinning {
            Pinning::To(_, lineage) => lineage.clone(),
            _ => self.source.lineage(),
        }
    }

    pub fn secret_files(&self) -> impl Iterator<Item = &Path> {
        self.secrets.iter().filter_map(|secret| secret.origin.file())
    }

    /// Whether `identity` may use it at all.
    pub fn admits(&self, identity: &Identity) -> bool {
        self.access.iter().all(|rule| rule.admits(identity))
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &AccessRule> {
        let of_tools = self.tool.values().flat_map(|tool| &tool.access);
        self.access
            .iter()
            .chain(of_tools)
            .chain(self.prompt.values())
            .chain(self.resource.iter().map(|it| &it.access))
    }

    /// Whether a plugin that runs under `old` stays within this config too.
    pub fn revokes_nothing_of(&self, old: &Self) -> bool {
        !matches!(self.pinning, Pinning::Refused(_))
            && self.allow.covers(&old.allow)
            && has_all(&self.secrets, &old.secrets)
            && (&self.access, &self.prompt, &self.resource) == (&old.access, &old.prompt, &old.resource)
            && has_all(&self.tools, &old.tools)
            && (self.approve, &self.tool, self.limits, self.instance)
                == (old.approve, &old.tool, old.limits, old.instance)
    }

    pub fn new(name: &str, source: Source, limits: Limits) -> Self {
        Self {
            name: name.to_owned(),
            source,
            prefix: name.to_owned(),
            tools: vec!["*".into()],
            approve: Approve::Never,
            tool: BTreeMap::new(),
            access: None,
            prompt: BTreeMap::new(),
            resource: Vec::new(),
            instance: Instancing::Fresh,
            settings: BTreeMap::new(),
            secrets: Vec::new(),
            allow: Allow::default(),
            limits,
            is_unpinned: false,
            pinning: Pinning::None,
        }
    }
}

pub fn parse_source(typed: &str, base: &Path) -> Result<Source> {
    match Source::bundled(typed) {
        Some(bundled) => Ok(bundled),
        None if typed.contains("://") => Source::remote(typed),
        None => paths::resolve(typed, base).map(Source::Path),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginTable {
    /// A bundled name, a path, an https:// URL or an oci:// reference.
    source: String,
    /// False runs a local file as it is, whatever the lock says.
    pinned: Option<bool>,
    /// Its tools and prompts are PREFIX_NAME. The default is this table's name.
    prefix: Option<String>,
    /// The tools to expose. `*` is a wildcard.
    tools: Option<Vec<String>>,
    #[serde(default)]
    approve: Approve,
    /// Rules for single tools.
    #[serde(default)]
    tool: BTreeMap<String, ToolTable>,
    /// Who may use it.
    access: Option<AccessRule>,
    /// Rules for single prompts.
    #[serde(default)]
    prompt: BTreeMap<String, AccessTable>,
    /// Rules for the URIs that match a pattern.
    #[serde(default)]
    resource: BTreeMap<String, AccessTable>,
    #[serde(default)]
    instance: Instancing,
    /// Values for the settings that the plugin declares.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    settings: toml::Table,
    /// Credentials that the host adds to its requests.
    #[serde(default)]
    secrets: BTreeMap<String, SecretTable>,
    /// What it may reach. The default is nothing.
    #[serde(default)]
    allow: AllowTable,
    /// How much it may use.
    #[serde(default)]
    limits: LimitsTable,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolTable {
    access: Option<AccessRule>,
    approve: Option<Approve>,
    #[serde(default)]
    limits: RatesTable,
}

impl PluginTable {
    pub fn resolve(self, name: &str, base: &Path, limits: Limits) -> Result<PluginConfig> {
        let defaults = PluginConfig::new(name, parse_source(&self.source, base)?, self.limits.over(limits));
        if let Some(prefix) = self.prefix.as_ref().filter(|prefix| !prefix.is_empty()) {
            Name::try_from(prefix.clone()).map_err(|why| anyhow::anyhow!("`prefix`: {why}"))?;
        }
        ensure!(
            self.pinned.is_none() || defaults.source.path().is_some(),
            "`pinned` is for a local path; remove it. A remote plugin is always pinned, and a bundled one never",
        );
        let allow = self.allow.resolve(base)?;
        let mut secrets = Vec::new();
        for (name, table) in self.secrets {
            let secret = table.resolve(&name, base).with_context(|| format!("the secret `{name}`"))?;
            ensure!(
                !matches!(&secret.origin, SecretOrigin::Env(variable) if allow.env.contains(variable)),
                "`env` under `allow` would show the plugin its secret `{name}`; remove it there, or use `expose`",
            );
            secrets.push(secret);
        }
        let tool = |table: ToolTable| ToolConfig {
            approve: table.approve,
            access: table.access,
            rates: table.limits.over(Rates::default()),
        };
        let mut resource = Vec::new();
        for (pattern, table) in self.resource {
            let rule = ResourceRule::new(pattern, table.access)?;
            ensure!(
                rule.path.as_ref().is_none_or(|path| allow
                    .folders
                    .iter()
                    .any(|folder| folder.host_path_of(path).is_some())),
                "the pattern {:?} is in none of its folders; write the path at which the plugin sees it",
                rule.pattern,
            );
            resource.push(rule);
        }
        Ok(PluginConfig {
            access: self.access,
            prompt: self.prompt.into_iter().map(|(name, table)| (name, table.access)).collect(),
            resource,
            approve: self.approve,
            tool: self.tool.into_iter().map(|(name, table)| (name, tool(table))).collect(),
            instance: self.instance,
            settings: self.settings.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
            secrets,
            prefix: self.prefix.unwrap_or(defaults.prefix),
            tools: self.tools.unwrap_or(defaults.tools),
            allow,
            is_unpinned: self.pinned == Some(false),
            pinning: match self.pinned {
                Some(true) => Pinning::unreviewed(name, "it has no entry in the lock"),
                _ => Pinning::None,
            },
            ..defaults
        })
    }
}

const LONGEST_NAME: usize = 32;

/// A name that clients accept at the start of a tool's name.
#[derive(Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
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
