//! Completes paths as the user types them.

use crate::disk::Kind;
use crate::grants::Grants;
use crate::paths;
use crate::walk::{Options, Walk};
use corral_sdk::completion;

/// The template already holds the path's leading slash.
#[completion(template = "file:///{+path}", argument = "path")]
fn uri_path(typed: &str) -> Vec<String> {
    let paths = prompt_path(&format!("/{}", typed.trim_start_matches('/')));
    paths.iter().map(|path| path[1..].to_owned()).collect()
}

#[completion(argument = "path")]
fn prompt_path(typed: &str) -> Vec<String> {
    let grants = Grants::current();
    let roots = grants.roots().map(|root| format!("{}/", root.absolute().trim_end_matches('/')));
    let mut values: Vec<_> = roots.filter(|root| root.starts_with(typed) && root != typed).collect();

    let start = paths::file_name(typed);
    let folder = &typed[..typed.len() - start.len()];
    let start = start.to_lowercase();
    let options = Options { depth: 1, include_ignored: false, resume_at: None };
    // A folder that is not there, or not granted, only means that there is nothing to suggest.
    let walk = grants.find(folder).and_then(|place| Walk::new(&place, options).ok());
    for entry in walk.into_iter().flatten() {
        let name = paths::file_name(&entry.place.relative);
        let slash = if entry.kind == Kind::Directory { "/" } else { "" };
        if name.to_lowercase().starts_with(&start) {
            values.push(format!("{folder}{name}{slash}"));
        }
    }
    values
}
