//! `corral.toml`: which plugins run, and what each may use.

mod allow;
mod canned;
mod destination;
mod host;
mod limits;
mod paths;
mod plugin;
mod rate;
mod secret;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub use allow::{Allow, Folder, HostGrant};
pub use destination::{Destination, HostPattern, Scheme};
pub(crate) use destination::{is_localhost, is_loopback, parse_host};
pub use host::{AuditConfig, HttpConfig};
pub(crate) use limits::MOST_INSTANCES;
pub use limits::{Limits, Rates};
pub use plugin::{Approve, Instancing, PluginConfig, ToolConfig};
pub use rate::Rate;
pub use secret::{Secret, SecretOrigin, SecretUse};

use crate::stamp::Stamp;
pub(crate) use canned::CannedReply;
pub(crate) use limits::LimitsTable;
use limits::Size;
pub(crate) use paths::resolve as resolve_path;
pub(crate) use plugin::Name;
use plugin::PluginTable;
pub(crate) use syntax::{parse_toml, to_json};

const FORMAT_VERSION: u32 = 1;

/// A parsed config, with every path made absolute and every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that it came from, if any.
    pub file: Option<PathBuf>,
    /// Configs that other runs use. Like `file`, they are out of every plugin's reach.
    pub other_configs: Vec<PathBuf>,
    /// In the order of their names.
    pub plugins: Vec<PluginConfig>,
    /// The limits of a plugin that sets none.
    pub limits: Limits,
    /// Bytes of guest memory that all calls together may hold.
    pub memory_budget: u64,
    /// PEM files of authorities that HTTPS trusts beside the system's.
    pub ca_files: Vec<PathBuf>,
    /// Whether resources are also offered through two tools.
    pub resources_as_tools: bool,
    /// How the audit log is kept.
    pub audit: AuditConfig,
    /// What the HTTP server takes on.
    pub http: HttpConfig,
    /// Of `file`, from before it was read.
    pub(crate) stamp: Option<Stamp>,
    /// When set, these answer all HTTP requests, and none is sent.
    pub(crate) canned: Option<Vec<CannedReply>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    version: Option<u32>,
    memory_budget: Option<Size>,
    ca_files: Vec<String>,
    resources_as_tools: bool,
    audit: AuditConfig,
    http: HttpConfig,
    limits: LimitsTable,
    plugins: BTreeMap<Name, PluginTable>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            file: None,
            other_configs: Vec::new(),
            plugins: Vec::new(),
            limits: Limits::default(),
            memory_budget: 4 << 30,
            ca_files: Vec::new(),
            resources_as_tools: false,
            audit: AuditConfig::default(),
            http: HttpConfig::default(),
            stamp: None,
            canned: None,
        }
    }
}

impl Config {
    /// Reads and checks a config file.
    pub fn load(file: &Path) -> Result<Self> {
        let file = std::path::absolute(file)?;
        let stamp = Stamp::of(&file);
        let parsed: File = parse_toml(&file)?;
        Ok(Self { stamp, ..Self::resolve(parsed, &file).with_context(|| format!("in {}", file.display()))? })
    }

    fn resolve(parsed: File, file: &Path) -> Result<Self> {
        let version = parsed.version.unwrap_or(FORMAT_VERSION);
        ensure!(
            version == FORMAT_VERSION,
            "`version` is {version}, and this Corral reads version {FORMAT_VERSION}; upgrade Corral",
        );
        let base = file.parent().context("the config has no folder")?;
        let defaults = Self::default();
        let mut config = Self {
            file: Some(file.to_owned()),
            limits: parsed.limits.over(defaults.limits),
            resources_as_tools: parsed.resources_as_tools,
            audit: parsed.audit,
            http: parsed.http,
            memory_budget: parsed.memory_budget.map_or(defaults.memory_budget, |size| size.0),
            ca_files: parsed.ca_files.iter().map(|path| paths::resolve(path, base)).collect::<Result<_>>()?,
            ..defaults
        };
        for (Name(name), table) in parsed.plugins {
            let plugin = table.resolve(&name, base, config.limits);
            config.add(plugin.with_context(|| format!("[plugins.{name}]"))?)?;
        }
        Ok(config)
    }

    /// The keys that differ from `running`, and that are read only at start.
    pub(crate) fn changes_that_need_a_restart(&self, running: &Self) -> impl Iterator<Item = &'static str> {
        let differences = [
            ("memory_budget", self.memory_budget != running.memory_budget),
            ("ca_files", self.ca_files != running.ca_files),
            ("audit", self.audit != running.audit),
            ("http", self.http != running.http),
        ];
        differences.into_iter().filter_map(|(key, differs)| differs.then_some(key))
    }

    /// Adds a plugin whose name is new and whose limits fit the host's.
    pub fn add(&mut self, plugin: PluginConfig) -> Result<()> {
        let name = &plugin.name;
        ensure!(
            self.plugins.iter().all(|other| other.name != *name),
            "the config already has a plugin named `{name}`",
        );
        ensure!(
            plugin.limits.memory <= self.memory_budget / 2,
            "`memory` of plugin `{name}` is more than half of `memory_budget`; lower it, or write \
             `memory_budget = \"{}MiB\"` at the top of the config",
            (plugin.limits.memory * 2).div_ceil(1 << 20),
        );
        self.plugins.push(plugin);
        Ok(())
    }
}
