//! Getting a request's questions answered, in whichever way the client's revision has.

use std::sync::Arc;

use futures_util::future::try_join_all;
use rmcp::model::{InputRequest, InputRequiredResult, InputResponses, ServerRequest};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer, ServiceError};
use serde_json::Value;

use super::Server;
use super::operations::Operation;
use crate::error::{Error, ErrorKind};
use crate::gate::{Outcome, Questions, Request};

/// How a request ends, as the client sees it.
pub enum Ended<T> {
    Done(T),
    Ask(InputRequiredResult),
}

/// A client of 2026-07-28 gets the questions as a result, and comes back with the answers.
pub fn hand_over(questions: Questions) -> InputRequiredResult {
    InputRequiredResult::new(
        Some(questions.requests).filter(|requests| !requests.is_empty()),
        Some(questions.state),
    )
}

/// Runs rounds until one ends without questions. The gate bounds their number.
pub async fn finish<O: Operation, F: Future<Output = Result<Value, Error>>>(
    server: &Arc<Server>,
    operation: &mut O,
    mut request: Request,
    mut questions: Questions,
    ask: impl Fn(String, InputRequest) -> F,
) -> Result<O::Output, Error> {
    loop {
        let asking = std::mem::take(&mut questions.requests).into_iter().map(|(key, question)| {
            let answer = ask(key.clone(), question);
            async { Ok::<_, Error>((key, answer.await?)) }
        });
        let answers = async {
            tokio::select! {
                answers = try_join_all(asking) => answers.map(InputResponses::from_iter),
                () = tokio::time::sleep(questions.lifetime) => {
                    let waited = humantime::format_duration(questions.lifetime);
                    Err(Error::new(ErrorKind::Timeout, format!("No answer came within the `answer_timeout` of {waited}.")))
                }
                () = server.closing.cancelled() => Err(Error::failed("Corral shut down before the answer came.")),
            }
        };
        let answers = server.gate.await_answers(&request, &questions, answers).await?;
        request = request.answering(questions.state, answers);
        match operation.round(server, &request, false).await? {
            Outcome::Done(done) => return Ok(done),
            Outcome::Ask(next) => questions = next,
        }
    }
}

/// Earlier revisions let the server make requests of its own.
pub async fn ask_directly(peer: &Peer<RoleServer>, question: InputRequest) -> Result<Value, Error> {
    let request = match question {
        InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
        InputRequest::CreateMessage(request) => ServerRequest::CreateMessageRequest(request),
        InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
        _ => return Err(Error::failed("This client's revision has no such question.")),
    };
    let failed =
        |error: ServiceError| Error::failed(format!("The client did not answer the question: {error}"));
    let sent =
        peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.map_err(failed)?;
    let mut open = OpenQuestion(Some(sent));
    let answer = match &mut open.0 {
        Some(sent) => (&mut sent.rx).await.unwrap_or(Err(ServiceError::TransportClosed)),
        None => Err(ServiceError::TransportClosed),
    };
    open.0 = None;
    serde_json::to_value(answer.map_err(failed)?).map_err(|error| Error::failed(error.to_string()))
}

/// Takes a question back when nobody waits for its answer any more, so that the client closes its dialog.
struct OpenQuestion(Option<rmcp::service::RequestHandle<RoleServer>>);

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        if let (Some(sent), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(sent.cancel(None));
        }
    }
}
