//! State that travels with the client between the rounds of a call. The client can neither read it,
//! alter it, use it for another call, nor use it twice.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::error::{Error, ErrorKind};
use crate::state::{self, State, unix_ms};

const NONCE_BYTES: usize = 24;

pub struct Sealer {
    state: Arc<State>,
    cipher: OnceCell<XChaCha20Poly1305>,
}

fn host_fault(error: impl Into<anyhow::Error>) -> Error {
    state::failure("keep the state of this call", &error.into())
}

impl Sealer {
    pub fn new(state: Arc<State>) -> Self {
        Self { state, cipher: OnceCell::new() }
    }

    async fn cipher(&self) -> Result<&XChaCha20Poly1305, Error> {
        let load = async || {
            Ok(XChaCha20Poly1305::new(
                &self.state.off_thread(State::sealing_key).await.map_err(host_fault)?.into(),
            ))
        };
        self.cipher.get_or_try_init(load).await
    }

    /// Text that the client can neither read nor alter. `binding` names all that must be the same when it comes back.
    pub async fn hide(&self, binding: &[u8], contents: &impl Serialize) -> Result<String, Error> {
        let plain = serde_json::to_vec(contents).map_err(host_fault)?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(host_fault)?;
        let sealed = self.cipher().await?.encrypt(&nonce.into(), Payload { msg: &plain, aad: binding });
        let sealed = sealed.map_err(|_| host_fault(anyhow::anyhow!("it is too long to seal")))?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    /// What was hidden, with the nonce that tells it from every other.
    pub async fn reveal<T: DeserializeOwned>(
        &self,
        binding: &[u8],
        hidden: &str,
    ) -> Result<Option<([u8; NONCE_BYTES], T)>, Error> {
        let cipher = self.cipher().await?;
        Ok(BASE64_URL_SAFE_NO_PAD.decode(hidden).ok().and_then(|bytes| {
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let plain = cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: binding }).ok()?;
            Some((*nonce, serde_json::from_slice(&plain).ok()?))
        }))
    }

    /// Like [`Self::hide`], for one use within `lifetime`.
    pub async fn seal(
        &self,
        call: &[u8],
        contents: &(impl Serialize + Sync),
        lifetime: Duration,
    ) -> Result<String, Error> {
        self.hide(call, &(unix_ms(SystemTime::now() + lifetime), contents)).await
    }

    pub async fn open<T: DeserializeOwned>(&self, call: &[u8], sealed: &str) -> Result<T, Error> {
        let refused = |why| {
            Error::new(
                ErrorKind::InvalidState,
                format!("The `requestState` {why}. Make the request again without it."),
            )
        };
        let (nonce, (expires, contents)) = self.reveal::<(i64, T)>(call, sealed).await?.ok_or_else(|| {
            refused("was altered, or is from another request or another version of the plugin")
        })?;
        let now = unix_ms(SystemTime::now());
        if now > expires {
            return Err(refused("has expired"));
        }
        if !self
            .state
            .off_thread(move |state| state.redeem(&nonce, expires, now))
            .await
            .map_err(host_fault)?
        {
            return Err(refused("was already used"));
        }
        Ok(contents)
    }
}
