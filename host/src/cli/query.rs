//! The commands that make one request and print its result.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Serialize;

use super::output::write;
use super::render::{self, Listing};
use super::{Exit, ask};
use crate::error::{Error, ErrorKind};
use crate::gate::{Caller, Gate, Outcome, Request};
use crate::text;

/// A plugin could page for ever.
const MOST_PAGES: usize = 10_000;

pub struct Query {
    pub gate: Arc<Gate>,
    pub json: bool,
}

fn request() -> Request {
    Request::new(Caller {
        can_answer: ask::abilities(),
        ..Caller::local("corral", env!("CARGO_PKG_VERSION"))
    })
}

/// Runs rounds, asking at the terminal, until one has a result. It gives the last round's request too.
async fn in_rounds<T>(
    round: impl AsyncFn(&Request) -> Result<Outcome<T>, Error>,
) -> Result<(Result<T, Error>, Request)> {
    let mut request = request();
    loop {
        let questions = match round(&request).await {
            Ok(Outcome::Ask(questions)) => questions,
            Ok(Outcome::Done(done)) => return Ok((Ok(done), request)),
            Err(error) => return Ok((Err(error), request)),
        };
        let answers = tokio::task::spawn_blocking(|| ask::answer(questions.requests)).await??;
        request = request.answering(questions.state, answers);
    }
}

impl Query {
    pub async fn list(self) -> Result<Exit> {
        let gate = &self.gate;
        if !gate.load_all().await {
            return Ok(Exit::Mistake);
        }
        let (mut resources, mut cursor) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let page = gate.list_resources(&request(), cursor.as_deref()).await?;
            resources.extend(page.resources);
            cursor = page.next_cursor;
            if cursor.is_none() || (!self.json && resources.len() > render::RESOURCES_SHOWN) {
                break;
            }
        }
        let listing = Listing {
            tools: gate.list_tools(&request()).await?,
            prompts: gate.list_prompts(&request()).await?,
            resource_templates: gate.list_templates(&request()).await?,
            resources,
        };
        self.print(&listing, render::listing)
    }

    pub async fn call(self, tool: &str, arguments: JsonObject) -> Result<Exit> {
        let (called, request) =
            in_rounds(async |request| self.gate.call_tool(request, tool, arguments.clone()).await).await?;
        let (result, exit) = match called {
            Ok(result) if result.is_error == Some(true) => (result, request.activity.failure_kind().into()),
            Ok(result) => (result, Exit::Success),
            Err(error) if self.json && error.kind != ErrorKind::NotFound => {
                (CallToolResult::error(vec![ContentBlock::text(error.message)]), error.kind.into())
            }
            Err(error) => return Err(error.into()),
        };
        self.print(&result, render::tool_result).map(|_| exit)
    }

    pub async fn read(self, uri: &str) -> Result<Exit> {
        let result = in_rounds(async |request| self.gate.read_resource(request, uri).await).await?.0?;
        if self.json || std::io::stdout().is_terminal() {
            return self.print(&result, |result| result.contents.iter().map(render::contents).collect());
        }
        for contents in &result.contents {
            write(&render::bytes(contents)?)?;
        }
        Ok(Exit::Success)
    }

    pub async fn prompt(self, name: &str, arguments: JsonObject) -> Result<Exit> {
        let (filled, _) =
            in_rounds(async |request| self.gate.get_prompt(request, name, arguments.clone()).await).await?;
        self.print(&filled?, render::prompt)
    }

    fn print<T: Serialize>(&self, result: &T, readable: impl FnOnce(&T) -> String) -> Result<Exit> {
        let shown = if self.json {
            text::printable_json(serde_json::to_string(result)?) + "\n"
        } else {
            readable(result)
        };
        write(shown.as_bytes()).map(|_| Exit::Success)
    }
}

pub fn parse_arguments(typed: Option<&str>) -> Result<JsonObject> {
    let json = match typed {
        None => return Ok(JsonObject::new()),
        Some("-") => {
            std::io::read_to_string(std::io::stdin()).context("cannot read the arguments as UTF-8")?
        }
        Some(json) => json.to_owned(),
    };
    serde_json::from_str(json.trim_start_matches('\u{feff}')).with_context(|| {
        format!(
            "the arguments must be a JSON object such as '{{\"name\": \"value\"}}', not {}",
            text::clipped(&json, 100)
        )
    })
}
