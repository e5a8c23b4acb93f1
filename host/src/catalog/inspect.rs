//! Looking at a component without installing it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::definitions::{self, Definitions};
use super::entry::Loaded;
use super::plugin::missing_export;
use super::uris::Prefixes;
use super::{Catalog, settings};
use crate::capabilities::{Announcer, Change, Grants};
use crate::config::{Config, Limits, PluginConfig};
use crate::contract::Description;
use crate::home::Home;
use crate::runtime::{Compiler, Program};
use crate::sha256;
use crate::source::Source;
use crate::state::State;
use crate::tls::Trust;

pub struct Inspection {
    /// The SHA-256 of its component.
    pub digest: String,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub description: Description,
    /// What would keep it, or a part of it, from being served under the prefix `name`.
    pub problems: Vec<String>,
}

struct Nobody;

impl Announcer for Nobody {
    fn announce(&self, _: &str, _: &str, _: &Change) {}
}

fn unserved(config: Config, home: &Home, compiler: Compiler) -> Result<Catalog> {
    let trust = Trust::new(&config.ca_files)?;
    Catalog::new(config, home, compiler, Arc::new(State::local(&home.state)), trust, Arc::new(Nobody))
}

/// Loads each plugin of a config as a server would, and gives the outcomes by name.
pub async fn try_all(config: Config, home: &Home, compiler: Compiler) -> Result<BTreeMap<String, Loaded>> {
    let catalog = unserved(config, home, compiler)?;
    let load =
        catalog.entries.iter().map(async |entry| (entry.config.name.clone(), entry.plugin().await.clone()));
    Ok(futures_util::future::join_all(load).await.into_iter().collect())
}

/// The digests of the components that a config can run without the network.
pub fn digests(config: &Config) -> impl Iterator<Item = String> {
    let pinned = config.lock.plugins.values().map(|pin| pin.sha256().to_owned());
    pinned.chain(config.plugins.iter().filter_map(|plugin| Some(sha256::of(&plugin.source.read().ok()?))))
}

/// One engine, for any number of components.
pub struct Inspector(Catalog);

impl Inspector {
    pub fn new(home: &Home, compiler: Compiler) -> Result<Self> {
        unserved(Config::default(), home, compiler).map(Self)
    }

    /// Compiles a component that is not remote, and runs nothing but `describe`.
    pub async fn inspect(&self, source: Source, name: &str, limits: Limits) -> Result<Inspection> {
        let Self(empty) = self;
        let config = PluginConfig::new(name, source, limits);
        let no_grants = || Grants::none(&config, &empty.shared);
        let program = Program::open(empty.runtime.clone(), &config.source, config.limits).await?;
        let [imports, exports] = program.imports_and_exports().await?;
        let summary = program.summary(no_grants).await?;
        let mut problems: Vec<_> = missing_export(&summary).into_iter().chain(summary.left_out).collect();
        let description = summary.description;
        let mut tools = description.tools.clone();
        tools.iter_mut().for_each(|tool| tool.needs.clear());
        let definitions = Definitions::new(&config, &no_grants(), tools, description.prompts.clone());
        // Serving compiles a schema only when it is first used.
        for tool in definitions.tools.values() {
            let schemas = [("input", Some(&tool.input)), ("output", tool.output.as_ref())];
            problems.extend(schemas.into_iter().filter_map(|(kind, schema)| {
                Some(format!(
                    "the {kind} schema of the tool `{}` is unusable: {}",
                    tool.name,
                    schema?.flaw()?
                ))
            }));
        }
        problems.extend(definitions.problems);
        problems.extend(description.settings.iter().filter_map(settings::flaw));
        match Prefixes::new(&description.uri_prefixes, ["/"].into_iter()) {
            Ok(prefixes) => problems.extend(
                description
                    .templates
                    .iter()
                    .filter_map(|it| definitions::template(it.clone(), &prefixes).err()),
            ),
            Err(why) => problems.push(why),
        }
        Ok(Inspection { digest: program.digest.clone(), imports, exports, description, problems })
    }
}
