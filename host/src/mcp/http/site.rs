//! Where the server is, as its clients know it.

use std::net::SocketAddr;

use anyhow::{Result, ensure};

use super::HttpAuth;
use crate::config::HttpConfig;

/// The path of the protected resource metadata, to which that of the resource may be added.
pub const METADATA: &str = "/.well-known/oauth-protected-resource";
const DEFAULT_PATH: &str = "/mcp";

pub struct Site {
    /// Where it listens, as a URL.
    pub listening: String,
    /// The URL that clients use, and its two parts.
    pub resource: String,
    pub origin: String,
    pub path: String,
    /// What `Host` and `Origin` may be. A page on another site, or on another port, must not reach the
    /// plugins through a browser.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

/// Refuses to let others reach what only the operator should.
pub fn check_exposure(address: SocketAddr, auth: &HttpAuth, config: &HttpConfig) -> Result<()> {
    if address.ip().is_loopback() {
        return Ok(());
    }
    ensure!(
        matches!(auth, HttpAuth::Users),
        "to listen beyond loopback, Corral needs users: add [auth] to the config, or run `corral token add NAME`. \
         Or use an address such as 127.0.0.1:{}",
        address.port(),
    );
    ensure!(
        config.public_url.is_some(),
        "to listen beyond loopback, write the HTTPS URL that clients will use as `public_url` under [http], and \
         give `certificate` and `key` there unless a proxy ends TLS",
    );
    Ok(())
}

impl Site {
    pub fn new(address: SocketAddr, config: &HttpConfig) -> Self {
        let scheme = if config.certificate.is_some() { "https" } else { "http" };
        let own = format!("{scheme}://{address}");
        let mut site = Self {
            listening: format!("{own}{DEFAULT_PATH}"),
            resource: format!("{own}{DEFAULT_PATH}"),
            path: DEFAULT_PATH.into(),
            hosts: vec![address.ip().to_string(), "localhost".into()],
            origins: vec![own.clone(), format!("{scheme}://localhost:{}", address.port())],
            origin: own,
        };
        if address.ip().is_unspecified() {
            site.hosts.extend(["127.0.0.1".into(), "::1".into()]);
        }
        if let Some(public) = &config.public_url {
            let (url, host) = (&public.url, public.url.host_str().unwrap_or_default());
            site.hosts.push(host.trim_matches(['[', ']']).into());
            site.origins.push(format!(
                "{}://{host}:{}",
                url.scheme(),
                url.port_or_known_default().unwrap_or_default()
            ));
            site.resource.clone_from(&public.text);
            (site.origin, site.path) =
                (url.origin().ascii_serialization(), url.path().trim_end_matches('/').into());
        }
        site
    }

    /// `path` has no final slash.
    pub fn is_mcp(&self, path: &str) -> bool {
        path == DEFAULT_PATH || path == self.path
    }

    pub fn is_metadata(&self, path: &str) -> bool {
        path.strip_prefix(METADATA).is_some_and(|rest| rest.is_empty() || self.is_mcp(rest))
    }
}
