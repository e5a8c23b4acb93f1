//! The contract's `host` interface: what a guest tells the client while it runs.

use wasmtime::component::{HasSelf, Linker};

use super::Sandbox;
use crate::contract::host::{self, ListKind, LogLevel};
use crate::text;

const LARGEST_NOTICE: usize = 16 << 10;

#[derive(Clone, Debug)]
pub enum Notice {
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: LogLevel, logger: Option<String>, data: serde_json::Value },
    ResourceUpdated(String),
    ListChanged(ListKind),
}

/// Takes the notices of one request. It must not wait.
pub trait Listener: Send + Sync {
    fn notice(&self, notice: Notice);
}

pub fn link<T: AsMut<Sandbox> + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    host::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

impl Sandbox {
    fn bounded(&self, text: String) -> String {
        text::clipped(&self.scope.grants.secrets.mask.text(text), LARGEST_NOTICE).into_owned()
    }

    fn notify(&self, notice: Notice) {
        tracing::debug!("plugin `{}`: {notice:?}", self.scope.grants.plugin);
        if let Some(listener) = self.scope.activity().and_then(|activity| activity.listener.clone()) {
            listener.notice(notice);
        }
    }
}

impl host::Host for Sandbox {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        if done.is_finite() && total.is_none_or(f64::is_finite) {
            self.notify(Notice::Progress { done, total, message: message.map(|text| self.bounded(text)) });
        }
    }

    fn log(&mut self, level: LogLevel, logger: Option<String>, data: String) {
        let data = self.bounded(data);
        let data = serde_json::from_str(&data).unwrap_or(serde_json::Value::String(data));
        self.notify(Notice::Log { level, logger: logger.map(|text| self.bounded(text)), data });
    }

    fn resource_updated(&mut self, uri: String) {
        if uri.len() <= LARGEST_NOTICE {
            self.notify(Notice::ResourceUpdated(self.bounded(uri)));
        }
    }

    fn list_changed(&mut self, kind: ListKind) {
        self.notify(Notice::ListChanged(kind));
    }
}
