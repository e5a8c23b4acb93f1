//! MCP's methods, passed to the gate.

use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::errors::{protocol_error, resource_error, tool_error};
use crate::gate::{self, Caller, Gate};
use crate::text;

type Context = RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

pub struct Handler(pub Arc<Gate>);

fn request(context: &Context) -> gate::Request {
    let named = |name, version| Caller::local(text::clipped(name, 100), text::clipped(version, 100));
    let caller = match (context.meta.get("io.modelcontextprotocol/clientInfo"), context.peer.peer_info()) {
        (Some(client), _) => {
            let field = |name: &str| client[name].as_str().unwrap_or_default();
            named(field("name"), field("version"))
        }
        (None, Some(peer)) => {
            let client = &peer.client_info;
            Caller::local(text::clipped(&client.name, 100), text::clipped(&client.version, 100))
        }
        (None, None) => named("", ""),
    };
    let is_for_plugins = |key: &str| !key.starts_with("io.modelcontextprotocol/") && key != "progressToken";
    let meta: JsonObject = context
        .meta
        .iter()
        .filter(|(key, _)| is_for_plugins(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    gate::Request {
        meta: (!meta.is_empty()).then(|| serde_json::Value::Object(meta).to_string()),
        ..gate::Request::new(caller)
    }
}

/// Drops `work`, and so stops its guest, if the client cancels.
async fn unless_cancelled<T>(context: &Context, work: impl Future<Output = T>) -> Reply<T> {
    tokio::select! {
        biased;
        () = context.ct.cancelled() => Err(ErrorData::internal_error("The request was cancelled.", None)),
        done = work => Ok(done),
    }
}

/// These lists come in one page, as some clients never ask for a second.
fn refuse_cursor(params: Option<PaginatedRequestParams>) -> Reply<()> {
    match params.and_then(|params| params.cursor) {
        Some(cursor) if !cursor.is_empty() => {
            Err(ErrorData::invalid_params("This list has one page. Ask without a cursor.", None))
        }
        _ => Ok(()),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        // All are declared, since a plugin may arrive later and capabilities cannot change.
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("corral", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListToolsResult> {
        refuse_cursor(params)?;
        unless_cancelled(&context, self.0.list_tools(&request(&context)))
            .await
            .map(ListToolsResult::with_all_items)
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Reply<CallToolResponse> {
        let request = request(&context);
        let call = self.0.call_tool(&request, &params.name, params.arguments.unwrap_or_default());
        Ok(unless_cancelled(&context, call).await?.or_else(tool_error)?.into())
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListPromptsResult> {
        refuse_cursor(params)?;
        unless_cancelled(&context, self.0.list_prompts(&request(&context)))
            .await
            .map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(&self, params: GetPromptRequestParams, context: Context) -> Reply<GetPromptResponse> {
        let request = request(&context);
        let get = Box::pin(self.0.get_prompt(&request, &params.name, params.arguments.unwrap_or_default()));
        Ok(unless_cancelled(&context, get).await?.map_err(protocol_error)?.into())
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourcesResult> {
        let (request, cursor) = (request(&context), params.and_then(|params| params.cursor));
        let list =
            Box::pin(self.0.list_resources(&request, cursor.as_deref().filter(|cursor| !cursor.is_empty())));
        unless_cancelled(&context, list).await?.map_err(protocol_error)
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        refuse_cursor(params)?;
        let templates = unless_cancelled(&context, self.0.list_templates(&request(&context))).await?;
        Ok(ListResourceTemplatesResult::with_all_items(templates))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Reply<ReadResourceResponse> {
        let request = request(&context);
        let read = unless_cancelled(&context, Box::pin(self.0.read_resource(&request, &params.uri))).await?;
        Ok(read.map_err(|error| resource_error(error, &params.uri))?.into())
    }
}
