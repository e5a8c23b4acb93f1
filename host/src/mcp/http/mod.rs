//! Streamable HTTP at `/mcp`: accepting connections, and shutting down without losing a call.

mod auth;
mod endpoint;
mod patience;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use auth::HttpAuth;

use super::Server;
use crate::gate::Gate;
use endpoint::Endpoint;
use patience::Patience;

/// How long replies have to reach their clients once the last call has ended.
const LAST_REPLIES: Duration = Duration::from_secs(5);

/// Serves at `address` until `stop` is cancelled, then lets the running calls finish.
pub async fn serve_http(
    gate: Arc<Gate>,
    address: SocketAddr,
    auth: HttpAuth,
    stop: CancellationToken,
) -> Result<()> {
    ensure!(
        address.ip().is_loopback(),
        "Corral listens on loopback only, so use an address such as 127.0.0.1:{}",
        address.port(),
    );
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another port"))?;
    let address = listener.local_addr()?;
    let limits = gate.listen_on(address);
    let server = Server::new(gate, limits.calls.get().into(), stop.clone());
    let end_streams = CancellationToken::new();
    tracing::info!("listening on http://{address}/mcp; {auth}");
    let endpoint = Arc::new(Endpoint::new(server.clone(), address, auth, limits, end_streams.clone()));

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
            tokio::spawn(turn_away(stream));
            continue;
        };
        _ = stream.set_nodelay(true);
        let endpoint = endpoint.clone();
        let service = service_fn(move |request| endpoint.clone().answer(request));
        let connection = http.serve_connection(
            TokioIo::new(Patience::new(stream, limits.client_timeout, unread.clone())),
            service,
        );
        let connection = connections.watch(connection);
        tokio::spawn(async move { (connection.await, place) });
    }

    drop(listener);
    tracing::info!("shutting down once the running calls have finished");
    let closed = tokio::spawn(connections.shutdown());
    // Idle twice running, so that a request that was still being read is waited for too, and the last
    // reply has left its session before that ends.
    let mut was_idle = false;
    while !(std::mem::replace(&mut was_idle, server.is_idle()) && was_idle) {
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
