//! Whom outbound TLS trusts: the system's roots, and the config's `ca_files`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use crate::user_file::read_text;

pub struct Trust {
    authorities: Vec<CertificateDer<'static>>,
    /// Built on first use, since reading the system's roots takes milliseconds.
    config: Mutex<Option<ClientConfig>>,
}

impl Trust {
    pub fn new(ca_files: &[PathBuf]) -> Result<Arc<Self>> {
        let mut authorities = Vec::new();
        for file in ca_files {
            authorities.extend(
                certificates(file).with_context(|| format!("cannot use {} of `ca_files`", file.display()))?,
            );
        }
        Ok(Arc::new(Self { authorities, config: Mutex::default() }))
    }

    /// For HTTP/2 and HTTP/1.1.
    pub fn client_config(&self) -> Result<ClientConfig> {
        let mut built = self.config.lock();
        if let Some(config) = &*built {
            return Ok(config.clone());
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new_with_extra_roots(self.authorities.iter().cloned(), provider.clone())?;
        // This is how rustls takes any verifier but its own. The platform's checks all that it would.
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?.dangerous();
        let mut config = builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(built.insert(config).clone())
    }
}

pub fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read_text(file)?;
    let found = CertificateDer::pem_slice_iter(text.as_bytes());
    let found = found.collect::<Result<Vec<_>, _>>()?;
    ensure!(!found.is_empty(), "it holds no PEM certificate");
    Ok(found)
}
