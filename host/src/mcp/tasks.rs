//! The tasks extension: a call that takes long becomes a task, if the client can poll for one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, DetailedTask, InputRequest, InputResponses, Task};
use rmcp::task_manager::{TaskContext, TaskExit, TaskManager, TaskOptions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::errors::tool_error;
use super::notices::Notices;
use super::operations::ToolCall;
use super::{Place, Reply, Server, relay, rounds};
use crate::capabilities::Notice;
use crate::error::Error;
use crate::gate::{Outcome, Request};
use crate::identity::Identity;

/// A call that has run for this long becomes a task.
pub const AFTER: Duration = Duration::from_secs(1);
/// Results are kept until they expire. With this many, calls stay ordinary calls.
const MOST_KEPT: usize = 1024;
const POLL_INTERVAL_MS: u64 = 500;

/// A round that is under way, which gives back all that the next one needs.
pub type Running = BoxFuture<'static, (ToolCall, Request, Result<Outcome<CallToolResult>, Error>)>;

#[derive(Default)]
pub struct Tasks {
    pub manager: TaskManager,
    owners: Mutex<HashMap<String, Owner>>,
}

#[derive(Clone)]
struct Owner {
    user: Arc<str>,
    tool: String,
    /// When the task is gone at the latest.
    gone: SystemTime,
}

/// What a client can tell a task.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Answers(InputResponses),
    Cancel,
}

impl Tasks {
    pub fn deliver(&self, id: &str, message: Message) -> Reply<()> {
        match message {
            Message::Answers(answers) => self.manager.update_task(id, answers),
            Message::Cancel => self.manager.cancel_task(id),
        }
    }
}

/// Without room, or without the database that other replicas would ask, a call stays an ordinary call.
pub fn has_room(server: &Server) -> bool {
    let mut owners = server.tasks.owners.lock();
    owners.retain(|_, owner| owner.gone > SystemTime::now());
    owners.len() < MOST_KEPT && server.gate.state.shared().is_none_or(|database| database.is_up())
}

/// The task's state if another replica runs it, and None if this one does. A task that is not for this
/// user looks like no task at all.
async fn find(server: &Server, identity: &Identity, id: &str) -> Reply<Option<DetailedTask>> {
    let here = server.tasks.owners.lock().get(id).filter(|owner| owner.user == identity.user).cloned();
    let found = match here {
        Some(owner) => Some((owner.tool, None)),
        None => relay::look_up(server, &identity.user, id).await?.map(|(tool, task)| (tool, Some(task))),
    };
    match found {
        Some((tool, task)) if server.gate.may_use_tool(&tool, identity).await => Ok(task),
        _ => Err(ErrorData::invalid_params("There is no such task. It may have expired.", None)),
    }
}

pub async fn get(server: &Server, identity: &Identity, id: &str) -> Reply<DetailedTask> {
    find(server, identity, id).await?.map_or_else(|| server.tasks.manager.get_task(id), Ok)
}

pub async fn tell(server: &Server, identity: &Identity, id: &str, message: Message) -> Reply<()> {
    match find(server, identity, id).await? {
        None => server.tasks.deliver(id, message),
        Some(task) if task.status().is_terminal() => Ok(()),
        Some(_) => relay::pass_on(server, id, &message).await,
    }
}

pub async fn adopt(
    server: &Arc<Server>,
    identity: &Identity,
    tool: String,
    running: Running,
    notices: Arc<Notices>,
    place: Place,
) -> Reply<Task> {
    // It is held until the other replicas can see the result too, so that a shutdown waits for that.
    let place = Arc::new(place);
    let lifetime = server.gate.longest_round() * 2;
    let options =
        TaskOptions::new().with_ttl_ms(lifetime.as_millis() as u64).with_poll_interval_ms(POLL_INTERVAL_MS);
    let task = server.tasks.manager.spawn(options, |task| {
        let (server, place) = (server.clone(), place.clone());
        Box::pin(async move {
            let _place = place;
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
    let owner = Owner { user: identity.user.clone(), tool, gone: SystemTime::now() + lifetime * 2 };
    server.tasks.owners.lock().insert(task.task_id.clone(), owner.clone());
    let shared = relay::share(server, &task.task_id, owner.user, owner.tool, owner.gone, place).await;
    shared.inspect_err(|_| drop(server.tasks.manager.cancel_task(&task.task_id))).map(|()| task)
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
