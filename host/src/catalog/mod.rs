//! Which plugin answers for each name and URI.

pub mod content;
mod definitions;
mod entry;
mod inspect;
mod owners;
mod pinning;
mod plugin;
mod routing;
mod schema;
pub mod settings;
pub mod template;
pub mod uris;
mod views;
mod watchdog;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;

pub use definitions::{Prompt, Tool};
pub use inspect::{Inspection, Inspector, digests, try_all};
pub use owners::Owners;
pub use plugin::{Plugin, Viewer};
pub use routing::Offered;
pub use schema::{Mismatch, Schema};

use crate::capabilities::{Announcer, Network, OwnFiles, Shared};
use crate::config::{Config, Database, Lock};
use crate::home::Home;
use crate::identity::Identity;
use crate::platform;
use crate::runtime::{Compiler, Runtime};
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
        compiler: Compiler,
        state: Arc<State>,
        trust: Arc<Trust>,
        announcer: Arc<dyn Announcer>,
    ) -> Result<Self> {
        let runtime = Runtime::new(home, compiler.clone(), config.memory_budget)?;
        let own_files = Arc::new(OwnFiles::default());
        // With any of these, one plugin could take another's grants.
        [&home.config, &home.cache, &home.state, &home.default_config()]
            .into_iter()
            .for_each(|path| own_files.hide(path));
        own_files.protect(&compiler.program);
        platform::PROCESS_FOLDERS.iter().for_each(|folder| own_files.hide(folder.as_ref()));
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
        let other_tools = config.resources_as_tools != self.config.resources_as_tools
            // Telling subscribers wakes them, and ends those whose token has gone.
            || config.auth != self.config.auth;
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
        self.shared.network.forbid_listener(address, self.config.http.public_url.as_ref().map(|it| &it.url));
    }

    /// Loads every plugin and reports clashes. It returns false if all of them failed.
    pub async fn load_all(&self) -> bool {
        self.report_clashes::<Tool>().await;
        self.report_clashes::<Prompt>().await;
        self.report_clashing_uris().await;
        self.entries.is_empty() || self.entries.iter().any(|entry| entry.ready().is_some())
    }

    /// Whether each plugin has loaded, or failed to.
    pub fn has_tried_all(&self) -> bool {
        self.entries.iter().all(|entry| entry.ready().is_some() || entry.has_failed())
    }

    /// Each plugin that has loaded, with its calls that run and those that wait.
    pub fn load(&self) -> Vec<(String, usize, usize)> {
        let loaded =
            self.entries.iter().filter_map(Entry::ready).map(|plugin| (plugin.name(), plugin.runner.load()));
        loaded.map(|(name, (running, waiting))| (name.to_owned(), running, waiting)).collect()
    }

    /// The plugins as a user has them, and then those that the user does not have.
    async fn plugins_of(&self, identity: &Identity) -> (Vec<Arc<Plugin>>, Vec<Arc<Plugin>>) {
        let (mut open, mut hidden) = (Vec::new(), Vec::new());
        for plugin in self.plugins().await {
            match plugin.config.admits(identity).then(|| plugin.view(identity)) {
                Some(Ok(view)) => open.push(view),
                _ => hidden.push(plugin.clone()),
            }
        }
        (open, hidden)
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
    config.http.certificate.iter().for_each(|file| own_files.protect(file));
    config.http.key.iter().for_each(|file| own_files.hide(file));
    if let Some(Database::At(origin)) = &config.database {
        origin.file().inspect(|file| own_files.hide(file));
    }
    for plugin in &config.plugins {
        plugin.source.path().inspect(|file| own_files.protect(file));
        plugin.secret_files().for_each(|file| own_files.hide(file));
    }
}
