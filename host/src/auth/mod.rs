//! From a bearer token to a user.

mod jwt;
mod keys;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::{AuthConfig, Issuer};
use crate::identity::Identity;
use crate::sha256;
use crate::tls::Trust;
use jwt::Verifier;

pub enum Rejection {
    /// With a clause that says why, and quotes nothing of the token.
    Invalid(&'static str),
    /// The issuer's keys are needed, and cannot be had.
    Unavailable,
}

pub struct Authenticator {
    trust: Arc<Trust>,
    /// The audience, unless the config names another.
    resource: String,
    /// That of the issuer in the latest config.
    verifier: Mutex<Option<Arc<Verifier>>>,
}

impl Authenticator {
    pub fn new(trust: Arc<Trust>, resource: String) -> Self {
        Self { trust, resource, verifier: Mutex::default() }
    }

    pub async fn identify(&self, config: &AuthConfig, token: &str) -> Result<Arc<Identity>, Rejection> {
        // Only hashes are compared, so the time taken tells nothing of any token.
        let hash = sha256::of(token.as_bytes());
        match (config.tokens.get(&hash), &config.issuer) {
            (Some(identity), _) => Ok(identity.clone()),
            (None, Some(issuer)) => self.verifier(issuer).identify(token, hash).await,
            (None, None) => Err(Rejection::Invalid("it is not known here")),
        }
    }

    /// Whether a token could be checked now.
    pub async fn is_ready(&self, config: &AuthConfig) -> bool {
        let Some(issuer) = &config.issuer else { return true };
        self.verifier(issuer).keys.current().await.is_some()
    }

    fn verifier(&self, issuer: &Arc<Issuer>) -> Arc<Verifier> {
        let mut latest = self.verifier.lock();
        latest.take_if(|verifier| verifier.keys.issuer != *issuer);
        latest
            .get_or_insert_with(|| Verifier::new(issuer.clone(), self.trust.clone(), &self.resource).into())
            .clone()
    }
}
