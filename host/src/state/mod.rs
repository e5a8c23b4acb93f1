//! What outlives the process: in SQLite, or in a PostgreSQL database that replicas share.

mod postgres;
mod rates;
mod sql;
mod sqlite;
mod stores;
mod tasks;
mod tickets;
mod transfer;

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

pub use postgres::{Hearer, Unavailable};
pub use stores::{Bucket, Entries, Installation, OverQuota};

use crate::config::Config;
use crate::error::Error;
use crate::text;
use crate::tls::Trust;
use postgres::Postgres;
use sql::{Mode, Transaction};
use sqlite::Sqlite;

/// Every method blocks, unless it says otherwise.
pub enum State {
    Local(Sqlite),
    Shared(Postgres),
}

impl State {
    /// The SQLite file in `folder`.
    pub fn local(folder: &Path) -> Self {
        Self::Local(Sqlite::new(folder.join("state.db")))
    }

    /// The config's database, or else the file in `folder`. It does not wait for a connection.
    pub fn open(config: &Config, folder: &Path, trust: &Arc<Trust>) -> Result<Self> {
        let Some(database) = &config.database else { return Ok(Self::local(folder)) };
        database
            .url()
            .and_then(|url| Postgres::new(&url, trust))
            .map(Self::Shared)
            .context("cannot use `database`")
    }

    /// The database, if there are replicas to share it with.
    pub fn shared(&self) -> Option<&Postgres> {
        if let Self::Shared(postgres) = self { Some(postgres) } else { None }
    }

    fn read<T>(&self, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        self.transact(Mode::Read, work)
    }

    /// Writers of one `subject` take turns. When this returns, the change is on disk.
    fn write<T>(&self, subject: &str, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        self.transact(Mode::Write(subject), work)
    }

    fn transact<T>(&self, mode: Mode<'_>, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        match self {
            Self::Local(sqlite) => sqlite.transact(mode, work),
            Self::Shared(postgres) => postgres.transact(mode, work),
        }
    }

    /// Runs `work` where it may block.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.clone();
        tokio::task::spawn_blocking(move || work(&state)).await?
    }
}

/// Times in the database are Unix milliseconds.
pub fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// The host could not do `what`. The cause goes to the log, and to the client only if it will pass.
pub fn failure(what: &str, cause: &anyhow::Error) -> Error {
    tracing::error!("cannot {what}: {}", text::one_line(&format!("{cause:#}")));
    let why = cause.downcast_ref::<Unavailable>().map_or("Its log says why.".into(), ToString::to_string);
    Error::failed(format!("Corral cannot {what}. {why}"))
}
