//! An issuer's public keys: found through its metadata, kept for a while, and followed as they rotate.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use parking_lot::RwLock;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::config::Issuer;
use crate::tls::Trust;
use crate::{text, web};

/// The least time between two fetches, whatever tokens arrive.
const PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Key {
    pub id: Option<String>,
    /// The one algorithm that it is for, if it says.
    pub algorithm: Option<Algorithm>,
    pub decoding: DecodingKey,
}

pub struct KeySet {
    pub keys: Vec<Key>,
    fetched: Instant,
}

pub struct Keys {
    pub issuer: Arc<Issuer>,
    trust: Arc<Trust>,
    latest: RwLock<Option<Arc<KeySet>>>,
    last_try: Arc<tokio::sync::Mutex<Option<Try>>>,
}

struct Try {
    began: Instant,
    failure: Option<String>,
}

impl Keys {
    pub fn new(issuer: Arc<Issuer>, trust: Arc<Trust>) -> Arc<Self> {
        Arc::new(Self { issuer, trust, latest: RwLock::default(), last_try: Arc::default() })
    }

    /// Keys that are still trusted. Aging ones are fetched again behind the request's back.
    pub async fn current(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let lifetime = self.issuer.key_lifetime;
        let latest = self.latest.read().clone();
        let Some(set) = latest.filter(|set| set.fetched.elapsed() < lifetime) else {
            return Box::pin(self.younger_than(lifetime)).await;
        };
        if set.fetched.elapsed() > lifetime / 3 && self.last_try.try_lock().is_ok() {
            let keys = self.clone();
            tokio::spawn(async move { keys.younger_than(lifetime / 3).await });
        }
        Some(set)
    }

    /// Keys of at most this age now. Requests that wait together share one fetch.
    pub async fn younger_than(self: &Arc<Self>, age: Duration) -> Option<Arc<KeySet>> {
        let (asked, keys) = (Instant::now(), self.clone());
        let mut last = self.last_try.clone().lock_owned().await;
        // A task of its own, so that a client that hangs up cannot make fetches start without a pause.
        let fetching = tokio::spawn(async move {
            let is_answered = |it: &Try| it.began + if it.failure.is_some() { PAUSE } else { age } >= asked;
            if !last.as_ref().is_some_and(is_answered) {
                tokio::time::sleep_until(last.as_ref().map_or(asked, |it| it.began + PAUSE)).await;
                *last = Some(keys.try_fetching(last.as_ref()).await);
            }
            last.as_ref()?.failure.is_none().then(|| keys.latest.read().clone())?
        });
        fetching.await.ok()?
    }

    async fn try_fetching(&self, previous: Option<&Try>) -> Try {
        let began = Instant::now();
        let fetched = tokio::time::timeout(PATIENCE, self.fetch())
            .await
            .unwrap_or_else(|_| Err(anyhow!("it did not answer in time")));
        let failure = fetched.as_ref().err().map(|why| text::one_line(&format!("{why:#}")).into_owned());
        if let Some(why) = failure.as_ref().filter(|_| previous.is_none_or(|it| it.failure != failure)) {
            tracing::error!(
                "cannot get the keys of {}: {why}. Tokens that need them get 503 until that works",
                self.issuer.name
            );
        }
        match fetched {
            Ok(keys) => *self.latest.write() = Some(Arc::new(KeySet { keys, fetched: began })),
            // Those who waited for this try take its answer, and do not each wait for another.
            Err(_) => return Try { began: Instant::now(), failure },
        }
        Try { began, failure }
    }

    async fn fetch(&self) -> Result<Vec<Key>> {
        let url = match &self.issuer.keys_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = self.get(url).await?;
        let keys: Vec<_> = set["keys"].as_array().into_iter().flatten().filter_map(signing_key).collect();
        ensure!(!keys.is_empty(), "it publishes no RSA, EC or Ed25519 key for signatures");
        Ok(keys)
    }

    /// Tries the places that RFC 8414 and OpenID Connect name, in the order that MCP gives.
    async fn discover(&self) -> Result<Url> {
        let issuer = Url::parse(&self.issuer.name)?;
        let path = issuer.path().trim_end_matches('/');
        let places = [
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        let mut found = Err(anyhow!("it has no metadata"));
        for place in places {
            found = self.get(issuer.join(&place)?).await.and_then(|metadata| {
                let named = &metadata["issuer"];
                ensure!(
                    *named == self.issuer.name,
                    "its metadata calls it {}; write that as `issuer`",
                    text::clipped(&named.to_string(), 300)
                );
                let url = metadata["jwks_uri"].as_str().and_then(|url| Url::parse(url).ok());
                url.filter(|url| web::may_lead(&issuer, url))
                    .context("its metadata has no HTTPS `jwks_uri`; set `keys_url`")
            });
            if found.is_ok() {
                break;
            }
        }
        found
    }

    async fn get(&self, url: Url) -> Result<Value> {
        let response = web::send(web::client(&self.trust, &url)?.get(url)).await?;
        serde_json::from_slice(&web::body(response, web::LARGEST_DOCUMENT, None).await?)
            .context("its answer is not JSON")
    }
}

/// None for a key of another use or an unknown kind. A shared secret that is published is no secret.
fn signing_key(jwk: &Value) -> Option<Key> {
    let decoding = DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(jwk.clone()).ok()?).ok()?;
    let algorithm = jwk["alg"].as_str().map(str::parse).transpose().ok()?;
    let is_for_signatures = jwk["use"].as_str().is_none_or(|purpose| purpose == "sig");
    (is_for_signatures && decoding.family() != AlgorithmFamily::Hmac).then(|| Key {
        id: jwk["kid"].as_str().map(Into::into),
        algorithm,
        decoding,
    })
}
