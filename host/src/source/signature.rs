//! Checking Sigstore signatures, offline, against a signer whom the operator named.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sigstore_verify::crypto::{self, KeyAlgorithm};
use sigstore_verify::trust_root::{self, SIGSTORE_PRODUCTION_TRUSTED_ROOT};
use sigstore_verify::types::{Bundle, DerPublicKey, Sha256Hash, SignatureContent};
use sigstore_verify::{VerificationPolicy, Verifier};

use crate::sha256;
use crate::text;
use crate::user_file::{UserFile, read_text};

pub const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
pub const STATEMENT: &str = "application/vnd.in-toto+json";
/// The statement that vouches for an artifact. Others, such as a scan's report, only speak about it.
pub const SIGNS_IMAGE: &str = "https://sigstore.dev/cosign/sign/v1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Signer {
    /// A public key, as the base64 of its DER.
    Key {
        key: String,
    },
    Identity {
        identity: String,
        issuer: String,
    },
}

impl Signer {
    pub fn from_key_file(file: &Path) -> Result<Self> {
        let key = DerPublicKey::from_pem(&UserFile::read(file)?.text).ok();
        let key = key.with_context(|| {
            format!("found no PEM public key at {}; name one such as cosign.pub", file.display())
        })?;
        Ok(Self::Key { key: key.to_base64() })
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key { key } => {
                let der = DerPublicKey::from_base64(key).map(DerPublicKey::into_bytes).unwrap_or_default();
                write!(f, "the key with fingerprint {}", &sha256::of(&der)[..32])
            }
            Self::Identity { identity, issuer } => {
                write!(f, "{} (issuer {})", text::one_line(identity), text::one_line(issuer))
            }
        }
    }
}

/// The authorities and logs that vouch for identities.
pub struct TrustedRoot(Verifier);

impl TrustedRoot {
    /// With no file, that of the public Sigstore.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let load = |json: &str| anyhow::Ok(Self(Verifier::new(&trust_root::TrustedRoot::from_json(json)?)?));
        let Some(file) = file else { return load(SIGSTORE_PRODUCTION_TRUSTED_ROOT) };
        let read = || load(&read_text(file)?);
        read().with_context(|| format!("cannot use {} as `trusted_root`", file.display()))
    }
}

/// Claims to have signed one digest.
#[derive(Default)]
pub struct Signatures {
    subject: String,
    bundles: Vec<Bundle>,
}

impl Signatures {
    /// Leaves out whatever is no signature, such as the page that some servers send for any URL.
    pub(super) fn new(subject: String, documents: &[Vec<u8>]) -> Self {
        let parse = |json: &Vec<u8>| {
            Bundle::from_json(str::from_utf8(json).ok()?.trim_start_matches('\u{feff}')).ok()
        };
        let vouches = |bundle: &Bundle| match &bundle.content {
            SignatureContent::DsseEnvelope(envelope) => {
                serde_json::from_slice::<Value>(envelope.payload.as_bytes())
                    .is_ok_and(|statement| statement["predicateType"] == SIGNS_IMAGE)
            }
            _ => true,
        };
        Self { subject, bundles: documents.iter().filter_map(parse).filter(vouches).collect() }
    }

    pub fn count(&self) -> usize {
        self.bundles.len()
    }

    pub fn verify(&self, signer: &Signer, root: &TrustedRoot) -> Result<()> {
        let mut failure = None;
        for bundle in &self.bundles {
            let subject = Sha256Hash::from_hex(&self.subject)?;
            let verified = match signer {
                Signer::Key { key } => verify_by_key(bundle, &subject, &DerPublicKey::from_base64(key)?),
                Signer::Identity { identity, issuer } => {
                    let policy = VerificationPolicy::new(identity.as_str(), issuer);
                    root.0.verify(subject, bundle, &policy).map(drop).map_err(Into::into)
                }
            };
            match verified {
                Ok(()) => return Ok(()),
                Err(why) => failure = Some(anyhow!("{}", text::one_line(&why.to_string()))),
            }
        }
        match failure {
            Some(why) => Err(why.context(format!("it has no valid signature by {signer}"))),
            None => bail!("it has no signature, and one by {signer} is expected"),
        }
    }

    /// The identities that did sign. Anyone can, so this is only for the operator to choose from.
    pub fn strangers(&self, root: &TrustedRoot) -> Vec<Signer> {
        let signer = |bundle: &Bundle| {
            let subject = Sha256Hash::from_hex(&self.subject).ok()?;
            let found = root.0.verify(subject, bundle, &VerificationPolicy::any_identity()).ok()?;
            Some(Signer::Identity {
                identity: found.identity()?.as_str().to_owned(),
                issuer: found.issuer()?.to_owned(),
            })
        };
        self.bundles.iter().filter_map(signer).collect()
    }
}

/// The key is the authority. The library's verifier would insist on a log entry or a timestamp too,
/// which a publisher who uses no public service does not have.
fn verify_by_key(bundle: &Bundle, subject: &Sha256Hash, key: &DerPublicKey) -> Result<()> {
    let scheme = KeyAlgorithm::from_spki(key)?.default_signing_scheme();
    match &bundle.content {
        SignatureContent::MessageSignature(signed) => {
            Ok(crypto::verify_signature_prehashed(key, subject.as_bytes(), &signed.signature, scheme)?)
        }
        SignatureContent::DsseEnvelope(envelope) => {
            crypto::verify_signature(key, &envelope.pae(), &envelope.signature.sig, scheme)?;
            let statement: Value = serde_json::from_slice(envelope.payload.as_bytes())?;
            let mut subjects = statement["subject"].as_array().into_iter().flatten();
            let is_ours = subjects.any(|signed| signed["digest"]["sha256"] == subject.to_hex());
            ensure!(envelope.payload_type == STATEMENT && is_ours, "the signature is of another artifact");
            Ok(())
        }
        _ => bail!("the signature is of an unknown kind"),
    }
}
