//! `tests.toml`: an author's test cases.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::config::{CannedReply, LimitsTable};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    #[serde(default)]
    pub settings: toml::Table,
    #[serde(default)]
    pub limits: LimitsTable,
    #[serde(default)]
    pub case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    tool: Option<String>,
    read: Option<String>,
    prompt: Option<String>,
    #[serde(default)]
    pub arguments: toml::Table,
    #[serde(default)]
    pub settings: toml::Table,
    /// The text of each file, by its path in the folder.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    #[serde(default)]
    pub folder: FolderGrant,
    #[serde(default)]
    pub http: Vec<CannedReply>,
    /// By the key of the question.
    #[serde(default)]
    pub answers: toml::Table,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FolderGrant {
    #[default]
    Write,
    Read,
    None,
}

/// Without `error`, the request must succeed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub text: Option<String>,
    pub contains: Option<String>,
    pub structured: Option<toml::Value>,
    pub error: Option<String>,
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Call(&'a str),
    Read(&'a str),
    Prompt(&'a str),
}

impl Case {
    pub fn action(&self) -> Result<Action<'_>> {
        Ok(match (&self.tool, &self.read, &self.prompt) {
            (Some(tool), None, None) => Action::Call(tool),
            (None, Some(uri), None) if self.arguments.is_empty() => Action::Read(uri),
            (None, None, Some(prompt)) => Action::Prompt(prompt),
            _ => bail!(
                "the case {:?} needs one of `tool`, `prompt` and `read`, and `read` takes no `arguments`",
                self.name
            ),
        })
    }
}
