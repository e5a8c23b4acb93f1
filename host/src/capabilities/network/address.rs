//! Which addresses a granted name may lead to.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::Host;

use super::config_key;
use crate::capabilities::denial::Denial;
use crate::config::{Destination, HostGrant};
use crate::hostname::{is_localhost, is_loopback};

/// IANA's special-purpose ranges, and the one address in public space that a cloud keeps for itself.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
     192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
     203.0.113.0/24 224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 3fff::/20 4000::/2 8000::/1"
        .split(' ')
        .map(|range| range.parse().expect("a valid range"))
        .collect()
});

/// The IPv4 address that an IPv6 address stands for, or the address itself.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => address,
    }
}

fn is_public(address: IpAddr) -> bool {
    let address = unwrapped(address);
    !NOT_PUBLIC.iter().any(|range| range.contains(&address))
}

pub fn literal(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some((*address).into()),
        Host::Domain(_) => None,
    }
}

/// An operator who names an address, or this machine, means it.
pub fn allows_private(grant: &HostGrant) -> bool {
    grant.private
        || grant.host.literal_host().is_some_and(|host| is_loopback(host) || literal(host).is_some())
}

/// The addresses of a name. As RFC 6761 asks, names under `localhost` are never looked up.
pub async fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    if is_localhost(name) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
}

/// The addresses that one connection may go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reach {
    pub private: bool,
    /// Corral's own address, if the connection is to the port that it listens on.
    pub listener: Option<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Forbidden {
    #[error("which leads to an address that is not public")]
    Private,
    #[error("which is Corral itself")]
    Listener,
}

impl Reach {
    pub fn check(self, address: IpAddr) -> Result<(), Forbidden> {
        let plain = unwrapped(address);
        // A listener on all addresses has every one that a socket here can be bound to.
        let is_here = |own: IpAddr| own.is_unspecified() && std::net::UdpSocket::bind((plain, 0)).is_ok();
        let is_own = |own: IpAddr| {
            plain == unwrapped(own) || plain.is_loopback() || plain.is_unspecified() || is_here(own)
        };
        if self.listener.is_some_and(is_own) {
            Err(Forbidden::Listener)
        } else if self.private || is_public(address) {
            Ok(())
        } else {
            Err(Forbidden::Private)
        }
    }

    /// Keeps the addresses within reach, and fails if that leaves none.
    pub fn filter(self, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, Forbidden> {
        let first = addresses.first().map(|address| self.check(*address));
        addresses.retain(|address| self.check(*address).is_ok());
        match first {
            Some(Err(why)) if addresses.is_empty() => Err(why),
            _ => Ok(addresses),
        }
    }
}

impl Forbidden {
    pub fn denial(self, destination: &Destination) -> Denial {
        let denial = Denial::of(format!("connecting to {destination}, {self}"));
        match self {
            Self::Listener => denial,
            Self::Private => {
                let (key, host) = (config_key(destination), toml::Value::from(destination.to_string()));
                denial.unless_line(format!("{key} = [{{ host = {host}, private = true }}]"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC_ONLY: Reach = Reach { private: false, listener: None };

    fn any_v4(rng: &mut fastrand::Rng) -> Ipv4Addr {
        let first = [0, 10, 100, 127, 169, 172, 192, 224, 255, rng.u8(..)][rng.usize(..10)];
        let second = [0, 15, 16, 31, 32, 64, 168, 254, rng.u8(..)][rng.usize(..9)];
        Ipv4Addr::new(first, second, rng.u8(..), rng.u8(..))
    }

    fn wrappings(v4: Ipv4Addr) -> [IpAddr; 4] {
        let bits = u128::from(v4.to_bits());
        let nat64 = Ipv6Addr::from_bits(0x0064_ff9b << 96 | bits);
        let six_to_four = Ipv6Addr::from_bits(0x2002 << 112 | bits << 80 | 1);
        [v4.into(), v4.to_ipv6_mapped().into(), nat64.into(), six_to_four.into()]
    }

    #[test]
    fn no_wrapping_makes_a_local_address_public() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..20_000 {
            let v4 = any_v4(&mut rng);
            let is_local = v4.is_loopback()
                || v4.is_private()
                || v4.is_link_local()
                || v4.is_multicast()
                || v4.is_broadcast()
                || v4.octets()[0] == 0;
            for address in wrappings(v4) {
                assert_eq!(is_public(address), is_public(v4.into()), "{address}");
                assert!(!(is_local && is_public(address)), "{address}");
            }
            assert!(!is_public(v4.to_ipv6_compatible().into()));
        }
    }

    #[test]
    fn only_global_ipv6_is_public() {
        let mut rng = fastrand::Rng::with_seed(10);
        for _ in 0..20_000 {
            let v6 = Ipv6Addr::from_bits(rng.u128(..) >> [0, 0, 2, 127][rng.usize(..4)]);
            let is_local = v6.is_loopback()
                || v6.is_unspecified()
                || v6.is_unique_local()
                || v6.is_unicast_link_local()
                || v6.is_multicast();
            assert!(!(is_local && is_public(v6.into())), "{v6}");
        }
        for public in ["93.184.215.14", "172.32.0.1", "2606:4700::1"] {
            assert!(is_public(public.parse().unwrap()), "{public}");
        }
    }

    #[test]
    fn a_name_keeps_only_its_public_addresses() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..5_000 {
            let answer: Vec<IpAddr> = (0..rng.usize(1..4)).map(|_| any_v4(&mut rng).into()).collect();
            let public: Vec<_> = answer.iter().copied().filter(|address| is_public(*address)).collect();
            let expected = if public.is_empty() { Err(Forbidden::Private) } else { Ok(public) };
            assert_eq!(PUBLIC_ONLY.filter(answer), expected);
        }
    }

    #[test]
    fn the_listener_is_out_of_reach_of_a_private_grant() {
        let reach = Reach { private: true, listener: Some(Ipv4Addr::LOCALHOST.into()) };
        for own in ["127.0.0.1", "127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(reach.check(own.parse().unwrap()), Err(Forbidden::Listener), "{own}");
        }
        assert_eq!(reach.check("10.0.0.1".parse().unwrap()), Ok(()));
    }
}
