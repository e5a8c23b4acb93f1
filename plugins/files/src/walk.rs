//! Walks a tree in name order, honouring `.gitignore`, and can resume from any path.

use crate::disk::{DirectoryEntry, Kind};
use crate::grants::Place;
use crate::paths;
use corral_sdk::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::Path;

const IGNORE_FILE: &str = ".gitignore";
const MAX_IGNORE_BYTES: usize = 1 << 20;

pub struct Options<'a> {
    /// 1 gives only the folder's own entries.
    pub depth: usize,
    pub include_ignored: bool,
    /// The first path to give, from the granted folder. Those that sort before it are skipped.
    pub resume_at: Option<&'a str>,
}

pub struct Entry<'a> {
    pub place: Place<'a>,
    pub kind: Kind,
}

/// Links are given but never followed, and `.git` is left out.
pub struct Walk<'a> {
    options: Options<'a>,
    open_folders: Vec<OpenFolder<'a>>,
    /// The folder given last. It is listed only when the caller asks for more.
    pending: Option<Place<'a>>,
    /// Outermost first, each with the path of its folder.
    rules: Vec<(String, Gitignore)>,
    unreadable_folders: usize,
}

struct OpenFolder<'a> {
    place: Place<'a>,
    entries: std::vec::IntoIter<DirectoryEntry>,
    inherited_rules: usize,
}

impl<'a> Walk<'a> {
    pub fn new(root: &Place<'a>, options: Options<'a>) -> Result<Self> {
        let mut walk = Self {
            options,
            open_folders: Vec::new(),
            pending: None,
            rules: Vec::new(),
            unreadable_folders: 0,
        };
        if !root.relative.is_empty() {
            let slashes = root.relative.match_indices('/').map(|(index, _)| index);
            for end in std::iter::once(0).chain(slashes) {
                walk.load_rules(&root.with_relative(root.relative[..end].to_owned()));
            }
        }
        walk.enter(root.clone())?;
        Ok(walk)
    }

    /// How many folders could not be listed so far.
    pub fn unreadable_folders(&self) -> usize {
        self.unreadable_folders
    }

    fn enter(&mut self, place: Place<'a>) -> Result<()> {
        let entries = place.entries()?;
        let inherited_rules = self.rules.len();
        if entries.iter().any(|entry| entry.name == IGNORE_FILE) {
            self.load_rules(&place);
        }
        self.open_folders.push(OpenFolder { place, entries: entries.into_iter(), inherited_rules });
        Ok(())
    }

    /// Like git, this passes over a file that it cannot read and a line that it cannot parse.
    fn load_rules(&mut self, folder: &Place) {
        if self.options.include_ignored {
            return;
        }
        let Ok(bytes) = folder.join(IGNORE_FILE).read_all(MAX_IGNORE_BYTES) else {
            return;
        };
        let mut builder = GitignoreBuilder::new(".");
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
        if let Ok(rules) = builder.build() {
            self.rules.push((folder.relative.clone(), rules));
        }
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let verdicts = self
            .rules
            .iter()
            .rev()
            .map(|(folder, rules)| rules.matched(paths::within(folder, path).unwrap_or(path), is_folder));
        let mut verdicts = verdicts.skip_while(|verdict| verdict.is_none());
        verdicts.next().is_some_and(|verdict| verdict.is_ignore())
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        loop {
            if let Some(folder) = self.pending.take() {
                self.unreadable_folders += usize::from(self.enter(folder).is_err());
            }
            let folder = self.open_folders.last_mut()?;
            let Some(DirectoryEntry { name, type_: kind }) = folder.entries.next() else {
                self.rules.truncate(folder.inherited_rules);
                self.open_folders.pop();
                continue;
            };
            let place = folder.place.join(&name);
            // `Path` compares part by part, which is the order of the walk.
            let path = Path::new(&place.relative);
            let resume_at = self.options.resume_at.map(Path::new).filter(|start| path < *start);
            let is_folder = kind == Kind::Directory;
            if name == ".git"
                || resume_at.is_some_and(|start| !start.starts_with(path))
                || self.is_ignored(&place.relative, is_folder)
            {
                continue;
            }
            if is_folder && self.open_folders.len() < self.options.depth {
                self.pending = Some(place.clone());
            }
            if resume_at.is_none() {
                self.options.resume_at = None;
                return Some(Entry { place, kind });
            }
        }
    }
}
