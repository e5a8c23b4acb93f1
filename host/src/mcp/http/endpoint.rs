//! One HTTP request: authenticated and bounded here, then answered by rmcp, which checks its `Host`,
//! `Origin` and MCP headers.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::auth::{Door, HttpAuth};
use super::bodies::Bodies;
use super::glance::Glance;
use super::replies::{Refusal, Response};
use super::sessions::Sessions;
use super::site::Site;
use crate::config::HttpConfig;
use crate::gate::{self, Caller};
use crate::identity::Identity;
use crate::mcp::handler::Handler;
use crate::mcp::{LARGEST_MESSAGE, Server, SessionEnd};

const SESSION: &str = "mcp-session-id";

tokio::task_local! {
    /// rmcp makes a handler without saying for which request.
    static USER: Arc<Identity>;
}

pub struct Endpoint {
    pub(super) server: Arc<Server>,
    pub(super) site: Site,
    pub(super) door: Door,
    bodies: Bodies,
    pub(super) sessions: Sessions,
    /// A reload does not make it unready again, or one edit would take every replica out at once.
    pub(super) has_started: AtomicBool,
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
            bodies: Bodies::new(limits.client_timeout),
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

    async fn answer_mcp(&self, mut head: Parts, body: Incoming) -> Result<Response, Refusal> {
        // Taken out, so that nothing further in can log it or pass it on.
        let identity = self.door.admit(&self.server.gate, head.headers.remove(AUTHORIZATION), None).await?;
        let (body, _room) = self.bodies.receive(body).await?;
        let session = self.session_of(&mut head, &identity)?;
        let glance = self.screen(&head, &body, &identity, session.is_some()).await?;
        let place = match head.method == Method::POST && session.is_none() && glance.is_initialize() {
            true => Some(
                self.sessions.make_room(&identity).await.map_err(|full| Refusal::full(full, "sessions"))?,
            ),
            false => None,
        };

        head.extensions.insert(identity.clone());
        session.clone().map(|end| head.extensions.insert(end));
        let ending = session.filter(|_| head.method == Method::DELETE);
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

    /// Only a session that is this user's stays in `head`, whichever header rmcp would have read.
    fn session_of(&self, head: &mut Parts, identity: &Identity) -> Result<Option<SessionEnd>, Refusal> {
        let Some(id) = head.headers.remove(SESSION) else { return Ok(None) };
        match self.sessions.end_of(id.to_str().unwrap_or_default(), identity) {
            Some(end) => {
                head.headers.insert(SESSION, id);
                Ok(Some(end))
            }
            None if is_stateless(head) => Ok(None),
            None => Err(Refusal::new(StatusCode::NOT_FOUND, "There is no such session. Open a new one.")),
        }
    }

    /// Refuses what has an HTTP status of its own, and loads the tool whose headers rmcp will check.
    async fn screen(
        &self,
        head: &Parts,
        body: &Bytes,
        identity: &Arc<Identity>,
        in_session: bool,
    ) -> Result<Glance, Refusal> {
        let (gate, method) = (&self.server.gate, header(head, "mcp-method"));
        let has_scoped_rules = !identity.is_operator()
            && gate.config(|it| it.auth.as_ref().is_some_and(|auth| auth.has_scoped_rules));
        // rmcp refuses a body that its headers belie, so most need not be parsed twice.
        let must_look = has_scoped_rules || !(is_stateless(head) || (in_session && identity.is_operator()));
        let glance = if must_look { Glance::at(body) } else { Glance::default() };
        if has_scoped_rules {
            Box::pin(self.check_scopes(&glance, identity)).await?;
        }
        if takes_a_place(method.unwrap_or(glance.method())) {
            self.server.calls.take(identity).map_err(|full| Refusal::full(full, "requests in flight"))?;
        }
        if let (Some("tools/call"), Some(tool)) = (method, header(head, "mcp-name")) {
            // An encoded name is left for rmcp to decode.
            gate.load_tool(Some(tool).filter(|name| !name.starts_with("=?")), identity).await;
        }
        Ok(glance)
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

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn is_stateless(head: &Parts) -> bool {
    header(head, "mcp-method").is_some_and(|method| method != "initialize")
        && header(head, "mcp-protocol-version").is_some_and(|version| version >= "2026-07-28")
}

/// Whether a request counts as one in flight.
fn takes_a_place(method: &str) -> bool {
    ["tools/", "prompts/", "resources/", "completion/"].iter().any(|family| method.starts_with(family))
        && !method.ends_with("subscribe")
}
