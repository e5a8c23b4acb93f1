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
use crate::state::State;

const NONCE_BYTES: usize = 24;

pub struct Sealer {
    state: Arc<State>,
    cipher: OnceCell<XChaCha20Poly1305>,
}

fn unix_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

fn host_fault(error: impl std::fmt::Display) -> Error {
    tracing::error!("cannot keep the state of a call: {error:#}");
    Error::failed("Corral cannot keep the state of this call. Its log says why.")
}

impl Sealer {
    pub fn new(state: Arc<State>) -> Self {
        Self { state, cipher: OnceCell::new() }
    }

    async fn in_state<T: Send + 'static>(
        &self,
        work: impl FnOnce(&State) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let state = self.state.clone();
        tokio::task::spawn_blocking(move || work(&state)).await.map_err(host_fault)?.map_err(host_fault)
    }

    async fn cipher(&self) -> Result<&XChaCha20Poly1305, Error> {
        let load = async || Ok(XChaCha20Poly1305::new(&self.in_state(State::sealing_key).await?.into()));
        self.cipher.get_or_try_init(load).await
    }

    /// `call` names all that must be the same when it comes back.
    pub async fn seal(
        &self,
        call: &[u8],
        contents: &impl Serialize,
        lifetime: Duration,
    ) -> Result<String, Error> {
        let plain =
            serde_json::to_vec(&(unix_ms(SystemTime::now() + lifetime), contents)).map_err(host_fault)?;
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(host_fault)?;
        let sealed = self
            .cipher()
            .await?
            .encrypt(&nonce.into(), Payload { msg: &plain, aad: call })
            .map_err(host_fault)?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    pub async fn open<T: DeserializeOwned>(&self, call: &[u8], sealed: &str) -> Result<T, Error> {
        let refused = |why| {
            Error::new(
                ErrorKind::InvalidState,
                format!("The `requestState` {why}. Make the request again without it."),
            )
        };
        let cipher = self.cipher().await?;
        let opened = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok().and_then(|bytes| {
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let plain = cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: call }).ok()?;
            Some((*nonce, serde_json::from_slice::<(i64, T)>(&plain).ok()?))
        });
        let (nonce, (expires, contents)) = opened.ok_or_else(|| {
            refused("was altered, or is from another request or another version of the plugin")
        })?;
        let now = unix_ms(SystemTime::now());
        if now > expires {
            return Err(refused("has expired"));
        }
        if !self.in_state(move |state| state.redeem(&nonce, expires, now)).await? {
            return Err(refused("was already used"));
        }
        Ok(contents)
    }
}
