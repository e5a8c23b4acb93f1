//! One connection to PostgreSQL.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{AsyncMessage, Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::Unavailable;
use crate::hostname::{is_loopback, parse_host};
use crate::state::sql::{Cell, Row};
use crate::tls::Trust;

/// A replica that vanishes in a transaction must not hold its locks for long.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '30s'; SET statement_timeout = '30s'";

pub struct Connector {
    config: Config,
    trust: Arc<Trust>,
}

pub struct Connection {
    /// How many outages there had been when it was made.
    pub era: u64,
    client: Client,
    statements: Mutex<HashMap<&'static str, Statement>>,
    _driver: AbortOnDropHandle<()>,
}

impl Connector {
    pub fn new(url: &str, trust: &Arc<Trust>) -> Result<Self> {
        // Certificates are always checked, so these mean nothing more than `require`.
        let url = url
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require");
        // The parser's own error could quote the password.
        let parsed = url.parse::<Config>().ok().filter(|_| url.starts_with("postgres"));
        let mut config = parsed.context("it is not a URL such as postgres://user:password@host/name")?;
        let is_near = |host: &Host| match host {
            Host::Tcp(name) => name == "::1" || parse_host(name).is_some_and(|host| is_loopback(&host)),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        // PostgreSQL's default would fall back to the clear whenever someone on the way asks for that.
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_near = config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_near);
            config.ssl_mode(if is_near { SslMode::Disable } else { SslMode::Require });
        }
        config.application_name("corral").keepalives_idle(Duration::from_secs(30));
        Ok(Self { config, trust: trust.clone() })
    }

    /// `hear` gets the payload of each notification.
    pub async fn connect(&self, era: u64, hear: impl Fn(String) + Send + 'static) -> Result<Connection> {
        let mut tls = self.trust.client_config()?;
        tls.alpn_protocols = vec![b"postgresql".into()];
        let (client, mut link) =
            self.config.connect(MakeRustlsConnect::new(tls)).await.context(Unavailable)?;
        let driver = tokio::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|cx| link.poll_message(cx)).await {
                if let AsyncMessage::Notification(notification) = message {
                    hear(notification.payload().to_owned());
                }
            }
        });
        let connection =
            Connection { era, client, statements: Mutex::default(), _driver: AbortOnDropHandle::new(driver) };
        connection.run(SETTINGS).await.map(|()| connection)
    }
}

impl Connection {
    /// Runs statements that have no parameters.
    pub async fn run(&self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).await.map_err(classified)
    }

    pub async fn prepared(&self, sql: &'static str) -> Result<Statement> {
        if let Some(known) = self.statements.lock().get(sql) {
            return Ok(known.clone());
        }
        let statement = self.client.prepare(sql).await.map_err(classified)?;
        self.statements.lock().insert(sql, statement.clone());
        Ok(statement)
    }

    pub async fn query(&self, sql: &'static str, params: Vec<Cell>) -> Result<Vec<Row>> {
        let statement = self.prepared(sql).await?;
        let rows = async {
            let cells = async |row: tokio_postgres::Row| {
                let cells = (0..row.len()).map(|column| row.try_get(column));
                Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
            };
            self.client.query_raw(&statement, params).await?.and_then(cells).try_collect().await
        };
        rows.await.map_err(classified)
    }
}

fn classified(error: tokio_postgres::Error) -> anyhow::Error {
    // These classes are a lost connection, a lack of resources and a shutdown.
    match error
        .as_db_error()
        .filter(|said| !["08", "53", "57"].iter().any(|class| said.code().code().starts_with(class)))
    {
        // Its detail could quote a user's data.
        Some(said) => anyhow::anyhow!("PostgreSQL says: {}", said.message()),
        None => anyhow::Error::from(error).context(Unavailable),
    }
}
