//! MCP's methods, passed to the gate.

#![expect(deprecated, reason = "clients of earlier revisions use the deprecated methods")]

use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::caller::{Client, identity};
use super::errors::{protocol_error, resource_error, tool_error};
use super::handler::Handler;
use super::notices::Threshold;
use super::operations::{PromptGet, ResourceRead, ToolCall};
use super::rounds::Ended;
use super::{Context, Reply, tasks};

fn respond<T, R: From<T> + From<InputRequiredResult>>(ended: Ended<T>) -> R {
    match ended {
        Ended::Done(done) => done.into(),
        Ended::Ask(questions) => questions.into(),
    }
}

fn cursor(params: Option<PaginatedRequestParams>) -> Option<String> {
    params?.cursor.filter(|cursor| !cursor.is_empty())
}

/// These lists come in one page, as some clients never ask for a second.
fn refuse_cursor(params: Option<PaginatedRequestParams>) -> Reply<()> {
    cursor(params).map_or(Ok(()), |_| {
        Err(ErrorData::invalid_params("This list has one page. Ask without a cursor.", None))
    })
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        // All are declared, since a plugin may arrive later and capabilities cannot change.
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_completions()
            .enable_logging()
            .enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("corral", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(&self, params: InitializeRequestParams, context: Context) -> Reply<InitializeResult> {
        let result = self.negotiate_initialize(&params)?;
        context.peer.set_peer_info(params);
        self.server.gate.greet(&Client::of(&context).request(None), "initialize").map_err(protocol_error)?;
        Ok(result)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if context.peer.peer_info().is_some() {
            self.subscriptions.of_session(&self.server, &self.first, &context.peer);
        }
    }

    /// A client that only listens keeps its subscriptions alive by pinging with a fresh token.
    async fn ping(&self, context: Context) -> Reply<()> {
        self.subscriptions.renew(&identity(&context));
        Ok(())
    }

    async fn discover(&self, context: Context) -> Reply<DiscoverResult> {
        self.server
            .gate
            .greet(&Client::of(&context).request(None), "server/discover")
            .map_err(protocol_error)?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), self.get_info()))
    }

    /// rmcp brings a known method here too, if its parameters do not parse.
    async fn on_custom_request(&self, request: CustomRequest, context: Context) -> Reply<CustomResult> {
        let method = crate::text::clipped(&request.method, 100);
        let only_in_sessions = ["logging/setLevel", "resources/subscribe", "resources/unsubscribe"];
        let is_known = ["completion/complete", "prompts/get", "resources/read"].contains(&&*method)
            || (only_in_sessions.contains(&&*method) && !Client::of(&context).is_stateless);
        Err(match is_known {
            true => ErrorData::invalid_params(
                format!("The parameters of `{method}` are not those that MCP defines."),
                None,
            ),
            false => {
                ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("There is no method {method:?}."), None)
            }
        })
    }

    async fn set_level(&self, params: SetLevelRequestParams, _: Context) -> Reply<()> {
        *self.log_threshold.lock() = Threshold::new(params.level);
        Ok(())
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListToolsResult> {
        refuse_cursor(params)?;
        self.simply(&context, async |request| self.server.gate.list_tools(request).await)
            .await
            .map(ListToolsResult::with_all_items)
    }

    /// rmcp checks `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.server.gate.known_tool(name, &self.first)
    }

    async fn call_tool(&self, params: CallToolRequestParams, context: Context) -> Reply<CallToolResponse> {
        let call = ToolCall(params.name.into_owned(), params.arguments.unwrap_or_default());
        let (client, resumed) = (Client::of(&context), (params.request_state, params.input_responses));
        let is_stateless = client.is_stateless;
        if is_stateless && client.takes_tasks {
            return Box::pin(self.call_or_start_task(&context, client, resumed, call)).await;
        }
        let ended = self.in_rounds(&context, client, resumed, call).await?;
        ended.or_else(|error| tool_error(error, is_stateless).map(Ended::Done)).map(respond)
    }

    async fn get_task(&self, params: GetTaskParams, context: Context) -> Reply<GetTaskResult> {
        Box::pin(tasks::get(&self.server, &identity(&context), &params.task_id)).await.map(GetTaskResult::new)
    }

    async fn update_task(&self, params: UpdateTaskParams, context: Context) -> Reply<()> {
        let answers = tasks::Message::Answers(params.input_responses);
        Box::pin(tasks::tell(&self.server, &identity(&context), &params.task_id, answers)).await
    }

    async fn cancel_task(&self, params: CancelTaskParams, context: Context) -> Reply<()> {
        Box::pin(tasks::tell(&self.server, &identity(&context), &params.task_id, tasks::Message::Cancel))
            .await
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListPromptsResult> {
        refuse_cursor(params)?;
        self.simply(&context, async |request| self.server.gate.list_prompts(request).await)
            .await
            .map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(&self, params: GetPromptRequestParams, context: Context) -> Reply<GetPromptResponse> {
        let get = PromptGet(params.name, params.arguments.unwrap_or_default());
        let ended = self.in_rounds(
            &context,
            Client::of(&context),
            (params.request_state, params.input_responses),
            get,
        );
        Box::pin(ended).await?.map(respond).map_err(protocol_error)
    }

    async fn complete(&self, params: CompleteRequestParams, context: Context) -> Reply<CompleteResult> {
        self.simply(&context, async |request| self.server.gate.complete(request, &params).await)
            .await
            .map(CompleteResult::new)
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourcesResult> {
        let cursor = cursor(params);
        self.simply(&context, async |request| {
            self.server.gate.list_resources(request, cursor.as_deref()).await
        })
        .await
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        refuse_cursor(params)?;
        let templates =
            self.simply(&context, async |request| self.server.gate.list_templates(request).await).await?;
        Ok(ListResourceTemplatesResult::with_all_items(templates))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Reply<ReadResourceResponse> {
        let read = ResourceRead(params.uri.clone());
        let ended = self.in_rounds(
            &context,
            Client::of(&context),
            (params.request_state, params.input_responses),
            read,
        );
        Box::pin(ended).await?.map(respond).map_err(|error| resource_error(error, &params.uri))
    }

    async fn subscribe(&self, params: SubscribeRequestParams, context: Context) -> Reply<()> {
        let checked =
            self.server.gate.check_subscription(&Client::of(&context).request(None), &params.uri).await;
        let subscriber = self.subscriptions.of_session(&self.server, &identity(&context), &context.peer);
        checked.and_then(|()| subscriber.add(&params.uri)).map_err(|error| resource_error(error, &params.uri))
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, context: Context) -> Reply<()> {
        self.subscriptions.of_session(&self.server, &identity(&context), &context.peer).remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(self.subscriptions.accept(&self.server, &self.first, requested))
    }

    async fn listen(&self, stream: SubscriptionContext) -> Reply<()> {
        Box::pin(self.subscriptions.listen(&self.server, stream)).await
    }
}
