//! Streamable HTTP at `/mcp`: accepting connections, and shutting down without losing a call.

mod auth;
mod bodies;
mod endpoint;
mod glance;
mod patience;
mod probes;
mod replies;
mod sessions;
mod site;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use auth::HttpAuth;

use super::{Places, Server};
use crate::gate::Gate;
use endpoint::Endpoint;
use patience::Patience;
use site::Site;
use tls::Certificate;
use tokio_util::either::Either;

/// How long replies have to reach their clients once the last call has ended.
const LAST_REPLIES: Duration = Duration::from_secs(5);

/// Serves at `address` until `stop` is cancelled, then lets the running calls finish.
pub async fn serve_http(
    gate: Arc<Gate>,
    address: SocketAddr,
    auth: HttpAuth,
    stop: CancellationToken,
) -> Result<()> {
    let limits = gate.config(|config| config.http.clone());
    site::check_exposure(address, &auth, &limits)?;
    let files = limits.certificate.clone().zip(limits.key.clone());
    let mut certificate = files.map(|files| Certificate::load(files.into())).transpose()?;
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another port"))?;
    let address = listener.local_addr()?;
    gate.listen_on(address);
    let calls = Places::new(limits.calls.get().into(), limits.user_calls.get().into());
    let (server, site) = (Server::new(gate, calls, stop.clone()), Site::new(address, &limits));
    let end_streams = CancellationToken::new();
    tracing::info!("listening on {}; {auth}", site.listening);
    server.gate.config(|config| config.auth.as_ref()?.emptiness()).inspect(|why| tracing::warn!("{why}"));
    let endpoint = Arc::new(Endpoint::new(server.clone(), site, auth, &limits, end_streams.clone()));

    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.client_timeout).max_buf_size(256 << 10);
    let (connections, room) =
        (GracefulShutdown::new(), Arc::new(Semaphore::new(limits.connections.get().into())));
    let unread = Arc::new(Semaphore::new(patience::MOST_UNREAD_KIB));
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                // Most likely out of descriptors, which others will soon give back.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Ok(place) = room.clone().try_acquire_owned() else {
            server.gate.metrics().refused(503);
            // A TLS client could not read the reply.
            certificate.is_none().then(|| tokio::spawn(turn_away(stream)));
            continue;
        };
        _ = stream.set_nodelay(true);
        let (endpoint, http, unread, watcher) =
            (endpoint.clone(), http.clone(), unread.clone(), connections.watcher());
        let (acceptor, patience) = (certificate.as_mut().map(Certificate::acceptor), limits.client_timeout);
        tokio::spawn(async move {
            let _place = place;
            let stream = match acceptor {
                Some(tls) => Either::Left(Box::new(
                    Box::pin(tokio::time::timeout(patience, tls.accept(stream))).await.ok()?.ok()?,
                )),
                None => Either::Right(stream),
            };
            let service = service_fn(move |request| endpoint.clone().answer(request));
            watcher
                .watch(http.serve_connection(TokioIo::new(Patience::new(stream, patience, unread)), service))
                .await
                .ok()
        });
    }

    drop(listener);
    tracing::info!("shutting down once the running calls have finished");
    let closed = tokio::spawn(connections.shutdown());
    // Idle twice running, so that a request that was still being read is waited for too, and the last
    // reply has left its session before that ends.
    let mut was_idle = false;
    while !(std::mem::replace(&mut was_idle, server.calls.taken() == 0) && was_idle) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    end_streams.cancel();
    _ = tokio::time::timeout(LAST_REPLIES, closed).await;
    Ok(())
}

async fn turn_away(mut stream: TcpStream) {
    let reply = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
    let refuse = async {
        stream.write_all(reply).await?;
        stream.shutdown().await?;
        // Closing with the request unread would reset the connection before the reply is seen.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    _ = tokio::time::timeout(Duration::from_millis(250), refuse).await;
}
