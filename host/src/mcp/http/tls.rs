//! Serving TLS with a certificate that may be renewed at any time.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use tokio_rustls::TlsAcceptor;

use crate::stamp::Stamp;
use crate::user_file::read_text;
use crate::{text, tls};

pub struct Certificate {
    /// The chain and its key.
    files: [PathBuf; 2],
    stamps: [Option<Stamp>; 2],
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn load(files: [PathBuf; 2]) -> Result<Self> {
        Ok(Self { stamps: files.each_ref().map(|file| Stamp::of(file)), acceptor: acceptor(&files)?, files })
    }

    /// For a connection that has just come.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        let stamps = self.files.each_ref().map(|file| Stamp::of(file));
        if std::mem::replace(&mut self.stamps, stamps) != stamps {
            match acceptor(&self.files) {
                Ok(renewed) => self.acceptor = renewed,
                // The two files cannot be replaced at the same moment.
                Err(why) => {
                    tracing::warn!("the last good certificate stays: {}", text::one_line(&format!("{why:#}")))
                }
            }
        }
        self.acceptor.clone()
    }
}

fn acceptor([chain_file, key_file]: &[PathBuf; 2]) -> Result<TlsAcceptor> {
    let chain = tls::certificates(chain_file)
        .with_context(|| format!("cannot use {} as `certificate`", chain_file.display()))?;
    let configure = || {
        let pem = read_text(key_file)?;
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok();
        let key = key.context("it holds no PEM private key without a password")?;
        let builder =
            ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config =
            builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
        config.context("it is not the key of the certificate, or is of an unknown kind")
    };
    let mut config = configure().with_context(|| format!("cannot use {} as `key`", key_file.display()))?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
