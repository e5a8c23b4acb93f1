//! Keeping slow guests off the threads that speak to clients.

use std::future::poll_fn;
use std::ops::ControlFlow::{Break, Continue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;

use crate::config::MOST_INSTANCES;

/// How long a call may compute on a shared thread. Most are over long before.
const SLICE: Duration = Duration::from_millis(1);

/// A thread for each call that computes at length or blocks on files. The system shares the cores
/// between them, and puts the protocol's threads first.
pub struct Threads(Option<Runtime>);

impl Threads {
    pub fn new() -> std::io::Result<Self> {
        // This runtime runs no tasks. It is only its pool of blocking threads.
        let mut pool = Builder::new_current_thread();
        pool.max_blocking_threads(MOST_INSTANCES as usize).thread_name("corral-guest");
        #[cfg(target_os = "linux")]
        pool.on_thread_start(|| _ = rustix::process::nice(5));
        Ok(Self(Some(pool.build()?)))
    }

    /// Runs `work` on a thread of its own, and does not wait for it.
    pub fn detach<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        let shared = Handle::current();
        if let Some(pool) = &self.0 {
            pool.spawn_blocking(move || shared.block_on(work));
        }
    }

    /// Runs `work` here until it proves slow, or on its own thread from the start if it `may_block`.
    /// Dropping the result drops `work`. None means that it panicked, or was stuck past `give_up`.
    pub async fn run<T: Send + 'static>(
        &self,
        mut work: Pin<Box<dyn Future<Output = T> + Send>>,
        may_block: bool,
        give_up: tokio::time::Instant,
    ) -> Option<T> {
        if !may_block {
            let mut spent = Duration::ZERO;
            let here = poll_fn(|cx| {
                let start = Instant::now();
                match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))) {
                    Ok(Poll::Pending) => spent += start.elapsed(),
                    Ok(Poll::Ready(done)) => return Poll::Ready(Break(Some(done))),
                    Err(_) => return Poll::Ready(Break(None)),
                }
                if spent < SLICE { Poll::Pending } else { Poll::Ready(Continue(())) }
            });
            if let Break(ended) = here.await {
                return ended;
            }
        }
        let (mut sender, receiver) = oneshot::channel();
        self.detach(async move {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                done = work => drop(sender.send(done)),
            }
        });
        tokio::time::timeout_at(give_up, receiver).await.ok()?.ok()
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(pool) = self.0.take() {
            pool.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_ends_its_own_call_alone() {
        let threads = Threads::new().unwrap();
        let give_up = tokio::time::Instant::now() + Duration::from_mins(1);
        for may_block in [false, true] {
            let panics = Box::pin(async { panic!("a fault in the host") });
            assert_eq!(threads.run::<u8>(panics, may_block, give_up).await, None);
            assert_eq!(threads.run(Box::pin(async { 7 }), may_block, give_up).await, Some(7));
        }
    }
}
