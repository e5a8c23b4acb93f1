//! A blocking HTTP client on `wasi:http`. The host allows only the hosts under `net`.
//!
//! ```no_run
//! # fn main() -> corral_sdk::Result<()> {
//! let response = corral_sdk::http::get("https://example.com/status").send()?;
//! let status: corral_sdk::Value = response.error_for_status()?.json()?;
//! # Ok(()) }
//! ```

mod response;
mod wire;

pub use response::Response;
pub use url::Url;

use crate::{Error, Result};
use serde::Serialize;
use std::time::Duration;

/// Starts a GET request.
pub fn get(url: &str) -> Request {
    Request::new("GET", url)
}

/// Starts a POST request.
pub fn post(url: &str) -> Request {
    Request::new("POST", url)
}

/// A request that is yet to be sent. A mistake in building it is reported by [`Request::send`].
#[derive(Debug, Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    method: String,
    url: String,
    query: Vec<(String, String)>,
    headers: Vec<(String, String)>,
    body: Result<Vec<u8>>,
    timeout: Option<Duration>,
    max_redirects: u32,
    max_body: usize,
}

impl Request {
    /// Starts a request that follows up to 10 redirects and reads up to 16 MiB.
    pub fn new(method: &str, url: &str) -> Self {
        Self {
            method: method.to_ascii_uppercase(),
            url: url.to_owned(),
            query: Vec::new(),
            headers: Vec::new(),
            body: Ok(Vec::new()),
            timeout: None,
            max_redirects: 10,
            max_body: 16 << 20,
        }
    }

    /// Adds a parameter to the URL's query, percent-encoded.
    pub fn query(mut self, name: &str, value: impl Into<String>) -> Self {
        self.query.push((name.to_owned(), value.into()));
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Ok(body.into());
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        self.body = serde_json::to_vec(value).map_err(Error::from);
        self.header("content-type", "application/json")
    }

    /// Limits each wait: to connect, for the first byte, and between bytes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Limits the redirects to follow. With 0, a redirect is returned as the response.
    pub fn max_redirects(mut self, count: u32) -> Self {
        self.max_redirects = count;
        self
    }

    /// Limits the bytes of the response's body to read.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.max_body = bytes;
        self
    }

    /// Sends the request and waits for the response's headers. Any status is a success here.
    pub fn send(mut self) -> Result<Response> {
        let mut url = Url::parse(&self.url).map_err(|error| {
            let url = &self.url;
            Error::InvalidArgument(format!(
                "{url:?} is not a URL ({error}); write it in full, as in https://example.com/page"
            ))
        })?;
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        for _ in 0..=self.max_redirects {
            let response = wire::exchange(&self, url)?;
            match response.redirect_target()? {
                Some(target) if self.max_redirects > 0 => {
                    self.redirect(response.status(), response.url(), &target);
                    url = target;
                }
                _ => return Ok(response),
            }
        }
        let (url, count) = (self.url, self.max_redirects);
        Err(Error::Failed(format!("{url} redirects more than {count} times, so it is probably a loop")))
    }

    fn redirect(&mut self, status: u16, from: &Url, to: &Url) {
        let becomes_get = match status {
            301 | 302 => self.method == "POST",
            303 => self.method != "HEAD",
            _ => false,
        };
        if becomes_get {
            self.method = "GET".to_owned();
            self.body = Ok(Vec::new());
            self.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
        if from.origin() != to.origin() {
            let credentials = ["authorization", "cookie"];
            self.headers.retain(|(name, _)| !credentials.contains(&name.as_str()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redirected(status: u16, to: &str) -> Request {
        let from = "https://a.example/";
        let mut request = post(from).header("Authorization", "secret").json(&1);
        request.redirect(status, &from.parse().unwrap(), &to.parse().unwrap());
        request
    }

    #[test]
    fn see_other_drops_the_body_and_keeps_credentials_at_home() {
        let request = redirected(303, "https://a.example/done");
        assert_eq!((request.method.as_str(), request.body), ("GET", Ok(vec![])));
        assert_eq!(request.headers, [("authorization".into(), "secret".into())]);
    }

    #[test]
    fn another_origin_gets_the_body_but_no_credentials() {
        let request = redirected(307, "https://a.example:8443/");
        assert_eq!((request.method.as_str(), request.body), ("POST", Ok(b"1".to_vec())));
        assert!(request.headers.iter().all(|(name, _)| name != "authorization"));
    }
}
