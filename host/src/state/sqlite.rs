//! One SQLite file that any number of processes on a machine share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::sql::{Cell, Mode, Param, Row, Transaction};
use crate::home;

/// The script at index N takes a database of version N to the next.
const MIGRATIONS: &[&str] = &[include_str!("sqlite-1.sql")];

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_IDLE_CONNECTIONS: usize = 4;

/// The file is opened, and made, on first use.
pub struct Sqlite {
    pub file: PathBuf,
    idle: Mutex<Vec<Connection>>,
    /// SQLite's writers poll for their turn. Those of one process can simply queue.
    writer: Mutex<()>,
}

impl Transaction for rusqlite::Transaction<'_> {
    fn query(&self, sql: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let params = params.iter().map(|param| match *param {
            Param::Int(number) => ValueRef::Integer(number),
            Param::Text(text) => ValueRef::Text(text.as_bytes()),
            Param::Bytes(bytes) => ValueRef::Blob(bytes),
        });
        let mut statement = self.prepare_cached(sql)?;
        let rows = statement.query_map(rusqlite::params_from_iter(params), |row| {
            let cells = (0..row.as_ref().column_count()).map(|column| row.get_ref(column).map(cell));
            Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

impl Sqlite {
    pub fn new(file: PathBuf) -> Self {
        Self { file, idle: Mutex::default(), writer: Mutex::default() }
    }

    pub fn transact<T>(&self, mode: Mode<'_>, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        let (behavior, _turn) = match mode {
            Mode::Read => (TransactionBehavior::Deferred, None),
            Mode::Write(_) => (TransactionBehavior::Immediate, Some(self.writer.lock())),
        };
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

    /// Empties the journal, which would hold deleted pages for a while.
    pub fn scrub(&self) -> Result<()> {
        Ok(self.connect()?.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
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

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
        _ => Cell::Null,
    }
}
