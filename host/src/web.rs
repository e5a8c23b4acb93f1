//! HTTP for the host's own requests, bounded in size and time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Response};
use url::Url;

use crate::hostname::is_loopback;
use crate::tls::Trust;

const SILENCE: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_mins(15);
const MOST_REDIRECTS: usize = 10;

/// Manifests, signatures and tokens.
pub const LARGEST_DOCUMENT: ByteSize = ByteSize::mib(4);

/// Hears how many bytes have come, and how many will if that is known.
pub type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

pub fn is_on_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| is_loopback(&host.to_owned()))
}

/// Whether nobody on the way can read or change what passes.
pub fn is_safe_url(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_on_loopback(url))
}

/// Whether a server at `origin` may send us on to `next`.
pub fn may_lead(origin: &Url, next: &Url) -> bool {
    is_safe_url(next) && (is_on_loopback(origin) || !is_on_loopback(next))
}

/// A client for `origin`, and for wherever that redirects.
pub fn client(trust: &Trust, origin: &Url) -> Result<Client> {
    let redirect = |attempt: Attempt<'_>| match attempt.previous() {
        chain if chain.len() > MOST_REDIRECTS => attempt.error("it redirects too many times"),
        [.., last] if may_lead(last, attempt.url()) => attempt.follow(),
        _ => attempt.error("it redirects to plain HTTP, or from outside to this machine"),
    };
    let builder = Client::builder()
        .user_agent(concat!("corral/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(trust.client_config()?)
        .redirect(Policy::custom(redirect))
        .referer(false)
        .connect_timeout(SILENCE)
        .timeout(LONGEST);
    Ok(if is_on_loopback(origin) { builder.no_proxy() } else { builder }.build()?)
}

/// Sends a request that has little or no body.
pub async fn send(request: reqwest::RequestBuilder) -> Result<Response> {
    unless_silent(request.send()).await
}

/// The body of a successful response.
pub async fn body(mut response: Response, largest: ByteSize, progress: Option<&Progress>) -> Result<Vec<u8>> {
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    let total = response.content_length();
    let too_large = || format!("it is larger than the limit of {largest}");
    ensure!(total.is_none_or(|total| total <= largest.as_u64()), too_large());
    let mut bytes = Vec::new();
    while let Some(chunk) =
        unless_silent(response.chunk()).await.context("the transfer broke off; try again")?
    {
        ensure!((bytes.len() + chunk.len()) as u64 <= largest.as_u64(), too_large());
        bytes.extend_from_slice(&chunk);
        progress.inspect(|report| report(bytes.len() as u64, total));
    }
    Ok(bytes)
}

async fn unless_silent<T>(waiting: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
    let silent = || format!("the server was silent for {} seconds", SILENCE.as_secs());
    tokio::time::timeout(SILENCE, waiting).await.ok().with_context(silent)?.map_err(explained)
}

pub fn explained(error: reqwest::Error) -> anyhow::Error {
    // After a redirect, the URL may hold a signed query.
    let error = anyhow::Error::from(error.without_url());
    if !is_about_certificate(&error) {
        return error;
    }
    anyhow::anyhow!(
        "{}. If a private CA signed it, add that CA's PEM file to `ca_files` at the top of the config",
        error.root_cause()
    )
}

pub fn is_about_certificate(error: &anyhow::Error) -> bool {
    error.root_cause().to_string().contains("certificate")
}
