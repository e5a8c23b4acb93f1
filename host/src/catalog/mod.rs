//! Which plugin answers for each name and URI.

pub mod content;
mod definitions;
mod entry;
mod inspect;
mod pinning;
mod plugin;
mod routing;
mod schema;
pub mod settings;
mod template;
pub mod uris;
mod watchdog;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

pub use definitions::{Prompt, Tool};
pub use inspect::{Inspection, digests, inspect, try_all};
pub use plugin::{Plugin, Viewer};
pub use routing::Owners;
pub use schema::{Mismatch, Schema};

use crate::capabilities::{Announcer, Network, OwnFiles, Shared};
use crate::config::{Config, Lock};
use crate::home::Home;
use crate::runtime::Runtime;
use crate::source::Fetcher;
use crate::stamp::Stamp;
use crate::state::State;
use crate::tls::Trust;
use entry::Entry;
use plugin::Surroundings;

/// The plugins of one version of the config.
pub struct Catalog {
    pub config: Config,
    runtime: Arc<Runtime>,
    shared: Arc<Shared>,
    fetcher: Arc<Fetcher>,
    /// Where two plugins offer one name, the first here has it: the longer prefix, then the config's order.
    entries: Vec<Entry>,
}

impl Catalog {
    pub fn new(
        config: Config,
        home: &Home,
        compiler: PathBuf,
        state: Arc<State>,
        announcer: Arc<dyn Announcer>,
    ) -> Result<Self> {
        let runtime = Runtime::new(home, compiler.clone(), config.memory_budget)?;
        let own_files = Arc::new(OwnFiles::default());
        // With any of these, one plugin could take another's grants.
        [&home.config, &home.cache, &home.state, &home.default_config()]
            .into_iter()
            .for_each(|path| own_files.hide(path));
        own_files.protect(&compiler);
        // These show the memory, environment and open files of this process.
        #[cfg(unix)]
        ["/proc", "/sys", "/dev/fd"].into_iter().for_each(|folder| own_files.hide(folder.as_ref()));
        let trust = Trust::new(&config.ca_files)?;
        let network = Arc::new(Network::new(trust.clone(), config.canned.clone()));
        let (shared, fetcher) =
            (Shared { network, own_files, state, announcer }, Fetcher::new(&home.cache, trust));
        Ok(Self::build(config, runtime, shared.into(), fetcher.into(), &[]).0)
    }

    /// The catalog of a new config, and whether clients would see a difference. Plugins that have not
    /// changed carry over, with their instances.
    pub fn reloaded(&self, config: Config) -> (Self, bool) {
        for key in config.changes_that_need_a_restart(&self.config) {
            tracing::warn!("the change to `{key}` takes effect when Corral restarts");
        }
        let other_tools = config.resources_as_tools != self.config.resources_as_tools;
        let (catalog, other_plugins) = Self::build(
            config,
            self.runtime.clone(),
            self.shared.clone(),
            self.fetcher.clone(),
            &self.entries,
        );
        (catalog, other_tools || other_plugins)
    }

    fn build(
        config: Config,
        runtime: Arc<Runtime>,
        shared: Arc<Shared>,
        fetcher: Arc<Fetcher>,
        old: &[Entry],
    ) -> (Self, bool) {
        keep_out_of_reach(&shared.own_files, &config);
        let around = Arc::new(Surroundings {
            runtime: runtime.clone(),
            shared: shared.clone(),
            fetcher: fetcher.clone(),
            config_file: config.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default(),
            names: config.plugins.iter().map(|plugin| plugin.name.clone()).collect(),
        });
        let mut differs = old.len() != config.plugins.len();
        let mut entries = Vec::new();
        for plugin in &config.plugins {
            entries.push(match old.iter().find(|entry| entry.config.name == plugin.name) {
                Some(old) if *old.config == *plugin && !old.has_changed_files() && !old.has_failed() => {
                    old.clone()
                }
                old => {
                    differs = true;
                    Entry::new(plugin.clone(), around.clone(), old.cloned())
                }
            });
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.config.prefix.len()));
        (Self { config, runtime, shared, fetcher, entries }, differs)
    }

    pub fn has_changed_files(&self) -> bool {
        self.entries.iter().any(Entry::has_changed_files)
    }

    pub fn file_stamps(&self) -> Vec<Option<Stamp>> {
        self.entries.iter().flat_map(Entry::current_stamps).collect()
    }

    pub fn forbid_listener(&self, address: SocketAddr) {
        self.shared.network.forbid_listener(address);
    }

    /// Loads every plugin and reports clashes. It returns false if all of them failed.
    pub async fn load_all(&self) -> bool {
        self.all::<Tool>(None).await;
        self.all::<Prompt>(None).await;
        self.owners().await.report_clashes();
        self.entries.is_empty() || self.entries.iter().any(|entry| entry.ready().is_some())
    }

    /// The plugins that load, once all have been tried.
    async fn plugins(&self) -> Vec<&Arc<Plugin>> {
        if self.entries.iter().any(|entry| entry.ready().is_none()) {
            futures_util::future::join_all(self.entries.iter().map(Entry::plugin)).await;
        }
        self.entries.iter().filter_map(Entry::ready).collect()
    }
}

fn keep_out_of_reach(own_files: &OwnFiles, config: &Config) {
    for file in config.file.iter().chain(&config.other_configs) {
        own_files.hide(file);
        own_files.hide(&Lock::beside(file));
    }
    config.ca_files.iter().chain(&config.trusted_root).for_each(|file| own_files.protect(file));
    for plugin in &config.plugins {
        plugin.source.path().inspect(|file| own_files.protect(file));
        plugin.secret_files().for_each(|file| own_files.hide(file));
    }
}
