//! What the current call may do, what it has used, and what it was refused.
//!
//! Every operation asks the scope, so a handle is worth only what the current call is allowed.

use std::sync::Arc;

use bytesize::ByteSize;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OwnedSemaphorePermit;

use super::grants::{Grants, MOST_DESCRIPTORS};
use super::notices::Listener;
use super::output::Tail;
use crate::error::{Error, ErrorKind};
use crate::telemetry::Span;
use crate::text;

const MOST_DENIALS: usize = 8;
const MOST_TARGETS: usize = 32;

/// How far a call may use its plugin's grants.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Access {
    /// False leaves folders read-only, HTTP to GET and HEAD, and no raw TCP.
    pub change: bool,
    /// False leaves no network.
    pub network: bool,
}

impl Access {
    pub const READ_ONLY: Self = Self { change: false, network: true };
}

/// Something that the host refused or stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    pub kind: ErrorKind,
    /// A clause for both readers, such as "the host denied reading /etc".
    pub what: String,
    /// The table below the plugin's own, and the line in it, that would allow this, if any would.
    pub fix: Option<(String, String)>,
}

impl Denial {
    pub fn of(action: impl std::fmt::Display) -> Self {
        let what = format!("the host denied {}", text::clipped(&action.to_string(), 400));
        Self { kind: ErrorKind::Denied, what, fix: None }
    }

    /// Names the entry under `allow` that lifts it.
    pub fn unless(self, key: &str, entry: &str) -> Self {
        self.unless_line(format!("{key} = [{}]", toml::Value::from(&*text::clipped(entry, 400))))
    }

    pub fn unless_line(self, line: String) -> Self {
        Self { fix: Some(("allow".into(), line)), ..self }
    }

    /// A limit was reached, and `raised` is a value for it that is twice as high.
    pub fn limit(name: &str, value: impl std::fmt::Display, raised: impl std::fmt::Display) -> Self {
        Self {
            kind: ErrorKind::Limit,
            what: format!("the call reached its `{name}` limit of {value}"),
            fix: Some(("limits".into(), format!("{name} = {raised}"))),
        }
    }

    pub fn size_limit(name: &str, bytes: u64) -> Self {
        Self::limit(name, ByteSize(bytes), format_args!("\"{}MiB\"", (bytes * 2).div_ceil(1 << 20)))
    }

    /// The model's side of it.
    pub fn to_error(&self) -> Error {
        let next = match self.kind {
            ErrorKind::Denied => "Only the operator can grant more, so do without it or tell the user",
            _ => "Try a smaller request, or ask the user to raise the limit",
        };
        Error::new(self.kind, format!("Sandbox: {}. {next}.", self.what))
    }

    /// The operator's side of it: the config that would allow it.
    pub fn allowed_by(&self, plugin: &str) -> Option<String> {
        let (table, line) = self.fix.as_ref()?;
        Some(format!("[plugins.{plugin}{}{table}]: {line}", if table.is_empty() { "" } else { "." }))
    }

    fn report(&self, plugin: &str) {
        let fix = self.allowed_by(plugin).map(|fix| format!(". To allow it, write under {fix}"));
        tracing::warn!(
            "plugin `{plugin}`: {}",
            text::one_line(&(self.what.clone() + &fix.unwrap_or_default()))
        );
    }
}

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

/// Something that a call has only so much of.
#[derive(Clone, Copy)]
pub enum Allowance {
    Disk,
    Requests,
    Transfer,
}

#[derive(Default)]
struct Call {
    access: Access,
    activity: Option<Arc<Activity>>,
    spent: [u64; 3],
    output: Tail,
    announcements: u32,
}

/// Shared by one instance and all of its handles.
pub struct Scope {
    pub grants: Arc<Grants>,
    call: Mutex<Call>,
}

impl Scope {
    pub(super) fn new(grants: Arc<Grants>) -> Self {
        Self { grants, call: Mutex::default() }
    }

    pub fn begin(&self, access: Access, activity: Arc<Activity>) {
        *self.call.lock() = Call { access, activity: Some(activity), ..Call::default() };
    }

    /// Takes all access away, and returns the end of what the guest printed.
    pub fn end(&self) -> String {
        self.grants.secrets.mask.text(std::mem::take(&mut *self.call.lock()).output.into_text())
    }

    pub fn deny(&self, mut denial: Denial) {
        if let Some(activity) = self.activity() {
            // A guest chooses the paths and hosts that these name.
            let mask = &self.grants.secrets.mask;
            denial.what = mask.text(denial.what);
            denial.fix = denial.fix.map(|(table, line)| (table, mask.text(line)));
            activity.deny(&self.grants.plugin, denial);
        }
    }

    pub fn burn(&self, fuel: u64) {
        if let Some(activity) = &self.call.lock().activity {
            activity.record().fuel += fuel;
        }
    }

    pub(super) fn access(&self) -> Access {
        self.call.lock().access
    }

    pub(super) fn activity(&self) -> Option<Arc<Activity>> {
        self.call.lock().activity.clone()
    }

    /// Each announcement visits every subscriber, so a call has only so many.
    pub(super) fn may_announce(&self) -> bool {
        let count = &mut self.call.lock().announcements;
        *count = count.saturating_add(1);
        *count <= 1000
    }

    pub(super) fn print(&self, bytes: &[u8]) {
        self.call.lock().output.push(bytes);
    }

    pub(super) fn touch(&self, target: impl FnOnce() -> String) {
        let Some(activity) = self.activity() else { return };
        let mut record = activity.record();
        if record.targets.len() == MOST_TARGETS {
            record.more_targets += 1;
            return;
        }
        let target = text::clipped(&self.grants.secrets.mask.text(target()), 400).into_owned();
        if !record.targets.contains(&target) {
            record.targets.push(target);
        }
    }

    /// Takes `amount` if that much is left.
    #[must_use]
    pub(super) fn spend(&self, allowance: Allowance, amount: u64) -> bool {
        let limits = &self.grants.limits;
        let limit = match allowance {
            Allowance::Disk => limits.disk,
            Allowance::Requests => limits.requests,
            Allowance::Transfer => limits.transfer,
        };
        {
            let spent = &mut self.call.lock().spent[allowance as usize];
            if amount <= limit - *spent {
                *spent += amount;
                return true;
            }
        }
        self.deny(match allowance {
            Allowance::Disk => Denial::size_limit("disk", limit),
            Allowance::Requests => Denial::limit("requests", limit, limit.saturating_mul(2)),
            Allowance::Transfer => Denial::size_limit("transfer", limit),
        });
        false
    }

    /// The right to keep one file or connection open, for as long as it is held.
    pub(super) fn descriptor(&self) -> Option<Arc<OwnedSemaphorePermit>> {
        let permit = self.grants.descriptors.clone().try_acquire_owned().ok();
        if permit.is_none() {
            let action = format!("holding more than {MOST_DESCRIPTORS} files and connections open");
            self.deny(Denial { kind: ErrorKind::Limit, ..Denial::of(action) });
        }
        permit.map(Arc::new)
    }
}
