//! `corral.toml`: which plugins run, and what each may use.

mod access;
mod allow;
mod auth;
mod canned;
pub mod comments;
mod destination;
mod editor;
mod grant;
mod host;
mod limits;
mod lock;
mod paths;
mod personal;
mod plugin;
mod profile;
mod rate;
mod secret;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

pub use access::{AccessRule, ResourceRule, Scope};
pub use allow::{Allow, Folder, HostGrant};
pub use auth::{AuthConfig, Issuer};
pub use canned::CannedReply;
pub use destination::{Destination, HostPattern, Scheme};
pub use editor::Editor;
pub use grant::Grant;
pub use host::{AuditConfig, Database, HttpConfig};
pub use limits::{Limits, LimitsTable, MOST_INSTANCES};
pub use lock::{Lock, Pin, Pinning};
pub use paths::resolve as resolve_path;
pub use personal::USER;
pub use plugin::{Approve, Instancing, Name, PluginConfig};
pub use profile::{Difference, Profile};
pub use rate::Rate;
pub use secret::{Secret, SecretUse};
pub use syntax::{parse_toml, to_json};

use crate::source::Source;
use crate::stamp::Stamp;
use crate::user_file::UserFile;
use limits::Size;
use plugin::PluginTable;

const FORMAT_VERSION: u32 = 1;

/// Which plugins run, and what each may use. Every path in it is absolute, and every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that it came from, if any.
    pub(crate) file: Option<PathBuf>,
    /// Configs that other runs use. Like `file`, they are out of every plugin's reach.
    pub(crate) other_configs: Vec<PathBuf>,
    /// In the order of their names.
    pub(crate) plugins: Vec<PluginConfig>,
    /// The limits of a plugin that sets none.
    pub(crate) limits: Limits,
    /// Bytes of guest memory that all calls together may hold.
    pub(crate) memory_budget: u64,
    /// PEM files of authorities that HTTPS trusts beside the system's.
    pub(crate) ca_files: Vec<PathBuf>,
    /// Whether resources are also offered through two tools.
    pub(crate) resources_as_tools: bool,
    /// How the audit log is kept.
    pub(crate) audit: AuditConfig,
    /// What the HTTP server takes on.
    pub(crate) http: HttpConfig,
    /// Who may use it. None leaves it to the operator alone.
    pub(crate) auth: Option<AuthConfig>,
    /// The PostgreSQL database that replicas share.
    pub(crate) database: Option<Database>,
    /// The collector that takes traces.
    pub(crate) otlp: Option<url::Url>,
    /// Whether only bundled plugins and those with a pinned signer run.
    pub(crate) requires_signatures: bool,
    /// The trusted root of a private Sigstore.
    pub(crate) trusted_root: Option<PathBuf>,
    pub(crate) lock: Lock,
    /// Of `file` and of its lock, from before they were read.
    pub(crate) stamps: [Option<Stamp>; 2],
    /// When set, these answer all HTTP requests, and none is sent.
    pub(crate) canned: Option<Vec<CannedReply>>,
}

/// Which plugins Corral runs, and what each may use.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "corral.toml")]
struct File {
    /// The format of this file, which is 1.
    version: Option<u32>,
    /// Guest memory of all plugins together.
    memory_budget: Option<Size>,
    /// PEM files of authorities to trust beside the system's.
    ca_files: Vec<String>,
    /// Offers resources through two tools as well.
    resources_as_tools: bool,
    audit: AuditConfig,
    http: HttpConfig,
    auth: Option<auth::AuthTable>,
    /// The PostgreSQL database that replicas share: its URL, or where that is.
    database: Option<syntax::ShortOrLong<String, host::OriginTable>>,
    telemetry: host::TelemetryTable,
    signatures: SignaturesTable,
    /// The limits of every plugin that does not set its own.
    limits: LimitsTable,
    /// The plugins, by your names for them.
    plugins: BTreeMap<Name, PluginTable>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct SignaturesTable {
    /// Runs only bundled plugins and those with a pinned signer.
    required: bool,
    /// The trusted_root.json of a private Sigstore.
    trusted_root: Option<String>,
}

/// The JSON Schema of a config file.
pub fn schema() -> serde_json::Value {
    // Editors of TOML know this draft best.
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<File>().into()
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
            auth: None,
            database: None,
            otlp: None,
            requires_signatures: false,
            trusted_root: None,
            lock: Lock::default(),
            stamps: [None; 2],
            canned: None,
        }
    }
}

impl Config {
    /// Reads and checks a config file, and its lock.
    pub fn load(file: &Path) -> Result<Self> {
        let file = std::path::absolute(file)?;
        let stamps = Self::stamps_of(&file);
        let text = syntax::read_existing(&file)?.text;
        let lock = Lock::parse(&UserFile::read(&Lock::beside(&file))?)?;
        Ok(Self { stamps, ..Self::parse(&text, &file, lock)? })
    }

    /// Checks the text of a config that has no file, and so no lock and no remote source. Its relative
    /// paths start at `folder`.
    pub fn from_toml(text: &str, folder: &Path) -> Result<Self> {
        let unsaved = std::path::absolute(folder)?.join("corral.toml");
        Ok(Self { file: None, ..Self::parse(text, &unsaved, Lock::default())? })
    }

    pub(crate) fn stamps_of(file: &Path) -> [Option<Stamp>; 2] {
        [Stamp::of(file), Stamp::of(&Lock::beside(file))]
    }

    fn parse(text: &str, file: &Path, lock: Lock) -> Result<Self> {
        Self::resolve(syntax::parse_toml_text(text, file)?, file, lock)
            .with_context(|| format!("in {}", file.display()))
    }

    fn resolve(parsed: File, file: &Path, lock: Lock) -> Result<Self> {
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
            http: parsed.http.resolve(base).context("[http]")?,
            database: parsed
                .database
                .map(|it| Database::resolve(it, base))
                .transpose()
                .context("`database`")?,
            otlp: parsed.telemetry.otlp,
            memory_budget: parsed.memory_budget.map_or(defaults.memory_budget, |size| size.0),
            ca_files: parsed.ca_files.iter().map(|path| paths::resolve(path, base)).collect::<Result<_>>()?,
            requires_signatures: parsed.signatures.required,
            trusted_root: parsed
                .signatures
                .trusted_root
                .map(|path| paths::resolve(&path, base))
                .transpose()?,
            lock,
            ..defaults
        };
        let resolve = |(Name(name), table): (Name, PluginTable)| {
            table.resolve(&name, base, config.limits).with_context(|| format!("[plugins.{name}]"))
        };
        let plugins = parsed.plugins.into_iter().map(resolve).collect::<Result<Vec<_>>>()?;
        let pinnings = plugins
            .iter()
            .map(|plugin| config.lock.pinning(plugin, &plugins, base))
            .collect::<Result<Vec<_>>>()?;
        for (plugin, pinning) in plugins.into_iter().zip(pinnings) {
            config.add(PluginConfig { pinning, ..plugin })?;
        }
        let rules = || config.plugins.iter().flat_map(PluginConfig::rules);
        ensure!(
            parsed.auth.is_some() || (rules().next().is_none() && config.http.public_url.is_none()),
            "`access` and `public_url` need users; add an [auth] table with an `issuer`, or run `corral token add NAME`",
        );
        ensure!(
            config.otlp.as_ref().is_none_or(|url| ["http", "https"].contains(&url.scheme())),
            "`otlp` is not an HTTP URL"
        );
        let scopes = rules().flat_map(|rule| rule.scopes.clone()).collect();
        config.auth = parsed.auth.map(|auth| auth.resolve(scopes)).transpose().context("[auth]")?;
        Ok(config)
    }

    /// The keys that differ from `running`, and that are read only at start.
    pub(crate) fn changes_that_need_a_restart(&self, running: &Self) -> impl Iterator<Item = &'static str> {
        let differences = [
            ("memory_budget", self.memory_budget != running.memory_budget),
            ("ca_files", self.ca_files != running.ca_files),
            ("audit", self.audit != running.audit),
            ("http", self.http != running.http),
            ("auth", self.auth.is_some() != running.auth.is_some()),
            ("database", self.database != running.database),
            ("telemetry", self.otlp != running.otlp),
        ];
        differences.into_iter().filter_map(|(key, differs)| differs.then_some(key))
    }

    /// Adds a plugin whose name is new and whose limits fit the host's.
    pub(crate) fn add(&mut self, mut plugin: PluginConfig) -> Result<()> {
        if self.requires_signatures && !matches!(plugin.source, Source::Bundled(_)) {
            plugin.pinning = plugin.pinning.if_signed(&plugin.name);
        }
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
