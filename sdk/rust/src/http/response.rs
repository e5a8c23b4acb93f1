//! A response, whose body is read on demand and within a bound.

use super::{Url, wire};
use crate::{Error, Result};
use serde::de::DeserializeOwned;
use wasip2::http::types::{IncomingResponse, http_error_code};
use wasip2::io::streams::StreamError;

const CHUNK_BYTES: usize = 64 << 10;

/// A response whose headers have arrived.
#[derive(Debug)]
pub struct Response {
    url: Url,
    headers: Vec<(String, Vec<u8>)>,
    incoming: IncomingResponse,
    max_body: usize,
}

impl Response {
    pub(super) fn new(url: Url, incoming: IncomingResponse, max_body: usize) -> Self {
        let headers = incoming.headers().entries();
        Self { url, headers, incoming, max_body }
    }

    /// The URL that answered, after any redirects.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.incoming.status()
    }

    /// Every header, in order.
    pub fn headers(&self) -> &[(String, Vec<u8>)] {
        &self.headers
    }

    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        str::from_utf8(value).ok()
    }

    /// Fails when the status is 400 or above, quoting the start of the body.
    pub fn error_for_status(mut self) -> Result<Self> {
        let status = self.status();
        if status < 400 {
            return Ok(self);
        }
        let summary = format!("{} answered with status {status}", self.url);
        self.max_body = self.max_body.min(500);
        let (start, _) = self.bytes_up_to_limit().unwrap_or_default();
        Err(match String::from_utf8_lossy(&start).trim() {
            "" => Error::Failed(summary),
            start => Error::Failed(format!("{summary}: {start}")),
        })
    }

    /// The whole body. One that is longer than the request's `max_body` is an error.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let (url, limit) = (self.url.clone(), self.max_body);
        match self.bytes_up_to_limit()? {
            (bytes, false) => Ok(bytes),
            (_, true) => {
                Err(Error::Failed(format!("the body of {url} is longer than the limit of {limit} bytes")))
            }
        }
    }

    /// The whole body as UTF-8, with U+FFFD for anything that is not.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8(self.bytes()?)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// The whole body, parsed as JSON.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        let url = self.url.clone();
        serde_json::from_slice(&self.bytes()?)
            .map_err(|error| Error::Failed(format!("{url} sent unexpected JSON: {error}")))
    }

    /// The body as far as the request's `max_body`, and whether it went on beyond that.
    pub fn bytes_up_to_limit(self) -> Result<(Vec<u8>, bool)> {
        let body = self.incoming.consume().expect("the body is taken once");
        let stream = body.stream().expect("the stream is taken once");
        let mut bytes = Vec::new();
        while bytes.len() <= self.max_body {
            match stream.blocking_read(CHUNK_BYTES as u64) {
                Ok(chunk) => bytes.extend(chunk),
                Err(StreamError::Closed) => return Ok((bytes, false)),
                Err(StreamError::LastOperationFailed(error)) => {
                    return Err(match http_error_code(&error) {
                        Some(code) => wire::explain(&self.url, &code),
                        None => Error::Failed(format!(
                            "the body of {} broke off: {}",
                            self.url,
                            error.to_debug_string()
                        )),
                    });
                }
            }
        }
        bytes.truncate(self.max_body);
        Ok((bytes, true))
    }

    pub(super) fn redirect_target(&self) -> Result<Option<Url>> {
        let is_redirect = matches!(self.status(), 301..=303 | 307 | 308);
        let Some(location) = self.header("location").filter(|_| is_redirect) else {
            return Ok(None);
        };
        self.url.join(location).map(Some).map_err(|error| {
            let url = &self.url;
            Error::Failed(format!("{url} redirects to {location:?}, which is no URL: {error}"))
        })
    }
}
