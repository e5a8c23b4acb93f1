//! Following edits to the config and to plugins' files. A request keeps the catalog that it began with.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::RwLock;

use super::Gate;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::stamp::Stamp;
use crate::text;

const POLL: Duration = Duration::from_millis(250);
/// A file that has been still for this long is taken to be saved.
const SETTLE: Duration = Duration::from_millis(25);
const MOST_SETTLES: u32 = 40;

/// Of the config and of its lock.
type Stamps = [Option<Stamp>; 2];
type Load = Box<dyn Fn() -> Result<Config> + Send + Sync>;

pub struct Reloader {
    /// With the stamps of the last config that was tried, whether or not it was good.
    current: RwLock<(Arc<Catalog>, Stamps)>,
    load: OnceLock<Load>,
    reloading: tokio::sync::Mutex<()>,
}

impl Reloader {
    pub fn new(catalog: Catalog) -> Self {
        let stamps = catalog.config.stamps;
        Self {
            current: RwLock::new((Arc::new(catalog), stamps)),
            load: OnceLock::new(),
            reloading: Default::default(),
        }
    }

    pub fn current(&self) -> Arc<Catalog> {
        self.current.read().0.clone()
    }

    /// The catalog, and whether its config has been saved since. This is all that a request pays for.
    fn check(&self) -> (Arc<Catalog>, bool) {
        let (catalog, [tried, _]) = self.current.read().clone();
        let is_edited =
            self.load.get().is_some() && catalog.config.file.as_deref().and_then(Stamp::of) != tried;
        (catalog, is_edited)
    }

    /// Whether the config, its lock or any plugin's files have changed.
    fn is_stale(&self) -> bool {
        let (catalog, tried) = self.current.read().clone();
        config_stamps(&catalog) != tried || catalog.has_changed_files()
    }
}

fn config_stamps(catalog: &Catalog) -> Stamps {
    catalog.config.file.as_deref().map(Config::stamps_of).unwrap_or_default()
}

impl Gate {
    /// From now on, applies edits to the config's file and to plugins' files. `load` reads the config again.
    pub fn follow(self: &Arc<Self>, load: impl Fn() -> Result<Config> + Send + Sync + 'static) {
        if self.reloader.load.set(Box::new(load)).is_ok() {
            tokio::spawn(poll(Arc::downgrade(self)));
        }
    }

    /// The catalog for a request that begins now. It looks at the config first, so a grant that has
    /// been revoked on disk is never used, however soon the request comes.
    pub(crate) async fn catalog(&self) -> Arc<Catalog> {
        match self.reloader.check() {
            (catalog, false) => catalog,
            (_, true) => Box::pin(self.reload()).await,
        }
    }

    async fn reload(&self) -> Arc<Catalog> {
        let _alone = self.reloader.reloading.lock().await;
        let old = self.reloader.current();
        if !self.reloader.is_stale() {
            return old;
        }
        let stamps = || (config_stamps(&old), old.file_stamps());
        let mut seen = stamps();
        for _ in 0..MOST_SETTLES {
            tokio::time::sleep(SETTLE).await;
            if std::mem::replace(&mut seen, stamps()) == seen {
                break;
            }
        }
        let tried = config_stamps(&old);
        let edited = (tried != self.reloader.current.read().1).then(|| self.read_config(tried[0]));
        let config = edited.transpose().unwrap_or_else(|error| {
            let why = format!("{error:#}").replace("\n  ", "; line ");
            tracing::error!(
                "the config is not reloaded, and the last good one stays: {}",
                text::one_line(&why)
            );
            None
        });
        if config.is_none() && !old.has_changed_files() {
            self.reloader.current.write().1 = tried;
            return old;
        }
        let (new, differs) = old.reloaded(config.unwrap_or_else(|| old.config.clone()));
        let new = Arc::new(new);
        *self.reloader.current.write() = (new.clone(), tried);
        if differs {
            self.subscribers.all_lists_changed();
        }
        let loading = new.clone();
        tokio::spawn(async move {
            loading.load_all().await;
            tracing::info!("reloaded");
        });
        new
    }

    fn read_config(&self, stamp: Option<Stamp>) -> Result<Config> {
        match (self.reloader.load.get(), stamp) {
            (Some(load), Some(stamp)) if stamp.length > 0 => load(),
            // Many editors pass through one of these as they save.
            _ => bail!("its file is missing or empty. To run no plugins, leave a comment in it"),
        }
    }
}

async fn poll(gate: Weak<Gate>) {
    loop {
        tokio::time::sleep(POLL).await;
        let Some(gate) = gate.upgrade() else { return };
        if gate.reloader.is_stale() {
            gate.reload().await;
        }
    }
}
