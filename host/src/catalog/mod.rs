//! Which plugin answers for each name and URI.

pub mod content;
mod definitions;
mod plugin;
mod routing;
mod schema;
mod template;
pub mod uris;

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
use crate::config::{Config, PluginConfig};
use crate::home::Home;
use crate::runtime::Runtime;
use crate::text;

/// A plugin, or why it is left out.
type Loaded = Result<Arc<Plugin>, Arc<str>>;

/// A configured plugin. It loads when it is first needed.
struct Entry {
    config: Arc<PluginConfig>,
    loaded: SharedFuture<BoxFuture<'static, Loaded>>,
}

impl Entry {
    fn new(config: PluginConfig, runtime: Arc<Runtime>, shared: Arc<Shared>) -> Self {
        let config = Arc::new(config);
        let (name, loading) = (config.name.clone(), config.clone());
        let load = async move {
            // A task of its own goes on even if the request that started it is cancelled.
            let loaded = tokio::spawn(async move { Plugin::load(loading, runtime, &shared).await }).await;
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
        let runtime = Arc::new(Runtime::new(home, compiler.clone(), config.memory_budget)?);
        let own_files = Arc::new(OwnFiles::default());
        [&home.config, &home.cache, &home.state].into_iter().for_each(|folder| own_files.hide(folder));
        for file in config.file.iter().chain(&config.other_configs).chain([&home.default_config()]) {
            own_files.hide(file);
            own_files.hide(&file.with_file_name("corral.lock"));
        }
        let code = config.plugins.iter().filter_map(|plugin| plugin.source.path());
        code.chain(config.ca_files.iter().chain([&compiler]).map(PathBuf::as_path))
            .for_each(|file| own_files.protect(file));
        let shared = Arc::new(Shared { network: Arc::new(Network::new(&config.ca_files)?), own_files });
        let entry = |plugin| Entry::new(plugin, runtime.clone(), shared.clone());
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
