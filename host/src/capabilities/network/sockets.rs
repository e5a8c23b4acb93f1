//! `wasi:sockets`: connecting to `tcp` grants, and nothing else.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{MaybeDone, maybe_done};
use tokio::sync::OwnedSemaphorePermit;
use url::Host;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::p2::bindings::sockets::network::{
    self, ErrorCode, IpAddress, IpAddressFamily, IpSocketAddress,
};
use wasmtime_wasi::p2::bindings::sockets::tcp::{self, HostTcpSocket, ShutdownType};
use wasmtime_wasi::p2::bindings::sockets::{ip_name_lookup, tcp_create_socket, udp_create_socket};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, DynPollable, Network, Pollable, SocketError, SocketResult, TcpSocket,
    UdpSocket,
};
use wasmtime_wasi::runtime::AbortOnDropJoinHandle;
use wasmtime_wasi::sockets::{SocketAddrUse, WasiSocketsCtxView, WasiSocketsView};

use super::{address, permit};
use crate::capabilities::Sandbox;
use crate::capabilities::denial::Denial;
use crate::capabilities::scope::{Allowance, Scope};
use crate::capabilities::streams::{guard_input, guard_output, pass_on};
use crate::config::{Destination, Scheme};
use crate::hostname::parse_host;

type Socket = Resource<TcpSocket>;
type Streams = (Resource<DynInputStream>, Resource<DynOutputStream>);
type Answers = Resource<ip_name_lookup::ResolveAddressStream>;

const MOST_REMEMBERED: usize = 256;

#[derive(Default)]
pub struct Sockets {
    open: HashMap<u32, Arc<OwnedSemaphorePermit>>,
    /// The addresses that granted names led to, the newest first. A socket connects by address.
    resolved: VecDeque<(IpAddr, Host)>,
}

pub fn link<T: AsMut<Sandbox> + Send + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    tcp::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    tcp_create_socket::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    udp_create_socket::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    ip_name_lookup::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

/// Lets the stock sockets make the connections that this module has approved.
pub fn allow_only_connecting(wasi: &mut WasiCtxBuilder) {
    wasi.allow_tcp(true).socket_addr_check(|address, purpose| {
        let is_implied = matches!(purpose, SocketAddrUse::TcpBind) && address.port() == 0;
        Box::pin(std::future::ready(is_implied || matches!(purpose, SocketAddrUse::TcpConnect)))
    });
}

impl Sandbox {
    fn stock_sockets(&mut self) -> WasiSocketsCtxView<'_> {
        WasiSocketsView::sockets(self)
    }

    fn refuse_socket<T>(&self, denial: Denial) -> SocketResult<T> {
        self.scope.deny(denial);
        Err(ErrorCode::AccessDenied.into())
    }

    /// The grant under which the current call may connect to `remote`.
    fn permit_connection(&self, remote: SocketAddr) -> Result<Destination, Denial> {
        let address = remote.ip().to_canonical();
        let by = |host: Host| {
            let destination = Destination { scheme: Scheme::Tcp, host, port: remote.port() };
            permit(&self.scope, &destination)?.check(address).map_err(|why| why.denial(&destination))?;
            if !self.scope.access().change {
                return Err(Denial::of(format!("raw TCP to {destination}, because this call is read-only")));
            }
            Ok(destination)
        };
        let by_address = by(match address {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        });
        let names = self.sockets.resolved.iter().filter(|(resolved, _)| *resolved == address);
        names.fold(by_address, |so_far, (_, name)| so_far.or_else(|_| by(name.clone())))
    }
}

fn check_kept_connection(scope: &Scope) -> std::io::Result<()> {
    let access = scope.access();
    if access.change && access.network {
        return Ok(());
    }
    scope.deny(Denial::of("using a TCP connection from an earlier call, which this call may not make"));
    Err(std::io::ErrorKind::PermissionDenied.into())
}

impl network::Host for Sandbox {
    pass_on! { network::Host, stock_sockets;
        fn convert_error_code(error: SocketError) -> wasmtime::Result<ErrorCode>;
        fn network_error_code(error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>>;
    }
}

impl network::HostNetwork for Sandbox {
    pass_on! { network::HostNetwork, stock_sockets;
        fn drop(network: Resource<Network>) -> wasmtime::Result<()>;
    }
}

impl udp_create_socket::Host for Sandbox {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.refuse_socket(Denial::of("UDP, which no grant allows"))
    }
}

impl tcp_create_socket::Host for Sandbox {
    fn create_tcp_socket(&mut self, family: IpAddressFamily) -> SocketResult<Socket> {
        let open = self.scope.descriptor().ok_or(ErrorCode::NewSocketLimit)?;
        let socket = self.stock_sockets().create_tcp_socket(family)?;
        self.sockets.open.insert(socket.rep(), open);
        Ok(socket)
    }
}

impl tcp::Host for Sandbox {}

impl HostTcpSocket for Sandbox {
    fn start_connect(
        &mut self,
        socket: Socket,
        network: Resource<Network>,
        remote: IpSocketAddress,
    ) -> SocketResult<()> {
        let destination =
            self.permit_connection(remote.into()).or_else(|denial| self.refuse_socket(denial))?;
        if !self.scope.spend(Allowance::Requests, 1) {
            return Err(ErrorCode::AccessDenied.into());
        }
        self.scope.touch(|| format!("tcp {destination}"));
        self.stock_sockets().start_connect(socket, network, remote)
    }

    fn finish_connect(&mut self, socket: Socket) -> SocketResult<Streams> {
        let (scope, open) = (self.scope.clone(), self.sockets.open.get(&socket.rep()).cloned());
        let (input, output) = self.stock_sockets().finish_connect(socket)?;
        let toll = move |bytes| {
            _ = &open;
            check_kept_connection(&scope)?;
            if scope.spend(Allowance::Transfer, bytes as u64) {
                Ok(())
            } else {
                Err(std::io::ErrorKind::PermissionDenied.into())
            }
        };
        guard_input(&mut self.table, &input, toll.clone())?;
        guard_output(&mut self.table, &output, toll)?;
        Ok((input, output))
    }

    async fn start_bind(
        &mut self,
        _: Socket,
        _: Resource<Network>,
        local: IpSocketAddress,
    ) -> SocketResult<()> {
        self.refuse_socket(Denial::of(format!(
            "listening on {}, which no grant allows",
            SocketAddr::from(local)
        )))
    }

    async fn start_listen(&mut self, _: Socket) -> SocketResult<()> {
        self.refuse_socket(Denial::of("listening, which no grant allows"))
    }

    fn drop(&mut self, socket: Socket) -> wasmtime::Result<()> {
        self.sockets.open.remove(&socket.rep());
        HostTcpSocket::drop(&mut self.stock_sockets(), socket)
    }

    fn shutdown(&mut self, socket: Socket, kind: ShutdownType) -> SocketResult<()> {
        check_kept_connection(&self.scope).or(Err(ErrorCode::AccessDenied))?;
        self.stock_sockets().shutdown(socket, kind)
    }

    /// Larger buffers would be kernel memory that no limit counts. WASI lets a host ignore the hint.
    fn set_receive_buffer_size(&mut self, socket: Socket, bytes: u64) -> SocketResult<()> {
        self.stock_sockets().set_receive_buffer_size(socket, bytes.min(256 << 10))
    }

    fn set_send_buffer_size(&mut self, socket: Socket, bytes: u64) -> SocketResult<()> {
        self.stock_sockets().set_send_buffer_size(socket, bytes.min(256 << 10))
    }

    pass_on! { HostTcpSocket, stock_sockets;
        fn finish_bind(socket: Socket) -> SocketResult<()>;
        fn finish_listen(socket: Socket) -> SocketResult<()>;
        fn accept(socket: Socket) -> SocketResult<(Socket, Resource<DynInputStream>, Resource<DynOutputStream>)>;
        fn local_address(socket: Socket) -> SocketResult<IpSocketAddress>;
        fn remote_address(socket: Socket) -> SocketResult<IpSocketAddress>;
        fn is_listening(socket: Socket) -> wasmtime::Result<bool>;
        fn address_family(socket: Socket) -> wasmtime::Result<IpAddressFamily>;
        fn set_listen_backlog_size(socket: Socket, value: u64) -> SocketResult<()>;
        fn keep_alive_enabled(socket: Socket) -> SocketResult<bool>;
        fn set_keep_alive_enabled(socket: Socket, value: bool) -> SocketResult<()>;
        fn keep_alive_idle_time(socket: Socket) -> SocketResult<u64>;
        fn set_keep_alive_idle_time(socket: Socket, value: u64) -> SocketResult<()>;
        fn keep_alive_interval(socket: Socket) -> SocketResult<u64>;
        fn set_keep_alive_interval(socket: Socket, value: u64) -> SocketResult<()>;
        fn keep_alive_count(socket: Socket) -> SocketResult<u32>;
        fn set_keep_alive_count(socket: Socket, value: u32) -> SocketResult<()>;
        fn hop_limit(socket: Socket) -> SocketResult<u8>;
        fn set_hop_limit(socket: Socket, value: u8) -> SocketResult<()>;
        fn receive_buffer_size(socket: Socket) -> SocketResult<u64>;
        fn send_buffer_size(socket: Socket) -> SocketResult<u64>;
        fn subscribe(socket: Socket) -> wasmtime::Result<Resource<DynPollable>>;

    }
}

struct Lookup {
    host: Host,
    addresses: MaybeDone<AbortOnDropJoinHandle<std::io::Result<Vec<IpAddr>>>>,
}

#[async_trait::async_trait]
impl Pollable for Lookup {
    async fn ready(&mut self) {
        (&mut self.addresses).await;
    }
}

impl ip_name_lookup::Host for Sandbox {
    fn resolve_addresses(&mut self, _: Resource<Network>, name: String) -> SocketResult<Answers> {
        let host = name
            .parse()
            .map(Host::Ipv6)
            .ok()
            .or_else(|| parse_host(&name))
            .ok_or(ErrorCode::InvalidArgument)?;
        let addresses = if let Some(address) = address::literal(&host) {
            MaybeDone::Done(Ok(vec![address]))
        } else {
            let mut grants = self.scope.grants.hosts.iter().map(|grant| &grant.host);
            if !grants.any(|grant| grant.scheme() == Scheme::Tcp && grant.matches_host(&host)) {
                let denial = Denial::of(format!("looking up {host}, which is not granted"));
                return self.refuse_socket(denial.unless("tcp", &format!("{host}:*")));
            }
            let access = self.scope.access();
            if !(access.change && access.network) {
                return self
                    .refuse_socket(Denial::of(format!("looking up {host}: this call has no raw TCP")));
            }
            if !self.scope.spend(Allowance::Requests, 1) {
                return Err(ErrorCode::AccessDenied.into());
            }
            let name = host.to_string();
            maybe_done(wasmtime_wasi::runtime::spawn(async move { address::look_up(&name).await }))
        };
        Ok(Resource::new_own(self.table.push(Lookup { host, addresses })?.rep()))
    }
}

impl ip_name_lookup::HostResolveAddressStream for Sandbox {
    fn resolve_next_address(&mut self, answers: Answers) -> SocketResult<Option<IpAddress>> {
        let lookup: &mut Lookup = self.table.get_mut(&Resource::new_borrow(answers.rep()))?;
        (&mut lookup.addresses).now_or_never().ok_or(ErrorCode::WouldBlock)?;
        let MaybeDone::Done(Ok(addresses)) = &mut lookup.addresses else {
            return Err(ErrorCode::NameUnresolvable.into());
        };
        if addresses.is_empty() {
            return Ok(None);
        }
        let address = addresses.remove(0).to_canonical();
        self.sockets.resolved.push_front((address, lookup.host.clone()));
        self.sockets.resolved.truncate(MOST_REMEMBERED);
        Ok(Some(address.into()))
    }

    fn subscribe(&mut self, answers: Answers) -> wasmtime::Result<Resource<DynPollable>> {
        wasmtime_wasi::p2::subscribe(&mut self.table, Resource::<Lookup>::new_borrow(answers.rep()))
    }

    fn drop(&mut self, answers: Answers) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Lookup>::new_own(answers.rep()))?;
        Ok(())
    }
}
