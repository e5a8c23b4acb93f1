//! The one outbound HTTP client: pooled, with the system's roots, extra CAs and proxies.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::Result;
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::{Mutex, RwLock};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Request, Response};
use url::Host;

use super::address::{self, Reach};
use super::canned;
use crate::config::{CannedReply, Destination, Scheme};
use crate::hostname::{is_loopback, parse_host};
use crate::tls::Trust;

/// `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, as the client itself reads them.
static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);

// Together, these bound the descriptors of idle connections.
const MOST_POOLS: usize = 24;
const MOST_IDLE_PER_POOL: usize = 16;

/// A destination, with the reach of a direct connection or None for one through a proxy. No plugin is
/// handed a connection that it could not have made.
type Route = (Destination, Option<Reach>);

pub struct Network {
    canned: Option<Vec<CannedReply>>,
    trust: Arc<Trust>,
    listeners: RwLock<Vec<SocketAddr>>,
    /// Where a proxy in front of Corral listens.
    public: OnceLock<(Host, u16)>,
    /// The most recently used first.
    pools: Mutex<VecDeque<(Route, Client)>>,
}

impl Network {
    pub fn new(trust: Arc<Trust>, canned: Option<Vec<CannedReply>>) -> Self {
        Self { canned, trust, listeners: RwLock::default(), public: OnceLock::new(), pools: Mutex::default() }
    }

    /// Puts the address that Corral itself serves at out of reach.
    pub fn forbid_listener(&self, address: SocketAddr, public: Option<&url::Url>) {
        self.listeners.write().push(address);
        if let Some(public) =
            public.and_then(|url| parse_host(url.host_str()?).zip(url.port_or_known_default()))
        {
            _ = self.public.set(public);
        }
    }

    pub(super) fn is_own_public_name(&self, destination: &Destination) -> bool {
        self.public.get().is_some_and(|(host, port)| (host, *port) == (&destination.host, destination.port))
    }

    pub(super) fn listener_on(&self, port: u16) -> Option<IpAddr> {
        self.listeners.read().iter().find(|listener| listener.port() == port).map(SocketAddr::ip)
    }

    /// Sends one request and follows no redirect. A refused address is a `Forbidden` in the error's chain.
    pub(super) async fn send(
        &self,
        request: Request,
        destination: &Destination,
        reach: Reach,
    ) -> Result<Response> {
        if let Some(replies) = &self.canned {
            return canned::answer(replies, request).await;
        }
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
        Ok(self.pool((destination.clone(), (!proxied).then_some(reach)))?.execute(request).await?)
    }

    fn pool(&self, route: Route) -> Result<Client> {
        let mut pools = self.pools.lock();
        let known = pools.iter().position(|(known, _)| *known == route).and_then(|index| pools.remove(index));
        let pool = known.map_or_else(|| self.new_pool(&route), |(_, pool)| Ok(pool))?;
        pools.push_front((route, pool.clone()));
        pools.truncate(MOST_POOLS);
        Ok(pool)
    }

    fn new_pool(&self, (destination, direct): &Route) -> Result<Client> {
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(MOST_IDLE_PER_POOL);
        let builder = match (destination.scheme, direct) {
            // Plain HTTP works on a system that has no roots.
            (Scheme::Http, Some(_)) => builder.tls_certs_only([]),
            _ => builder.tls_backend_preconfigured(self.trust.client_config()?),
        };
        Ok(match direct {
            Some(reach) => builder.no_proxy().dns_resolver(*reach).build()?,
            None => builder.build()?,
        })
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
