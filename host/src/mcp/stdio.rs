//! MCP over standard input and output, without blocking, and with replies written in batches.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use super::codec::Lines;
use super::handler::Handler;
use super::{LARGEST_MESSAGE, Places, Server};
use crate::gate::Gate;
use crate::identity::Identity;
use crate::platform::{self, Input, Output};

/// How long calls may go on once the client has closed its side.
const LAST_CALLS: Duration = Duration::from_millis(500);
/// No more is read while this much is waiting for a client that does not read.
const MOST_UNSENT: usize = 16 << 20;

const MOST_CALLS: usize = 4096;

/// Serves one client until it closes standard input, or `closing` is cancelled.
pub async fn serve_stdio(gate: Arc<Gate>, closing: CancellationToken) -> anyhow::Result<()> {
    let (input, output) = platform::standard_streams()?;
    let (outbox, stop) = (Arc::new(Outbox::default()), CancellationToken::new());
    let writer = tokio::spawn(outbox.clone().drain_into(output, stop.clone()));
    let lines = FramedRead::with_capacity(input, Lines::new(LARGEST_MESSAGE), 64 << 10);
    let transport = Stdio { lines, outbox: outbox.clone(), stop: stop.clone(), closing: closing.clone() };
    let handler =
        Handler::new(Server::new(gate, Places::new(MOST_CALLS, MOST_CALLS), closing), Identity::local());
    let served = match handler.serve_with_ct(transport, stop.child_token()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(anyhow::Error::from),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => Ok(()),
        Err(error) => Err(error.into()),
    };
    outbox.close();
    // A client that reads no more must not keep the process alive.
    _ = tokio::time::timeout(Duration::from_secs(5), writer).await;
    served
}

/// Replies that are waiting to be written. All that gather during one write go out in the next.
#[derive(Default)]
struct Outbox {
    unsent: Mutex<Unsent>,
    filled: Notify,
    taken: Notify,
}

#[derive(Default)]
struct Unsent {
    bytes: Vec<u8>,
    closed: bool,
}

impl Outbox {
    fn push(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let bytes = &mut self.unsent.lock().bytes;
        let start = bytes.len();
        serde_json::to_writer(&mut *bytes, message).inspect_err(|_| bytes.truncate(start))?;
        bytes.push(b'\n');
        if start == 0 {
            self.filled.notify_one();
        }
        Ok(())
    }

    fn close(&self) {
        self.unsent.lock().closed = true;
        self.filled.notify_one();
    }

    fn is_full(&self) -> bool {
        self.unsent.lock().bytes.len() > MOST_UNSENT
    }

    async fn room(&self) {
        while self.is_full() {
            let taken = self.taken.notified();
            if self.is_full() {
                taken.await;
            }
        }
    }

    async fn drain_into(self: Arc<Self>, mut output: Output, stop: CancellationToken) -> io::Result<()> {
        let _stop_serving = stop.drop_guard();
        let mut batch = Vec::new();
        loop {
            self.filled.notified().await;
            let closed = {
                let mut unsent = self.unsent.lock();
                std::mem::swap(&mut unsent.bytes, &mut batch);
                unsent.closed
            };
            self.taken.notify_waiters();
            output.write_all(&batch).await?;
            output.flush().await?;
            if closed {
                return Ok(());
            }
            batch.clear();
            batch.shrink_to(2 << 20);
        }
    }
}

struct Stdio {
    lines: FramedRead<Input, Lines>,
    outbox: Arc<Outbox>,
    stop: CancellationToken,
    closing: CancellationToken,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.outbox.push(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let next = async {
                self.outbox.room().await;
                self.lines.next().await
            };
            match self.closing.run_until_cancelled(next).await.flatten() {
                Some(Ok(Ok(message))) => return Some(message),
                Some(Ok(Err((error, id)))) => {
                    tracing::warn!("refused a message: {}", error.message);
                    self.outbox.push(&ServerJsonRpcMessage::error(error, id)).ok()?;
                }
                Some(Err(_)) | None => break,
            }
        }
        self.closing.cancel();
        let stop = self.stop.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LAST_CALLS).await;
            stop.cancel();
        });
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
