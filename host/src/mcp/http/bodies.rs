//! Receiving a request's body, within limits of size and time.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::replies::Refusal;
use crate::mcp::{LARGEST_MESSAGE, places};

/// All large bodies together, in KiB. Small ones are bounded by the number of connections.
const MOST_BODY_KIB: usize = 512 << 10;
const SMALL_BODY: u64 = 64 << 10;

pub struct Bodies {
    timeout: Duration,
    room: Semaphore,
}

impl Bodies {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, room: Semaphore::new(MOST_BODY_KIB) }
    }

    /// The permit is its share of the memory for bodies.
    pub async fn receive(&self, body: Incoming) -> Result<(Bytes, SemaphorePermit<'_>), Refusal> {
        let too_large = || {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "The message is larger than the limit of 16 MiB. Send less at once.",
            )
        };
        let size = body.size_hint().exact().unwrap_or(LARGEST_MESSAGE as u64);
        if size > LARGEST_MESSAGE as u64 {
            return Err(too_large());
        }
        let room = self.room.try_acquire_many(if size > SMALL_BODY { (size >> 10) as u32 } else { 0 });
        let room = room.map_err(|_| Refusal::full(places::Full::ForAll, "requests in flight"))?;
        match tokio::time::timeout(self.timeout, Limited::new(body, LARGEST_MESSAGE).collect()).await {
            Ok(Ok(body)) => Ok((body.to_bytes(), room)),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "The request's body was cut short.")),
            Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.")),
        }
    }
}
