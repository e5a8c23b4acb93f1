//! The tables that concern the host as a whole.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use url::Url;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::limits::{Size, Timeout};
use super::paths;
use super::secret::SecretOrigin;
use super::syntax::ShortOrLong;

/// How the audit log is kept.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditConfig {
    /// Whether it is kept at all.
    pub enabled: bool,
    /// The size, in bytes, past which a new file is begun.
    #[serde(deserialize_with = "bytes")]
    #[schemars(with = "Size", extend("default" = "64MiB"))]
    pub rotate_at: u64,
    /// How many full files are kept.
    pub keep: NonZeroU16,
}

impl Default for AuditConfig {
    fn default() -> Self {
        Self { enabled: true, rotate_at: 64 << 20, keep: const { NonZeroU16::new(8).unwrap() } }
    }
}

/// What the HTTP server takes on.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    /// Open connections.
    pub connections: NonZeroU16,
    /// Sessions of clients that speak a revision before 2026-07-28.
    pub sessions: NonZeroU16,
    /// Requests in flight, with tasks and those that wait for an answer.
    pub calls: NonZeroU16,
    /// The sessions of one user.
    pub user_sessions: NonZeroU16,
    /// The requests in flight of one user.
    pub user_calls: NonZeroU16,
    /// The URL that clients use.
    pub public_url: Option<SafeUrl>,
    /// A PEM file with the certificate chain to serve TLS with.
    pub certificate: Option<PathBuf>,
    /// A PEM file with its private key.
    pub key: Option<PathBuf>,
    /// How long a client may take to send a request, or go without reading a reply.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "Timeout", extend("default" = "30s"))]
    pub client_timeout: Duration,
}

impl Default for HttpConfig {
    fn default() -> Self {
        let [connections, sessions, calls, user_sessions, user_calls] =
            [4096, 1024, 2048, 128, 256].map(|most| NonZeroU16::new(most).unwrap_or(NonZeroU16::MAX));
        let client_timeout = Duration::from_secs(30);
        Self {
            connections,
            sessions,
            calls,
            user_sessions,
            user_calls,
            public_url: None,
            certificate: None,
            key: None,
            client_timeout,
        }
    }
}

impl HttpConfig {
    pub(super) fn resolve(self, base: &Path) -> Result<Self> {
        ensure!(
            self.certificate.is_some() == self.key.is_some(),
            "give both `certificate` and `key`, or neither"
        );
        ensure!(
            self.public_url.as_ref().is_none_or(|it| it.url.query().is_none()),
            "`public_url` has a query; remove it"
        );
        let resolve = |path: Option<PathBuf>| {
            path.map(|path| paths::resolve(&path.to_string_lossy(), base)).transpose()
        };
        Ok(Self { certificate: resolve(self.certificate)?, key: resolve(self.key)?, ..self })
    }
}

/// An HTTPS URL, or an HTTP one on loopback.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct SafeUrl {
    pub url: Url,
    /// As it was written, since tokens are compared with that.
    pub text: String,
}

impl TryFrom<String> for SafeUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain =
            |url: &Url| url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
        match Url::parse(&text).ok().filter(crate::web::is_safe_url).filter(is_plain) {
            Some(url) => Ok(Self { url, text }),
            None => Err("write an https:// URL with no user or fragment; plain HTTP is for loopback alone"),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TelemetryTable {
    /// The URL of a collector that takes traces as OTLP over HTTP.
    #[schemars(with = "Option<String>")]
    pub otlp: Option<Url>,
}

/// Where the URL of a PostgreSQL database is.
#[derive(Clone, PartialEq)]
pub enum Database {
    /// In the config.
    Url(String),
    /// Kept like a secret.
    At(SecretOrigin),
}

/// Leaves out the URL, which may hold a password.
impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Database")
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OriginTable {
    env: Option<String>,
    file: Option<String>,
}

impl Database {
    pub(super) fn resolve(written: ShortOrLong<String, OriginTable>, base: &Path) -> Result<Self> {
        match written {
            ShortOrLong::Short(url) => Ok(Self::Url(url)),
            ShortOrLong::Long(table) => SecretOrigin::new(table.env, table.file, base).map(Self::At),
        }
    }

    pub fn url(&self) -> Result<String> {
        match self {
            Self::Url(url) => Ok(url.clone()),
            Self::At(origin) => origin.read(),
        }
    }
}

fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Size::deserialize(deserializer).map(|size| size.0)
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Timeout::deserialize(deserializer).map(|timeout| timeout.0)
}
