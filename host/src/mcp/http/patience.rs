//! A connection that fails once its client has read nothing for too long.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Sleep;

/// The replies that may wait for clients that do not read, all together, in KiB.
pub const MOST_UNREAD_KIB: usize = 128 << 10;
/// A reply that finds no room among those waits only this long.
const WITHOUT_ROOM: Duration = Duration::from_millis(500);

pub struct Patience {
    stream: TcpStream,
    limit: Duration,
    unread: Arc<Semaphore>,
    /// Set while a write is stuck.
    stuck: Option<(Pin<Box<Sleep>>, Option<OwnedSemaphorePermit>)>,
}

impl Patience {
    pub fn new(stream: TcpStream, limit: Duration, unread: Arc<Semaphore>) -> Self {
        Self { stream, limit, unread, stuck: None }
    }
}

impl AsyncRead for Patience {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Patience {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, limit, unread, stuck } = &mut *self;
        if let Poll::Ready(written) = Pin::new(stream).poll_write_vectored(cx, pieces) {
            *stuck = None;
            return Poll::Ready(written);
        }
        let (timer, _room) = stuck.get_or_insert_with(|| {
            let kib = pieces.iter().map(|piece| piece.len()).sum::<usize>() >> 10;
            let room =
                u32::try_from(kib).ok().and_then(|kib| unread.clone().try_acquire_many_owned(kib).ok());
            (
                Box::pin(tokio::time::sleep(if room.is_some() { *limit } else { WITHOUT_ROOM.min(*limit) })),
                room,
            )
        });
        ready!(timer.as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
