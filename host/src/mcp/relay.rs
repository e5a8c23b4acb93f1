//! Tasks across replicas. The one that runs a task reports it to the database, and takes its messages there.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rmcp::model::{DetailedTask, JsonObject, TaskPayload};
use serde_json::json;

use super::errors::protocol_error;
use super::tasks::Message;
use super::{Place, Reply, Server};
use crate::state::{self, State};

const REPORT_EVERY: Duration = Duration::from_millis(200);
/// A replica that has not reported for this long is taken to have stopped.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

async fn in_state<T: Send + 'static>(
    server: &Server,
    work: impl FnOnce(&State) -> anyhow::Result<T> + Send + 'static,
) -> Reply<T> {
    server
        .gate
        .state
        .off_thread(work)
        .await
        .map_err(|why| protocol_error(state::failure("keep track of this task", &why)))
}

/// The tool and the state of a task of `user` that another replica runs.
pub async fn look_up(server: &Server, user: &Arc<str>, id: &str) -> Reply<Option<(String, DetailedTask)>> {
    if server.gate.state.shared().is_none() {
        return Ok(None);
    }
    let (user, id) = (user.clone(), id.to_owned());
    in_state(server, move |state| {
        let Some(shared) = state.task(&id, &user)? else { return Ok(None) };
        let mut task: DetailedTask = serde_json::from_str(&shared.snapshot)?;
        if !task.status().is_terminal() && shared.silence > LONGEST_SILENCE {
            let why = "The replica that ran this task has stopped. The call may have done part of its work.";
            let error =
                JsonObject::from_iter([("code".into(), json!(-32603)), ("message".into(), why.into())]);
            task = DetailedTask::new(task.task, TaskPayload::Failed { error });
        }
        Ok(Some((shared.tool, task)))
    })
    .await
}

pub async fn pass_on(server: &Server, id: &str, message: &Message) -> Reply<()> {
    let (id, message) = (id.to_owned(), json!(message).to_string());
    in_state(server, move |state| state.tell_task(&id, &message)).await
}

/// When this returns, any replica can answer for the task.
pub async fn share(
    server: &Arc<Server>,
    id: &str,
    user: Arc<str>,
    tool: String,
    gone: SystemTime,
    place: Arc<Place>,
) -> Reply<()> {
    if server.gate.state.shared().is_none() {
        return Ok(());
    }
    let first = server.tasks.manager.get_task(id)?;
    let (new, snapshot) = (id.to_owned(), json!(first).to_string());
    in_state(server, move |state| state.add_task(&new, &user, &tool, &snapshot, gone)).await?;
    tokio::spawn(report(server.clone(), first, place));
    Ok(())
}

async fn report(server: Arc<Server>, mut reported: DetailedTask, _place: Arc<Place>) {
    let (id, mut last_success) = (reported.task.task_id.clone(), Instant::now());
    while !reported.status().is_terminal() {
        tokio::time::sleep(REPORT_EVERY).await;
        let Ok(task) = server.tasks.manager.get_task(&id) else { return };
        let (task_id, snapshot) = (id.clone(), (task != reported).then(|| json!(task).to_string()));
        match server
            .gate
            .state
            .off_thread(move |state| state.report_task(&task_id, snapshot.as_deref()))
            .await
        {
            Ok(messages) => {
                (reported, last_success) = (task, Instant::now());
                for message in messages.iter().filter_map(|message| serde_json::from_str(message).ok()) {
                    _ = server.tasks.deliver(&id, message);
                }
            }
            // The others now say that it has failed, so it must not go on to act.
            Err(_) if last_success.elapsed() > LONGEST_SILENCE => {
                return drop(server.tasks.manager.cancel_task(&id));
            }
            Err(_) => {}
        }
    }
}
