//! The `list` and `find` tools.

use crate::disk::Kind;
use crate::grants::{Grants, Place};
use crate::page::Page;
use crate::paths;
use crate::pattern::Pattern;
use crate::walk::{Options, Walk};
use corral_sdk::{Result, tool};

/// List a folder, in name order. A folder's name ends in `/`, and a link's in `@`.
/// With no path, this also names every granted folder.
#[tool(title = "List a folder", read_only, open_world = false, needs = [Read])]
pub fn list(
    /// The folder: absolute, or relative to the first granted folder, which is the default.
    path: Option<String>,
    /// How many levels to show.
    #[default(1)]
    #[schemars(range(min = 1))]
    depth: usize,
    /// Also show what .gitignore excludes.
    #[default(false)]
    include_ignored: bool,
    /// The most entries to return.
    #[default(500)]
    #[schemars(range(min = 1))]
    limit: usize,
    /// Where to continue, from the end of the previous page.
    cursor: Option<String>,
) -> Result<String> {
    let grants = Grants::current();
    let root = grants.locate(path.as_deref().unwrap_or_default())?;
    let options = Options { depth, include_ignored, resume_at: cursor.as_deref() };
    let listing = page_of_paths(&root, options, None, limit)?;
    Ok(match (path, &cursor) {
        (None, None) => format!("[Granted folders: {}. This is the first.]\n{listing}", grants.names()),
        _ => listing,
    })
}

/// Find files and folders by name, at any depth.
#[tool(title = "Find by name", read_only, open_world = false, needs = [Read])]
fn find(
    /// Part of a name, or a glob such as *.rs or src/**/*.{js,ts}. One with a / is matched against
    /// the path from the searched folder. Case matters only if it has a capital.
    pattern: &str,
    /// The folder to search: absolute, or relative to the first granted folder, which is the default.
    path: Option<String>,
    /// Also look in what .gitignore excludes.
    #[default(false)]
    include_ignored: bool,
    /// The most paths to return.
    #[default(200)]
    #[schemars(range(min = 1))]
    limit: usize,
    /// Where to continue, from the end of the previous page.
    cursor: Option<String>,
) -> Result<String> {
    let grants = Grants::current();
    let root = grants.locate(path.as_deref().unwrap_or_default())?;
    let options = Options { depth: usize::MAX, include_ignored, resume_at: cursor.as_deref() };
    page_of_paths(&root, options, Some(Pattern::new(pattern)?), limit)
}

fn page_of_paths(root: &Place, options: Options, pattern: Option<Pattern>, limit: usize) -> Result<String> {
    let advice = if options.include_ignored { "" } else { " Ignored files need include_ignored=true." };
    let mut walk = Walk::new(root, options)?;
    let mut page = Page::new(limit);
    let first_left_out = walk.by_ref().find(|entry| {
        let path = paths::within(&root.relative, &entry.place.relative).unwrap_or_default();
        let is_wanted = pattern.as_ref().is_none_or(|pattern| pattern.matches(path));
        is_wanted && !page.push(&(entry.place.shown() + marker(entry.kind)))
    });
    let when_empty = format!("Nothing found in {}.{advice}", root.shown());
    let cursor = first_left_out.map(|entry| entry.place.relative);
    Ok(page.finish(&when_empty, walk.unreadable_folders(), cursor))
}

fn marker(kind: Kind) -> &'static str {
    match kind {
        Kind::Directory => "/",
        Kind::SymbolicLink => "@",
        _ => "",
    }
}
