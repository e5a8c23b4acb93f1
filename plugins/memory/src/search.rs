//! The `search` tool.

use crate::entry::{self, Entry};
use crate::names;
use crate::rank::Ranking;
use corral_sdk::{Error, Result, tool};

/// About 5,000 tokens.
const BUDGET_BYTES: usize = 20_000;

/// Search what was remembered in earlier conversations. Gives whole entries, the best match first.
/// Search before you ask the user something that they may have told you already.
#[tool(title = "Search memory", read_only, open_world = false, needs = [Store])]
fn search(
    /// Keywords, of which an entry needs at least one. Case and accents do not matter, but synonyms
    /// are not found, so give several. Omit it for the most recent entries.
    #[default("")]
    #[schemars(length(max = 500))]
    query: &str,
    /// Only entries that have all of these tags.
    tags: Option<Vec<String>>,
    /// The most entries to return.
    #[default(10)]
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
    /// How many matches to skip.
    #[default(0)]
    offset: usize,
) -> Result<String> {
    let tags = names::tags(&tags.unwrap_or_default())?;
    let mut ranking = Ranking::new(query);
    if ranking.is_open() && !matches!(query.trim(), "" | "*") {
        let message = format!("The query {query:?} has no words. Give some, or omit it for recent entries.");
        return Err(Error::invalid_argument(message));
    }
    let bucket = entry::bucket()?;
    let names = bucket.keys()?;
    for part in names.chunks(500) {
        for (name, entry) in bucket.get_many_json::<Entry>(part)? {
            if tags.iter().all(|tag| entry.tags.contains(tag)) {
                ranking.add(name, entry);
            }
        }
    }
    Ok(match (names.len(), ranking.finish()) {
        (0, _) => "Nothing has been remembered yet.".into(),
        (total, found) if found.is_empty() => {
            format!("No entry matches, out of {total}. Try other words, or no query and no tags.")
        }
        (_, found) => page(&found, offset, limit),
    })
}

fn page(found: &[(String, Entry)], offset: usize, limit: usize) -> String {
    let (mut text, mut end, total) = (String::new(), offset, found.len());
    for (name, entry) in found.iter().skip(offset).take(limit) {
        let shown = entry.shown(name);
        if !text.is_empty() && text.len() + shown.len() > BUDGET_BYTES {
            break;
        }
        text += &shown;
        text.push('\n');
        end += 1;
    }
    if end == offset {
        return format!("The matches end at {total}. Use a smaller offset.");
    }
    let more = if end < total { format!(" Continue with offset={end}.") } else { String::new() };
    format!("{text}[Matches {} to {end} of {total}.{more}]", offset + 1)
}
