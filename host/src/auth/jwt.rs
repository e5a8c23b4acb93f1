//! Checking an access token that is a JWT.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation};
use parking_lot::Mutex;
use serde_json::Value;

use super::Rejection::{self, Invalid, Unavailable};
use super::keys::{Key, KeySet, Keys};
use crate::config::Issuer;
use crate::identity::{Identity, Proof};
use crate::tls::Trust;

/// How far the issuer's clock may differ from ours, in seconds.
const LEEWAY: u64 = 10;
const LONGEST_TOKEN: usize = 32 << 10;
/// As in OpenID Connect.
const LONGEST_SUBJECT: usize = 255;
const MOST_REMEMBERED: usize = 8192;

pub struct Verifier {
    pub keys: Arc<Keys>,
    audience: String,
    remembered: Mutex<Remembered>,
}

/// A signature costs more than a whole call, so each token's is checked once for each set of keys.
#[derive(Default)]
struct Remembered {
    under: Weak<KeySet>,
    by_hash: HashMap<String, Arc<Identity>>,
}

impl Verifier {
    pub fn new(issuer: Arc<Issuer>, trust: Arc<Trust>, resource: &str) -> Self {
        let audience = issuer.audience.as_deref().unwrap_or(resource).to_owned();
        Self { keys: Keys::new(issuer, trust), audience, remembered: Mutex::default() }
    }

    pub async fn identify(&self, token: &str, hash: String) -> Result<Arc<Identity>, Rejection> {
        // What is no JWT at all needs no keys to be refused.
        if token.len() > LONGEST_TOKEN || !token.contains('.') {
            return Err(Invalid("it is not known here"));
        }
        let mut set = self.keys.current().await.ok_or(Unavailable)?;
        if let Some(identity) = self.recall(&set, &hash) {
            return Ok(identity);
        }
        let header = jsonwebtoken::decode_header(token).or(Err(Invalid("it is not a signed JWT")))?;
        if header.kid.is_some() && set.keys.iter().all(|key| key.id != header.kid) {
            set = Box::pin(self.keys.younger_than(Duration::ZERO)).await.ok_or(Unavailable)?;
        }
        let identity = Arc::new(self.identity(&self.claims(token, &header, &set)?)?);
        let mut remembered = self.remembered.lock();
        if remembered.under.as_ptr() != Arc::as_ptr(&set) || remembered.by_hash.len() >= MOST_REMEMBERED {
            *remembered = Remembered { under: Arc::downgrade(&set), by_hash: HashMap::new() };
        }
        remembered.by_hash.insert(hash, identity.clone());
        Ok(identity)
    }

    fn recall(&self, set: &Arc<KeySet>, hash: &str) -> Option<Arc<Identity>> {
        let remembered = self.remembered.lock();
        let identity =
            remembered.by_hash.get(hash).filter(|_| remembered.under.as_ptr() == Arc::as_ptr(set))?;
        matches!(identity.proof, Proof::Jwt { expires, .. } if expires > SystemTime::now())
            .then(|| identity.clone())
    }

    fn claims(&self, token: &str, header: &Header, set: &KeySet) -> Result<Value, Rejection> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        validation.set_issuer(&[&self.keys.issuer.name]);
        validation.set_audience(&[&self.audience]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);
        let fits = |key: &&Key| {
            (header.kid.is_none() || key.id == header.kid)
                && key.decoding.family().algorithms().contains(&header.alg)
                && key.algorithm.is_none_or(|only| only == header.alg)
        };
        for key in set.keys.iter().filter(fits) {
            return Err(Invalid(
                match jsonwebtoken::decode(token, &key.decoding, &validation)
                    .map_err(|error| error.into_kind())
                {
                    Ok(verified) => return Ok(verified.claims),
                    Err(ErrorKind::InvalidSignature) => continue,
                    Err(ErrorKind::ExpiredSignature) => "it has expired",
                    Err(ErrorKind::ImmatureSignature) => "it is not valid yet",
                    Err(ErrorKind::InvalidIssuer) => "it is from another issuer",
                    Err(ErrorKind::InvalidAudience) => "it is for another audience",
                    Err(ErrorKind::MissingRequiredClaim(_)) => "it lacks one of iss, aud, exp and sub",
                    Err(_) => "it is malformed",
                },
            ));
        }
        Err(Invalid("none of the issuer's keys signed it"))
    }

    fn identity(&self, claims: &Value) -> Result<Identity, Rejection> {
        let Issuer { name: issuer, groups_claim, .. } = &*self.keys.issuer;
        let subject = claims["sub"].as_str().filter(|subject| (1..=LONGEST_SUBJECT).contains(&subject.len()));
        let subject = subject.ok_or(Invalid("its subject is empty, or longer than 255 bytes"))?;
        let expires = claims["exp"]
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds + LEEWAY as f64).ok());
        let expires = expires
            .and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since))
            .ok_or(Invalid("it is malformed"))?;
        let scopes = texts(claims.get("scope").or(claims.get("scp")));
        Ok(Identity {
            user: format!("{issuer}#{subject}").into(),
            scopes: scopes.flat_map(str::split_whitespace).map(Into::into).collect(),
            groups: texts(claims.get(groups_claim).or_else(|| claims.pointer(groups_claim)))
                .map(Into::into)
                .collect(),
            proof: Proof::Jwt { issuer: issuer.clone(), expires },
        })
    }
}

/// Issuers write a list of one as a plain string.
fn texts(claim: Option<&Value>) -> impl Iterator<Item = &str> {
    claim
        .into_iter()
        .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice))
        .filter_map(Value::as_str)
}
