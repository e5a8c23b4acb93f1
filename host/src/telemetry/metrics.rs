//! Metrics for Prometheus.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::audit::Event;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Kind {
    plugin: String,
    method: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Call {
    #[prometheus(flatten)]
    kind: Kind,
    name: String,
    result: &'static str,
}

/// A dynamic plugin can make up names without end.
const MOST_NAMED_SERIES: usize = 10_000;

pub struct Metrics {
    calls: Family<Call, Counter>,
    series: AtomicUsize,
    durations: Family<Kind, Histogram, fn() -> Histogram>,
    fuel: Family<Kind, Counter>,
    denials: Family<Kind, Counter>,
    refusals: Family<[(&'static str, u16); 1], Counter>,
}

/// What is under way at one moment.
#[derive(Default)]
pub struct Load {
    /// Each plugin, with its calls that run and those that wait.
    pub plugins: Vec<(String, usize, usize)>,
    pub requests: usize,
    pub sessions: usize,
    pub subscribers: usize,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            calls: Family::default(),
            series: AtomicUsize::new(0),
            // From 100 µs to two minutes.
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1e-4, 4.0, 11))),
            fuel: Family::default(),
            denials: Family::default(),
            refusals: Family::default(),
        }
    }
}

impl Metrics {
    /// `name` must be one that a plugin offers: those have no character that a label would have to escape.
    pub fn record(&self, method: &'static str, name: Option<&str>, event: &Event<'_>, duration: Duration) {
        let kind = Kind { plugin: event.plugin.clone().unwrap_or_default(), method };
        self.durations.get_or_create(&kind).observe(duration.as_secs_f64());
        self.fuel.get_or_create(&kind).inc_by(event.fuel);
        if !event.denials.is_empty() {
            self.denials.get_or_create(&kind).inc_by(event.denials.len() as u64);
        }
        let mut call = Call { kind, name: name.unwrap_or_default().into(), result: event.result.name() };
        if let Some(known) = self.calls.get(&call) {
            known.inc();
            return;
        }
        if self.series.fetch_add(1, Ordering::Relaxed) >= MOST_NAMED_SERIES {
            call.name.clear();
        }
        self.calls.get_or_create(&call).inc();
    }

    pub fn refused(&self, status: u16) {
        self.refusals.get_or_create(&[("status", status)]).inc();
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, load: Load) -> String {
        let mut registry = Registry::with_prefix("corral");
        registry.register("calls", "Requests that have ended", self.calls.clone());
        registry.register("call_duration_seconds", "How long they took", self.durations.clone());
        registry.register("fuel", "The fuel that they burned", self.fuel.clone());
        registry.register(
            "denials",
            "Accesses that were denied, and limits that were reached",
            self.denials.clone(),
        );
        registry.register("http_refusals", "HTTP requests that were turned away", self.refusals.clone());
        let [running, waiting] = <[Family<_, Gauge>; 2]>::default();
        for (plugin, runs, waits) in load.plugins {
            let labels = [("plugin", plugin)];
            running.get_or_create(&labels).set(runs as i64);
            waiting.get_or_create(&labels).set(waits as i64);
        }
        registry.register("calls_running", "Calls that have their turn", running);
        registry.register("calls_waiting", "Calls that wait for it", waiting);
        for (name, help, value) in [
            ("requests_in_flight", "Requests under way, with tasks", load.requests),
            ("sessions", "Open sessions", load.sessions),
            ("subscribers", "Sessions and streams that follow changes", load.subscribers),
        ] {
            let gauge: Gauge = Gauge::default();
            gauge.set(value as i64);
            registry.register(name, help, gauge);
        }
        let mut shown = String::new();
        _ = text::encode(&mut shown, &registry);
        shown
    }
}
