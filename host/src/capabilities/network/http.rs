//! `wasi:http`: each request is checked, counted and then sent by the shared client.

use std::sync::Arc;

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, RANGE};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body::Body;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::address::{Forbidden, Reach};
use super::body::{Masked, Metered};
use super::canned::NotCanned;
use super::{grants_for, permit};
use crate::capabilities::denial::Denial;
use crate::capabilities::scope::{Allowance, Scope};
use crate::capabilities::secrets::StreamMask;
use crate::config::{Destination, Scheme};
use crate::hostname::parse_host;
use crate::text;

/// Many servers take the method from one of these, whatever the request line says.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

pub struct Outbound(pub Arc<Scope>);

impl WasiHttpHooks for Outbound {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let scope = self.0.clone();
        // Decided now, under the call that asked, though it is sent from another task.
        let admitted = admit(&scope, &request);
        Box::new(async move {
            let sending = send(scope, request, admitted?);
            let response = match options.and_then(|options| options.first_byte_timeout) {
                Some(limit) => {
                    tokio::time::timeout(limit, sending).await.or(Err(Error::HttpResponseTimeout))?
                }
                None => sending.await,
            };
            Ok((response?, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }

    /// The client derives it from the URL that was checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        64 << 10
    }
}

struct Admitted {
    url: Url,
    destination: Destination,
    reach: Reach,
    /// Whether the request is more than a read.
    changes: bool,
    open: Arc<OwnedSemaphorePermit>,
}

fn admit(scope: &Scope, request: &Request<WasiBody>) -> Result<Admitted, Error> {
    let refuse = |denial| {
        scope.deny(denial);
        Error::HttpRequestDenied
    };
    let url = Url::parse(&request.uri().to_string()).or(Err(Error::HttpRequestUriInvalid))?;
    let destination = destination_of(&url).ok_or(Error::HttpRequestUriInvalid)?;
    let method = request.method();
    if request.uri().authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(refuse(Denial::of(format!("a request to {destination} with a user name in its URL"))));
    }
    if ["CONNECT", "TRACE", "TRACK"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name)) {
        return Err(refuse(Denial::of(format!("{method} to {destination}: no grant allows that method"))));
    }
    let reach = permit(scope, &destination).map_err(refuse)?;
    let is_query = method == Method::POST && grants_for(scope, &destination).any(|grant| grant.post_is_read);
    let changes = !(matches!(*method, Method::GET | Method::HEAD) || is_query)
        || METHOD_OVERRIDES.iter().any(|name| request.headers().contains_key(*name));
    if changes && !scope.access().change {
        let mut denial = Denial::of(format!("{method} to {destination}, because this call is read-only"));
        if method == Method::POST {
            let host = toml::Value::from(destination.to_string());
            denial = denial.unless_line(format!("net = [{{ host = {host}, post_is_read = true }}]"));
        }
        return Err(refuse(denial));
    }
    let head = url.as_str().len() as u64 + size(request.headers());
    if !scope.spend(Allowance::Requests, 1) || !scope.spend(Allowance::Transfer, head) {
        return Err(Error::HttpRequestDenied);
    }
    let open = scope.descriptor().ok_or(Error::ConnectionLimitReached)?;
    // The query is left out: it often holds what should not be logged.
    scope.touch(|| format!("{method} {}", &url[..url::Position::AfterPath]));
    Ok(Admitted { url, destination, reach, changes, open })
}

fn size(headers: &HeaderMap) -> u64 {
    headers.iter().map(|(name, value)| (name.as_str().len() + value.len()) as u64).sum()
}

fn destination_of(url: &Url) -> Option<Destination> {
    Some(Destination {
        scheme: if url.scheme() == "http" { Scheme::Http } else { Scheme::Https },
        host: parse_host(url.host_str()?)?,
        port: url.port_or_known_default()?,
    })
}

async fn send(
    scope: Arc<Scope>,
    request: Request<WasiBody>,
    admitted: Admitted,
) -> Result<Response<WasiBody>, Error> {
    let Admitted { mut url, destination, reach, changes, open } = admitted;
    let metered = |body, changes| Metered {
        body: Mutex::new(body),
        scope: scope.clone(),
        changes,
        _open: open.clone(),
    };
    let (mut head, body) = request.into_parts();
    let parent = scope.activity().and_then(|activity| activity.record().span.clone());
    let span = parent.map(|parent| parent.outbound(&head.method, &url, &mut head.headers));
    let has_secret = scope.grants.secrets.add_to(&destination, &mut url, &mut head.headers);
    if has_secret {
        // A reply that repeats the secret could hide it from the mask in pieces, or compressed.
        head.headers.remove(RANGE);
        head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    let mut outgoing = reqwest::Request::new(head.method, url);
    *outgoing.headers_mut() = head.headers;
    if !body.is_end_stream() {
        *outgoing.body_mut() = Some(reqwest::Body::wrap(metered(body, changes)));
    }
    let response = scope.grants.network.send(outgoing, &destination, reach).await;
    span.inspect(|span| span.answered(response.as_ref().ok().map(reqwest::Response::status)));
    let response = Response::from(response.map_err(|error| explain(&scope, &destination, &error))?);
    if !scope.spend(Allowance::Transfer, size(response.headers())) {
        return Err(Error::HttpRequestDenied);
    }
    let response = response.map(|body| {
        metered(body.map_err(|_| Error::HttpResponseIncomplete).boxed_unsync(), false).boxed_unsync()
    });
    if has_secret { masked(&scope, &destination, response) } else { Ok(response) }
}

fn masked(
    scope: &Scope,
    destination: &Destination,
    response: Response<WasiBody>,
) -> Result<Response<WasiBody>, Error> {
    let (mut head, body) = response.into_parts();
    if head.headers.get_all(CONTENT_ENCODING).iter().any(|coding| coding != "identity") {
        scope.deny(Denial::of(format!("a compressed reply from {destination}, which could hide a secret")));
        return Err(Error::HttpResponseContentCoding(None));
    }
    let mask = &scope.grants.secrets.mask;
    for value in head.headers.values_mut() {
        let mut bytes = value.as_bytes().to_vec();
        if mask.apply(&mut bytes) {
            *value = HeaderValue::from_bytes(&bytes).or(Err(Error::HttpProtocolError))?;
        }
    }
    Ok(Response::from_parts(head, Masked { body, mask: Some(StreamMask::new(mask.clone())) }.boxed_unsync()))
}

/// Tells the operator why a request failed, and picks the nearest error for the guest.
fn explain(scope: &Scope, destination: &Destination, error: &anyhow::Error) -> Error {
    if let Some(forbidden) = error.chain().find_map(|cause| cause.downcast_ref::<Forbidden>()) {
        scope.deny(forbidden.denial(destination));
        return Error::DestinationIpProhibited;
    }
    if let Some(request) = error.downcast_ref::<NotCanned>() {
        scope.deny(Denial::of(request));
        return Error::HttpRequestDenied;
    }
    if let Some(shortage) = Denial::shortage(error.root_cause()) {
        scope.deny(shortage);
        return Error::ConnectionLimitReached;
    }
    // Only the last cause is shown: the first repeats the URL, with its query.
    let cause = scope.grants.secrets.mask.text(error.root_cause().to_string());
    let plugin = &scope.grants.plugin;
    if cause.contains("certificate") {
        tracing::warn!(
            "plugin `{plugin}`: cannot trust {destination}: {}. If a private CA signed it, add that \
             CA's PEM file to `ca_files` at the top of the config",
            text::one_line(&cause),
        );
        return Error::TlsCertificateError;
    }
    tracing::debug!("plugin `{plugin}`: a request to {destination} failed: {}", text::one_line(&cause));
    match error.root_cause().downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
        Some(std::io::ErrorKind::ConnectionRefused) => Error::ConnectionRefused,
        Some(std::io::ErrorKind::TimedOut) => Error::ConnectionTimeout,
        _ if error.chain().any(|cause| cause.to_string() == "dns error") => {
            Error::DnsError { rcode: None, info_code: None }
        }
        _ if error.downcast_ref().is_some_and(reqwest::Error::is_connect) => Error::DestinationUnavailable,
        _ => Error::HttpProtocolError,
    }
}
