//! The contract's `host` interface: what a guest tells clients while it runs.

use wasmtime::component::{HasSelf, Linker};

use super::Sandbox;
use crate::contract::PermissionKind;
use crate::contract::host::{self, ListKind, LogLevel};
use crate::text;

const LARGEST_NOTICE: usize = 16 << 10;

/// For the client that made the request.
#[derive(Clone, Debug)]
pub enum Notice {
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: LogLevel, logger: String, data: serde_json::Value },
}

/// Takes the notices of one request. It must not wait.
pub trait Listener: Send + Sync {
    fn notice(&self, notice: Notice);
}

/// For whoever has subscribed.
#[derive(serde::Serialize, serde::Deserialize)]
pub enum Change {
    Resource(String),
    List(ListKind),
}

/// Takes the changes that plugins announce during a user's call. It must not wait.
pub trait Announcer: Send + Sync {
    fn announce(&self, plugin: &str, user: &str, change: &Change);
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

    fn announce(&self, change: &Change) {
        if self.scope.may_announce() {
            self.scope.grants.announcer.announce(&self.scope.grants.plugin, &self.user, change);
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
        // It starts with the plugin's name, so that no plugin can log as another or as the host.
        let plugin = &self.scope.grants.plugin;
        let logger =
            logger.map_or_else(|| plugin.clone(), |logger| self.bounded(format!("{plugin}.{logger}")));
        self.notify(Notice::Log { level, logger, data });
    }

    fn resource_updated(&mut self, uri: String) {
        if uri.len() <= LARGEST_NOTICE {
            self.announce(&Change::Resource(uri));
        }
    }

    fn list_changed(&mut self, kind: ListKind) {
        if kind == ListKind::Resources || self.scope.grants.has(PermissionKind::Dynamic) {
            self.announce(&Change::List(kind));
        }
    }
}
