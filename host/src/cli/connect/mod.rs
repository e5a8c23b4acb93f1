//! `corral connect`: adds Corral to an MCP client's config.

mod backup;
mod client;
mod entry;
mod json;
mod toml;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;

use super::args::ConfigFile;
use super::output::write;
use crate::text::{one_line, printable};
use crate::user_file::UserFile;
use client::Client;
use entry::{Edit, Entry, NAME};

#[derive(Args)]
pub struct Options {
    /// The client that will start Corral
    client: Client,
    /// Show the entry and where it belongs, and write nothing
    #[arg(long)]
    print: bool,
    /// The client's config to edit, such as a project's [default: the one for your user]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
}

pub fn run(options: &Options) -> Result<()> {
    let client = options.client;
    let path = std::path::absolute(options.file.clone().map_or_else(|| client.user_config(), Ok)?)?;
    let config = options.config.named();
    let entry = Entry::for_this_binary(config.as_deref())?;
    if let Some(config) = config.filter(|config| !config.is_file()) {
        eprintln!("warning: there is no file {}, and Corral will not start until there is", shown(&config));
    }
    let output = if options.print {
        eprintln!("Add this to {}:", shown(&path));
        edit(client, &entry, &path, "")?.text
    } else {
        printable(&connect(client, &entry, &path)?).into_owned()
    };
    write(output.as_bytes()).map(drop)
}

/// Edits the file, and returns the report.
fn connect(client: Client, entry: &Entry, path: &Path) -> Result<String> {
    let file = UserFile::read(path)?;
    let edit = edit(client, entry, path, &file.text)?;
    let (place, title) = (shown(path), client.title());
    if client.needs_strict_json() && serde_json::from_str::<serde_json::Value>(&edit.text).is_err() {
        eprintln!("warning: {title} may refuse {place} until you remove its comments and trailing commas");
    }
    if edit.keys.is_empty() {
        return Ok(format!(
            "`{NAME}` is already in {place}; nothing changed.\nRestart {title} if it is not listed.\n"
        ));
    }

    // Staged first, so that a file that cannot be written leaves no backup behind.
    let staged = file.stage(&edit.text)?;
    let backup = file.exists().then(|| backup::create(path)).transpose()?;
    staged.commit()?;

    let mut report = if edit.is_new {
        format!("Added `{NAME}` to {place}\n")
    } else {
        format!("Updated `{NAME}` in {place}: {}\n", edit.keys.join(", "))
    };
    report += &format!("  runs:   {}\n", one_line(&entry.to_string()));
    if let Some(backup) = backup {
        report += &format!("  backup: {}\n", shown(&backup));
    }
    Ok(report + &format!("Restart {title} to use it.\n"))
}

fn edit(client: Client, entry: &Entry, path: &Path, text: &str) -> Result<Edit> {
    client.edit(text, entry).map_err(|fault| {
        anyhow!(
            "{}:{}: {}\nNothing was changed. Fix that line and run this again, or use --print and add the \
             entry yourself.",
            shown(path),
            fault.line,
            fault.problem,
        )
    })
}

fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy()).into_owned()
}
