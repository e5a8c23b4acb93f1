//! Listing and calling tools.

use std::sync::Arc;

use rmcp::model::{self as mcp, CallToolResult, ContentBlock, JsonObject};
use serde_json::Value;

use super::admission::{Outcome, Terms};
use super::audit::Draft;
use super::request::{Request, broke_contract};
use super::resources::screen;
use super::{Gate, resource_tools};
use crate::catalog::{Catalog, Mismatch, Plugin, Schema, Tool, Viewer, content};
use crate::contract::tools::{ToolOutcome, ToolResult};
use crate::error::{Error, ErrorKind};
use crate::identity::Identity;
use crate::runtime::exports;

impl Gate {
    /// Every tool, in a stable order.
    pub async fn list_tools(&self, request: &Request) -> Result<Vec<mcp::Tool>, Error> {
        let (event, catalog) = (self.begin(request, "tools/list", None)?, self.catalog().await);
        let mut tools: Vec<_> =
            catalog.all::<Tool>(request).await.iter().map(|tool| tool.definition.clone()).collect();
        if catalog.config.resources_as_tools {
            tools.retain(|tool| !resource_tools::has(&tool.name));
            tools.extend(resource_tools::definitions(&catalog, request).await);
            tools.sort_by(|a, b| a.name.cmp(&b.name));
        }
        event.end(Ok(tools))
    }

    /// A tool's definition as it was last seen, once its plugin has loaded.
    pub(crate) fn known_tool(&self, name: &str, identity: &Identity) -> Option<mcp::Tool> {
        self.reloader.current().known::<Tool>(name, identity).map(|tool| tool.definition.clone())
    }

    /// Waits until [`Self::known_tool`] can answer for `name`, or for any name.
    pub(crate) async fn load_tool(&self, name: Option<&str>, identity: &Arc<Identity>) {
        let catalog = self.catalog().await;
        match name {
            Some(name) => catalog.load_candidates::<Tool>(name, identity).await,
            None => drop(Box::pin(catalog.owners(identity)).await),
        }
    }

    /// Calls a tool. [`ErrorKind::NotFound`] means that there is no such tool.
    pub async fn call_tool(
        &self,
        request: &Request,
        name: &str,
        arguments: JsonObject,
    ) -> Result<Outcome<CallToolResult>, Error> {
        let catalog = self.catalog().await;
        if catalog.config.resources_as_tools && resource_tools::has(name) {
            return Box::pin(self.call_resource_tool(request, name, arguments))
                .await
                .map_err(not_a_missing_tool);
        }
        let mut event = self.begin(request, "tools/call", Some(name))?;
        let called = self.run_tool(&catalog, request, name, Value::Object(arguments), &mut event).await;
        event.end_round(called, |result| {
            (result.is_error == Some(true)).then(|| request.activity.failure_kind())
        })
    }

    async fn run_tool(
        &self,
        catalog: &Catalog,
        request: &Request,
        name: &str,
        arguments: Value,
        event: &mut Draft<'_>,
    ) -> Result<Outcome<CallToolResult>, Error> {
        let json = serde_json::to_string(&arguments).unwrap_or_default();
        let arguments_hash = &event.hash_arguments(&json);
        let (plugin, tool) = catalog.find::<Tool>(name, request).await?;
        let plugin = &*plugin;
        event.plugin(plugin);
        check_arguments(name, &tool.input, &arguments, |why| broke_contract(plugin, why))?;
        let terms = Terms {
            plugin,
            method: "tools/call",
            name,
            arguments: &arguments,
            arguments_hash,
            access: tool.access,
            tool: Some(&tool.name),
            chosen_by_model: true,
        };
        let progress = match self.admit(request, &terms, event).await? {
            Outcome::Done(progress) => progress,
            Outcome::Ask(approval) => return Ok(Outcome::Ask(approval)),
        };
        let call = request.call(tool.access);
        let mut result = if let Some(function) = plugin.functions.get(tool.index) {
            request
                .settle(plugin, plugin.runner.call_plain(call, function.clone(), arguments).await.map(Ok))?
        } else {
            let params = (progress.context(request, plugin), tool.name.clone(), json);
            let returned = plugin.runner.call(call, &exports::CALL_TOOL, params).await;
            match request.settle(plugin, returned).map_err(not_a_missing_tool)? {
                ToolOutcome::Complete(result) => result,
                ToolOutcome::InputRequired(asked) => {
                    return Box::pin(self.ask(request, &terms, progress, asked)).await;
                }
            }
        };
        screen(catalog, request, plugin, &mut result.content, |content| content).await?;
        let mut result = convert(plugin, &tool, result)?;
        if let Some(refusals) = request.activity.refusals().filter(|_| result.is_error == Some(true)) {
            result.content.push(ContentBlock::text(refusals.message));
        }
        let result = request.release(plugin, result)?;
        event.resources_in(result.content.iter());
        Ok(Outcome::Done(result))
    }
}

/// What a tool does not find is for the model to read.
fn not_a_missing_tool(error: Error) -> Error {
    if error.kind == ErrorKind::NotFound { Error::failed(error.message) } else { error }
}

pub(super) fn check_arguments(
    name: &str,
    schema: &Schema,
    arguments: &Value,
    unusable: impl FnOnce(String) -> Error,
) -> Result<(), Error> {
    schema.check(arguments).map_err(|mismatch| match mismatch {
        Mismatch::Value(why) => {
            Error::invalid(format!("Invalid arguments for `{name}`: {why}. Correct them and call again."))
        }
        Mismatch::Schema(why) => unusable(format!("its input schema is unusable: {why}")),
    })
}

fn convert(plugin: &Plugin, tool: &Tool, result: ToolResult) -> Result<CallToolResult, Error> {
    let broke = |why| broke_contract(plugin, why);
    let mut blocks: Vec<_> =
        result.content.into_iter().map(content::block).collect::<Result<_, _>>().map_err(broke)?;
    let structured = result.structured.as_deref().map(serde_json::from_str::<Value>).transpose();
    let mut structured =
        structured.map_err(|error| broke(format!("its structured result is not JSON: {error}")))?;
    if let Some(schema) = &tool.output {
        match (structured.as_ref().map(|value| schema.check(value)), result.is_error) {
            (Some(Ok(())), _) | (None, true) => {}
            // Clients check even an error against the schema.
            (Some(Err(_)), true) => structured = None,
            (None, false) => {
                return Err(broke("it has an output schema, but gave no structured result".into()));
            }
            (Some(Err(Mismatch::Value(why) | Mismatch::Schema(why))), false) => {
                return Err(broke(format!("its result does not match its output schema: {why}")));
            }
        }
    }
    // Many clients show the model only the text.
    if let Some(json) = result.structured
        && !blocks.iter().any(|block| block.as_text().is_some_and(|block| block.text == json))
    {
        blocks.push(ContentBlock::text(json));
    }
    let mut converted =
        if result.is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) };
    converted.structured_content = structured;
    converted.meta = content::meta(result.meta).map_err(broke)?;
    Ok(converted)
}
