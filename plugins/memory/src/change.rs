//! The `remember` and `forget` tools.

use crate::entry::{self, Entry};
use crate::names;
use corral_sdk::{Bucket, Error, ListKind, Result, list_changed, resource_updated, tool};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

/// So that any entry fits in one page of a search.
const LONGEST_TEXT_BYTES: usize = 16_000;
const MOST_TAGS: usize = 20;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IfExists {
    Append,
    Replace,
}

/// Save something for later conversations, such as a preference, a decision or a fact about a
/// project. Keep to one subject for each entry, and write it so that it makes sense on its own.
#[tool(title = "Remember", open_world = false, needs = [Store])]
fn remember(
    /// What to remember, as plain text or Markdown.
    text: &str,
    /// A short name, such as coffee-order. Omit it to have one made from the text.
    name: Option<String>,
    /// Labels to filter searches by, such as a project's name. They replace the entry's tags, or
    /// add to them when appending.
    tags: Option<Vec<String>>,
    /// To change the entry that has this name: add the text as a new line, or replace the old text.
    /// Without this, nothing is overwritten.
    if_exists: Option<IfExists>,
) -> Result<String> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Error::invalid_argument("The text is empty. Give something to remember."));
    }
    let note = Note { text, tags: tags.as_deref().map(names::tags).transpose()? };
    let bucket = entry::bucket()?;
    let (name, outcome) = match (name.filter(|name| !name.trim().is_empty()), if_exists) {
        (Some(name), _) => {
            let name = names::checked(&name)?;
            let outcome = note.save(&bucket, &name, if_exists)?;
            (name, outcome)
        }
        (None, None) => note.save_under_free_name(&bucket)?,
        (None, Some(_)) => {
            return Err(Error::invalid_argument("`if_exists` needs the `name` of the entry to change."));
        }
    };
    let reply = match outcome {
        Outcome::Created => format!("Remembered as {name}."),
        Outcome::Changed => format!("Updated {name}."),
        Outcome::Known => return Ok(format!("Already remembered as {name}.")),
        Outcome::Taken(shown) => {
            return Err(Error::invalid_argument(format!(
                "The name {name:?} is taken by the entry below. Choose another, or set `if_exists` to \
                 \"append\" or \"replace\".\n\n{shown}"
            )));
        }
    };
    announce(&name);
    Ok(reply)
}

/// Delete an entry that is wrong or no longer wanted. Gives back what it held.
#[tool(title = "Forget", destructive, idempotent, open_world = false, needs = [Store])]
fn forget(
    /// The entry's name, as a search shows it.
    name: &str,
) -> Result<String> {
    let (bucket, name) = (entry::bucket()?, names::checked(name)?);
    let entry: Entry = bucket.get_json(&name)?.ok_or_else(|| entry::missing(&name))?;
    bucket.delete(&name)?;
    announce(&name);
    Ok(format!("Forgot this entry:\n\n{}", entry.shown(&name)))
}

/// The list shows each entry's start, size and date, so any change is a change to it too.
fn announce(name: &str) {
    resource_updated(&names::uri(name));
    list_changed(ListKind::Resources);
}

struct Note<'a> {
    text: &'a str,
    /// None keeps the tags that the entry has.
    tags: Option<Vec<String>>,
}

enum Outcome {
    Created,
    Changed,
    /// The entry said this already.
    Known,
    /// This other entry has the name.
    Taken(String),
}

impl Note<'_> {
    fn save_under_free_name(&self, bucket: &Bucket) -> Result<(String, Outcome)> {
        let stem = names::derived(self.text);
        let (mut name, mut number) = (stem.clone(), 1);
        loop {
            match self.save(bucket, &name, None)? {
                Outcome::Taken(_) => number += 1,
                outcome => return Ok((name, outcome)),
            }
            name = format!("{stem}-{number}");
        }
    }

    fn save(&self, bucket: &Bucket, name: &str, if_exists: Option<IfExists>) -> Result<Outcome> {
        let mut outcome = Outcome::Created;
        bucket.update_json(name, |old| {
            let entry;
            (entry, outcome) = self.applied_to(old, name, if_exists)?;
            Ok(entry)
        })?;
        Ok(outcome)
    }

    fn applied_to(
        &self,
        old: Option<Entry>,
        name: &str,
        if_exists: Option<IfExists>,
    ) -> Result<(Entry, Outcome)> {
        let given = self.tags.clone().unwrap_or_default();
        let Some(old) = old else {
            return Ok((checked(self.text.into(), given)?, Outcome::Created));
        };
        let all_tags = [old.tags.clone(), given].concat();
        let new = match if_exists {
            Some(IfExists::Replace) => checked(self.text.into(), self.tags.clone().unwrap_or(all_tags))?,
            // A call that is sent twice must not say it twice.
            _ if ends_with_lines(&old.text, self.text) => checked(old.text.clone(), all_tags)?,
            Some(IfExists::Append) => checked(format!("{}\n{}", old.text, self.text), all_tags)?,
            None => {
                let shown = old.shown(name);
                return Ok((old, Outcome::Taken(shown)));
            }
        };
        let is_same = new.text == old.text && new.tags == old.tags;
        Ok(if is_same { (old, Outcome::Known) } else { (new, Outcome::Changed) })
    }
}

/// Only the end counts: an earlier line may have been overruled since.
fn ends_with_lines(text: &str, lines: &str) -> bool {
    text.strip_suffix(lines).is_some_and(|before| before.is_empty() || before.ends_with('\n'))
}

fn checked(text: String, mut tags: Vec<String>) -> Result<Entry> {
    tags.sort();
    tags.dedup();
    if text.len() > LONGEST_TEXT_BYTES {
        return Err(Error::invalid_argument(format!(
            "The entry would have {} bytes, and the most is {LONGEST_TEXT_BYTES}. Shorten it, or split it into several.",
            text.len()
        )));
    }
    if tags.len() > MOST_TAGS {
        let count = tags.len();
        let message = format!("The entry would have {count} tags, and the most is {MOST_TAGS}. Give fewer.");
        return Err(Error::invalid_argument(message));
    }
    Ok(Entry { text, tags, updated: Timestamp::now().as_millisecond() })
}
