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

type Load = Box<dyn Fn() -> Result<Config> + Send + Sync>;

pub struct Reloader {
    /// With the stamp of the last config that was tried, whether or not it was good.
    current: RwLock<(Arc<Catalog>, Option<Stamp>)>,
    load: OnceLock<Load>,
    reloading: tokio::sync::Mutex<()>,
}

impl Reloader {
    pub fn new(catalog: Catalog) -> Self {
        let stamp = catalog.config.stamp;
        Self {
            current: RwLock::new((Arc::new(catalog), stamp)),
            load: OnceLock::new(),
            reloading: Default::default(),
        }
    }

    pub fn current(&self) -> Arc<Catalog> {
        self.current.read().0.clone()
    }

    /// The catalog, and whether its config has been saved since.
    fn check(&self) -> (Arc<Catalog>, bool) {
        let (catalog, tried) = self.current.read().clone();
        let is_edited = self.load.get().is_some() && config_stamp(&catalog) != tried;
        (catalog, is_edited)
    }
}

fn config_stamp(catalog: &Catalog) -> Option<Stamp> {
    Stamp::of(catalog.config.file.as_deref()?)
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
    pub(super) async fn catalog(&self) -> Arc<Catalog> {
        match self.reloader.check() {
            (catalog, false) => catalog,
            (_, true) => Box::pin(self.reload()).await,
        }
    }

    async fn reload(&self) -> Arc<Catalog> {
        let _alone = self.reloader.reloading.lock().await;
        let (old, is_edited) = self.reloader.check();
        if !is_edited && !old.has_changed_files() {
            return old;
        }
        let stamps = || (config_stamp(&old), old.file_stamps());
        let mut seen = stamps();
        for _ in 0..MOST_SETTLES {
            tokio::time::sleep(SETTLE).await;
            if std::mem::replace(&mut seen, stamps()) == seen {
                break;
            }
        }
        let tried = config_stamp(&old);
        let edited = (tried != self.reloader.current.read().1).then(|| self.read_config(tried));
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
        let (catalog, is_edited) = gate.reloader.check();
        if is_edited || catalog.has_changed_files() {
            gate.reload().await;
        }
    }
}
