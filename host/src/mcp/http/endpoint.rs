//! One HTTP request: authenticated and bounded here, then answered by rmcp, which checks its `Host`,
//! `Origin` and MCP headers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body::Body;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::auth::HttpAuth;
use crate::config::HttpConfig;
use crate::mcp::handler::Handler;
use crate::mcp::{LARGEST_MESSAGE, Server, SessionEnd};

type Response = http::Response<BoxBody<Bytes, Infallible>>;

/// All large bodies together, in KiB. Small ones are bounded by the number of connections.
const MOST_BODY_KIB: usize = 512 << 10;
const SMALL_BODY: u64 = 64 << 10;
const LONGEST_IDLE_SESSION: Duration = Duration::from_hours(1);

pub struct Endpoint {
    server: Arc<Server>,
    auth: HttpAuth,
    limits: HttpConfig,
    bodies: Semaphore,
    sessions: Arc<LocalSessionManager>,
    /// rmcp lets the calls of an ended session run on, so these end them.
    ends: Mutex<HashMap<String, SessionEnd>>,
    /// Sessions open one at a time, so that their number is exact.
    opening: tokio::sync::Mutex<()>,
    mcp: StreamableHttpService<Handler, LocalSessionManager>,
}

impl Endpoint {
    pub fn new(
        server: Arc<Server>,
        address: SocketAddr,
        auth: HttpAuth,
        limits: HttpConfig,
        end: CancellationToken,
    ) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(LONGEST_IDLE_SESSION);
        // Keeping replies for clients that lost their connection would cost memory without a bound.
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        let sessions = Arc::new(sessions);
        // A page on another site, or on another port, must not reach the plugins through a browser.
        let origins = [format!("http://{address}"), format!("http://localhost:{}", address.port())];
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts([address.ip().to_string(), "localhost".into()])
            .with_allowed_origins(origins)
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_MESSAGE)
            .with_cancellation_token(end);
        let serving = server.clone();
        let mcp =
            StreamableHttpService::new(move || Ok(Handler::new(serving.clone())), sessions.clone(), config);
        Self {
            server,
            auth,
            limits,
            bodies: Semaphore::new(MOST_BODY_KIB),
            sessions,
            ends: Mutex::default(),
            opening: Default::default(),
            mcp,
        }
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        Ok(self.check_and_answer(request).await.unwrap_or_else(refusal))
    }

    async fn check_and_answer(
        &self,
        request: Request<Incoming>,
    ) -> Result<Response, (StatusCode, &'static str)> {
        let (mut head, body) = request.into_parts();
        if head.uri.path().trim_end_matches('/') != "/mcp" {
            return Err((StatusCode::NOT_FOUND, "MCP is served at /mcp."));
        }
        // Taken out, so that nothing further in can log it or pass it on.
        if !self.auth.accepts(head.headers.remove(AUTHORIZATION).as_ref()) {
            return Err((
                StatusCode::UNAUTHORIZED,
                "Send `Authorization: Bearer TOKEN`. Corral's log says where the token is.",
            ));
        }
        let too_large = (
            StatusCode::PAYLOAD_TOO_LARGE,
            "The message is larger than the limit of 16 MiB. Send less at once.",
        );
        let busy =
            (StatusCode::SERVICE_UNAVAILABLE, "Corral has too many requests in flight. Try again shortly.");
        let size = body.size_hint().exact().unwrap_or(LARGEST_MESSAGE as u64);
        if size > LARGEST_MESSAGE as u64 {
            return Err(too_large);
        }
        let _room = self
            .bodies
            .try_acquire_many(if size > SMALL_BODY { (size >> 10) as u32 } else { 0 })
            .or(Err(busy))?;
        let body =
            tokio::time::timeout(self.limits.client_timeout, Limited::new(body, LARGEST_MESSAGE).collect())
                .await;
        let body = match body.or(Err((StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.")))? {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return Err(too_large),
            Err(_) => return Err((StatusCode::BAD_REQUEST, "The request's body was cut short.")),
        };

        let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
        if let (Some("tools/call"), Some(tool)) = (header("mcp-method"), header("mcp-name")) {
            if self.server.calls.available_permits() == 0 {
                return Err(busy);
            }
            // An encoded name is left for rmcp to decode.
            self.server.gate.load_tool(Some(tool).filter(|name| !name.starts_with("=?"))).await;
        }
        // rmcp refuses an `initialize` under these headers, so such a body need not be parsed twice.
        let is_stateless = header("mcp-method").is_some_and(|method| method != "initialize")
            && header("mcp-protocol-version").is_some_and(|version| version >= "2026-07-28");
        let mut _opening = None;
        if head.method == Method::POST
            && header("mcp-session-id").is_none()
            && !is_stateless
            && is_initialize(&body)
        {
            _opening = Some(self.opening.lock().await);
            if self.sessions.sessions.read().await.len() >= self.limits.sessions.get().into() {
                return Err((
                    StatusCode::SERVICE_UNAVAILABLE,
                    "Corral has too many sessions. End one, or try again later.",
                ));
            }
        }
        let end = match header("mcp-session-id") {
            Some(session) => self.end_of(session).await,
            None => None,
        };
        if let Some(end) = &end {
            head.extensions.insert(end.clone());
        }
        let ending = end.filter(|_| head.method == Method::DELETE);
        let response = self.mcp.handle(Request::from_parts(head, Full::new(body))).await;
        if let Some(SessionEnd(calls)) = ending.filter(|_| response.status().is_success()) {
            calls.cancel();
        }
        Ok(response)
    }

    /// None if there is no such session.
    async fn end_of(&self, session: &str) -> Option<SessionEnd> {
        let open = self.sessions.sessions.read().await;
        let mut ends = self.ends.lock();
        if ends.len() > 2 * open.len() {
            ends.retain(|session, _| open.contains_key(session.as_str()));
        }
        open.contains_key(session).then(|| ends.entry(session.to_owned()).or_default().clone())
    }
}

fn is_initialize(body: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Message {
        method: String,
    }
    serde_json::from_slice::<Message>(body).is_ok_and(|message| message.method == "initialize")
}

fn refusal((status, why): (StatusCode, &'static str)) -> Response {
    let mut response = Response::new(Full::from(why).boxed());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    match status {
        StatusCode::UNAUTHORIZED => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
        _ => None,
    };
    response
}
