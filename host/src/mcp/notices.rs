//! Progress and log messages, on their way from a guest to the client that asked for them.

#![expect(deprecated, reason = "2026-07-28 deprecates logging, but clients still ask for it")]

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam, ProgressNotificationParam, ProgressToken};
use rmcp::{ErrorData, Peer, RoleServer};
use tokio::sync::Notify;

use super::{Context, Reply};
use crate::capabilities::{Listener, Notice};
use crate::contract::host::LogLevel;

/// After this many in one request, progress is sent ten times a second and logs not at all.
const MOST_FREELY: usize = 1000;

const LEVELS: [LoggingLevel; 8] = {
    use LoggingLevel::*;
    [Debug, Info, Notice, Warning, Error, Critical, Alert, Emergency]
};

/// The least severe level that a client wants.
#[derive(Clone, Copy)]
pub struct Threshold(usize);

impl Threshold {
    /// For a client of an earlier revision that has not chosen.
    pub const DEFAULT: Self = Self(LogLevel::Info as usize);

    pub fn new(level: LoggingLevel) -> Self {
        Self(LEVELS.iter().position(|known| *known == level).unwrap_or_default())
    }

    /// From 2026-07-28, each request asks for itself.
    pub fn of_request(context: &Context) -> Reply<Option<Self>> {
        match context.meta.log_level() {
            None if context.meta.contains_key("io.modelcontextprotocol/logLevel") => {
                Err(ErrorData::invalid_params("`logLevel` is not a level. Use one such as \"info\".", None))
            }
            level => Ok(level.map(Self::new)),
        }
    }
}

pub struct Notices {
    token: Option<ProgressToken>,
    threshold: Option<Threshold>,
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Notice>,
    taken: usize,
    progress: Option<Notice>,
    last_taken: Option<std::time::Instant>,
}

impl Listener for Notices {
    fn notice(&self, notice: Notice) {
        let mut queue = self.queue.lock();
        let is_wanted = match notice {
            Notice::Progress { done, .. } => {
                let is_due = queue.taken < MOST_FREELY
                    || queue.last_taken.is_none_or(|last| last.elapsed().as_millis() >= 100);
                // MCP requires that progress rises.
                let rises =
                    !matches!(queue.progress, Some(Notice::Progress { done: before, .. }) if done <= before);
                if is_due && rises {
                    queue.progress = Some(notice.clone());
                }
                is_due && rises
            }
            Notice::Log { level, .. } => {
                queue.taken < MOST_FREELY
                    && self.threshold.is_some_and(|threshold| level as usize >= threshold.0)
            }
        };
        if is_wanted {
            // For a client that has fallen behind, older progress gives way to newer.
            if queue.waiting.len() >= MOST_FREELY
                && matches!(queue.waiting.back(), Some(Notice::Progress { .. }))
            {
                queue.waiting.pop_back();
            }
            queue.waiting.push_back(notice);
            queue.taken += 1;
            queue.last_taken = Some(std::time::Instant::now());
            self.filled.notify_one();
        }
    }
}

impl Notices {
    pub fn new(context: &Context, threshold: Option<Threshold>) -> Arc<Self> {
        Arc::new(Self {
            token: context.meta.get_progress_token(),
            threshold,
            queue: Mutex::default(),
            filled: Notify::new(),
        })
    }

    pub fn latest_progress(&self) -> Option<Notice> {
        self.queue.lock().progress.clone()
    }

    /// Runs `work`, and passes its notices to `deliver` as they come. All go before its result.
    pub async fn during<T, F: Future<Output = ()>>(
        &self,
        work: impl Future<Output = T>,
        deliver: impl Fn(Notice) -> F,
    ) -> T {
        let ended = Mutex::new(false);
        let deliver_all = async {
            loop {
                let next = self.queue.lock().waiting.pop_front();
                match next {
                    Some(notice) => deliver(notice).await,
                    None if *ended.lock() => return,
                    None => self.filled.notified().await,
                }
            }
        };
        let mut deliver_all = pin!(deliver_all);
        // Side by side, so that a client that reads slowly does not hold up the guest.
        let done = tokio::select! {
            biased;
            done = work => done,
            () = &mut deliver_all => unreachable!("it goes on until the work has ended"),
        };
        *ended.lock() = true;
        self.filled.notify_one();
        deliver_all.await;
        done
    }

    pub async fn send(&self, peer: &Peer<RoleServer>, notice: Notice) {
        // A client that has gone cancels the request, so these errors tell nothing new.
        match (notice, &self.token) {
            (Notice::Progress { done, total, message }, Some(token)) => {
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                (progress.total, progress.message) = (total, message);
                _ = peer.notify_progress(progress).await;
            }
            (Notice::Progress { .. }, None) => {}
            (Notice::Log { level, logger, data }, _) => {
                let log =
                    LoggingMessageNotificationParam::new(LEVELS[level as usize], data).with_logger(logger);
                _ = peer.notify_logging_message(log).await;
            }
        }
    }
}
