//! The paths beside MCP's: health, metrics and OAuth's metadata.

use std::sync::atomic::Ordering;

use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{Method, StatusCode};

use super::endpoint::Endpoint;
use super::replies::{Refusal, Response, TEXT, reply};
use crate::telemetry::Load;

const METRICS_SCOPE: &str = "corral:metrics";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Endpoint {
    pub(super) async fn answer_other(&self, head: &Parts, path: &str) -> Result<Response, Refusal> {
        let (gate, unknown) =
            (&self.server.gate, || Refusal::new(StatusCode::NOT_FOUND, "MCP is served at /mcp."));
        match path {
            _ if head.method != Method::GET && head.method != Method::HEAD => Err(unknown()),
            "/healthz" => Ok(reply(TEXT, "ok".into())),
            "/readyz" => match self.ailment().await {
                Some(why) => Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why)),
                None => Ok(reply(TEXT, "ok".into())),
            },
            "/metrics" => {
                self.door.admit(gate, head.headers.get(AUTHORIZATION).cloned(), Some(METRICS_SCOPE)).await?;
                let load = Load {
                    requests: self.server.calls.taken(),
                    sessions: self.sessions.count().await,
                    ..gate.load()
                };
                Ok(reply(OPEN_METRICS, gate.metrics().render(load)))
            }
            _ if self.site.is_metadata(path) => {
                Ok(reply("application/json", self.door.metadata(gate).await.ok_or_else(unknown)?.to_string()))
            }
            _ => Err(unknown()),
        }
    }

    async fn ailment(&self) -> Option<&'static str> {
        let gate = &self.server.gate;
        let has_started = gate.has_tried_all_plugins();
        if !(self.has_started.fetch_or(has_started, Ordering::Relaxed) || has_started) {
            return Some("The plugins are still loading.");
        }
        gate.ailment().or(self.door.ailment(gate).await)
    }
}
