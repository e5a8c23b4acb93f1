//! Who may use the HTTP server.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::replies::Refusal;
use super::site::{METADATA, Site};
use crate::auth::{Authenticator, Rejection};
use crate::config::AuthConfig;
use crate::gate::Gate;
use crate::home::{self, Home};
use crate::identity::Identity;
use crate::user_file::read_text;

const SHORTEST_TOKEN: usize = 16;
const NO_KEYS: &str =
    "Corral cannot reach the issuer for its keys, so it cannot check tokens. Try again shortly.";

/// What a request must show.
pub enum HttpAuth {
    /// Nothing. Any program on this machine can use the plugins.
    None,
    /// This bearer token, from this file.
    Token(String, PathBuf),
    /// A token of one of the users in the config's `[auth]`.
    Users,
}

impl HttpAuth {
    /// The token in Corral's state folder, which is made on first use.
    pub fn token_in(home: &Home) -> Result<Self> {
        let file = home.state.join("http-token");
        let mut fresh = [0; 32];
        getrandom::fill(&mut fresh)?;
        home::create_private(&file, format!("{}\n", hex::encode(fresh)).as_bytes())?;
        let text = read_text(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let token = text.trim();
        ensure!(
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} does not hold a token of at least {SHORTEST_TOKEN} ASCII characters; delete it to get a new one",
            file.display(),
        );
        Ok(Self::Token(token.to_owned(), file))
    }
}

/// Lets users in, and tells the others how to get in.
pub struct Door {
    auth: HttpAuth,
    authenticator: Authenticator,
    /// The URL that clients use.
    resource: String,
    metadata_url: String,
}

impl Door {
    pub fn new(auth: HttpAuth, gate: &Gate, site: &Site) -> Self {
        Self {
            auth,
            authenticator: Authenticator::new(gate.trust.clone(), site.resource.clone()),
            resource: site.resource.clone(),
            metadata_url: format!("{}{METADATA}{}", site.origin, site.path),
        }
    }

    /// The user behind `authorization`, if they have `scope`, or else those that every request needs.
    pub async fn admit(
        &self,
        gate: &Gate,
        authorization: Option<HeaderValue>,
        scope: Option<&str>,
    ) -> Result<Arc<Identity>, Refusal> {
        let shown = authorization.as_ref().and_then(|value| value.to_str().ok()?.split_once(' '));
        let shown =
            shown.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        match &self.auth {
            HttpAuth::Users => {}
            HttpAuth::Token(token, _)
                if !shown.is_some_and(|shown| shown.as_bytes().ct_eq(token.as_bytes()).into()) =>
            {
                let why = "Send `Authorization: Bearer TOKEN`. Corral's log says where the token is.";
                return Err(Refusal::new(StatusCode::UNAUTHORIZED, why).with_challenge("Bearer".into()));
            }
            _ => return Ok(Identity::local()),
        }
        let catalog = gate.catalog().await;
        let Some(config) = &catalog.config.auth else {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "Corral's config has no users any more.")
                .with_challenge("Bearer".into()));
        };
        let unauthorized = |why: String, error: &[(&str, &str)]| {
            Refusal::new(StatusCode::UNAUTHORIZED, why).with_challenge(self.challenge(
                config,
                error,
                &config.ask_for,
            ))
        };
        let token = shown.ok_or_else(|| unauthorized("Send `Authorization: Bearer TOKEN`.".into(), &[]))?;
        let identity =
            self.authenticator.identify(config, token).await.map_err(|rejection| match rejection {
                Rejection::Invalid(why) => {
                    tracing::debug!("a token is refused: {why}");
                    unauthorized(
                        format!("The token is refused: {why}. Get a new one."),
                        &[("error", "invalid_token"), ("error_description", why)],
                    )
                }
                Rejection::Unavailable => Refusal::new(StatusCode::SERVICE_UNAVAILABLE, NO_KEYS),
            })?;
        let scope = scope.map(|scope| [scope.to_owned()]);
        let needed = scope.as_ref().map_or(&config.scopes[..], |scope| scope);
        if needed.iter().all(|scope| identity.scopes.contains(scope)) {
            Ok(identity)
        } else {
            Err(self.forbid(config, &identity, needed))
        }
    }

    /// Asks for the scopes that the user has too, so that a new token loses nothing.
    pub fn forbid(&self, config: &AuthConfig, identity: &Identity, needed: &[String]) -> Refusal {
        let missing = needed.iter().filter(|scope| !identity.scopes.contains(scope)).map(String::as_str);
        let why = format!("The token lacks a scope: {}. Get one that has it.", crate::text::listed(missing));
        let held = identity.scopes.iter().filter(|scope| config.ask_for.contains(scope));
        let all: BTreeSet<_> = held.chain(&config.scopes).chain(needed).cloned().collect();
        let challenge = self.challenge(config, &[("error", "insufficient_scope")], &Vec::from_iter(all));
        Refusal::new(StatusCode::FORBIDDEN, why).with_challenge(challenge)
    }

    /// No value holds a quote: they are our own words, checked scopes and a parsed URL.
    fn challenge(&self, config: &AuthConfig, error: &[(&str, &str)], scopes: &[String]) -> String {
        let scopes = scopes.join(" ");
        let metadata = config.issuer.as_ref().map_or("", |_| &self.metadata_url);
        let parameters =
            error.iter().copied().chain([("scope", scopes.as_str()), ("resource_metadata", metadata)]);
        let parameters: Vec<_> = parameters
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!(" {name}=\"{value}\""))
            .collect();
        format!("Bearer{}", parameters.join(","))
    }

    /// The document of RFC 9728, if there is an issuer to send clients to.
    pub async fn metadata(&self, gate: &Gate) -> Option<Value> {
        let catalog = gate.catalog().await;
        let config = catalog.config.auth.as_ref().filter(|_| matches!(self.auth, HttpAuth::Users))?;
        let mut metadata = json!({
            "resource": self.resource,
            "resource_name": "Corral",
            "authorization_servers": [config.issuer.as_ref()?.name],
            "bearer_methods_supported": ["header"],
        });
        if !config.ask_for.is_empty() {
            metadata["scopes_supported"] = json!(config.ask_for);
        }
        Some(metadata)
    }

    /// What keeps it from checking tokens, if anything.
    pub async fn ailment(&self, gate: &Gate) -> Option<&'static str> {
        let catalog = gate.catalog().await;
        (!self.authenticator.is_ready(catalog.config.auth.as_ref()?).await).then_some(NO_KEYS)
    }
}

/// Tells the operator how clients get in, without the token.
impl fmt::Display for HttpAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("any program on this machine can connect"),
            Self::Users => f.write_str("the users under [auth] can connect"),
            Self::Token(_, file) => {
                write!(f, "clients send `Authorization: Bearer TOKEN`, with the token in {}", file.display())
            }
        }
    }
}
