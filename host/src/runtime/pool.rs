//! Threads that each run one future at a time. The instances that those hold bound their number.
//!
//! Tokio's blocking pool takes its idle threads in turn, so under any load it keeps all those of the
//! busiest moment, each with a heap of over a megabyte. Here the last to rest is the first to work.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

const LONGEST_REST: Duration = Duration::from_millis(250);

type Job = Box<dyn FnOnce() + Send>;
type Resting = (ThreadId, Sender<Job>);

#[derive(Clone)]
pub struct Pool {
    resting: Arc<Mutex<Vec<Resting>>>,
    on_start: fn(),
}

impl Pool {
    pub fn new(on_start: fn()) -> Self {
        Self { resting: Arc::default(), on_start }
    }

    pub fn detach<T>(&self, work: impl Future<Output = T> + Send + 'static) {
        let shared = Handle::current();
        let job: Job = Box::new(move || drop(shared.block_on(work)));
        let rested = self.resting.lock().pop();
        if let Some((_, thread)) = rested {
            return drop(thread.send(job));
        }
        let pool = self.clone();
        if let Err(error) = thread::Builder::new().name("corral-guest".into()).spawn(move || pool.work(job)) {
            tracing::error!("cannot start a thread for a call: {error}");
        }
    }

    /// Dropping the result drops `work`. None means that it failed to end by `give_up`.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        give_up: Instant,
    ) -> Option<T> {
        let (mut sender, receiver) = oneshot::channel();
        self.detach(async move {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                done = work => drop(sender.send(done)),
            }
        });
        timeout_at(give_up, receiver).await.ok()?.ok()
    }

    fn work(self, first: Job) -> Option<()> {
        (self.on_start)();
        let (id, mut job) = (thread::current().id(), first);
        loop {
            job();
            let (sender, jobs) = mpsc::channel();
            self.resting.lock().push((id, sender));
            job = jobs.recv_timeout(LONGEST_REST).ok().or_else(|| {
                // This closes the channel, unless someone has just taken it to send a job.
                self.resting.lock().retain(|(resting, _)| *resting != id);
                jobs.recv().ok()
            })?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_threads_of_a_burst_end_while_calls_go_on() {
        let (pool, give_up) = (Pool::new(|| {}), Instant::now() + Duration::from_secs(60));
        let together = Arc::new(tokio::sync::Barrier::new(20));
        let burst = (0..20).map(|number| {
            let together = together.clone();
            pool.run(
                async move {
                    together.wait().await;
                    number
                },
                give_up,
            )
        });
        assert!(futures_util::future::join_all(burst).await.into_iter().eq((0..20).map(Some)));

        // Each thread holds a clone.
        while Arc::strong_count(&pool.resting) > 5 {
            assert_eq!(pool.run(async { "done" }, give_up).await, Some("done"));
        }
    }
}
