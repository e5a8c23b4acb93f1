//! The tasks extension: a call that takes long becomes a task, if the client can poll for one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, InputRequest, Task};
use rmcp::task_manager::{TaskContext, TaskExit, TaskManager, TaskOptions};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::errors::tool_error;
use super::handler::ToolCall;
use super::notices::Notices;
use super::{Reply, Server, rounds};
use crate::capabilities::Notice;
use crate::error::Error;
use crate::gate::{Outcome, Request};

/// A call that has run for this long becomes a task.
pub const AFTER: Duration = Duration::from_secs(1);
/// Results are kept until they expire. With this many, calls stay ordinary calls.
const MOST_KEPT: usize = 1024;
const POLL_INTERVAL_MS: u64 = 500;

/// A round that is under way, which gives back all that the next one needs.
pub type Running = BoxFuture<'static, (ToolCall, Request, Result<Outcome<CallToolResult>, Error>)>;

#[derive(Default)]
pub struct Tasks {
    manager: TaskManager,
    /// Each task's user, and when it is gone at the latest.
    owners: Mutex<HashMap<String, (Arc<str>, Instant)>>,
}

impl Tasks {
    pub fn has_room(&self) -> bool {
        let mut owners = self.owners.lock();
        owners.retain(|_, (_, gone)| *gone > Instant::now());
        owners.len() < MOST_KEPT
    }

    /// The manager, if `task` is this user's. Another's task looks like no task at all.
    pub fn of(&self, user: &str, task: &str) -> Reply<&TaskManager> {
        match self.owners.lock().get(task) {
            Some((owner, _)) if **owner == *user => Ok(&self.manager),
            _ => Err(ErrorData::invalid_params("There is no such task. It may have expired.", None)),
        }
    }
}

pub fn adopt(
    server: &Arc<Server>,
    user: Arc<str>,
    running: Running,
    notices: Arc<Notices>,
    permit: OwnedSemaphorePermit,
) -> Task {
    let lifetime = server.gate.longest_round() * 2;
    let options =
        TaskOptions::new().with_ttl_ms(lifetime.as_millis() as u64).with_poll_interval_ms(POLL_INTERVAL_MS);
    let task = server.tasks.manager.spawn(options, |task| {
        let server = server.clone();
        Box::pin(async move {
            let _permit = permit;
            let set_status = |notice| {
                if let Notice::Progress { done, total, message } = notice {
                    let count = total.map_or_else(|| done.to_string(), |total| format!("{done} of {total}"));
                    task.set_status_message(message.unwrap_or(count));
                }
                };
notices.latest_progress().into_iter().for_each(set_status);
let show = |notice| {
set_status(notice);
std::future::ready(())
};
            tokio::select! {
                result = notices.during(finish(&server, running, &task), show) => Ok(result.or_else(|error| tool_error(error, true))?),
                () = task.cancelled() => Err(TaskExit::Cancelled),
            }
        })
    });
    // The manager keeps a task for its lifetime, and its result for as long again.
    server.tasks.owners.lock().insert(task.task_id.clone(), (user, Instant::now() + lifetime * 2));
    task
}

async fn finish(server: &Arc<Server>, running: Running, task: &TaskContext) -> Result<CallToolResult, Error> {
    let (mut call, request, outcome) = running.await;
    let used = Mutex::new(HashSet::new());
    match outcome? {
        Outcome::Done(result) => Ok(result),
        Outcome::Ask(questions) => {
            rounds::finish(server, &mut call, request, questions, |key, question| {
                ask(task, &used, key, question)
            })
            .await
        }
    }
}

async fn ask(
    task: &TaskContext,
    used: &Mutex<HashSet<String>>,
    mut key: String,
    question: InputRequest,
) -> Result<Value, Error> {
    // A plugin may ask under one key again, and a task may not.
    while !used.lock().insert(key.clone()) {
        key.push('+');
    }
    match task.request_input(key, question).await {
        Ok(answer) => Ok(answer),
        // Only a cancel withdraws a question, and that ends the task by itself.
        Err(_) => std::future::pending().await,
    }
}
