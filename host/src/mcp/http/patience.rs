//! A connection that fails once its client has read nothing for too long.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Sleep;

/// The replies that may wait for clients that do not read, all together, in KiB.
pub const MOST_UNREAD_KIB: usize = 128 << 10;
/// A reply that finds no room among those waits only this long.
const WITHOUT_ROOM: Duration = Duration::from_millis(500);

pub struct Patience<S> {
    stream: S,
    limit: Duration,
    unread: Arc<Semaphore>,
    /// Set while a write is stuck.
    stuck: Option<(Pin<Box<Sleep>>, Option<OwnedSemaphorePermit>)>,
}

impl<S: Unpin> Patience<S> {
    pub fn new(stream: S, limit: Duration, unread: Arc<Semaphore>) -> Self {
        Self { stream, limit, unread, stuck: None }
    }

    /// Tries a write that has `bytes` waiting behind it.
    fn attempt<T>(
        &mut self,
        cx: &mut Context<'_>,
        bytes: usize,
        write: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let Self { stream, limit, unread, stuck } = self;
        if let Poll::Ready(written) = write(Pin::new(stream), cx) {
            *stuck = None;
            return Poll::Ready(written);
        }
        let (timer, _room) = stuck.get_or_insert_with(|| {
            let room = u32::try_from(bytes >> 10)
                .ok()
                .and_then(|kib| unread.clone().try_acquire_many_owned(kib).ok());
            (
                Box::pin(tokio::time::sleep(if room.is_some() { *limit } else { WITHOUT_ROOM.min(*limit) })),
                room,
            )
        });
        ready!(timer.as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Patience<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Patience<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.attempt(cx, pieces.iter().map(|piece| piece.len()).sum(), |stream, cx| {
            stream.poll_write_vectored(cx, pieces)
        })
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // With TLS, a flush can be stuck too. One that is not says nothing of a write that is.
        match Pin::new(&mut self.stream).poll_flush(cx) {
            Poll::Pending => self.attempt(cx, 0, S::poll_flush),
            flushed => flushed,
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.attempt(cx, 0, S::poll_shutdown)
    }
}
