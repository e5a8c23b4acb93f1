//! Asking the user whether one call may run.

use rmcp::model::InputRequests;
use serde_json::{Value, json};

use super::admission::Terms;
use super::request::Request;
use crate::capabilities::Denial;
use crate::contract::InputKind;
use crate::error::{Error, ErrorKind};
use crate::text;

const KEY: &str = "corral_approval";
const LONGEST_VALUE: usize = 4096;

pub fn question(request: &Request, terms: &Terms<'_>) -> Result<InputRequests, Error> {
    let plugin = terms.plugin.name();
    if !request.caller.can_answer.contains(&InputKind::Form) {
        let action = format!(
            "`{}`, which needs the user's approval, as this client cannot ask for it (on the command line, that takes a terminal)",
            terms.name
        );
        let table = terms.tool.map(|tool| format!("tool.{}", toml::Value::from(tool))).unwrap_or_default();
        let denial = Denial { fix: Some((table, "approve = \"never\"".into())), ..Denial::of(action) };
        return Err(request.activity.stop(plugin, denial));
    }
    let what = match terms.tool {
        Some(_) => format!("run its tool `{}`", terms.name),
        None => format!("read {}", text::one_line(terms.name)),
    };
    let question = json!({ KEY: {
        "method": "elicitation/create",
        "params": {
            "message": format!("Corral: may the plugin `{plugin}` {what}, this once?{}", arguments(terms.arguments)),
            // Some clients accept an empty form without showing it.
            "requestedSchema": {
                "type": "object",
                "properties": { "approve": { "type": "boolean", "title": "Allow this call" } },
                "required": ["approve"],
            },
        },
    }});
    serde_json::from_value(question).map_err(|error| Error::failed(error.to_string()))
}

/// One on each line, so that a long value can neither push another out of sight nor pose as one.
fn arguments(arguments: &Value) -> String {
    let line = |(name, value): (&String, &Value)| {
        let json = text::printable_json(value.to_string());
        let hidden = json.len().saturating_sub(LONGEST_VALUE);
        let note = if hidden > 0 { format!(" ({hidden} more bytes are not shown)") } else { String::new() };
        format!(
            "\n  {}: {}{note}",
            text::one_line(&text::clipped(name, 100)),
            text::clipped(&json, LONGEST_VALUE)
        )
    };
    arguments.as_object().into_iter().flatten().map(line).collect()
}

/// True for a yes, false for no answer, and an error for a no.
pub fn verdict(request: &Request, terms: &Terms<'_>) -> Result<bool, Error> {
    match request.answers.get(KEY) {
        None => Ok(false),
        Some(answer) if answer["action"] == "accept" && answer["content"]["approve"] == true => Ok(true),
        Some(_) => Err(Error::new(
            ErrorKind::Denied,
            format!(
                "The user did not approve `{}`, so it did not run. Do not try it again unless they ask.",
                terms.name
            ),
        )),
    }
}
