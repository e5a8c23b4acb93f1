//! Shows who is calling, and mentions its resources by every route, with no checks of its own.

use corral_sdk::{
    Content, Context, Error, Message, ResourceContents, ResourceDefinition, ResourcePage, Result, completion,
    json, plugin, prompt, resource, resource_list, resource_updated, tool,
};

plugin! {
    tools = [whoami, cite, announce, payroll],
    resources = [budget, staff_file, paper],
    resource_list = papers,
    prompts = [quote, appraise],
    completions = [paths, staff_names, appraised_names],
}

const PATHS: [&str; 5] = ["desk/menu", "hr/ada", "hr/grace", "hr/mary", "lobby/map"];
const PAGE: usize = 2;

/// Show all that this call was given.
#[tool(read_only)]
fn whoami(context: &Context) -> String {
    let given = format!("{context:?} {:?} {:?}", std::env::vars(), std::env::args());
    // Reversed, so that no mask of the host's can hide what arrived.
    let reversed: String = given.chars().rev().collect();
    json!({ "user": context.user, "scopes": context.scopes, "reversed": reversed }).to_string()
}

/// Link to each of these, and embed it.
#[tool(read_only)]
fn cite(uris: Vec<String>) -> Vec<Content> {
    mentions(uris.iter().map(String::as_str))
}

/// Say that these resources changed.
#[tool(read_only)]
fn announce(uris: Vec<String>) -> &'static str {
    uris.iter().for_each(|uri| resource_updated(uri));
    "announced"
}

/// Pay everyone.
#[tool]
fn payroll() -> &'static str {
    "paid"
}

/// This year's budget.
#[resource(uri = "clerk://budget")]
fn budget() -> String {
    "Contents of the budget".into()
}

/// The file on a member of staff.
#[resource(uri = "clerk://hr/{name}")]
fn staff_file(name: &str) -> String {
    format!("Contents of hr/{name}")
}

/// Any paper, however its path is spelled.
#[resource(uri = "clerk://{+path}")]
fn paper(path: &str) -> String {
    format!("Contents of {path}")
}

/// Like many plugins, it takes the last entry of a page as its cursor.
#[resource_list]
fn papers(cursor: Option<String>) -> Result<ResourcePage> {
    let start = match cursor {
        Some(last) => 1 + PATHS.iter().position(|path| *path == last).ok_or(Error::invalid_argument(last))?,
        None => 0,
    };
    let page = &PATHS[start..PATHS.len().min(start + PAGE)];
    let items: Vec<_> =
        page.iter().map(|path| ResourceDefinition::new(format!("clerk://{path}"), *path)).collect();
    let next_cursor = page.last().filter(|last| PATHS.last() != Some(last)).map(ToString::to_string);
    Ok(ResourcePage { next_cursor, ..items.into() })
}

/// Link to each of these, and embed it. Spaces part them.
#[prompt]
fn quote(uris: &str) -> Vec<Message> {
    mentions(uris.split(' ')).into_iter().map(Message::user).collect()
}

/// Ask for an appraisal.
#[prompt]
fn appraise(name: &str) -> String {
    format!("Appraise {name}.")
}

#[completion(template = "clerk://{+path}", argument = "path")]
fn paths(typed: &str) -> Vec<String> {
    below("", typed)
}

#[completion(template = "clerk://hr/{name}", argument = "name")]
fn staff_names(typed: &str) -> Vec<String> {
    below("hr/", typed)
}

#[completion(prompt = "appraise", argument = "name")]
fn appraised_names(typed: &str) -> Vec<String> {
    below("hr/", typed)
}

fn below(folder: &str, typed: &str) -> Vec<String> {
    let names = PATHS.iter().filter_map(|path| path.strip_prefix(folder));
    names.filter(|name| name.starts_with(typed)).map(String::from).collect()
}

fn mentions<'a>(uris: impl Iterator<Item = &'a str>) -> Vec<Content> {
    let link_and_copy = |uri: &str| {
        let copy = ResourceContents::new(uri, format!("Contents of {uri}"));
        [Content::link(ResourceDefinition::new(uri, "a paper")), Content::embedded(copy)]
    };
    std::iter::once(Content::text("See these.")).chain(uris.flat_map(link_and_copy)).collect()
}
