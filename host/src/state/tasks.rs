//! Tasks, as replicas other than the one that runs them see them.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::sql::Param::{Int, Text};
use super::{State, unix_ms};

/// Messages that one task may have waiting.
const MOST_MESSAGES: i64 = 64;

pub struct SharedTask {
    pub tool: String,
    /// Its latest state, as JSON.
    pub snapshot: String,
    /// How long ago its replica last reported.
    pub silence: Duration,
}

fn now() -> i64 {
    unix_ms(SystemTime::now())
}

impl State {
    pub fn add_task(&self, id: &str, user: &str, tool: &str, snapshot: &str, gone: SystemTime) -> Result<()> {
        let task = [Text(id), Text(user), Text(tool), Text(snapshot), Int(now()), Int(unix_ms(gone))];
        self.write(id, |db| db.query("INSERT INTO tasks VALUES ($1, $2, $3, $4, $5, $6)", &task).map(drop))
    }

    /// Says that the task still runs, and what is new. It gives the messages that wait for the task.
    pub fn report_task(&self, id: &str, snapshot: Option<&str>) -> Result<Vec<String>> {
        self.write(id, |db| {
            db.query("UPDATE tasks SET reported = $1 WHERE id = $2", &[Int(now()), Text(id)])?;
            if let Some(snapshot) = snapshot {
                db.query("UPDATE tasks SET snapshot = $1 WHERE id = $2", &[Text(snapshot), Text(id)])?;
            }
            let messages =
                db.query("DELETE FROM task_messages WHERE task = $1 RETURNING message", &[Text(id)])?;
            messages.into_iter().map(|mut row| row.text()).collect()
        })
    }

    /// None unless it is this user's.
    pub fn task(&self, id: &str, user: &str) -> Result<Option<SharedTask>> {
        let select =
            r#"SELECT tool, snapshot, reported FROM tasks WHERE id = $1 AND "user" = $2 AND expires > $3"#;
        let Some(mut row) = self.read(|db| db.first(select, &[Text(id), Text(user), Int(now())]))? else {
            return Ok(None);
        };
        let (tool, snapshot, silence) = (row.text()?, row.text()?, (now() - row.int()?).max(0));
        Ok(Some(SharedTask { tool, snapshot, silence: Duration::from_millis(silence.unsigned_abs()) }))
    }

    pub fn tell_task(&self, id: &str, message: &str) -> Result<()> {
        let insert = "INSERT INTO task_messages SELECT $1, $2 WHERE (SELECT count(*) FROM task_messages WHERE task = $1) < $3";
        self.write(id, |db| db.query(insert, &[Text(id), Text(message), Int(MOST_MESSAGES)]).map(drop))
    }
}
