//! A configured plugin, which loads when it is first needed.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::plugin::{Plugin, Surroundings};
use crate::config::PluginConfig;
use crate::stamp::Stamp;
use crate::text;

/// A plugin, or why it is left out.
pub type Loaded = Result<Arc<Plugin>, Arc<str>>;

#[derive(Clone)]
pub struct Entry {
    pub config: Arc<PluginConfig>,
    /// Of its files, from before they were read.
    stamps: Vec<Option<Stamp>>,
    loaded: Shared<BoxFuture<'static, Loaded>>,
}

impl Entry {
    /// `previous` is the entry that it replaces, which stands in if this one is broken.
    pub fn new(config: PluginConfig, around: Arc<Surroundings>, previous: Option<Self>) -> Self {
        let (stamps, config) = (stamps(&config), Arc::new(config));
        let loading = load(config.clone(), around, previous);
        // A task of its own goes on even if the request that started it is cancelled.
        let loaded =
            async { tokio::spawn(loading).await.unwrap_or_else(|panic| Err(panic.to_string().into())) };
        Self { config, stamps, loaded: loaded.boxed().shared() }
    }

    pub async fn plugin(&self) -> &Loaded {
        loop {
            match self.loaded.peek() {
                Some(loaded) => return loaded,
                None => drop(self.loaded.clone().await),
            }
        }
    }

    /// The plugin, if it has loaded by now.
    pub fn ready(&self) -> Option<&Arc<Plugin>> {
        self.loaded.peek()?.as_ref().ok()
    }

    pub fn current_stamps(&self) -> Vec<Option<Stamp>> {
        stamps(&self.config)
    }

    pub fn has_changed_files(&self) -> bool {
        self.current_stamps() != self.stamps
    }

    /// Whether it failed under its own config. That may work now, as when a missing folder has been made.
    pub fn has_failed(&self) -> bool {
        self.loaded.peek().is_some() && self.ready().is_none_or(|plugin| plugin.config != self.config)
    }
}

fn stamps(config: &PluginConfig) -> Vec<Option<Stamp>> {
    config.source.path().into_iter().chain(config.secret_files()).map(Stamp::of).collect()
}

fn load(
    config: Arc<PluginConfig>,
    around: Arc<Surroundings>,
    previous: Option<Entry>,
) -> BoxFuture<'static, Loaded> {
    Box::pin(async move {
        let why = match Plugin::load(config.clone(), &around, None).await {
            Ok(plugin) => return Ok(Arc::new(plugin)),
            Err(error) => format!("{error:#}"),
        };
        let previous = match &previous {
            Some(previous) => previous.plugin().await.as_ref().ok(),
            None => None,
        };
        let name = &config.name;
        if let Some(previous) = previous
            && let Some(plugin) = stand_in(&config, &around, previous).await
        {
            tracing::error!(
                "plugin `{name}` is not reloaded, and its last good version stays: {}",
                text::one_line(&why)
            );
            return Ok(plugin);
        }
        let why = format!("plugin `{name}` is left out: {why}");
        tracing::error!("{}", text::one_line(&why));
        Err(why.into())
    })
}

/// The last good state, so far as it has nothing that `config` takes away.
async fn stand_in(
    config: &Arc<PluginConfig>,
    around: &Arc<Surroundings>,
    previous: &Arc<Plugin>,
) -> Option<Arc<Plugin>> {
    // Another source may be another author's, whose grants the old code must not get.
    if previous.config.source == config.source && previous.config != *config {
        let old_code = Plugin::load(config.clone(), around, Some(previous.runner.program.clone())).await;
        if let Ok(plugin) = old_code {
            return Some(Arc::new(plugin));
        }
    }
    config.revokes_nothing_of(&previous.config).then(|| previous.clone())
}
