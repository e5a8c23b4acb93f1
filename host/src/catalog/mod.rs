//! Which plugin answers for each name and URI.

pub mod content;
mod definitions;
mod plugin;
mod routing;
mod schema;
mod settings;
mod template;
pub mod uris;
mod watchdog;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared as SharedFuture};

pub use definitions::{Prompt, Tool};
pub use plugin::Plugin;
pub use routing::Owners;
pub use schema::Mismatch;

use crate::capabilities::{Network, OwnFiles, Shared};
use crate::config::{Config, PluginConfig, SecretOrigin};
use crate::home::Home;
use crate::runtime::Runtime;
use crate::state::State;
use crate::text;
use plugin::Surroundings;

/// A plugin, or why it is left out.
type Loaded = Result<Arc<Plugin>, Arc<str>>;

/// A configured plugin. It loads when it is first needed.
struct Entry {
    config: Arc<PluginConfig>,
    loaded: SharedFuture<BoxFuture<'static, Loaded>>,
}

impl Entry {
    fn new(config: PluginConfig, around: Arc<Surroundings>) -> Self {
        let config = Arc::new(config);
        let (name, loading) = (config.name.clone(), config.clone());
        let load = async move {
            // A task of its own goes on even if the request that started it is cancelled.
            let loaded = tokio::spawn(async move { Plugin::load(loading, &around).await }).await;
            loaded.unwrap_or_else(|panic| Err(panic.into())).map(Arc::new).map_err(|error| {
                let why = format!("plugin `{name}` is left out: {error:#}");
                tracing::error!("{}", text::one_line(&why));
                why.into()
            })
        };
        Self { config, loaded: load.boxed().shared() }
    }

    async fn plugin(&self) -> &Loaded {
        loop {
            match self.loaded.peek() {
                Some(loaded) => return loaded,
                None => drop(self.loaded.clone().await),
            }
        }
    }
}

pub struct Catalog {
    /// Where two plugins offer one name, the first here has it: the longer prefix, then the config's order.
    entries: Vec<Entry>,
}

impl Catalog {
    pub fn new(config: Config, home: &Home, compiler: PathBuf) -> Result<Self> {
        let runtime = Runtime::new(home, compiler.clone(), config.memory_budget)?;
        let own_files = Arc::new(OwnFiles::default());
        keep_out_of_reach(&own_files, &config, home);
        own_files.protect(&compiler);
        let network = Arc::new(Network::new(&config.ca_files)?);
        let around = Arc::new(Surroundings {
            runtime,
            shared: Shared { network, own_files, state: Arc::new(State::new(&home.state)) },
            config_file: config.file.map(|file| file.display().to_string()).unwrap_or_default(),
            names: config.plugins.iter().map(|plugin| plugin.name.clone()).collect(),
        });
        let entry = |plugin| Entry::new(plugin, around.clone());
        let mut entries: Vec<_> = config.plugins.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.config.prefix.len()));
        Ok(Self { entries })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The plugins that load, once all have been tried.
    pub async fn plugins(&self) -> Vec<&Arc<Plugin>> {
        let loaded = futures_util::future::join_all(self.entries.iter().map(Entry::plugin)).await;
        loaded.into_iter().flatten().collect()
    }
}

/// With any of these files, one plugin could take another's grants.
fn keep_out_of_reach(own_files: &OwnFiles, config: &Config, home: &Home) {
    [&home.config, &home.cache, &home.state].into_iter().for_each(|folder| own_files.hide(folder));
    // These show the memory, environment and open files of this process.
    #[cfg(unix)]
    ["/proc", "/sys", "/dev/fd"].into_iter().for_each(|folder| own_files.hide(folder.as_ref()));
    for file in config.file.iter().chain(&config.other_configs).chain([&home.default_config()]) {
        own_files.hide(file);
        own_files.hide(&file.with_file_name("corral.lock"));
    }
    config.ca_files.iter().for_each(|file| own_files.protect(file));
    for plugin in &config.plugins {
        plugin.source.path().inspect(|file| own_files.protect(file));
        for secret in &plugin.secrets {
            if let SecretOrigin::File(file) = &secret.origin {
                own_files.hide(file);
            }
        }
    }
}
