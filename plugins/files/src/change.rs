//! The `write`, `edit` and `move` tools.

use crate::disk::Kind;
use crate::grants::{Grants, Place};
use crate::page::BUDGET_BYTES;
use crate::paths;
use crate::replace::Edit;
use corral_sdk::{Error, ListKind, Result, list_changed, resource_updated, tool};
use similar::TextDiff;
use std::time::Duration;

const MAX_EDITED_BYTES: usize = 16 << 20;
/// After this, the diff is still right but may not be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// Create a text file, or replace all of one. Missing folders are made.
/// To change part of a file, edit it instead.
#[tool(title = "Write a file", read_only = false, destructive, idempotent, open_world = false, needs = [Write])]
fn write(
    /// The file: absolute, or relative to the first granted folder.
    path: &str,
    /// Its whole content.
    content: &str,
) -> Result<String> {
    let grants = Grants::current();
    let place = grants.locate_writable(path)?;
    let is_new = place.own_kind().is_none();
    if is_new {
        place.parent().create_folders()?;
    }
    place.write_atomically(content.as_bytes())?;
    announce(&place);
    if is_new {
        list_changed(ListKind::Resources);
    }
    let verb = if is_new { "Created" } else { "Replaced" };
    Ok(format!("{verb} {} ({} bytes).", place.shown(), content.len()))
}

/// Replace exact pieces of text in a file, and show the diff. Either every edit applies or none
/// does. The file keeps its line endings.
#[tool(title = "Edit a file", read_only = false, destructive, open_world = false, needs = [Write])]
fn edit(
    /// The file: absolute, or relative to the first granted folder.
    path: &str,
    /// The replacements, in order. Each sees the result of those before it.
    #[schemars(length(min = 1))]
    edits: &[Edit],
    /// Show the diff, and change nothing.
    #[default(false)]
    dry_run: bool,
) -> Result<String> {
    let grants = Grants::current();
    let place = grants.locate_writable(path)?;
    let path = place.shown();
    let before = String::from_utf8(place.read_all(MAX_EDITED_BYTES)?).map_err(|_| {
        Error::InvalidArgument(format!("{path} is not UTF-8 text, so it can only be written whole"))
    })?;
    let mut after = before.clone();
    for (number, edit) in (1..).zip(edits) {
        after = edit.apply(&after).map_err(|why| {
            Error::InvalidArgument(format!("{path} is unchanged, as edit {number} does not apply: {why}"))
        })?;
    }
    if after == before {
        return Ok(format!("{path} is unchanged: the edits make no difference."));
    }
    // The diff comes first, so that a limit cannot end the call after the file has changed.
    let diff = diff(&path, &before, &after);
    if dry_run {
        return Ok(format!("Dry run: {path} is unchanged.\n{diff}"));
    }
    place.write_atomically(after.as_bytes())?;
    announce(&place);
    Ok(format!("Edited {path}.\n{diff}"))
}

/// Move or rename a file or folder. Missing folders are made.
#[tool(name = "move", title = "Move or rename", read_only = false, destructive, open_world = false, needs = [Write])]
fn rename(
    /// What to move: absolute, or relative to the first granted folder.
    from: &str,
    /// Its new path, including its name.
    to: &str,
    /// Replace a file that is already there.
    #[default(false)]
    overwrite: bool,
) -> Result<String> {
    let grants = Grants::current();
    let (source, target) = (grants.locate_writable(from)?, grants.locate_writable(to)?);
    let (from, to) = (source.shown(), target.shown());
    if source.own_kind().is_none() {
        let message = format!("cannot move {from}: it does not exist; find it by name");
        return Err(Error::NotFound(message));
    }
    let obstacle = match target.own_kind() {
        _ if paths::within(&source.absolute(), &target.absolute()).is_some() => {
            Some("that is the same path, or lies inside it")
        }
        Some(Kind::Directory) => Some("a folder is there; add the new name to the path"),
        Some(_) if !overwrite => Some("a file is there; set overwrite=true to replace it"),
        _ => None,
    };
    if let Some(why) = obstacle {
        return Err(Error::InvalidArgument(format!("cannot move {from} to {to}: {why}")));
    }
    target.parent().create_folders()?;
    source.move_to(&target)?;
    announce(&source);
    announce(&target);
    list_changed(ListKind::Resources);
    Ok(format!("Moved {from} to {to}."))
}

fn announce(place: &Place) {
    resource_updated(&paths::to_uri(&place.absolute()));
}

fn diff(path: &str, before: &str, after: &str) -> String {
    let lines = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(before, after);
    let mut diff = lines.unified_diff().header(path, path).to_string().replace("\r\n", "\n");
    if diff.len() > BUDGET_BYTES {
        diff.truncate(diff.floor_char_boundary(BUDGET_BYTES));
        diff.push_str("\n[The rest of the diff is not shown.]");
    }
    diff
}
