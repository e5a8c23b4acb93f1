//! What the current call may do, and how much of that is left.
//!
//! Every operation asks the scope, so a handle is worth only what the current call is allowed.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;

use super::activity::Activity;
use super::denial::Denial;
use super::grants::{Grants, MOST_DESCRIPTORS};
use super::output::Tail;
use crate::error::ErrorKind;
use crate::text;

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
