//! The audit log: one line of JSON for each request, in files that any number of processes share.

mod reader;
mod writer;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use reader::{Follower, files, read_events};
pub use writer::Log;

/// The format of a line.
pub const VERSION: u32 = 1;

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Success,
    /// By the user, the sandbox or a limit.
    Denied,
    /// It failed, or was cancelled.
    Error,
    Timeout,
    /// It ended a round with a question, or with a request for approval.
    Asked,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Denied => "denied",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Asked => "asked",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Event<'a> {
    pub version: u32,
    /// When it ended, in RFC 3339 and UTC.
    pub time: String,
    pub client_id: Cow<'a, str>,
    pub client_version: Cow<'a, str>,
    pub user_id: Cow<'a, str>,
    pub plugin: Option<String>,
    pub method: Cow<'a, str>,
    /// The tool, prompt or URI.
    pub name: Option<Cow<'a, str>>,
    /// The SHA-256 of the arguments as compact JSON with sorted keys.
    pub arguments_hash: Option<String>,
    /// Those of a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<serde_json::Value>,
    pub approved_by: Option<Cow<'a, str>>,
    /// The paths and hosts that it touched.
    pub targets: Vec<String>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_targets: u64,
    /// The URIs that it listed, read, embedded or linked to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Refusal>,
    pub result: Verdict,
    /// The class of an error. Its text is left out, since it may quote the arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Cow<'a, str>>,
    pub duration_ms: f64,
    pub fuel: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub what: String,
    /// The table and line of the config that would allow it.
    pub allow: Option<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// The file that is being written at age 0, and the ever older ones that are full.
fn file(folder: &Path, age: u32) -> PathBuf {
    folder.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") })
}
