//! The one lasting connection: it makes the tables, tells whether the database is up, and carries
//! messages between replicas.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};

use super::Unavailable;
use super::connection::{Connection, Connector};
use crate::state::sql::Cell;
use crate::state::unix_ms;
use crate::text;

/// The script at index N takes a database of version N to the next.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];

const PULSE: Duration = Duration::from_millis(500);
const SILENCE: Duration = Duration::from_secs(5);
const SWEEP: Duration = Duration::from_mins(1);
/// PostgreSQL takes 8,000 bytes.
const LONGEST_MESSAGE: usize = 7900;
const MOST_UNSENT: usize = 4096;

/// Takes what other replicas broadcast. It must not wait.
pub trait Hearer: Send + Sync {
    /// None stands for any number of messages that were lost.
    fn hear(&self, message: Option<&str>);
}

pub enum Health {
    Starting,
    /// With the number of outages so far.
    Up(u64),
    Down(String),
}

pub struct Watch {
    pub health: watch::Sender<Health>,
    /// Starts each message, so that a replica passes over its own.
    replica: String,
    hearer: OnceLock<Arc<dyn Hearer>>,
    unsent: mpsc::Sender<String>,
    /// Those in `unsent`, and the one on its way.
    pub waiting: AtomicUsize,
    has_lost: AtomicBool,
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(SILENCE, work).await.ok().context("it did not answer in time")?
}

impl Watch {
    pub fn start(runtime: &Runtime, connector: Arc<Connector>) -> Result<Arc<Self>> {
        let (unsent, mut outbox) = mpsc::channel(MOST_UNSENT);
        let watch = Arc::new(Self {
            health: watch::Sender::new(Health::Starting),
            replica: format!("{:016x}", getrandom::u64()?),
            hearer: OnceLock::new(),
            unsent,
            waiting: AtomicUsize::new(0),
            has_lost: AtomicBool::new(false),
        });
        let this = watch.clone();
        runtime.spawn(async move {
            for era in 0.. {
                let Err(error) = this.attend(&connector, era, &mut outbox).await;
                // A database that has restarted may be back already.
                if error.is::<Unavailable>() && matches!(*this.health.borrow(), Health::Up(up) if up == era) {
                    continue;
                }
                let why = text::one_line(&error.root_cause().to_string()).into_owned();
                if !matches!(this.health.send_replace(Health::Down(why.clone())), Health::Down(known) if known == why) {
                    tracing::error!("cannot use the database: {why}. What needs it is refused until it is back");
                }
                tokio::time::sleep(PULSE).await;
            }
        });
        Ok(watch)
    }

    pub fn listen(&self, hearer: Arc<dyn Hearer>) {
        _ = self.hearer.set(hearer);
    }

    pub fn broadcast(&self, message: &str) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        if message.len() > LONGEST_MESSAGE || self.unsent.try_send(message.to_owned()).is_err() {
            self.waiting.fetch_sub(1, Ordering::Relaxed);
            self.has_lost.store(true, Ordering::Relaxed);
        }
    }

    fn hear(&self, payload: &str) {
        if let Some((hearer, (sender, message))) = self.hearer.get().zip(payload.split_once(' '))
            && sender != self.replica
        {
            hearer.hear(Some(message).filter(|message| !message.is_empty()));
        }
    }

    async fn attend(
        self: &Arc<Self>,
        connector: &Connector,
        era: u64,
        outbox: &mut mpsc::Receiver<String>,
    ) -> Result<Infallible> {
        let this = self.clone();
        let connection = in_time(connector.connect(era, move |payload| this.hear(&payload))).await?;
        in_time(migrate(&connection)).await?;
        in_time(connection.run("LISTEN corral")).await?;
        self.health.send_replace(Health::Up(era));
        if era > 0 {
            tracing::info!("the database is back");
            self.hearer.get().inspect(|hearer| hearer.hear(None));
            // A message may have been on its way when the connection broke.
            self.has_lost.store(true, Ordering::Relaxed);
        }
        let notify = |message: &str| {
            let payload = Cell::Bytes(format!("{} {message}", self.replica).into());
            in_time(connection.query("SELECT pg_notify('corral', $1)", vec![payload]))
        };
        let mut swept = Instant::now();
        loop {
            match timeout(PULSE, outbox.recv()).await.ok().flatten() {
                Some(message) => {
                    let sent = notify(&message).await;
                    self.waiting.fetch_sub(1, Ordering::Relaxed);
                    sent?;
                }
                None => in_time(connection.run("")).await?,
            }
            if self.has_lost.swap(false, Ordering::Relaxed) {
                notify("").await?;
            }
            if swept.elapsed() > SWEEP {
                swept = Instant::now();
                in_time(sweep(&connection)).await?;
            }
        }
    }
}

async fn migrate(connection: &Connection) -> Result<()> {
    connection.run("BEGIN; SELECT pg_advisory_xact_lock(-1); CREATE TABLE IF NOT EXISTS corral_format (version bigint NOT NULL)").await?;
    let rows = connection.query("SELECT coalesce(max(version), 0) FROM corral_format", Vec::new()).await?;
    let version = rows.into_iter().next().context("it has no format")?.int()? as usize;
    ensure!(version <= MIGRATIONS.len(), "a newer Corral wrote it, in format {version}; upgrade Corral");
    for (done, script) in MIGRATIONS.iter().enumerate().skip(version) {
        connection.run(&format!("{script}; INSERT INTO corral_format VALUES ({})", done + 1)).await?;
    }
    connection.run("COMMIT").await
}

/// One replica at a time deletes what has expired.
async fn sweep(connection: &Connection) -> Result<()> {
    let expired =
        format!("WHERE expires < {} AND (SELECT pg_try_advisory_xact_lock(-2))", unix_ms(SystemTime::now()));
    connection.run(&format!("DELETE FROM calls {expired}; DELETE FROM tasks {expired}")).await
}
