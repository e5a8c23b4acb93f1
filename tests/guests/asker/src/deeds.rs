//! Calls whose effects a test can see from outside.

use std::fs::{self, OpenOptions};
use std::io::Write;

use corral_sdk::{
    Content, Context, ResourceContents, ResourceDefinition, Result, Round, http, progress, tool,
};

use crate::questions::with_name;

/// Adds a line to the file by which tests count what was done.
pub fn record(deed: &str) -> Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open("/desk/deeds")?;
    Ok(file.write_all(format!("{deed}\n").as_bytes())?)
}

/// Record a deed.
#[tool]
fn act(deed: &str, note: Option<String>) -> Result<String> {
    record(deed)?;
    Ok(note.unwrap_or_else(|| "done".into()))
}

/// Read files.
#[tool(read_only, open_world = false)]
fn look(paths: Vec<String>) -> Result<String> {
    paths.iter().map(|path| Ok(fs::read_to_string(path)?)).collect()
}

/// Get a page.
#[tool(read_only)]
fn fetch(url: &str) -> Result<String> {
    http::get(url).send()?.error_for_status()?.text()
}

/// Wait for a page, ask for a name if told to, and then record a deed.
#[tool]
fn wait(context: &Context, url: &str, #[default(false)] then_ask: bool) -> Result<Round<String>> {
    progress(1.0, Some(2.0), Some("waiting for the page"));
    let page = fetch(url)?;
    progress(2.0, Some(2.0), Some("got the page"));
    let outcome = if then_ask { with_name(context)? } else { Round::Done(page) };
    outcome.try_map(|text| record(&text).map(|()| text))
}

/// Link to one page and embed another.
#[tool(read_only, open_world = false)]
fn cite() -> Vec<Content> {
    vec![
        Content::link(ResourceDefinition::new("asker://page/linked", "linked")),
        Content::embedded(ResourceContents::new("asker://page/embedded", "text")),
    ]
}
