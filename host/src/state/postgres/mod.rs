//! A PostgreSQL database that replicas share. Its connections run on a thread of their own, so that
//! any thread can wait for them.

mod connection;
mod values;
mod watch;

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

pub use watch::Hearer;

use super::sql::{Mode, Param, Row, Transaction};
use crate::tls::Trust;
use connection::{Connection, Connector};
use watch::{Health, Watch};

const MOST_CONNECTIONS: usize = 16;
/// For one statement, or for a free connection.
const PATIENCE: Duration = Duration::from_secs(10);

/// A failure that will pass. Its text is fit for a client.
#[derive(Debug, thiserror::Error)]
#[error("Corral's database is unavailable. Try again shortly.")]
pub struct Unavailable;

pub struct Postgres {
    runtime: Option<Runtime>,
    connector: Arc<Connector>,
    idle: Arc<Mutex<Vec<Arc<Connection>>>>,
    room: Arc<Semaphore>,
    watch: Arc<Watch>,
}

impl Postgres {
    pub(super) fn new(url: &str, trust: &Arc<Trust>) -> Result<Self> {
        let connector = Arc::new(Connector::new(url, trust)?);
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("corral-database")
            .enable_all()
            .build()?;
        let watch = Watch::start(&runtime, connector.clone())?;
        Ok(Self {
            runtime: Some(runtime),
            connector,
            idle: Arc::default(),
            room: Arc::new(Semaphore::new(MOST_CONNECTIONS)),
            watch,
        })
    }

    /// It does not block.
    pub fn is_up(&self) -> bool {
        matches!(*self.watch.health.borrow(), Health::Up(_))
    }

    /// Passes `message` to every other replica. It does not block.
    pub fn broadcast(&self, message: &str) {
        self.watch.broadcast(message);
    }

    /// Gives the last broadcasts a moment to leave.
    pub fn flush(&self) {
        let start = Instant::now();
        while self.is_up()
            && self.watch.waiting.load(Ordering::Relaxed) > 0
            && start.elapsed() < Duration::from_secs(1)
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// From now on, `hearer` gets what other replicas broadcast.
    pub fn listen(&self, hearer: Arc<dyn Hearer>) {
        self.watch.listen(hearer);
    }

    /// Gives up when `work` takes too long, or the database is found to be down.
    fn wait<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let mut health = self.watch.health.subscribe();
        let bounded = async move {
            let down = async {
                match health.wait_for(|health| matches!(health, Health::Down(_))).await.as_deref() {
                    Ok(Health::Down(why)) => why.clone(),
                    _ => "Corral is stopping".into(),
                }
            };
            sender.send(tokio::select! {
                biased;
                why = down => Err(anyhow::anyhow!(why).context(Unavailable)),
                () = tokio::time::sleep(PATIENCE) => Err(anyhow::anyhow!("it did not answer in time").context(Unavailable)),
                done = work => done,
            })
        };
        self.runtime.as_ref().map(|runtime| runtime.spawn(bounded));
        receiver.recv()?
    }

    pub(super) fn transact<T>(
        &self,
        mode: Mode<'_>,
        work: impl FnOnce(&dyn Transaction) -> Result<T>,
    ) -> Result<T> {
        let begin = match mode {
            Mode::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".into(),
            Mode::Write(subject) => {
                let lock =
                    Sha256::digest(subject).iter().fold(0i64, |lock, byte| lock << 8 | i64::from(*byte))
                        & i64::MAX;
                format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock})")
            }
        };
        let (connector, idle, room) = (self.connector.clone(), self.idle.clone(), self.room.clone());
        let mut health = self.watch.health.subscribe();
        let (connection, _place) = self.wait(async move {
            // The tables are there once it is up.
            let Health::Up(era) = *health.wait_for(|health| matches!(health, Health::Up(_))).await? else {
                return Err(Unavailable.into());
            };
            let place = room.acquire_owned().await?;
            while let Some(kept) = { idle.lock().pop() } {
                // One from before an outage may never answer.
                if kept.era == era && kept.run(&begin).await.is_ok() {
                    return Ok((kept, place));
                }
            }
            let new = Arc::new(connector.connect(era, drop).await?);
            new.run(&begin).await.map(|()| (new, place))
        })?;
        let done = work(&Open { postgres: self, connection: &connection });
        // Dropping the connection rolls back too, and takes no second wait.
        if done.as_ref().is_err_and(|error| error.is::<Unavailable>()) {
            return done;
        }
        let (end, ending) = (if done.is_ok() { "COMMIT" } else { "ROLLBACK" }, connection.clone());
        self.wait(async move { ending.run(end).await })?;
        self.idle.lock().push(connection);
        done
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

struct Open<'a> {
    postgres: &'a Postgres,
    connection: &'a Arc<Connection>,
}

impl Transaction for Open<'_> {
    fn query(&self, sql: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let (connection, params) = (self.connection.clone(), params.iter().map(Into::into).collect());
        self.postgres.wait(async move { connection.query(sql, params).await })
    }

    /// Pipelined, so that a batch takes a few round trips.
    fn each(&self, sql: &'static str, lists: &[Vec<Param<'_>>]) -> Result<Vec<Option<Row>>> {
        let connection = self.connection.clone();
        let lists: Vec<Vec<_>> = lists.iter().map(|params| params.iter().map(Into::into).collect()).collect();
        self.postgres.wait(async move {
            connection.prepared(sql).await?;
            let queries = lists.into_iter().map(|params| connection.query(sql, params));
            let rows = futures_util::future::try_join_all(queries).await?;
            Ok(rows.into_iter().map(|rows| rows.into_iter().next()).collect())
        })
    }
}
