//! A plugin's questions, checked and marked with its name.

use rmcp::model::{InputRequest, InputRequests, JsonObject};
use serde_json::{Value, json};

use super::request::{Request, broke_contract, without_secrets};
use crate::capabilities::Denial;
use crate::catalog::Plugin;
use crate::contract::{InputKind, PermissionKind, Question};
use crate::error::{Error, ErrorKind};
use crate::{text, web};

const MOST_QUESTIONS: usize = 16;

/// The key under `allow` that a plugin lacks for this kind of question, if any.
pub fn missing_grant(plugin: &Plugin, kind: InputKind) -> Option<&'static str> {
    let (permission, key) = match kind {
        InputKind::Form | InputKind::Url => return None,
        InputKind::Sampling => (PermissionKind::Sampling, "sampling"),
        InputKind::Roots => (PermissionKind::Roots, "roots"),
    };
    (!plugin.runner.grants.has(permission)).then_some(key)
}

/// Why a call cannot ask this kind of question: the operator, or else the client.
pub fn cannot_ask(request: &Request, plugin: &Plugin, kind: InputKind) -> Error {
    let what = match kind {
        InputKind::Form => "asking the user to fill in a form",
        InputKind::Url => "asking the user to open a page",
        InputKind::Sampling => "asking the client's model",
        InputKind::Roots => "asking for the client's folders",
    };
    match missing_grant(plugin, kind) {
        Some(key) => {
            request.activity.stop(plugin.name(), Denial::of(what).unless_line(format!("{key} = true")))
        }
        None => Error::new(
            ErrorKind::MissingCapability(kind),
            format!("This call depends on {what}, which this client does not support."),
        ),
    }
}

pub fn convert(request: &Request, plugin: &Plugin, questions: Vec<Question>) -> Result<InputRequests, Error> {
    if questions.len() > MOST_QUESTIONS {
        return Err(broke_contract(plugin, format!("it asks over {MOST_QUESTIONS} questions at once")));
    }
    let mut requests = InputRequests::new();
    for Question { key, kind, params } in questions {
        if missing_grant(plugin, kind).is_some() || !request.caller.can_answer.contains(&kind) {
            return Err(cannot_ask(request, plugin, kind));
        }
        let invalid =
            |why| broke_contract(plugin, format!("its question {:?} {why}", text::clipped(&key, 100)));
        let converted =
            one(plugin.name(), kind, &params, request.caller.can_sample_with_tools).map_err(invalid)?;
        if requests.insert(key.clone(), converted).is_some() {
            return Err(invalid("is asked twice".into()));
        }
    }
    without_secrets(plugin, requests)
}

fn one(
    plugin: &str,
    kind: InputKind,
    params: &str,
    can_sample_with_tools: bool,
) -> Result<InputRequest, String> {
    let mut params: JsonObject =
        serde_json::from_str(params).map_err(|error| format!("is not a JSON object: {error}"))?;
    params.remove("_meta");
    let method = match kind {
        InputKind::Form | InputKind::Url => {
            let message = params.get("message").and_then(Value::as_str).ok_or("has no `message`")?;
            let message = format!("The plugin `{plugin}` asks: {}", text::printable(message));
            params.insert("message".into(), message.into());
            params.insert("mode".into(), if kind == InputKind::Form { "form" } else { "url" }.into());
            if kind == InputKind::Url {
                check_url(params.get("url").and_then(Value::as_str).unwrap_or_default())?;
                // Revisions before 2026-07-28 require one, and rmcp sends the field to all.
                let id = getrandom::u64().map_err(|error| error.to_string())?;
                params.insert("elicitationId".into(), format!("{id:016x}").into());
            }
            "elicitation/create"
        }
        InputKind::Sampling => {
            // That would put other plugins' and servers' data before a model that this plugin steers.
            params.remove("includeContext");
            if !can_sample_with_tools && (params.contains_key("tools") || params.contains_key("toolChoice")) {
                return Err("offers the model tools, which this client does not support".into());
            }
            "sampling/createMessage"
        }
        InputKind::Roots => "roots/list",
    };
    serde_json::from_value(json!({ "method": method, "params": params }))
        .map_err(|_| format!("does not have the parameters of MCP's `{method}`"))
}

fn check_url(url: &str) -> Result<(), String> {
    let is_web_page =
        url::Url::parse(url).is_ok_and(|url| url.username().is_empty() && web::is_safe_url(&url));
    if is_web_page { Ok(()) } else { Err("has no HTTPS `url`".into()) }
}
