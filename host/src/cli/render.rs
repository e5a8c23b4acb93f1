//! Results for people to read. Everything that a plugin wrote is escaped on its way out.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, Prompt, Resource, ResourceContents, ResourceTemplate,
    Role, Tool,
};
use serde::Serialize;

use crate::text;

pub const RESOURCES_SHOWN: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub tools: Vec<Tool>,
    pub resources: Vec<Resource>,
    pub resource_templates: Vec<ResourceTemplate>,
    pub prompts: Vec<Prompt>,
}

pub fn listing(listing: &Listing) -> String {
    let tools = listing.tools.iter().map(|tool| {
        let required = |name: &str| {
            tool.input_schema
                .get("required")
                .and_then(|it| it.as_array())
                .is_some_and(|it| it.contains(&name.into()))
        };
        let names = tool
            .input_schema
            .get("properties")
            .and_then(|it| it.as_object())
            .into_iter()
            .flat_map(|it| it.keys());
        (
            signature(&tool.name, names.map(|name| (name.as_str(), required(name)))),
            tool.description.as_deref(),
        )
    });
    let prompts = listing.prompts.iter().map(|prompt| {
        let arguments =
            prompt.arguments.iter().flatten().map(|it| (it.name.as_str(), it.required == Some(true)));
        (signature(&prompt.name, arguments), prompt.description.as_deref())
    });
    let templates =
        listing.resource_templates.iter().map(|it| (it.uri_template.clone(), it.description.as_deref()));
    let resources =
        listing.resources.iter().take(RESOURCES_SHOWN).map(|it| (it.uri.clone(), it.description.as_deref()));
    let more = (listing.resources.len() > RESOURCES_SHOWN)
        .then(|| ("… and more; --json shows all".to_owned(), None));
    let sections = [
        section("Tools", tools),
        section("Prompts", prompts),
        section("Resource templates", templates),
        section("Resources", resources.chain(more)),
    ];
    let shown = sections.into_iter().flatten().collect::<Vec<_>>().join("\n");
    if shown.is_empty() {
        return "No tools, resources or prompts. A plugin hides the tools that it has no grant for.\n".into();
    }
    shown
}

pub fn signature<'a>(name: &str, arguments: impl Iterator<Item = (&'a str, bool)>) -> String {
    let mut arguments: Vec<_> = arguments.collect();
    arguments.sort_by_key(|(_, required)| !required);
    let arguments =
        arguments.iter().map(|(name, required)| format!("{name}{}", if *required { "" } else { "?" }));
    format!("{name}({})", arguments.collect::<Vec<_>>().join(", "))
}

fn section<'a>(title: &str, items: impl Iterator<Item = (String, Option<&'a str>)>) -> Option<String> {
    let mut body = String::new();
    for (name, description) in items {
        _ = writeln!(body, "  {}", text::one_line(&name));
        let first_paragraph = description.and_then(|description| description.split("\n\n").next());
        let words = first_paragraph.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        if !words.is_empty() {
            _ = writeln!(body, "      {}", text::one_line(&text::clipped(&words, 200)));
        }
    }
    (!body.is_empty()).then(|| format!("{title}\n{body}"))
}

pub fn tool_result(result: &CallToolResult) -> String {
    result.content.iter().map(block).collect()
}

pub fn prompt(result: &GetPromptResult) -> String {
    let turn = |message: &rmcp::model::PromptMessage| {
        let speaker = if message.role == Role::User { "user" } else { "assistant" };
        format!("[{speaker}]\n{}", block(&message.content))
    };
    result.messages.iter().map(turn).collect::<Vec<_>>().join("\n")
}

fn block(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(block) => paragraph(&block.text),
        ContentBlock::Image(image) => binary(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => binary(&audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => paragraph(&format!("[link to {}]", link.uri)),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                paragraph(&format!("[{uri}]\n{text}"))
            }
            other => contents(other),
        },
        _ => String::new(),
    }
}

pub fn contents(contents: &ResourceContents) -> String {
    match contents {
        ResourceContents::TextResourceContents { text, .. } => paragraph(text),
        ResourceContents::BlobResourceContents { uri, blob, .. } => binary(uri, blob),
        _ => String::new(),
    }
}

/// A resource's own bytes, for a file or a pipe.
pub fn bytes(contents: &ResourceContents) -> anyhow::Result<Vec<u8>> {
    Ok(match contents {
        ResourceContents::TextResourceContents { text, .. } => text.clone().into_bytes(),
        ResourceContents::BlobResourceContents { blob, .. } => BASE64_STANDARD.decode(blob)?,
        _ => Vec::new(),
    })
}

fn binary(label: &str, base64: &str) -> String {
    let size = ByteSize(base64.trim_end_matches('=').len() as u64 * 3 / 4);
    paragraph(&format!("[{label}, {size}; --json shows the data]"))
}

pub fn paragraph(text: &str) -> String {
    format!("{}{}", text::printable(text), if text.ends_with('\n') { "" } else { "\n" })
}
