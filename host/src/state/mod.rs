//! What outlives the process, in one SQLite file that any number of processes share.

mod stores;
mod tickets;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

pub use stores::{Bucket, Entries, Installation, OverQuota};

use crate::home;

/// The script at index N takes a database of version N to the next.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql")];

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_IDLE_CONNECTIONS: usize = 4;

/// Every method blocks. The file is opened, and made, on first use.
pub struct State {
    file: PathBuf,
    idle: Mutex<Vec<Connection>>,
    /// SQLite's writers poll for their turn. Those of one process can simply queue.
    writer: Mutex<()>,
}

impl State {
    pub fn new(folder: &Path) -> Self {
        Self { file: folder.join("state.db"), idle: Mutex::default(), writer: Mutex::default() }
    }

    fn read<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// When this returns, the change is on disk.
    fn write<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        let _turn = self.writer.lock();
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let idle = self.idle.lock().pop();
        let connect = || self.connect().with_context(|| format!("cannot open {}", self.file.display()));
        let mut connection = idle.map_or_else(connect, Ok)?;
        let transaction = connection.transaction_with_behavior(behavior)?;
        let done = work(&transaction).and_then(|done| Ok(transaction.commit().map(|()| done)?));
        let mut idle = self.idle.lock();
        if idle.len() < MOST_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        done
    }

    fn connect(&self) -> Result<Connection> {
        // SQLite would make it readable by all, and gives its journal the same permissions.
        home::create_private(&self.file, b"")?;
        let mut connection = Connection::open(&self.file)?;
        connection.busy_timeout(PATIENCE)?;
        version(&connection)?;
        // Two processes that make the file at once are not made to wait for each other here.
        let start = Instant::now();
        while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
            ensure!(
                error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE,
                error
            );
            std::thread::sleep(Duration::from_millis(5));
        }
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
        migrate(&mut connection)?;
        Ok(connection)
    }
}

fn version(connection: &Connection) -> Result<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    ensure!(version <= MIGRATIONS.len(), "a newer Corral wrote it, in format {version}; upgrade Corral");
    Ok(version)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    if version(connection)? < MIGRATIONS.len() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        MIGRATIONS[version(&transaction)?..]
            .iter()
            .try_for_each(|script| transaction.execute_batch(script))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}
