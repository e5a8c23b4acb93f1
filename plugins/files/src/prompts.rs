//! Workflows that start from a file or a folder.

use crate::grants::Grants;
use crate::{browse, resources};
use corral_sdk::{Content, Message, Result, prompt};

/// Explain a file, or answer a question about it.
#[prompt(title = "Explain a file")]
fn explain(
    /// The file: absolute, or relative to the first granted folder.
    path: &str,
    /// What you want to know. Leave it blank for a general explanation.
    #[default("What is it for, how is it organised, and what would surprise a new reader?")]
    question: &str,
) -> Result<Vec<Message>> {
    about_file(path, question)
}

/// Review a file for faults.
#[prompt(title = "Review a file")]
fn review(
    /// The file: absolute, or relative to the first granted folder.
    path: &str,
    /// What to look for, such as security or spelling.
    #[default("mistakes, omissions and anything unclear")]
    focus: &str,
) -> Result<Vec<Message>> {
    let request = format!(
        "Review it for {focus}. Put the most serious first, and for each quote the place and \
         propose a fix. Change nothing yet."
    );
    about_file(path, &request)
}

fn about_file(path: &str, request: &str) -> Result<Vec<Message>> {
    let grants = Grants::current();
    let place = grants.locate(path)?;
    Ok(vec![
        Message::user(Content::embedded(resources::contents(&place)?)),
        Message::user(format!("That is {}. {request}", place.shown())),
    ])
}

/// Get an overview of a project from its layout and README.
#[prompt(title = "Overview of a folder")]
fn overview(
    /// The folder. Leave it blank for the first granted folder.
    #[default(".")]
    path: &str,
) -> Result<Vec<Message>> {
    let grants = Grants::current();
    let folder = grants.locate(path)?;
    let layout = browse::list(Some(folder.absolute()), 2, false, 300, None)?;
    let entries = folder.entries()?;
    let readme = entries
        .iter()
        .filter(|entry| entry.name.to_lowercase().starts_with("readme"))
        .min_by_key(|entry| entry.name.len())
        .and_then(|entry| resources::contents(&folder.join(&entry.name)).ok());
    let request = format!(
        "Give me an overview of {}: what it is for, how it is laid out, and which files to read \
         first. Read more files where these leave you unsure. Its top two levels:\n\n{layout}",
        folder.absolute()
    );
    let contents = readme.map(Content::embedded).into_iter().chain([request.into()]);
    Ok(contents.map(Message::user).collect())
}
