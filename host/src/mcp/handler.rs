//! MCP's methods, passed to the gate.

#![expect(deprecated, reason = "clients of earlier revisions use the deprecated methods")]

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::caller::{Client, identity};
use super::errors::{cancelled, protocol_error, resource_error, tool_error};
use super::notices::{Notices, Threshold};
use super::rounds::{self, Ended, Operation};
use super::subscriptions::Subscriptions;
use super::{Context, Reply, Server, SessionEnd, tasks};
use crate::error::Error;
use crate::gate::{self, Outcome};
use crate::identity::Identity;

/// Serves one stdio client, one session, or one stateless HTTP request.
pub struct Handler {
    server: Arc<Server>,
    /// Of the request that it was made for. Later ones in a session bring their own.
    first: Arc<Identity>,
    log_threshold: Mutex<Threshold>,
    subscriptions: Subscriptions,
}

pub struct ToolCall(String, JsonObject);
struct PromptGet(String, JsonObject);
struct ResourceRead(String);

impl Operation for ToolCall {
    type Output = CallToolResult;

    async fn round(
        &mut self,
        server: &Server,
        request: &gate::Request,
        is_last: bool,
    ) -> Result<Outcome<CallToolResult>, Error> {
        let arguments = if is_last { std::mem::take(&mut self.1) } else { self.1.clone() };
        server.gate.call_tool(request, &self.0, arguments).await
    }
}

impl Operation for PromptGet {
    type Output = GetPromptResult;

    async fn round(
        &mut self,
        server: &Server,
        request: &gate::Request,
        _: bool,
    ) -> Result<Outcome<GetPromptResult>, Error> {
        server.gate.get_prompt(request, &self.0, self.1.clone()).await
    }
}

impl Operation for ResourceRead {
    type Output = ReadResourceResult;

    async fn round(
        &mut self,
        server: &Server,
        request: &gate::Request,
        _: bool,
    ) -> Result<Outcome<ReadResourceResult>, Error> {
        server.gate.read_resource(request, &self.0).await
    }
}

/// What a request carries from the round before.
type Resumed = (Option<String>, Option<InputResponses>);

impl Handler {
    pub fn new(server: Arc<Server>, first: Arc<Identity>) -> Self {
        Self {
            server,
            first,
            log_threshold: Mutex::new(Threshold::DEFAULT),
            subscriptions: Subscriptions::default(),
        }
    }

    fn prepare(
        &self,
        context: &Context,
        client: Client,
        (state, answers): Resumed,
    ) -> Reply<(gate::Request, Arc<Notices>)> {
        self.subscriptions.renew(&identity(context));
        let threshold = if client.is_stateless {
            Threshold::of_request(context)?
        } else {
            Some(*self.log_threshold.lock())
        };
        let notices = Notices::new(context, threshold);
        Ok((
            gate::Request {
                state,
                answers: answers.unwrap_or_default(),
                ..client.request(Some(notices.clone()))
            },
            notices,
        ))
    }

    /// Runs a request that asks no questions.
    async fn simply<T>(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(&gate::Request) -> Result<T, Error>,
    ) -> Reply<T> {
        let _permit = self.server.admit(&identity(context))?;
        let (request, notices) = self.prepare(context, Client::of(context), (None, None))?;
        attended(context, &notices, Box::pin(work(&request))).await?.map_err(protocol_error)
    }

    /// Runs a request that may ask questions. The inner error is the gate's.
    async fn in_rounds<O: Operation>(
        &self,
        context: &Context,
        client: Client,
        resumed: Resumed,
        mut operation: O,
    ) -> Reply<Result<Ended<O::Output>, Error>> {
        let _permit = self.server.admit(&identity(context))?;
        let is_stateless = client.is_stateless;
        let (request, notices) = self.prepare(context, client, resumed)?;
        let work = async {
            match operation.round(&self.server, &request, is_stateless).await? {
                Outcome::Done(done) => Ok(Ended::Done(done)),
                Outcome::Ask(questions) if is_stateless => Ok(Ended::Ask(rounds::hand_over(questions))),
                Outcome::Ask(questions) => {
                    let ask = |_, question| rounds::ask_directly(&context.peer, question);
                    Box::pin(rounds::finish(&self.server, &mut operation, request, questions, ask))
                        .await
                        .map(Ended::Done)
                }
            }
        };
        attended(context, &notices, std::pin::pin!(work)).await
    }

    /// Like [`Self::in_rounds`], but a round that takes long goes on as a task.
    async fn call_or_start_task(
        &self,
        context: &Context,
        client: Client,
        resumed: Resumed,
        mut call: ToolCall,
    ) -> Reply<CallToolResponse> {
        let (permit, server) = (self.server.admit(&identity(context))?, self.server.clone());
        let (request, notices) = self.prepare(context, client, resumed)?;
        let tool = call.0.clone();
        let mut running: tasks::Running = async move {
            let outcome = call.round(&server, &request, false).await;
            (call, request, outcome)
        }
        .boxed();
        let (.., outcome) =
            match attended(context, &notices, tokio::time::timeout(tasks::AFTER, &mut running)).await? {
                Ok(ended) => ended,
                Err(_) if !tasks::has_room(&self.server) => attended(context, &notices, running).await?,
                Err(_) => {
                    let task = tasks::adopt(&self.server, &identity(context), tool, running, notices, permit)
                        .await?;
                    return Ok(CreateTaskResult::new(task).into());
                }
            };
        Ok(match outcome {
            Ok(Outcome::Done(result)) => result.into(),
            Ok(Outcome::Ask(questions)) => rounds::hand_over(questions).into(),
            Err(error) => tool_error(error, true)?.into(),
        })
    }
}

/// Sends the notices of `work` while it runs, and drops it, and so stops its guest, if the client cancels.
async fn attended<T>(context: &Context, notices: &Notices, work: impl Future<Output = T>) -> Reply<T> {
    let session =
        context.extensions.get::<http::request::Parts>().and_then(|head| head.extensions.get::<SessionEnd>());
    let session_ended = OptionFuture::from(session.map(|end| end.0.cancelled()));
    tokio::select! {
        biased;
        () = context.ct.cancelled() => Err(cancelled()),
    Some(()) = session_ended => Err(cancelled()),
        done = notices.during(work, |notice| Box::pin(notices.send(&context.peer, notice))) => Ok(done),
    }
}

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
