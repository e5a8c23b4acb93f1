//! The `[audit]` and `[http]` tables.

use std::num::NonZeroU16;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::limits::{Size, Timeout};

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
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    /// Open connections.
    pub connections: NonZeroU16,
    /// Sessions of clients that speak a revision before 2026-07-28.
    pub sessions: NonZeroU16,
    /// Requests in flight, with tasks and those that wait for an answer.
    pub calls: NonZeroU16,
    /// How long a client may take to send a request, or go without reading a reply.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "Timeout", extend("default" = "30s"))]
    pub client_timeout: Duration,
}

impl Default for HttpConfig {
    fn default() -> Self {
        let [connections, sessions, calls] =
            [4096, 1024, 2048].map(|most| NonZeroU16::new(most).unwrap_or(NonZeroU16::MAX));
        Self { connections, sessions, calls, client_timeout: Duration::from_secs(30) }
    }
}

fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Size::deserialize(deserializer).map(|size| size.0)
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Timeout::deserialize(deserializer).map(|timeout| timeout.0)
}
