//! The body of a request or a response, on its way between a guest and the client.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use wasmtime_wasi_http::{Error, WasiBody};

use crate::capabilities::scope::{Allowance, Scope};
use crate::capabilities::secrets::StreamMask;

type Polled = Poll<Option<Result<Frame<Bytes>, Error>>>;

/// A body that counts against `transfer`, and flows only while the current call allows it.
pub struct Metered {
    /// The lock is only there because the client wants a body that is `Sync`.
    pub body: Mutex<WasiBody>,
    pub scope: Arc<Scope>,
    /// Whether sending it is more than a read.
    pub changes: bool,
    pub _open: Arc<OwnedSemaphorePermit>,
}

impl Body for Metered {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let frame = ready!(Pin::new(self.body.get_mut()).poll_frame(cx));
        let bytes = frame.iter().flatten().filter_map(Frame::data_ref).map(Bytes::len).sum::<usize>() as u64;
        // The end of a body is checked too: it is what makes a server act on the rest.
        let access = self.scope.access();
        if !access.network
            || (self.changes && !access.change)
            || !self.scope.spend(Allowance::Transfer, bytes)
        {
            return Poll::Ready(Some(Err(Error::HttpRequestDenied)));
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.lock().size_hint()
    }
}

/// A response with its secrets blanked, and without its trailers.
pub struct Masked {
    pub body: WasiBody,
    /// None once the body has ended.
    pub mask: Option<StreamMask>,
}

impl Body for Masked {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let Self { body, mask } = &mut *self;
        while let Some(masking) = mask {
            let bytes = match ready!(Pin::new(&mut *body).poll_frame(cx)).transpose()? {
                Some(frame) => masking.push(&frame.into_data().unwrap_or_default()),
                None => mask.take().map(StreamMask::finish).unwrap_or_default(),
            };
            if !bytes.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(bytes))));
            }
        }
        Poll::Ready(None)
    }
}
