//! Tools that send logs, progress and changes.

use std::thread::sleep;
use std::time::Duration;

use corral_sdk::{ListKind, LogLevel, list_changed, log, progress, tool};

const STEP: Duration = Duration::from_millis(50);

/// Log three lines, with pauses.
#[tool(read_only)]
pub fn test_tool_with_logging() -> &'static str {
    for line in ["beginning", "middle", "end"] {
        log(LogLevel::Info, line);
        sleep(STEP);
    }
    "Logged three lines."
}

/// Log one line.
#[tool(read_only)]
pub fn test_logging_tool() -> &'static str {
    log(LogLevel::Error, "only for a client that asked for logs");
    "Logged a line."
}

/// Report progress three times, with pauses.
#[tool(read_only)]
pub fn test_tool_with_progress() -> &'static str {
    for done in [0.0, 50.0, 100.0] {
        progress(done, Some(100.0), None);
        sleep(STEP);
    }
    "Reported three steps."
}

/// Announce that the tools have changed.
#[tool]
pub fn test_trigger_tool_change() -> &'static str {
    list_changed(ListKind::Tools);
    "Announced."
}

/// Announce that the prompts have changed.
#[tool]
pub fn test_trigger_prompt_change() -> &'static str {
    list_changed(ListKind::Prompts);
    "Announced."
}
