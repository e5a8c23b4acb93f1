//! The one outbound HTTP client: pooled, with the system's roots, extra CAs and proxies.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result, ensure};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, Request, Response};
use url::Host;

use super::address::{self, Reach};
use crate::config::{Destination, is_loopback};

/// `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, as the client itself reads them.
static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);

pub struct Network {
    authorities: Vec<Certificate>,
    listener: OnceLock<SocketAddr>,
    /// A pool for each reach, so that no plugin is handed a connection that it could not have made.
    /// The pool that goes through a proxy is under None.
    pools: Mutex<HashMap<Option<Reach>, Client>>,
}

impl Network {
    pub fn new(ca_files: &[PathBuf]) -> Result<Self> {
        let mut authorities = Vec::new();
        for file in ca_files {
            let read = || {
                let found = Certificate::from_pem_bundle(&std::fs::read(file)?)?;
                ensure!(!found.is_empty(), "it holds no PEM certificate");
                Ok(found)
            };
            authorities
                .extend(read().with_context(|| format!("cannot use {} of `ca_files`", file.display()))?);
        }
        Ok(Self { authorities, listener: OnceLock::new(), pools: Mutex::default() })
    }

    pub(super) fn listener_on(&self, port: u16) -> Option<IpAddr> {
        self.listener.get().filter(|listener| listener.port() == port).map(SocketAddr::ip)
    }

    /// Sends one request and follows no redirect. A refused address is a `Forbidden` in the error's chain.
    pub(super) async fn send(
        &self,
        request: Request,
        destination: &Destination,
        reach: Reach,
    ) -> Result<Response> {
        if let Some(address) = address::literal(&destination.host) {
            reach.check(address)?;
        }
        let origin = request.url().origin().ascii_serialization().parse()?;
        let proxied = !is_loopback(&destination.host) && PROXIES.intercept(&origin).is_some();
        if let (true, Host::Domain(name)) = (proxied, &destination.host)
            && (!reach.private || reach.listener.is_some())
        {
            // The proxy picks the address, so every address that it could pick must be within reach.
            // A name that only the proxy can resolve is left to the proxy.
            for address in address::look_up(name).await.unwrap_or_default() {
                reach.check(address)?;
            }
        }
        Ok(self.pool((!proxied).then_some(reach))?.execute(request).await?)
    }

    fn pool(&self, direct: Option<Reach>) -> Result<Client> {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.get(&direct) {
            return Ok(pool.clone());
        }

        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(32)
            .tls_certs_merge(self.authorities.iter().cloned());
        if let Some(reach) = direct {
            builder = builder.no_proxy().dns_resolver(reach);
        }
        Ok(pools.entry(direct).or_insert(builder.build()?).clone())
    }
}

/// The connection goes to the very addresses that were checked, so a second answer cannot differ.
impl Resolve for Reach {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = *self;
        Box::pin(async move {
            let addresses = reach.filter(address::look_up(name.as_str()).await?)?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
