//! One HTTP request: authenticated and bounded here, then answered by rmcp, which checks its `Host`,
//! `Origin` and MCP headers.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::auth::{Door, HttpAuth};
use super::glance::Glance;
use super::replies::{Refusal, Response, TEXT, reply};
use super::sessions::Sessions;
use super::site::Site;
use crate::config::HttpConfig;
use crate::gate::{self, Caller};
use crate::identity::Identity;
use crate::mcp::handler::Handler;
use crate::mcp::{LARGEST_MESSAGE, Server, SessionEnd, places};
use crate::telemetry::Load;

/// All large bodies together, in KiB. Small ones are bounded by the number of connections.
const MOST_BODY_KIB: usize = 512 << 10;
const SMALL_BODY: u64 = 64 << 10;
const SESSION: &str = "mcp-session-id";
const METRICS_SCOPE: &str = "corral:metrics";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

tokio::task_local! {
    /// rmcp makes a handler without saying for which request.
    static USER: Arc<Identity>;
}

pub struct Endpoint {
    server: Arc<Server>,
    site: Site,
    door: Door,
    client_timeout: Duration,
    bodies: Semaphore,
    sessions: Sessions,
    /// A reload does not make it unready again, or one edit would take every replica out at once.
    has_started: AtomicBool,
    mcp: StreamableHttpService<Handler, LocalSessionManager>,
}

impl Endpoint {
    pub fn new(
        server: Arc<Server>,
        site: Site,
        auth: HttpAuth,
        limits: &HttpConfig,
        end: CancellationToken,
    ) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(&site.hosts)
            .with_allowed_origins(&site.origins)
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_MESSAGE)
            .with_cancellation_token(end);
        let (serving, sessions) = (server.clone(), Sessions::new(limits));
        let handler = move || {
            USER.try_with(|user| Handler::new(serving.clone(), user.clone())).map_err(std::io::Error::other)
        };
        Self {
            mcp: StreamableHttpService::new(handler, sessions.manager.clone(), config),
            door: Door::new(auth, &server.gate, &site),
            client_timeout: limits.client_timeout,
            bodies: Semaphore::new(MOST_BODY_KIB),
            has_started: AtomicBool::new(false),
            server,
            site,
            sessions,
        }
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (head, body) = request.into_parts();
        let path = head.uri.path().trim_end_matches('/');
        let is_probe = path == "/readyz";
        let answer = match self.site.is_mcp(path) {
            true => self.answer_mcp(head, body).await,
            false => Box::pin(self.answer_other(&head, path)).await,
        };
        let response = answer.unwrap_or_else(Refusal::into_response);
        if response.status().as_u16() >= 400 && !is_probe {
            self.server.gate.metrics().refused(response.status().as_u16());
        }
        Ok(response)
    }

    async fn answer_other(&self, head: &Parts, path: &str) -> Result<Response, Refusal> {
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

    async fn answer_mcp(&self, mut head: Parts, body: Incoming) -> Result<Response, Refusal> {
        let gate = &self.server.gate;
        // Taken out, so that nothing further in can log it or pass it on.
        let identity = self.door.admit(gate, head.headers.remove(AUTHORIZATION), None).await?;
        let (body, _room) = self.receive(body).await?;
        let header = |name: &str| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let unknown = || Refusal::new(StatusCode::NOT_FOUND, "There is no such session. Open a new one.");
        let end = header(SESSION).map(|id| self.sessions.end_of(id, &identity).ok_or_else(unknown));

        // rmcp refuses a body that its headers belie, so most need not be parsed twice.
        let is_stateless = header("mcp-method").is_some_and(|method| method != "initialize")
            && header("mcp-protocol-version").is_some_and(|version| version >= "2026-07-28");
        let has_scoped_rules = !identity.is_operator()
            && gate.config(|it| it.auth.as_ref().is_some_and(|auth| auth.has_scoped_rules));
        let must_look = has_scoped_rules || (!is_stateless && (end.is_none() || !identity.is_operator()));
        let glance = if must_look { Glance::at(&body) } else { Glance::default() };
        let end = if is_stateless { end.and_then(Result::ok) } else { end.transpose()? };
        if has_scoped_rules {
            Box::pin(self.check_scopes(&glance, &identity)).await?;
        }
        if takes_a_place(header("mcp-method").unwrap_or(glance.method())) {
            self.server.calls.take(&identity).map_err(|full| Refusal::full(full, "requests in flight"))?;
        }
        if let (Some("tools/call"), Some(tool)) = (header("mcp-method"), header("mcp-name")) {
            // An encoded name is left for rmcp to decode.
            gate.load_tool(Some(tool).filter(|name| !name.starts_with("=?")), &identity).await;
        }
        let place = match head.method == Method::POST && end.is_none() && glance.is_initialize() {
            true => Some(
                self.sessions.make_room(&identity).await.map_err(|full| Refusal::full(full, "sessions"))?,
            ),
            false => None,
        };

        // Only a session that is this user's is ever named to rmcp, whichever header it would have read.
        let session = end.as_ref().and_then(|_| head.headers.get(SESSION).cloned());
        head.headers.remove(SESSION);
        head.headers.extend(session.map(|id| (http::HeaderName::from_static(SESSION), id)));
        head.extensions.insert(identity.clone());
        end.clone().map(|end| head.extensions.insert(end));
        let ending = end.filter(|_| head.method == Method::DELETE);
        let response =
            USER.scope(identity.clone(), self.mcp.handle(Request::from_parts(head, Full::new(body)))).await;
        if let Some((place, id)) = place.zip(response.headers().get(SESSION).and_then(|id| id.to_str().ok()))
        {
            self.sessions.opened(id, &identity, place);
        }
        if let Some(SessionEnd(calls)) = ending.filter(|_| response.status().is_success()) {
            calls.cancel();
        }
        Ok(response)
    }

    async fn receive(&self, body: Incoming) -> Result<(Bytes, SemaphorePermit<'_>), Refusal> {
        let too_large = || {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "The message is larger than the limit of 16 MiB. Send less at once.",
            )
        };
        let size = body.size_hint().exact().unwrap_or(LARGEST_MESSAGE as u64);
        if size > LARGEST_MESSAGE as u64 {
            return Err(too_large());
        }
        let room = self.bodies.try_acquire_many(if size > SMALL_BODY { (size >> 10) as u32 } else { 0 });
        let room = room.map_err(|_| Refusal::full(places::Full::ForAll, "requests in flight"))?;
        match tokio::time::timeout(self.client_timeout, Limited::new(body, LARGEST_MESSAGE).collect()).await {
            Ok(Ok(body)) => Ok((body.to_bytes(), room)),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "The request's body was cut short.")),
            Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.")),
        }
    }

    /// The gate would refuse such a request anyway. A 403 lets the client ask its user for more.
    async fn check_scopes(&self, glance: &Glance, identity: &Arc<Identity>) -> Result<(), Refusal> {
        let (gate, Some((method, target))) = (&self.server.gate, glance.target()) else { return Ok(()) };
        let request = gate::Request::new(Caller { identity: identity.clone(), ..Caller::local("", "") });
        let Some(scopes) = gate.scopes_wanted(&request, method, target).await else { return Ok(()) };
        gate.config(|config| {
            config.auth.as_ref().map_or(Ok(()), |auth| Err(self.door.forbid(auth, identity, &scopes)))
        })
    }
}

/// Whether a request counts as one in flight.
fn takes_a_place(method: &str) -> bool {
    ["tools/", "prompts/", "resources/", "completion/"].iter().any(|family| method.starts_with(family))
        && !method.ends_with("subscribe")
}
