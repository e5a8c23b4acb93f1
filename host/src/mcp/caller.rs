//! Who a request is from, and what their client can do, in either era.

use std::sync::Arc;

use rmcp::model::{ClientCapabilities, JsonObject, ProtocolVersion};
use serde_json::Value;

use super::Context;
use crate::capabilities::Listener;
use crate::contract::InputKind;
use crate::gate::{Caller, Request};
use crate::identity::Identity;
use crate::telemetry::TraceParent;

const RESERVED: &str = "io.modelcontextprotocol/";

const TRACE_KEYS: [&str; 2] = ["traceparent", "tracestate"];

/// The HTTP endpoint marks each request with its user. Whoever is on stdio is the operator.
pub fn identity(context: &Context) -> Arc<Identity> {
    match context.extensions.get::<http::request::Parts>() {
        Some(head) => head.extensions.get::<Arc<Identity>>().expect("the endpoint names every user").clone(),
        None => Identity::local(),
    }
}

pub struct Client {
    caller: Caller,
    meta: Option<String>,
    trace: TraceParent,
    /// Whether it speaks 2026-07-28 or later, where the server makes no requests.
    pub is_stateless: bool,
    pub takes_tasks: bool,
}

impl Client {
    pub fn of(context: &Context) -> Self {
        let version = context.meta.get("io.modelcontextprotocol/protocolVersion").and_then(Value::as_str);
        let is_stateless = version.is_some_and(|version| version >= ProtocolVersion::V_2026_07_28.as_str());
        let (caller, takes_tasks) = match context.peer.peer_info().filter(|_| !is_stateless) {
            Some(session) => {
                let client = &session.client_info;
                with_abilities(Caller::local(&client.name, &client.version), &session.capabilities)
            }
            None => {
                let client = context.meta.get("io.modelcontextprotocol/clientInfo").unwrap_or(&Value::Null);
                let field = |name: &str| client[name].as_str().unwrap_or_default();
                let capabilities = context.meta.client_capabilities().unwrap_or_default();
                with_abilities(Caller::local(field("name"), field("version")), &capabilities)
            }
        };
        let for_plugins =
            context.meta.iter().filter(|(key, _)| !key.starts_with(RESERVED) && *key != "progressToken");
        let meta: JsonObject = for_plugins.map(|(key, value)| (key.clone(), value.clone())).collect();
        let head = context.extensions.get::<http::request::Parts>();
        let traced = |key: &str| match meta.contains_key(TRACE_KEYS[0]) {
            true => meta.get(key)?.as_str(),
            false => head?.headers.get(key)?.to_str().ok(),
        };
        Self {
            caller: Caller { identity: identity(context), ..caller },
            trace: TRACE_KEYS
                .into_iter()
                .filter_map(|key| traced(key).map(|value| (key.into(), value.into())))
                .collect(),
            meta: (!meta.is_empty()).then(|| Value::Object(meta).to_string()),
            is_stateless,
            takes_tasks,
        }
    }

    pub fn request(self, listener: Option<Arc<dyn Listener>>) -> Request {
        Request { meta: self.meta, trace: self.trace, ..Request::heard_by(self.caller, listener) }
    }
}

fn with_abilities(caller: Caller, capabilities: &ClientCapabilities) -> (Caller, bool) {
    let (elicitation, sampling) = (capabilities.elicitation.as_ref(), capabilities.sampling.as_ref());
    let kinds = [
        (InputKind::Form, elicitation.is_some_and(|modes| modes.supports_form())),
        (InputKind::Url, elicitation.is_some_and(|modes| modes.supports_url())),
        (InputKind::Sampling, sampling.is_some()),
        (InputKind::Roots, capabilities.roots.is_some()),
    ];
    let caller = Caller {
        can_answer: kinds.into_iter().filter_map(|(kind, can)| can.then_some(kind)).collect(),
        can_sample_with_tools: sampling.is_some_and(|sampling| sampling.tools.is_some()),
        ..caller
    };
    (caller, capabilities.supports_tasks())
}
