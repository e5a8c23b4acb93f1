//! Every kind of content, result, resource and prompt.

use corral_sdk::{
    Content, Error, Message, ResourceContents, ResourceDefinition, Result, ToolResult, json, plugin, prompt,
    resource, resource_list, tool,
};
use schemars::JsonSchema;
use serde::Serialize;

plugin! {
    tools = [add, everything, break_schema, fail],
    resources = [readme, bytes, horse, stall],
    resource_list = stalls,
    prompts = [review, briefing],
}

/// Enough for three pages.
const STALLS: u32 = 1200;

#[derive(Serialize, JsonSchema)]
struct Total {
    sum: i64,
}

/// Add two numbers.
#[tool(read_only)]
fn add(a: i32, b: i32) -> Total {
    Total { sum: i64::from(a) + i64::from(b) }
}

/// Return one block of each content type.
#[tool(read_only)]
fn everything() -> Vec<Content> {
    vec![
        Content::text("Here is everything."),
        Content::image(b"\x89PNG", "image/png"),
        Content::audio(b"RIFF", "audio/wav"),
        Content::link(ResourceDefinition::new("showcase://readme", "readme")),
        embedded_readme(),
        Content::embedded(ResourceContents::new("showcase://bytes", bytes())),
    ]
}

/// Promise a number and return a word.
#[tool(output_schema = json!({ "type": "object", "properties": { "sum": { "type": "integer" } } }))]
fn break_schema() -> Result<ToolResult> {
    ToolResult::structured(&json!({ "sum": "many" }))
}

/// Fail without trapping.
#[tool]
fn fail() -> Result<String> {
    Err(Error::failed("the gate is stuck"))
}

/// A short text.
#[resource(uri = "showcase://readme", mime_type = "text/plain")]
fn readme() -> String {
    "Mind the gate.".into()
}

/// Each byte value once.
#[resource(uri = "showcase://bytes", mime_type = "application/octet-stream")]
fn bytes() -> Vec<u8> {
    (0..=u8::MAX).collect()
}

/// Any horse.
#[resource(uri = "showcase://horses/{name}")]
fn horse(name: &str) -> String {
    format!("{name} is a horse.")
}

/// One of the listed stalls.
#[resource(uri = "showcase://stalls/{number}")]
fn stall(number: u32) -> Result<String> {
    if number >= STALLS {
        return Err(Error::not_found(format!("there is no stall {number}")));
    }
    Ok(format!("Stall {number}"))
}

#[resource_list]
fn stalls() -> Vec<ResourceDefinition> {
    (0..STALLS)
        .map(|n| ResourceDefinition::new(format!("showcase://stalls/{n}"), format!("stall {n}")))
        .collect()
}

/// Review a topic.
#[prompt]
fn review(topic: String, tone: Option<String>) -> String {
    format!("Review {topic} {}.", tone.as_deref().unwrap_or("plainly"))
}

/// Show the readme, and agree to it.
#[prompt]
fn briefing() -> Vec<Message> {
    vec![Message::user(embedded_readme()), Message::assistant("I will.")]
}

fn embedded_readme() -> Content {
    Content::embedded(ResourceContents::new("showcase://readme", readme()))
}
