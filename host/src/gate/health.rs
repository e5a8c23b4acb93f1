//! How the gate is doing.

use super::Gate;
use crate::telemetry::{Load, Metrics};

impl Gate {
    pub(crate) fn metrics(&self) -> &Metrics {
        self.metrics.get_or_init(Metrics::default)
    }

    /// The gate's part of it.
    pub(crate) fn load(&self) -> Load {
        Load {
            plugins: self.reloader.current().load(),
            subscribers: self.subscribers.count(),
            ..Load::default()
        }
    }

    pub(crate) fn has_tried_all_plugins(&self) -> bool {
        self.reloader.current().has_tried_all()
    }

    /// What keeps it from taking requests, if anything.
    pub(crate) fn ailment(&self) -> Option<&'static str> {
        if self.state.shared().is_some_and(|database| !database.is_up()) {
            return Some("The database is unavailable.");
        }
        self.log.as_ref().is_some_and(|log| !log.has_room()).then_some("The audit log cannot be written.")
    }
}
