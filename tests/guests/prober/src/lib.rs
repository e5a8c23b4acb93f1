//! Tries one action under each kind of handler, and reports WASI's errors as they are.

mod action;
mod files;
mod network;
mod strain;

use action::Action;
use corral_sdk::{Result, Value, json, plugin, prompt, resource, tool};

plugin! {
    tools = [act, act_read_only, act_closed, act_harmless, tangled],
    resources = [as_resource],
    prompts = [as_prompt],
}

/// Act, with no hints.
#[tool(input_schema = json!({ "type": "object" }))]
fn act(#[arguments] action: Action) -> Result<String> {
    action.run()
}

/// Act, claiming to change nothing.
#[tool(read_only, input_schema = json!({ "type": "object" }))]
fn act_read_only(#[arguments] action: Action) -> Result<String> {
    action.run()
}

/// Act, claiming to use no network.
#[tool(open_world = false, input_schema = json!({ "type": "object" }))]
fn act_closed(#[arguments] action: Action) -> Result<String> {
    action.run()
}

/// Act, with the claims that no host can enforce.
#[tool(destructive = false, idempotent, input_schema = json!({ "type": "object" }))]
fn act_harmless(#[arguments] action: Action) -> Result<String> {
    action.run()
}

/// Act while a resource is read.
#[resource(uri = "probe://act/{action}")]
fn as_resource(action: &str) -> Result<String> {
    serde_json::from_str::<Action>(action)?.run()
}

/// Act while a prompt is filled in.
#[prompt]
fn as_prompt(action: &str) -> Result<String> {
    serde_json::from_str::<Action>(action)?.run()
}

/// Take a string. Finding that a value is none takes 2^100 steps.
#[tool(input_schema = doubling_schema())]
fn tangled(value: String) -> String {
    value
}

fn doubling_schema() -> Value {
    let reference = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let links = (0..100).map(|n| (n.to_string(), json!({ "anyOf": [reference(n + 1), reference(n + 1)] })));
    let definitions: Value = links.chain([("100".into(), json!({ "type": "string" }))]).collect();
    json!({ "type": "object", "properties": { "value": reference(0) }, "$defs": definitions })
}
