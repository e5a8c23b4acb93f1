//! One request: who makes it, and the checks on what comes back.

use std::sync::Arc;

use rmcp::model::{CacheScope, InputResponses};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::questions;
use crate::capabilities::{Access, Activity, Denial, Listener};
use crate::catalog::{Plugin, Viewer, content};
use crate::contract::{CacheHint, Context, Failure, InputKind};
use crate::error::{Error, ErrorKind};
use crate::identity::Identity;
use crate::runtime::Call;
use crate::telemetry::TraceParent;
use crate::text;

/// Who is asking.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The user, and what they may do.
    pub(crate) identity: Arc<Identity>,
    /// The name that the client gave for itself.
    pub client: String,
    /// The version that the client gave for itself.
    pub client_version: String,
    /// The kinds of question that the client can answer.
    pub can_answer: Vec<InputKind>,
    /// Whether a question to the client's model may offer it tools.
    pub can_sample_with_tools: bool,
}

impl Caller {
    /// The local user, through a client that can answer no questions.
    pub fn local(client: &str, client_version: &str) -> Self {
        Self {
            identity: Identity::local(),
            client: text::clipped(client, 100).into(),
            client_version: text::clipped(client_version, 100).into(),
            can_answer: Vec::new(),
            can_sample_with_tools: false,
        }
    }
}

/// One round of one request.
pub struct Request {
    pub(crate) caller: Caller,
    /// The request's `_meta`, less MCP's own keys.
    pub(crate) meta: Option<String>,
    pub(crate) trace: TraceParent,
    pub(crate) state: Option<String>,
    pub(crate) answers: InputResponses,
    pub(crate) activity: Arc<Activity>,
}

impl Request {
    /// The first round of a request.
    pub fn new(caller: Caller) -> Self {
        Self::heard_by(caller, None)
    }

    pub(crate) fn heard_by(caller: Caller, listener: Option<Arc<dyn Listener>>) -> Self {
        Self {
            caller,
            meta: None,
            trace: TraceParent::new(),
            state: None,
            answers: InputResponses::new(),
            activity: Arc::new(Activity::new(listener)),
        }
    }

    /// The next round, with the `state` of the last one's questions and the answers to them.
    pub fn answering(self, state: String, answers: InputResponses) -> Self {
        let activity = Arc::new(Activity::new(self.activity.listener.clone()));
        Self { state: Some(state), answers, activity, ..self }
    }

    /// What a handler returned, with any failure explained by what the host refused it.
    pub(super) fn settle<T>(
        &self,
        plugin: &Plugin,
        returned: Result<Result<T, Failure>, Error>,
    ) -> Result<T, Error> {
        let failed = |failure| match failure {
            Failure::NotFound(message) => Error::not_found(message),
            Failure::InvalidArgument(message) => Error::invalid(message),
            Failure::Failed(message) => {
                // SDKs print an exception's traceback, which is for the author and not for the model.
                for line in self.activity.record().printed.lines() {
                    tracing::warn!(
                        "plugin `{}` | {}",
                        plugin.name(),
                        text::one_line(line).replace("\\t", "    ")
                    );
                }
                Error::failed(message)
            }
            Failure::MissingCapability(kind) => questions::cannot_ask(self, plugin, kind),
        };
        returned
            .and_then(|returned| returned.map_err(failed))
            .map_err(|error| self.activity.explain(masked(plugin, error)))
    }

    /// What one user may see must not be kept for another.
    pub(super) fn cache(&self, hint: Option<CacheHint>) -> (Option<u64>, Option<CacheScope>) {
        content::cache(
            hint.map(|hint| CacheHint { public: hint.public && self.identity().is_operator(), ..hint }),
        )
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
        let limit = plugin.config.limits.output;
        match serde_json::to_writer(Room(limit), &reply) {
            Ok(()) => Ok(reply),
            Err(_) => {
                plugin.runner.drop_instance(&self.caller.identity.user);
                Err(self.activity.stop(plugin.name(), Denial::size_limit("output", limit)))
            }
        }
    }
}

impl Viewer for Request {
    fn identity(&self) -> &Arc<Identity> {
        &self.caller.identity
    }

    fn context(&self, plugin: &Plugin) -> Context {
        let is_granted = |kind: &InputKind| questions::missing_grant(plugin, *kind).is_none();
        Context {
            user: self.caller.identity.user.to_string(),
            client: self.caller.client.clone(),
            client_version: self.caller.client_version.clone(),
            scopes: self.caller.identity.scopes.clone(),
            can_ask: self.caller.can_answer.iter().copied().filter(is_granted).collect(),
            answers: Vec::new(),
            state: None,
            meta: self.meta.clone(),
        }
    }

    fn call(&self, access: Access) -> Call {
        Call { user: self.caller.identity.user.clone(), access, activity: self.activity.clone() }
    }
}

/// Takes so many bytes, keeps none, and then fails.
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

/// Masks before it clips, so that no secret is cut in two.
fn masked(plugin: &Plugin, error: Error) -> Error {
    Error::new(error.kind, text::clipped(&plugin.runner.grants.secrets.mask.text(error.message), 16 << 10))
}

/// The plugin returned something that the contract does not allow.
pub(super) fn broke_contract(plugin: &Plugin, why: impl std::fmt::Display) -> Error {
    let message =
        format!("The plugin `{}` gave an invalid reply: {why}. Only its author can fix this.", plugin.name());
    let error = masked(plugin, Error::new(ErrorKind::Failed, message));
    tracing::warn!("{}", text::one_line(&error.message));
    error
}
