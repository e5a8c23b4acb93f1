//! Running a client's request: it takes a place, sends its notices, asks its questions and can be cancelled.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use rmcp::model::{CallToolResponse, CreateTaskResult, InputResponses};

use super::caller::{Client, identity};
use super::errors::{cancelled, protocol_error, tool_error};
use super::notices::{Notices, Threshold};
use super::operations::{Operation, ToolCall};
use super::rounds::{self, Ended};
use super::subscriptions::Subscriptions;
use super::{Context, Reply, Server, SessionEnd, tasks};
use crate::error::Error;
use crate::gate::{self, Outcome};
use crate::identity::Identity;

/// Serves one stdio client, one session, or one stateless HTTP request.
pub struct Handler {
    pub(super) server: Arc<Server>,
    /// Of the request that it was made for. Later ones in a session bring their own.
    pub(super) first: Arc<Identity>,
    pub(super) log_threshold: Mutex<Threshold>,
    pub(super) subscriptions: Subscriptions,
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
    pub(super) async fn simply<T>(
        &self,
        context: &Context,
        work: impl AsyncFnOnce(&gate::Request) -> Result<T, Error>,
    ) -> Reply<T> {
        let _permit = self.server.admit(&identity(context))?;
        let (request, notices) = self.prepare(context, Client::of(context), (None, None))?;
        attended(context, &notices, Box::pin(work(&request))).await?.map_err(protocol_error)
    }

    /// Runs a request that may ask questions. The inner error is the gate's.
    pub(super) async fn in_rounds<O: Operation>(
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
    pub(super) async fn call_or_start_task(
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
