//! Granted hosts: HTTP through one pooled client, and raw TCP.

mod address;
mod body;
mod canned;
mod client;
mod http;
mod sockets;

pub use client::Network;
pub use http::Outbound;
pub use sockets::{Sockets, allow_only_connecting, link};

use super::denial::Denial;
use super::scope::Scope;
use crate::config::{Destination, HostGrant, Scheme};
use address::Reach;

/// Decides whether the current call may connect to `destination`, before any lookup.
fn permit<'a>(scope: &'a Scope, destination: &'a Destination) -> Result<Reach, Denial> {
    let mut grants = grants_for(scope, destination).peekable();
    if grants.peek().is_none() {
        let denial = Denial::of(format!("connecting to {destination}, which is not granted"));
        return Err(denial.unless(config_key(destination), &destination.to_string()));
    }
    if !scope.access().network {
        let action = format!("connecting to {destination}, because this tool declares no network use");
        return Err(Denial::of(action));
    }
    if scope.grants.network.is_own_public_name(destination) {
        return Err(address::Forbidden::Listener.denial(destination));
    }
    Ok(Reach {
        private: grants.any(address::allows_private),
        listener: scope.grants.network.listener_on(destination.port),
    })
}

fn grants_for<'a>(scope: &'a Scope, destination: &'a Destination) -> impl Iterator<Item = &'a HostGrant> {
    scope.grants.hosts.iter().filter(|grant| grant.host.matches(destination))
}

fn config_key(destination: &Destination) -> &'static str {
    if destination.scheme == Scheme::Tcp { "tcp" } else { "net" }
}
