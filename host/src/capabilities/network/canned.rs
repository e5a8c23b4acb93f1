//! Replies that stand in for the whole network, as `corral test` has them.

use anyhow::Result;
use http_body_util::BodyExt;
use reqwest::{Request, Response};
use url::{Position, Url};

use crate::config::CannedReply;

#[derive(Debug, thiserror::Error)]
#[error("{0}, for which the case has no reply under `http`")]
pub struct NotCanned(String);

impl CannedReply {
    fn matches(&self, request: &Request, body: &str) -> bool {
        let pairs = |url: &Url| url.query_pairs().into_owned().collect::<std::collections::BTreeSet<_>>();
        self.method.as_deref().unwrap_or("GET").eq_ignore_ascii_case(request.method().as_str())
            && self.url[..Position::AfterPath] == request.url()[..Position::AfterPath]
            && (self.url.query().is_none() || pairs(&self.url) == pairs(request.url()))
            && body.contains(&self.request_contains)
    }
}

/// The first of `replies` that matches.
pub async fn answer(replies: &[CannedReply], mut request: Request) -> Result<Response> {
    let body = request.body_mut().take().unwrap_or_default().collect().await?.to_bytes();
    let reply = replies.iter().find(|reply| reply.matches(&request, &String::from_utf8_lossy(&body)));
    let reply = reply.ok_or_else(|| NotCanned(format!("{} {}", request.method(), request.url())))?;
    let response = http::Response::builder().status(reply.status.unwrap_or(200));
    let response =
        reply.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    Ok(response.body(reply.body.clone())?.into())
}
