//! The `[auth]` table.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::access::Scope;
use super::host::SafeUrl;
use super::limits::Timeout;
use super::plugin::Name;
use crate::identity::{Identity, Proof};
use crate::sha256;

/// With the longest subject, a user's name must fit in a row of PostgreSQL's index.
const LONGEST_ISSUER: usize = 255;

/// Who may use the HTTP server.
#[derive(Clone, Debug, PartialEq)]
pub struct AuthConfig {
    pub issuer: Option<Arc<Issuer>>,
    /// What every request needs.
    pub scopes: Vec<String>,
    /// What clients are told to ask for.
    pub ask_for: Vec<String>,
    /// Whether any plugin's rules name a scope.
    pub has_scoped_rules: bool,
    /// By the SHA-256 of each token.
    pub tokens: HashMap<String, Arc<Identity>>,
}

#[derive(Debug, PartialEq)]
pub struct Issuer {
    /// Exactly as tokens name it.
    pub name: String,
    pub audience: Option<String>,
    pub keys_url: Option<Url>,
    pub key_lifetime: Duration,
    pub groups_claim: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthTable {
    /// The URL of the OAuth issuer, exactly as in its tokens.
    issuer: Option<SafeUrl>,
    /// What a token's `aud` must include. The default is `public_url`.
    audience: Option<String>,
    /// Where the issuer's keys are. The default is in its metadata.
    keys_url: Option<SafeUrl>,
    /// How long fetched keys are trusted.
    key_lifetime: Option<Timeout>,
    /// The claim that lists a user's groups, or a JSON pointer to it.
    groups_claim: Option<String>,
    /// Scopes that every request needs.
    #[serde(default)]
    scopes: Vec<Scope>,
    /// The scopes that clients are told to ask for.
    ask_for: Option<Vec<Scope>>,
    /// API tokens, as `corral token add` writes them.
    #[serde(default)]
    tokens: BTreeMap<Name, TokenTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TokenTable {
    /// The token's hash, in hexadecimal.
    sha256: String,
    #[serde(default)]
    scopes: Vec<Scope>,
    #[serde(default)]
    groups: Vec<String>,
}

impl AuthTable {
    pub fn resolve(self, scopes_of_rules: Vec<String>) -> Result<AuthConfig> {
        let for_issuer = [
            self.audience.is_some(),
            self.keys_url.is_some(),
            self.key_lifetime.is_some(),
            self.groups_claim.is_some(),
            self.ask_for.is_some(),
        ];
        ensure!(
            self.issuer.is_some() || !for_issuer.contains(&true),
            "`audience`, `keys_url`, `key_lifetime`, `groups_claim` and `ask_for` need an `issuer`",
        );
        ensure!(
            self.issuer.as_ref().is_none_or(|it| it.text.len() <= LONGEST_ISSUER && it.url.query().is_none()),
            "`issuer` has a query, or over {LONGEST_ISSUER} bytes; write it as in a token's `iss`",
        );
        let mut tokens = HashMap::new();
        for (Name(name), token) in self.tokens {
            let hash = token.sha256.to_lowercase();
            ensure!(
                sha256::parse(&format!("sha256:{hash}")).is_some(),
                "`sha256` of the token `{name}` is not 64 hexadecimal digits; make a token with `corral token add`",
            );
            let (user, proof) = (Identity::user_of_token(&name), Proof::ApiToken(hash.clone()));
            let identity = Identity { user, scopes: Scope::names(token.scopes), groups: token.groups, proof };
            ensure!(
                tokens.insert(hash, identity.into()).is_none(),
                "the token `{name}` is the same as another; make a new one"
            );
        }
        let (scopes, has_scoped_rules) = (Scope::names(self.scopes), !scopes_of_rules.is_empty());
        let mut ask_for =
            self.ask_for.map_or_else(|| [scopes.clone(), scopes_of_rules].concat(), Scope::names);
        ask_for.sort();
        ask_for.dedup();
        let issuer = self.issuer.map(|issuer| Issuer {
            name: issuer.text,
            audience: self.audience,
            keys_url: self.keys_url.map(|it| it.url),
            key_lifetime: self.key_lifetime.map_or(Duration::from_mins(15), |it| it.0),
            groups_claim: self.groups_claim.unwrap_or_else(|| "groups".into()),
        });
        Ok(AuthConfig { issuer: issuer.map(Arc::new), scopes, ask_for, has_scoped_rules, tokens })
    }
}

impl AuthConfig {
    /// What to tell the operator, if it lets nobody in.
    pub fn emptiness(&self) -> Option<&'static str> {
        (self.issuer.is_none() && self.tokens.is_empty()).then_some(
            "[auth] has no issuer and no token, so nobody can connect over HTTP. Run `corral token add NAME`, \
             or delete [auth] from the config",
        )
    }

    /// Whether the credential behind `identity` would still be accepted.
    pub fn upholds(&self, identity: &Identity) -> bool {
        match &identity.proof {
            Proof::Operator => true,
            Proof::ApiToken(hash) => self.tokens.get(hash).is_some_and(|now| **now == *identity),
            Proof::Jwt { issuer, expires } => {
                self.issuer.as_ref().is_some_and(|now| now.name == *issuer)
                    && *expires > std::time::SystemTime::now()
            }
        }
    }
}
