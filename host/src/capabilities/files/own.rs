//! The files that are out of bounds by their whole path, such as the config.

use std::path::{Component, Path, PathBuf};

use parking_lot::RwLock;

use super::names::{Name, fold_path};
use super::rules::Rule;
use crate::config::USER;

/// Paths that no grant reaches. All plugins share one list, which only grows.
#[derive(Default)]
pub struct OwnFiles(RwLock<Vec<(Vec<Name>, Rule)>>);

impl OwnFiles {
    /// Puts `path`, and all below it, out of reach.
    pub fn hide(&self, path: &Path) {
        self.add(path, Rule::Own);
    }

    /// Keeps `path` from being changed, replaced or created.
    pub fn protect(&self, path: &Path) {
        self.add(path, Rule::PluginFile);
    }

    pub(super) fn rule_at(&self, path: &[String]) -> Option<Rule> {
        let all = self.0.read();
        all.iter().filter(|(own, _)| own.len() <= path.len() && agree(own, path)).map(|(_, rule)| *rule).max()
    }

    pub(super) fn has_below(&self, path: &[String]) -> bool {
        self.0.read().iter().any(|(own, _)| own.len() >= path.len() && agree(own, path))
    }

    pub(super) fn add(&self, path: &Path, rule: Rule) {
        for spelling in spellings(path, 0) {
            let entry = (fold_path(&spelling).into_iter().map(for_any_user).collect(), rule);
            let mut all = self.0.write();
            if !all.contains(&entry) {
                all.push(entry);
            }
        }
    }
}

fn for_any_user(name: String) -> Name {
    if name.contains(USER) { Name::Wild(name.replace(USER, "*")) } else { Name::Plain(name) }
}

/// Whether they have the same names as far as both go.
fn agree(own: &[Name], path: &[String]) -> bool {
    std::iter::zip(own, path).all(|(own, name)| own.matches(name))
}

/// `path` after each link on the way is replaced in turn, since changing any of those links would
/// change what it names. The last spelling has no links. It need not exist.
fn spellings(path: &Path, links: u8) -> Vec<PathBuf> {
    let mut walked = PathBuf::new();
    let mut rest = path.components();
    while let Some(component) = rest.next() {
        if component == Component::ParentDir {
            walked.pop();
            continue;
        }
        let next = walked.join(component);
        if let (Ok(target), true) = (next.read_link(), links < 40) {
            let mut all = spellings(&walked.join(target).join(rest.as_path()), links + 1);
            all.push(next.join(rest.as_path()));
            return all;
        }
        walked = next;
    }
    vec![walked]
}
