//! Signing with a local key, in the form that cosign verifies.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigstore_verify::crypto::KeyPair;
use sigstore_verify::types::dsse;

use super::signature::{BUNDLE, SIGNS_IMAGE, STATEMENT};
use crate::user_file::UserFile;

/// cosign's strongest setting is 2^17, which takes 128 MiB.
const MOST_SCRYPT_ROUNDS: u64 = 1 << 20;

pub struct SigningKey(KeyPair);

impl SigningKey {
    /// `password` is called only if the key is encrypted.
    pub fn read(file: &Path, password: impl FnOnce() -> Result<String>) -> Result<Self> {
        const WANTED: &str =
            "name an ECDSA P-256 private key, such as the cosign.key of `cosign generate-key-pair`";
        let read = || {
            let pem = pem::parse(UserFile::read(file)?.text)
                .ok()
                .with_context(|| format!("found no PEM there; {WANTED}"))?;
            let pkcs8 = match pem.tag() {
                "PRIVATE KEY" => pem.into_contents(),
                "ENCRYPTED SIGSTORE PRIVATE KEY" | "ENCRYPTED COSIGN PRIVATE KEY" => {
                    decrypt(&serde_json::from_slice(pem.contents())?, &password()?)?
                }
                other => bail!("it holds a {other:?}; {WANTED}"),
            };
            KeyPair::from_pkcs8_der(&pkcs8).map(Self).context(WANTED)
        };
        read().with_context(|| format!("cannot use the key {}", file.display()))
    }

    /// A Sigstore bundle that vouches for the manifest with this hexadecimal digest.
    pub(super) fn sign(&self, manifest: &str) -> Result<String> {
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{ "digest": { "sha256": manifest }, "annotations": {} }],
            "predicateType": SIGNS_IMAGE,
            "predicate": {},
        })
        .to_string();
        let signature = self.0.sign(&dsse::pae(STATEMENT, statement.as_bytes()))?;
        let hint = Sha256::digest(self.0.public_key_der()?.as_bytes());
        let bundle = json!({
            "mediaType": BUNDLE,
            "verificationMaterial": { "publicKey": { "hint": BASE64_STANDARD.encode(hint) } },
            "dsseEnvelope": {
                "payload": BASE64_STANDARD.encode(statement),
                "payloadType": STATEMENT,
                "signatures": [{ "sig": signature.to_base64() }],
            },
        });
        Ok(bundle.to_string())
    }
}

/// cosign keeps a key in a NaCl secretbox, under a password stretched by scrypt.
fn decrypt(sealed: &Value, password: &str) -> Result<Vec<u8>> {
    const DAMAGED: &str = "it is damaged";
    let bytes = |value: &Value| BASE64_STANDARD.decode(value.as_str()?).ok();
    let [rounds, r, p] =
        ["N", "r", "p"].map(|name| sealed["kdf"]["params"][name].as_u64().unwrap_or_default());
    ensure!(rounds.is_power_of_two() && rounds <= MOST_SCRYPT_ROUNDS && r <= 16 && p <= 16, DAMAGED);
    let parameters = scrypt::Params::new(rounds.ilog2() as u8, r as u32, p as u32).ok().context(DAMAGED)?;
    let (salt, mut key) = (bytes(&sealed["kdf"]["salt"]).context(DAMAGED)?, [0; 32]);
    scrypt::scrypt(password.as_bytes(), &salt, &parameters, &mut key).ok().context(DAMAGED)?;
    let nonce: [u8; 24] =
        bytes(&sealed["cipher"]["nonce"]).and_then(|nonce| nonce.try_into().ok()).context(DAMAGED)?;
    let ciphertext = bytes(&sealed["ciphertext"]).context(DAMAGED)?;
    let opened = XSalsa20Poly1305::new(&key.into()).decrypt(&nonce.into(), ciphertext.as_slice());
    opened.ok().context("the password is wrong; type it again, or set COSIGN_PASSWORD")
}
