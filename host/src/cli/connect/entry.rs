//! What a client is told to run, and what comes of telling it.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home::path_from_env;

pub const NAME: &str = "corral";

/// How to start Corral so that it finds, from any folder and environment, the files that it finds now.
pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(&'static str, String)>,
}

impl Entry {
    pub fn for_this_binary(config: Option<&Path>) -> Result<Self> {
        let binary = std::env::current_exe().context("cannot find the path of this program")?;
        let mut args = vec!["serve".to_owned()];
        if let Some(config) = config {
            args.extend(["--config".to_owned(), absolute_text(config)?]);
        }
        let env = home_variables().into_iter().map(|(name, folder)| Ok((name, absolute_text(&folder)?)));
        Ok(Self { command: absolute_text(&binary)?, args, env: env.collect::<Result<_>>()? })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, value) in &self.env {
            write!(f, "{name}={value} ")?;
        }
        write!(f, "{} {}", self.command, self.args.join(" "))
    }
}

/// The variables that have moved Corral's own folders.
fn home_variables() -> Vec<(&'static str, PathBuf)> {
    let set = |name| Some((name, path_from_env(name)?));
    match set("CORRAL_HOME") {
        Some(home) => vec![home],
        None if cfg!(any(windows, target_os = "macos")) => Vec::new(),
        None => ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"]
            .into_iter()
            .filter_map(set)
            .filter(|(_, folder)| folder.is_absolute())
            .collect(),
    }
}

fn absolute_text(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = dunce::simplified(&path).to_str().with_context(|| {
        format!("{} is not UTF-8, so a client's config cannot name it; rename it", path.display())
    })?;
    Ok(text.to_owned())
}

/// A client's config with the entry in it.
pub struct Edit {
    pub text: String,
    /// Whether the config had no entry of this name.
    pub is_new: bool,
    /// The entry's keys that had to be set.
    pub keys: Vec<&'static str>,
}

/// Why a client's config cannot take the entry.
pub struct Fault {
    pub line: usize,
    pub problem: String,
}

impl Fault {
    /// Clients reject an entry that has both a URL and a command.
    pub fn remote_entry(line: usize) -> Self {
        Self {
            line,
            problem: format!("`{NAME}` is already a server with a URL; rename or remove that entry"),
        }
    }
}
