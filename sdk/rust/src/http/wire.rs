//! One request and its response, in the terms of `wasi:http`.

use super::{Request, Response, Url};
use crate::{Error, Result};
use std::io::Write;
use url::Position;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme};

pub(super) fn exchange(request: &Request, url: Url) -> Result<Response> {
    let bytes = request.body.as_ref().map_err(Error::clone)?;
    let head = head(request, &url, bytes.len())?;
    let body = head.body().expect("the body is taken once");
    let pending = outgoing_handler::handle(head, options(request)?).map_err(|code| explain(&url, &code))?;
    // A server may answer before it has read the body, so the response decides what happened.
    if send_bytes(&body, bytes).is_ok() {
        let _ = OutgoingBody::finish(body, None);
    } else {
        drop(body);
    }
    pending.subscribe().block();
    let outcome = pending.get().and_then(std::result::Result::ok);
    match outcome.expect("the response is ready, and is taken once") {
        Ok(incoming) => Ok(Response::new(url, incoming, request.max_body)),
        Err(code) => Err(explain(&url, &code)),
    }
}

fn head(request: &Request, url: &Url, length: usize) -> Result<OutgoingRequest> {
    let refuse = |why: &str| Error::InvalidArgument(format!("cannot request {url}: {why}"));
    let scheme = match url.scheme() {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        _ => return Err(refuse("use an http or https URL")),
    };
    if !url.username().is_empty() || url.password().is_some() {
        let message = "a URL cannot hold a user name or password; remove them";
        return Err(Error::invalid_argument(message));
    }
    let headers = Fields::new();
    let has_body = length > 0 || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
    let length = has_body.then(|| ("content-length".to_owned(), length.to_string()));
    let own = request.headers.iter();
    for (name, value) in own.filter(|(name, _)| name != "content-length").chain(&length) {
        let added = headers.append(name, value.as_bytes());
        added.map_err(|_| refuse(&format!("the header `{name}` is malformed or forbidden")))?;
    }
    let head = OutgoingRequest::new(headers);
    head.set_method(&method(&request.method)).map_err(|()| refuse("the method is malformed"))?;
    head.set_scheme(Some(&scheme))
        .and_then(|()| head.set_authority(Some(url.authority())))
        .and_then(|()| head.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])))
        .map_err(|()| refuse("percent-encode its unusual characters"))?;
    Ok(head)
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        "PATCH" => Method::Patch,
        other => Method::Other(other.to_owned()),
    }
}

fn options(request: &Request) -> Result<Option<RequestOptions>> {
    let Some(timeout) = request.timeout else {
        return Ok(None);
    };
    let nanoseconds = Some(timeout.as_nanos().try_into().unwrap_or(u64::MAX));
    let options = RequestOptions::new();
    options
        .set_connect_timeout(nanoseconds)
        .and_then(|()| options.set_first_byte_timeout(nanoseconds))
        .and_then(|()| options.set_between_bytes_timeout(nanoseconds))
        .map_err(|()| Error::failed("this host has no timeouts for single requests"))?;
    Ok(Some(options))
}

fn send_bytes(body: &OutgoingBody, bytes: &[u8]) -> std::io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let mut stream = body.write().expect("the stream is taken once");
    stream.write_all(bytes)?;
    Write::flush(&mut stream)
}

pub(super) fn explain(url: &Url, code: &ErrorCode) -> Error {
    let why = match code {
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => {
            "the host denied it; the operator can grant hosts under `net`".to_owned()
        }
        ErrorCode::DnsError(_) | ErrorCode::DestinationNotFound => {
            "its host name was not found; check the spelling".to_owned()
        }
        ErrorCode::ConnectionRefused => "the connection was refused; check the port".to_owned(),
        ErrorCode::DnsTimeout
        | ErrorCode::ConnectionTimeout
        | ErrorCode::ConnectionReadTimeout
        | ErrorCode::ConnectionWriteTimeout
        | ErrorCode::HttpResponseTimeout => "the server took too long; try later".to_owned(),
        ErrorCode::TlsCertificateError => "the server's certificate is not trusted".to_owned(),
        ErrorCode::InternalError(Some(detail)) => detail.clone(),
        other => format!("{other:?}").replace("ErrorCode::", ""),
    };
    Error::Failed(format!("the request to {url} failed: {why}"))
}
