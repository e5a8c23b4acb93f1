//! How much one call may use.

use std::num::NonZeroU64;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rate::{Rate, RateOrNone};

/// How many instances the host runs at once.
pub const MOST_INSTANCES: u32 = 256;

/// One plugin's limits. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Roughly, WebAssembly instructions per call.
    pub fuel: u64,
    /// Time per call, waiting included.
    pub timeout: Duration,
    /// All of an instance's memories and tables.
    pub memory: u64,
    /// One reply, as sent.
    pub output: u64,
    /// Written to granted folders per call.
    pub disk: u64,
    /// Kept in the store, per user.
    pub store: u64,
    /// HTTP requests and TCP connections per call.
    pub requests: u64,
    /// Sent and received over the network per call.
    pub transfer: u64,
    /// Calls at once. More wait their turn.
    pub concurrency: u32,
    /// Time to compile the component, once.
    pub compile_timeout: Duration,
    /// Memory to compile the component, once.
    pub compile_memory: u64,
    /// Time for the client to answer one round of questions.
    pub answer_timeout: Duration,
    /// How often each user may call.
    pub rates: Rates,
}

/// How often each user may call. None is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    /// For all calls.
    pub rate: Option<Rate>,
    /// For calls that can write or use the network.
    pub action_rate: Option<Rate>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 100_000_000_000,
            timeout: Duration::from_secs(30),
            memory: 256 << 20,
            output: 8 << 20,
            disk: 256 << 20,
            store: 64 << 20,
            requests: 100,
            transfer: 256 << 20,
            concurrency: 16,
            compile_timeout: Duration::from_mins(5),
            compile_memory: 4 << 30,
            answer_timeout: Duration::from_mins(10),
            rates: Rates {
                rate: None,
                action_rate: Some(Rate { calls: 600, period: Duration::from_mins(1) }),
            },
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitsTable {
    fuel: Option<NonZeroU64>,
    timeout: Option<Timeout>,
    memory: Option<Size>,
    output: Option<Size>,
    disk: Option<Size>,
    store: Option<Size>,
    requests: Option<NonZeroU64>,
    transfer: Option<Size>,
    concurrency: Option<Concurrency>,
    compile_timeout: Option<Timeout>,
    compile_memory: Option<Size>,
    answer_timeout: Option<Timeout>,
    rate: Option<RateOrNone>,
    action_rate: Option<RateOrNone>,
}

/// The `limits` of one tool.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RatesTable {
    rate: Option<RateOrNone>,
    action_rate: Option<RateOrNone>,
}

impl RatesTable {
    pub fn over(&self, base: Rates) -> Rates {
        Rates {
            rate: self.rate.map_or(base.rate, |rate| rate.0),
            action_rate: self.action_rate.map_or(base.action_rate, |rate| rate.0),
        }
    }
}

impl LimitsTable {
    pub fn over(&self, base: Limits) -> Limits {
        let size = |size: Option<Size>, base| size.map_or(base, |size| size.0);
        Limits {
            fuel: self.fuel.map_or(base.fuel, NonZeroU64::get),
            timeout: self.timeout.map_or(base.timeout, |timeout| timeout.0),
            memory: size(self.memory, base.memory),
            output: size(self.output, base.output),
            disk: size(self.disk, base.disk),
            store: size(self.store, base.store),
            requests: self.requests.map_or(base.requests, NonZeroU64::get),
            transfer: size(self.transfer, base.transfer),
            concurrency: self.concurrency.map_or(base.concurrency, |calls| calls.0),
            compile_timeout: self.compile_timeout.map_or(base.compile_timeout, |timeout| timeout.0),
            compile_memory: size(self.compile_memory, base.compile_memory),
            answer_timeout: self.answer_timeout.map_or(base.answer_timeout, |timeout| timeout.0),
            rates: RatesTable { rate: self.rate, action_rate: self.action_rate }.over(base.rates),
        }
    }
}

/// A size, such as "256MiB".
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Size(pub u64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().parse::<ByteSize>() {
            Ok(size) if (1..=1 << 50).contains(&size.as_u64()) => Ok(Self(size.as_u64())),
            _ => Err(format!("{text:?} is not a size above zero; write one such as \"256MiB\"")),
        }
    }
}

/// A time, such as "30s".
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Timeout(pub Duration);

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_duration(&text) {
            Ok(time) if !time.is_zero() && time <= Duration::from_hours(24) => Ok(Self(time)),
            _ => Err(format!("{text:?} is not a time from 1ms to 24h; write one such as \"30s\"")),
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
struct Concurrency(u32);

impl TryFrom<u32> for Concurrency {
    type Error = String;

    fn try_from(calls: u32) -> Result<Self, String> {
        // The other half is always left for other plugins.
        let most = MOST_INSTANCES / 2;
        if (1..=most).contains(&calls) {
            Ok(Self(calls))
        } else {
            Err(format!("`concurrency` must be from 1 to {most}"))
        }
    }
}
