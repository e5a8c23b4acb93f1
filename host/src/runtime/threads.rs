//! Keeping slow guests off the threads that speak to clients.

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::pool::Pool;
use crate::platform;

/// How long a call may run before it gives way to others. Most are over long before.
const SLICE: Duration = Duration::from_millis(1);

type Work<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// A thread for each call that blocks on files or computes at length. The system shares the cores
/// between them, and puts the long ones last.
pub struct Threads {
    short: Pool,
    long: Pool,
}

impl Threads {
    pub fn new() -> Self {
        Self { short: Pool::new(|| {}), long: Pool::new(platform::lower_thread_priority) }
    }

    /// Runs `work` on a thread of its own, and does not wait for it.
    pub fn detach<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        self.long.detach(work);
    }

    /// Starts `work` here, unless it `may_block`, and moves it if it proves slow.
    /// Dropping the result drops `work`. None means that it panicked, or was stuck past `give_up`.
    pub async fn run<T: Send + 'static>(
        &self,
        work: Work<T>,
        may_block: bool,
        give_up: tokio::time::Instant,
    ) -> Option<T> {
        let started = first_slice(work);
        match if may_block { self.short.run(started, give_up).await? } else { started.await } {
            Break(ended) => ended,
            Continue(rest) => self.long.run(rest, give_up).await,
        }
    }
}

async fn first_slice<T>(mut work: Work<T>) -> ControlFlow<Option<T>, Work<T>> {
    let mut spent = Duration::ZERO;
    let sliced = poll_fn(|cx| {
        let start = Instant::now();
        match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))) {
            Ok(Poll::Pending) => spent += start.elapsed(),
            Ok(Poll::Ready(done)) => return Poll::Ready(Break(Some(done))),
            Err(_) => return Poll::Ready(Break(None)),
        }
        if spent < SLICE { Poll::Pending } else { Poll::Ready(Continue(())) }
    });
    sliced.await.map_continue(|()| work)
}
