//! The commands that make one request and print its result.

use std::io::{IsTerminal, Write};

use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Serialize;

use super::render::{self, Listing};
use super::{Exit, args};
use crate::error::ErrorKind;
use crate::gate::{Caller, Gate, Request};
use crate::text;

pub struct Query {
    gate: Arc<Gate>,
    request: Request,
    json: bool,
}

impl Query {
    pub fn new(gate: Arc<Gate>, options: &args::Query) -> Self {
        Self {
            gate,
            request: Request::new(Caller::local("corral", env!("CARGO_PKG_VERSION"))),
            json: options.json,
        }
    }

    pub async fn list(&self) -> Result<Exit> {
        let Self { gate, request, .. } = self;
        if !gate.load_all().await {
            return Ok(Exit::Mistake);
        }
        let (mut resources, mut cursor) = (Vec::new(), None);
        // A plugin could page for ever.
        for _ in 0..10_000 {
            let page = gate.list_resources(request, cursor.as_deref()).await?;
            resources.extend(page.resources);
            cursor = page.next_cursor;
            if cursor.is_none() || (!self.json && resources.len() > render::RESOURCES_SHOWN) {
                break;
            }
        }
        let listing = Listing {
            tools: gate.list_tools(request).await,
            prompts: gate.list_prompts(request).await,
            resource_templates: gate.list_templates(request).await,
            resources,
        };
        self.print(&listing, render::listing)
    }

    pub async fn call(&self, tool: &str, arguments: Option<&str>) -> Result<Exit> {
        match self.gate.call_tool(&self.request, tool, parse_arguments(arguments)?).await {
            Ok(result) if result.is_error == Some(true) => {
                self.print(&result, render::tool_result)?;
                Ok(self.request.activity.refusals().map_or(Exit::Failed, |refusals| refusals.kind.into()))
            }
            Ok(result) => self.print(&result, render::tool_result),
            Err(error) if self.json && error.kind != ErrorKind::NotFound => {
                self.print(
                    &CallToolResult::error(vec![ContentBlock::text(error.message)]),
                    render::tool_result,
                )?;
                Ok(error.kind.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn read(&self, uri: &str) -> Result<Exit> {
        let result = self.gate.read_resource(&self.request, uri).await?;
        if self.json || std::io::stdout().is_terminal() {
            return self.print(&result, |result| result.contents.iter().map(render::contents).collect());
        }
        result.contents.iter().try_for_each(|contents| write(&render::bytes(contents)?))?;
        Ok(Exit::Success)
    }

    pub async fn prompt(&self, name: &str, arguments: Option<&str>) -> Result<Exit> {
        self.print(
            &self.gate.get_prompt(&self.request, name, parse_arguments(arguments)?).await?,
            render::prompt,
        )
    }

    fn print<T: Serialize>(&self, result: &T, readable: impl FnOnce(&T) -> String) -> Result<Exit> {
        let shown = if self.json {
            text::printable_json(serde_json::to_string(result)?) + "\n"
        } else {
            readable(result)
        };
        write(shown.as_bytes()).map(|()| Exit::Success)
    }
}

pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // As when the output is piped to `head`.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}

fn parse_arguments(typed: Option<&str>) -> Result<JsonObject> {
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
