//! The requests that can take several rounds.

use rmcp::model::{CallToolResult, GetPromptResult, JsonObject, ReadResourceResult};

use super::Server;
use crate::error::Error;
use crate::gate::{Outcome, Request};

/// One kind of request, which can be made again for each round.
pub trait Operation: Send + Sync + 'static {
    type Output: Send;

    /// `is_last` promises that no round follows this one, so nothing need be kept for it.
    fn round(
        &mut self,
        server: &Server,
        request: &Request,
        is_last: bool,
    ) -> impl Future<Output = Result<Outcome<Self::Output>, Error>> + Send;
}

pub struct ToolCall(pub String, pub JsonObject);
pub struct PromptGet(pub String, pub JsonObject);
pub struct ResourceRead(pub String);

impl Operation for ToolCall {
    type Output = CallToolResult;

    async fn round(
        &mut self,
        server: &Server,
        request: &Request,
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
        request: &Request,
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
        request: &Request,
        _: bool,
    ) -> Result<Outcome<ReadResourceResult>, Error> {
        server.gate.read_resource(request, &self.0).await
    }
}
