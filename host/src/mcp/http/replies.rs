//! The replies that are not MCP's.

use std::borrow::Cow;
use std::convert::Infallible;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};

use crate::mcp::places;

pub type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub const TEXT: &str = "text/plain; charset=utf-8";

pub fn reply(content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).boxed());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub struct Refusal {
    status: StatusCode,
    why: Cow<'static, str>,
    challenge: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<Cow<'static, str>>) -> Self {
        Self { status, why: why.into(), challenge: None }
    }

    /// There are too many of `what`.
    pub fn full(full: places::Full, what: &str) -> Self {
        match full {
            places::Full::ForAll => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("Corral has too many {what}. Try again shortly."),
            ),
            places::Full::ForUser => Self::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("You have too many {what}. End one, or try again shortly."),
            ),
        }
    }

    pub fn with_challenge(self, challenge: String) -> Self {
        Self { challenge: Some(challenge), ..self }
    }

    pub fn into_response(self) -> Response {
        let mut response = reply(TEXT, self.why.into_owned());
        *response.status_mut() = self.status;
        if let Some(challenge) = self.challenge.and_then(|challenge| challenge.try_into().ok()) {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        if matches!(self.status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
