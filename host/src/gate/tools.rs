//! Listing and calling tools.

use rmcp::model::{self as mcp, CallToolResult, ContentBlock, JsonObject};
use serde_json::Value;

use super::Gate;
use super::request::{Request, broke_contract, unanswerable};
use crate::catalog::{Mismatch, Plugin, Tool, content};
use crate::contract::Failure;
use crate::contract::tools::{ToolOutcome, ToolResult};
use crate::error::{Error, ErrorKind};
use crate::runtime::exports;

impl Gate {
    /// Every tool, in a stable order.
    pub async fn list_tools(&self, _request: &Request) -> Vec<mcp::Tool> {
        self.catalog.all::<Tool>().await.iter().map(|tool| tool.definition.clone()).collect()
    }

    /// Calls a tool. [`ErrorKind::NotFound`] means that there is no such tool.
    pub async fn call_tool(
        &self,
        request: &Request,
        name: &str,
        arguments: JsonObject,
    ) -> Result<CallToolResult, Error> {
        let (plugin, tool) = self.catalog.find::<Tool>(name).await?;
        let arguments = Value::Object(arguments);
        tool.input.check(&arguments).map_err(|mismatch| match mismatch {
            Mismatch::Value(why) => {
                Error::invalid(format!("Invalid arguments for `{name}`: {why}. Correct them and call again."))
            }
            Mismatch::Schema(why) => broke_contract(plugin, format!("its input schema is unusable: {why}")),
        })?;
        let call = request.call(tool.access);
        let returned = match plugin.functions.get(tool.index) {
            Some(function) => {
                let result = plugin.runner.call_plain(call, function.clone(), arguments).await;
                result.map(|result| Ok::<_, Failure>(ToolOutcome::Complete(result)))
            }
            None => {
                let params = (
                    request.context(),
                    tool.name.clone(),
                    serde_json::to_string(&arguments).unwrap_or_default(),
                );
                plugin.runner.call(call, &exports::CALL_TOOL, params).await
            }
        };
        // What a tool does not find is for the model to read, and is no missing tool.
        let outcome = request.settle(plugin, returned).map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::failed(error.message),
            _ => error,
        })?;
        let result = match outcome {
            ToolOutcome::Complete(result) => result,
            ToolOutcome::InputRequired(asked) => return Err(unanswerable(&asked)),
        };
        self.check_embedded(plugin, result.content.iter()).await?;
        let mut result = convert(plugin, &tool, result)?;
        if let Some(refusals) = request.activity.refusals().filter(|_| result.is_error == Some(true)) {
            result.content.push(ContentBlock::text(refusals.message));
        }
        request.release(plugin, result)
    }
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
