//! Calls that become tasks. A plugin cannot ask for that, so they take long enough.

use std::thread::sleep;
use std::time::Duration;

use corral_sdk::{Context, Error, Result, Round, tool};

use crate::questions::{ask_all, ask_once, field, user_name};

/// The host waits one second. The rest is room for a busy machine.
const LONG_ENOUGH: Duration = Duration::from_millis(1500);

fn become_a_task(context: &Context) {
    if context.answers.is_empty() {
        sleep(LONG_ENOUGH);
    }
}

/// Greet someone at once.
#[tool(read_only)]
pub fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Take at least so many seconds.
#[tool(read_only)]
pub fn slow_compute(seconds: u64, #[default("the job")] label: String) -> String {
    if seconds > 0 {
        sleep(Duration::from_secs(seconds).max(LONG_ENOUGH));
    }
    format!("Finished {label}.")
}

/// Work for a while, then fail.
#[tool(read_only)]
pub fn failing_job(context: &Context) -> Result<String> {
    become_a_task(context);
    Err(Error::failed("The job failed."))
}

/// Work for a while, then crash.
#[tool(read_only)]
pub fn protocol_error_job(context: &Context) -> String {
    become_a_task(context);
    panic!("the job crashed");
}

/// Work for a while, then ask about a file.
#[tool(read_only)]
pub fn confirm_delete(context: &Context, filename: &str) -> Result<Round<String>> {
    become_a_task(context);
    ask_once(context, field("confirm", "confirm", "boolean"))?
        .try_map(|answer| Ok(format!("{filename}, {answer}")))
}

/// Work for a while, then ask two questions at once.
#[tool(read_only)]
pub fn multi_input(context: &Context) -> Result<Round<String>> {
    become_a_task(context);
    ask_all(context, vec![user_name(), field("confirm", "confirm", "boolean")])
}

/// Ask at once, then work for a while.
#[tool(read_only)]
pub fn test_tool_with_task(context: &Context) -> Result<Round<String>> {
    ask_once(context, user_name())?.try_map(|answer| {
        sleep(LONG_ENOUGH);
        Ok(answer)
    })
}
