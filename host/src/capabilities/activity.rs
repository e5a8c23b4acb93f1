//! What one request touched, used and was refused.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::denial::Denial;
use super::notices::Listener;
use crate::error::{Error, ErrorKind};
use crate::telemetry::Span;

const MOST_DENIALS: usize = 8;

/// What one request did. It outlives the call, even a cancelled one.
#[derive(Default)]
pub struct Activity {
    pub listener: Option<Arc<dyn Listener>>,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    /// Each with its plugin, since a list runs several.
    pub denials: Vec<(String, Denial)>,
    /// The first paths and hosts that it touched.
    pub targets: Vec<String>,
    /// How many touches `targets` had no room for.
    pub more_targets: u64,
    pub fuel: u64,
    /// The most that an instance held, in bytes.
    pub memory: u64,
    /// The end of what the guest printed, if it did not crash.
    pub printed: String,
    /// The request's span, if it is traced.
    pub span: Option<Span>,
}

impl Activity {
    pub fn new(listener: Option<Arc<dyn Listener>>) -> Self {
        Self { listener, record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock()
    }

    pub fn deny(&self, plugin: &str, denial: Denial) {
        let denials = &mut self.record().denials;
        // A limit ends the call, so it is always worth its place.
        let room = MOST_DENIALS * if denial.kind == ErrorKind::Denied { 1 } else { 2 };
        if denials.len() < room && denials.iter().all(|(_, known)| *known != denial) {
            denial.report(plugin);
            denials.push((plugin.to_owned(), denial));
        }
    }

    pub fn reached_limit(&self) -> bool {
        self.record().denials.iter().any(|(_, denial)| denial.kind != ErrorKind::Denied)
    }

    /// Records a denial that ends the call.
    pub fn stop(&self, plugin: &str, denial: Denial) -> Error {
        let error = denial.to_error();
        self.deny(plugin, denial);
        error
    }

    /// What the host refused during the call, as one error. A plugin that fails because of that
    /// often says no more than an error number.
    pub fn refusals(&self) -> Option<Error> {
        let denials = &self.record().denials;
        let (_, last) = denials.last()?;
        let what = denials.iter().map(|(_, denial)| denial.what.as_str()).collect::<Vec<_>>().join("; ");
        Some(Denial { what, ..last.clone() }.to_error())
    }

    /// Why a call that the plugin itself reported as failed did fail.
    pub fn failure_kind(&self) -> ErrorKind {
        self.record().denials.last().map_or(ErrorKind::Failed, |(_, denial)| denial.kind)
    }

    /// Adds the refusals to an error that the plugin caused.
    pub fn explain(&self, error: Error) -> Error {
        match (error.kind, self.refusals()) {
            (ErrorKind::Denied | ErrorKind::Limit | ErrorKind::Timeout, _) | (_, None) => error,
            (_, Some(refusals)) => {
                Error::new(refusals.kind, format!("{}\n{refusals}", error.message.trim_end()))
            }
        }
    }
}
