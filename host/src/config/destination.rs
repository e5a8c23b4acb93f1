//! Network destinations, and the `[scheme://]host[:port]` patterns that grant them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Host;

use crate::hostname::parse_host;

/// How a destination is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// HTTP over TLS.
    Https,
    /// HTTP in the clear.
    Http,
    /// Raw TCP.
    Tcp,
}

impl Scheme {
    fn default_port(self) -> Option<u16> {
        match self {
            Self::Https => Some(443),
            Self::Http => Some(80),
            Self::Tcp => None,
        }
    }
}

/// Where a plugin wants to connect.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub scheme: Scheme,
    pub host: Host,
    pub port: u16,
}

/// Written as the pattern that grants it and nothing else.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scheme == Scheme::Http {
            f.write_str("http://")?;
        }
        self.host.fmt(f)?;
        if self.scheme.default_port() != Some(self.port) {
            write!(f, ":{}", self.port)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    Any,
    /// Every name that ends in this, which starts with a dot.
    Under(String),
    One(Host),
}

/// A set of destinations.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct HostPattern {
    scheme: Scheme,
    hosts: Hosts,
    /// None is any port.
    port: Option<u16>,
}

impl HostPattern {
    /// Parses an entry of `tcp`, which has a port and no scheme.
    pub fn tcp(text: &str) -> Result<Self, String> {
        Self::parse(Scheme::Tcp, text.trim())
            .map_err(|why| format!("{text:?} {why}; write host:port, such as \"db.example.com:5432\""))
    }

    fn parse(scheme: Scheme, authority: &str) -> Result<Self, &'static str> {
        if authority.contains(['/', '?', '#', '@', '\\']) {
            return Err("has a path or a user, but a grant covers a whole host");
        }
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, "*")) => (host, None),
            Some((host, port)) if !port.ends_with(']') => {
                let port = port.parse().ok().filter(|port| *port != 0);
                (host, Some(port.ok_or("has no valid port")?))
            }
            _ => (authority, Some(scheme.default_port().ok_or("has no port")?)),
        };
        let name = host.strip_prefix("*.").unwrap_or(host);
        let hosts = match parse_host(name) {
            _ if host == "*" => Hosts::Any,
            _ if name.contains('*') => return Err("has a `*` that is not the whole first label"),
            Some(one) if name == host => Hosts::One(one),
            Some(Host::Domain(parent)) => Hosts::Under(format!(".{parent}")),
            _ => return Err("has no valid host"),
        };
        Ok(Self { scheme, hosts, port })
    }

    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    pub fn matches(&self, destination: &Destination) -> bool {
        self.scheme == destination.scheme
            && self.port.is_none_or(|port| port == destination.port)
            && self.matches_host(&destination.host)
    }

    pub fn matches_host(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Any, _) => true,
            (Hosts::Under(suffix), Host::Domain(name)) => name.len() > suffix.len() && name.ends_with(suffix),
            (Hosts::Under(_), _) => false,
            (Hosts::One(one), _) => one == host,
        }
    }

    pub fn is_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }

    /// The one host that it names, if it has no wildcard there.
    pub fn literal_host(&self) -> Option<&Host> {
        match &self.hosts {
            Hosts::One(host) => Some(host),
            _ => None,
        }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, authority) = text.trim().split_once("://").unwrap_or(("https", text.trim()));
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        match scheme.to_ascii_lowercase().as_str() {
            "https" => Self::parse(Scheme::Https, authority),
            "http" => Self::parse(Scheme::Http, authority),
            _ => Err("has a scheme other than https or http"),
        }
        .map_err(|why| format!("{text:?} {why}; write [scheme://]host[:port], such as \"api.example.com\""))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    fn destination(scheme: Scheme, host: &str, port: u16) -> Option<Destination> {
        Some(Destination { scheme, host: parse_host(host)?, port })
    }

    fn any_destination(rng: &mut fastrand::Rng) -> Destination {
        let labels = ["a.", "b.", "ab.", "Bücher.", "a", "b"];
        let host = match rng.u8(..5) {
            0 => format!("127.0.0.{}", rng.u8(1..3)),
            1 => format!("[::{}]", rng.u8(1..3)),
            _ => sample(rng, &labels, 3) + "org",
        };
        let scheme = [Scheme::Http, Scheme::Https][rng.usize(..2)];
        destination(scheme, &host, [80, 443, 8080][rng.usize(..3)]).unwrap()
    }

    #[test]
    fn the_line_shown_for_a_destination_grants_it_alone() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let (granted, other) = (any_destination(&mut rng), any_destination(&mut rng));
            let pattern: HostPattern = granted.to_string().parse().unwrap();
            assert!(pattern.matches(&granted), "{granted}");
            assert_eq!(pattern.matches(&other), granted == other, "{granted} and {other}");
        }
    }

    #[test]
    fn a_wildcard_covers_whole_labels_below_its_domain() {
        let pattern: HostPattern = "*.B.org".parse().unwrap();
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..10_000 {
            let target = any_destination(&mut rng);
            let name = target.host.to_string();
            let labels: Vec<_> = name.split('.').collect();
            let expected = matches!(labels[..], [_, .., "b", "org"])
                && (target.scheme, target.port) == (Scheme::Https, 443);
            assert_eq!(pattern.matches(&target), expected, "{target}");
        }
    }

    #[test]
    fn only_a_star_grants_an_unrelated_host() {
        let pieces = ["*", ".", ":", "/", "@", "[", "]", "a", "443", "https://", "%2a", " ", "é"];
        let unrelated = destination(Scheme::Https, "unrelated.example", 443).unwrap();
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let text = sample(&mut rng, &pieces, 5);
            if text.parse::<HostPattern>().is_ok_and(|pattern| pattern.matches(&unrelated)) {
                let host = text.trim().trim_start_matches("https://");
                assert_eq!(host.split([':', '/']).next(), Some("*"), "{text}");
            }
        }
    }

    #[test]
    fn other_spellings_of_a_host_are_the_same_host() {
        for (pattern, host) in [("127.0.0.1", "0x7f.1"), ("bücher.org", "XN--BCHER-KVA.org.")] {
            let pattern: HostPattern = pattern.parse().unwrap();
            assert!(pattern.matches(&destination(Scheme::Https, host, 443).unwrap()));
        }
    }
}
