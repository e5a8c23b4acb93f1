//! `resources_as_tools`: resources for clients that implement tools alone.

use std::fmt::Write;
use std::sync::LazyLock;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ResourceContents, Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::Gate;
use super::admission::Outcome;
use super::request::Request;
use super::tools::check_arguments;
use crate::capabilities::{Access, Effects};
use crate::catalog::{Catalog, Schema, Viewer};
use crate::error::Error;

const LIST: &str = "resources_list";
const READ: &str = "resources_read";

fn schema(properties: Value, required: &[&str]) -> Schema {
    let schema = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Schema::parse(&schema.to_string()).expect("a valid schema")
}

static LIST_INPUT: LazyLock<Schema> = LazyLock::new(|| {
    schema(
        json!({ "cursor": { "type": "string", "description": "From the end of the previous page." } }),
        &[],
    )
});
static READ_INPUT: LazyLock<Schema> = LazyLock::new(|| {
    schema(
        json!({ "uri": { "type": "string", "description": "A listed URI, or a template filled in." } }),
        &["uri"],
    )
});

pub fn has(name: &str) -> bool {
    name == LIST || name == READ
}

pub async fn definitions(catalog: &Catalog, request: &Request) -> [Tool; 2] {
    // They can do what any plugin's resources can.
    let owners = catalog.owners(request.identity()).await;
    let effects = owners.plugins.iter().map(|plugin| plugin.runner.grants.effects(Access::READ_ONLY));
    let hints = ToolAnnotations::from(effects.fold(Effects::default(), Effects::or));
    [
        (LIST, "List the URIs of the resources that can be read, and templates for more.", &LIST_INPUT),
        (READ, "Read the resource at a URI.", &READ_INPUT),
    ]
    .map(|(name, description, input)| {
        Tool::new(name, description, input.json.clone()).with_annotations(hints.clone())
    })
}

impl Gate {
    pub(super) async fn call_resource_tool(
        &self,
        request: &Request,
        name: &str,
        arguments: JsonObject,
    ) -> Result<Outcome<CallToolResult>, Error> {
        let arguments = Value::Object(arguments);
        check_arguments(
            name,
            if name == LIST { &LIST_INPUT } else { &READ_INPUT },
            &arguments,
            Error::failed,
        )?;
        let blocks = match arguments["uri"].as_str() {
            None => {
                vec![ContentBlock::text(self.resources_as_text(request, arguments["cursor"].as_str()).await?)]
            }
            Some(uri) => match self.read(request, uri, true).await? {
                Outcome::Done(read) => read.contents.into_iter().map(block).collect(),
                Outcome::Ask(questions) => return Ok(Outcome::Ask(questions)),
            },
        };
        Ok(Outcome::Done(CallToolResult::success(blocks)))
    }

    async fn resources_as_text(&self, request: &Request, cursor: Option<&str>) -> Result<String, Error> {
        let page = self.list_resources(request, cursor).await?;
        let templates = if cursor.is_none() { self.list_templates(request).await? } else { Vec::new() };
        let templates =
            templates.iter().map(|it| (format!("{} (template)", it.uri_template), &it.description));
        let mut text = String::new();
        for (uri, description) in
            templates.chain(page.resources.iter().map(|it| (it.uri.clone(), &it.description)))
        {
            _ = match description {
                Some(description) => writeln!(text, "{uri}: {}", crate::text::one_line(description)),
                None => writeln!(text, "{uri}"),
            };
        }
        match page.next_cursor {
            Some(cursor) => text += &format!("[There are more. Continue with cursor={cursor:?}.]"),
            None if text.is_empty() => text += "There are no resources.",
            None => {}
        }
        Ok(text)
    }
}

/// Such clients often drop embedded resources too, so text and pictures go as themselves.
fn block(contents: ResourceContents) -> ContentBlock {
    match contents {
        ResourceContents::TextResourceContents { text, .. } => ContentBlock::text(text),
        ResourceContents::BlobResourceContents { blob, mime_type: Some(kind), .. }
            if kind.starts_with("image/") =>
        {
            ContentBlock::image(blob, kind)
        }
        other => ContentBlock::resource(other),
    }
}
