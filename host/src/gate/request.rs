//! One request: who makes it, and the checks that all of its kinds share.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::capabilities::{Access, Activity, Denial};
use crate::catalog::Plugin;
use crate::contract::{self, Failure, InputKind};
use crate::error::{Error, ErrorKind};
use crate::runtime::Call;
use crate::text;

/// Who is asking.
#[derive(Clone, Debug)]
pub struct Caller {
    /// `local` without authentication.
    pub user: Arc<str>,
    /// The name that the client gave for itself.
    pub client: String,
    /// The version that the client gave for itself.
    pub client_version: String,
}

impl Caller {
    /// The local user, through this client.
    pub fn local(client: impl Into<String>, client_version: impl Into<String>) -> Self {
        Self { user: "local".into(), client: client.into(), client_version: client_version.into() }
    }
}

/// One request of a caller.
pub struct Request {
    pub(crate) caller: Caller,
    /// The request's `_meta`, less MCP's own keys.
    pub(crate) meta: Option<String>,
    pub(crate) activity: Arc<Activity>,
}

impl Request {
    /// A request with no metadata.
    pub fn new(caller: Caller) -> Self {
        Self { caller, meta: None, activity: Arc::default() }
    }

    pub(super) fn context(&self) -> contract::Context {
        contract::Context {
            user: self.caller.user.to_string(),
            client: self.caller.client.clone(),
            client_version: self.caller.client_version.clone(),
            scopes: Vec::new(),
            can_ask: Vec::new(),
            answers: Vec::new(),
            state: None,
            meta: self.meta.clone(),
        }
    }

    pub(super) fn call(&self, access: Access) -> Call {
        Call { user: self.caller.user.clone(), access, activity: self.activity.clone() }
    }

    /// What a handler returned, with any failure explained by what the host refused it.
    pub(super) fn settle<T>(
        &self,
        plugin: &Plugin,
        returned: Result<Result<T, Failure>, Error>,
    ) -> Result<T, Error> {
        let bounded = |kind, message: String| Error::new(kind, text::clipped(&message, 16 << 10));
        let failed = |failure| match failure {
            Failure::NotFound(message) => bounded(ErrorKind::NotFound, message),
            Failure::InvalidArgument(message) => bounded(ErrorKind::InvalidArgument, message),
            Failure::Failed(message) => bounded(ErrorKind::Failed, message),
            Failure::MissingCapability(kind) => cannot_ask(kind),
        };
        returned
            .and_then(|returned| returned.map_err(failed))
            .map_err(|error| self.activity.explain(masked(plugin, error)))
    }

    /// Makes a reply fit to leave: within the limit, and with no secret in it.
    pub(super) fn release<T: Serialize + DeserializeOwned>(
        &self,
        plugin: &Plugin,
        reply: T,
    ) -> Result<T, Error> {
        without_secrets(plugin, self.within_limit(plugin, reply)?)
    }

    /// Holds a reply to the plugin's `output` limit.
    pub(super) fn within_limit<T: Serialize>(&self, plugin: &Plugin, reply: T) -> Result<T, Error> {
        struct Room(u64);
        impl std::io::Write for Room {
            fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
                self.0 = self.0.checked_sub(bytes.len() as u64).ok_or(std::io::ErrorKind::FileTooLarge)?;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }
        let limit = plugin.config.limits.output;
        match serde_json::to_writer(Room(limit), &reply) {
            Ok(()) => Ok(reply),
            Err(_) => {
                plugin.runner.drop_instance(&self.caller.user);
                Err(self.activity.stop(plugin.name(), Denial::size_limit("output", limit)))
            }
        }
    }
}

pub(super) fn without_secrets<T: Serialize + DeserializeOwned>(
    plugin: &Plugin,
    reply: T,
) -> Result<T, Error> {
    let secrets = &plugin.runner.grants.secrets;
    if secrets.is_empty() {
        return Ok(reply);
    }
    let masked = serde_json::to_value(reply).and_then(|mut value| {
        secrets.mask.json(&mut value);
        serde_json::from_value(value)
    });
    masked.map_err(|_| broke_contract(plugin, "it holds a secret"))
}

fn masked(plugin: &Plugin, error: Error) -> Error {
    Error { message: plugin.runner.grants.secrets.mask.text(error.message), ..error }
}

pub(super) fn cannot_ask(kind: InputKind) -> Error {
    let what = match kind {
        InputKind::Form => "ask the user to fill in a form",
        InputKind::Url => "ask the user to open a page",
        InputKind::Sampling => "ask the client's model",
        InputKind::Roots => "ask for the client's folders",
    };
    Error::new(
        ErrorKind::MissingCapability(kind),
        format!("This call must {what}, which this client cannot do."),
    )
}

pub(super) fn unanswerable(asked: &contract::InputRequired) -> Error {
    cannot_ask(asked.questions.first().map_or(InputKind::Form, |question| question.kind))
}

/// The plugin returned something that the contract does not allow.
pub(super) fn broke_contract(plugin: &Plugin, why: impl std::fmt::Display) -> Error {
    let message =
        format!("The plugin `{}` gave an invalid reply: {why}. Only its author can fix this.", plugin.name());
    let error = masked(plugin, Error::failed(message));
    tracing::warn!("{}", text::one_line(&error.message));
    error
}
