//! The one way to a plugin. Every request passes here, whichever interface it came by: it is
//! validated, counted, approved and recorded.

mod access;
mod admission;
mod approval;
mod audit;
mod changes;
mod completion;
mod health;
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
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;

pub(crate) use access::Target;
pub use admission::{Outcome, Questions};
pub use changes::Subscriber;
pub use request::{Caller, Request};

use crate::audit::Log;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::home::Home;
use crate::runtime::Compiler;
use crate::state::State;
use crate::telemetry::{Metrics, Traces};
use crate::tls::Trust;

/// A running Corral: the configured plugins, behind every check.
pub struct Gate {
    reloader: reload::Reloader,
    rates: rates::Rates,
    sealer: seal::Sealer,
    log: Option<Arc<Log>>,
    subscribers: Arc<changes::Subscribers>,
    long_pages: listing::LongPages,
    pub(crate) state: Arc<State>,
    pub(crate) trust: Arc<Trust>,
    traces: Option<Traces>,
    /// Kept once there is a server to ask for them.
    metrics: OnceLock<Metrics>,
}

impl Gate {
    /// Loads no plugin yet: each loads when it is first needed.
    pub fn new(config: Config, home: &Home, compiler: Compiler) -> Result<Self> {
        let (trust, audit) = (Trust::new(&config.ca_files)?, config.audit);
        let state = Arc::new(State::open(&config, &home.state, &trust)?);
        let subscribers = changes::Subscribers::new(&state);
        Ok(Self {
            traces: config.otlp.as_ref().map(|collector| Traces::new(collector, &trust)).transpose()?,
            reloader: reload::Reloader::new(Catalog::new(
                config,
                home,
                compiler,
                state.clone(),
                trust.clone(),
                subscribers.clone(),
            )?),
            rates: rates::Rates::default(),
            sealer: seal::Sealer::new(state.clone()),
            metrics: OnceLock::new(),
            state,
            trust,
            log: audit.enabled.then(|| Log::open(&home.state, audit)).transpose()?,
            subscribers,
            long_pages: listing::LongPages::default(),
        })
    }

    /// Loads every plugin and logs what is wrong with any. It returns false if all of them failed.
    pub async fn load_all(&self) -> bool {
        self.catalog().await.load_all().await
    }

    /// Writes the audit events and sends the notices and spans that are still in memory. Call it last, or drop the gate.
    pub fn flush(&self) {
        if let Some(log) = &self.log {
            log.flush();
        }
        self.state.shared().inspect(|database| database.flush());
        if let Some(traces) = &self.traces {
            traces.finish();
        }
    }

    /// The config that is in force.
    pub(crate) fn config<T>(&self, look: impl FnOnce(&Config) -> T) -> T {
        look(&self.reloader.current().config)
    }

    /// Puts the address that Corral serves at out of every plugin's reach.
    pub(crate) fn listen_on(&self, address: SocketAddr) {
        self.reloader.current().forbid_listener(address);
        self.metrics();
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
