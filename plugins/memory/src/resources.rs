//! Entries as resources.

use crate::entry::{self as stored, Entry};
use crate::names;
use corral_sdk::{
    Annotations, ResourceDefinition, ResourcePage, Result, completion, resource, resource_list,
};

const PAGE_SIZE: usize = 100;
const SUMMARY_CHARS: usize = 100;

/// One remembered entry.
#[resource(uri = "memory://entry/{name}", title = "Memory entry", mime_type = "text/markdown")]
fn entry(name: &str) -> Result<String> {
    let entry: Option<Entry> = stored::bucket()?.get_json(&names::normal(name))?;
    Ok(entry.ok_or_else(|| stored::missing(name))?.text)
}

/// A cursor is the last name of the page before.
#[resource_list]
fn entries(cursor: Option<String>) -> Result<ResourcePage> {
    let bucket = stored::bucket()?;
    let mut page = bucket.keys_after(cursor.as_deref())?;
    if page.keys.len() > PAGE_SIZE {
        page.keys.truncate(PAGE_SIZE);
        page.next = page.keys.last().cloned();
    }
    let items: Vec<_> = bucket.get_many_json(page.keys)?.into_iter().map(definition).collect();
    Ok(ResourcePage { next_cursor: page.next, ..items.into() })
}

fn definition((name, entry): (String, Entry)) -> ResourceDefinition {
    let first_line = entry.text.lines().next().unwrap_or_default();
    let last_modified = Some(entry.updated_as("%Y-%m-%dT%H:%M:%SZ"));
    ResourceDefinition {
        description: Some(first_line.chars().take(SUMMARY_CHARS).collect()),
        size: Some(entry.text.len() as u64),
        annotations: Some(Annotations { last_modified, ..Annotations::audience([]) }),
        ..ResourceDefinition::new(names::uri(&name), name).with_mime_type("text/markdown")
    }
}

/// The names that start with the text, then those that hold it.
#[completion(template = "memory://entry/{name}", argument = "name")]
fn entry_names(typed: &str) -> Result<Vec<String>> {
    let typed = names::normal(typed);
    let mut names = stored::bucket()?.keys()?;
    names.retain(|name| name.contains(&typed));
    names.sort_by_key(|name| !name.starts_with(&typed));
    Ok(names)
}
