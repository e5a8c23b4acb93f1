//! The one way to a plugin. Every request passes here, whichever interface it came by: it is
//! validated, counted, approved and recorded.

mod admission;
mod approval;
mod audit;
mod changes;
mod completion;
mod listing;
mod prompts;
mod questions;
mod rates;
mod reload;
mod request;
mod resource_tools;
mod resources;
mod seal;
mod tools;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub use admission::{Outcome, Questions};
pub use changes::Subscriber;
pub use request::{Caller, Request};

use crate::audit::Log;
use crate::catalog::Catalog;
use crate::config::{Config, HttpConfig};
use crate::home::Home;
use crate::state::State;

/// A running Corral: the configured plugins, behind every check.
pub struct Gate {
    reloader: reload::Reloader,
    rates: rates::Rates,
    sealer: seal::Sealer,
    log: Option<Arc<Log>>,
    subscribers: Arc<changes::Subscribers>,
    long_pages: listing::LongPages,
}

impl Gate {
    /// Loads no plugin yet. `compiler` is the path of a `corral` binary of this version, which
    /// compiles each new component in a process of its own.
    pub fn new(config: Config, home: &Home, compiler: PathBuf) -> Result<Self> {
        let (state, audit) = (Arc::new(State::new(&home.state)), config.audit);
        let subscribers = Arc::<changes::Subscribers>::default();
        Ok(Self {
            reloader: reload::Reloader::new(Catalog::new(
                config,
                home,
                compiler,
                state.clone(),
                subscribers.clone(),
            )?),
            rates: rates::Rates::default(),
            sealer: seal::Sealer::new(state),
            log: audit.enabled.then(|| Log::open(&home.state, audit)).transpose()?,
            subscribers,
            long_pages: listing::LongPages::default(),
        })
    }

    /// Loads every plugin and logs what is wrong with any. It returns false if all of them failed.
    pub async fn load_all(&self) -> bool {
        self.catalog().await.load_all().await
    }

    /// Writes the audit events that are still in memory. Dropping the gate does so too.
    pub fn flush(&self) {
        if let Some(log) = &self.log {
            log.flush();
        }
    }

    /// Puts the address that Corral serves at out of every plugin's reach, and gives the server's limits.
    pub(crate) fn listen_on(&self, address: SocketAddr) -> HttpConfig {
        let catalog = self.reloader.current();
        catalog.forbid_listener(address);
        catalog.config.http
    }

    /// How long one round of a call can take, with the answers to it.
    pub(crate) fn longest_round(&self) -> Duration {
        let catalog = self.reloader.current();
        let rounds =
            catalog.config.plugins.iter().map(|plugin| plugin.limits.timeout + plugin.limits.answer_timeout);
        rounds.max().unwrap_or_default()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.flush();
    }
}
