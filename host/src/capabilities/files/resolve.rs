//! Following a path inside a granted folder, one name at a time.
//!
//! The system is never left to follow a link or `..`. Each folder on the way is opened from the one
//! before, so the rules are checked on the file that is then used, whatever is renamed meanwhile.

use std::io;
use std::path::{Component, Path};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Mount;
use super::rules::{Position, Rule};

const LONGEST_PATH: usize = 4096;
const MOST_LINKS: u8 = 40;
const DEEPEST: usize = 128;

/// The end of a path.
pub struct Found {
    /// The way from the granted folder, with no links.
    pub names: Vec<String>,
    pub position: Position,
    /// The strictest rule on it or on a link that led to it, with the names that it fell on.
    pub rule: Option<(Rule, Vec<String>)>,
    /// The folder that holds it, or the granted folder if it is that folder.
    pub parent: Dir,
    /// None when nothing is there.
    pub metadata: Option<Metadata>,
}

impl Found {
    /// Its name in `parent`.
    pub fn name(&self) -> &str {
        self.names.last().map_or(".", String::as_str)
    }
}

pub enum Lost {
    Outside,
    Hidden(Rule, Vec<String>),
    Failed(ErrorCode),
}

impl From<io::Error> for Lost {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}

struct Walk<'a> {
    mount: &'a Mount,
    /// What is left to walk, the next name last.
    ahead: Vec<String>,
    names: Vec<String>,
    position: Position,
    /// The folder at `names`, or None at the granted folder.
    folder: Option<Dir>,
    link_rule: Option<(Rule, Vec<String>)>,
    links: u8,
}

/// Follows `path` from the folder at `start`. A link at its end is followed only if `follow`.
pub fn resolve(mount: &Mount, start: &[String], path: &str, follow: bool) -> Result<Found, Lost> {
    if path.len() > LONGEST_PATH {
        return Err(Lost::Failed(ErrorCode::NameTooLong));
    }
    if path.is_empty() {
        return Err(Lost::Failed(ErrorCode::NoEntry));
    }
    // Windows has more separators, stream names, and short names that stand for any long one.
    if path.starts_with('/') || (cfg!(windows) && path.contains(['\\', ':', '~'])) {
        return Err(Lost::Outside);
    }
    let must_be_folder = path.ends_with('/') || path.ends_with("/.");
    let names = start.iter().map(String::as_str).chain(path.split('/'));
    let walk = Walk {
        mount,
        ahead: names.filter(|name| !matches!(*name, "" | ".")).rev().map(str::to_owned).collect(),
        names: Vec::new(),
        position: mount.rules.at_root(&mount.host_path),
        folder: None,
        link_rule: None,
        links: 0,
    };
    let found = walk.run(follow || must_be_folder)?;
    if must_be_folder && found.metadata.as_ref().is_some_and(|metadata| !metadata.is_dir()) {
        return Err(Lost::Failed(ErrorCode::NotDirectory));
    }
    Ok(found)
}

impl Walk<'_> {
    fn run(mut self, follow: bool) -> Result<Found, Lost> {
        self.check_visible()?;
        while let Some(name) = self.ahead.pop() {
            if name == ".." {
                self.names.pop().ok_or(Lost::Outside)?;
                self.restart();
                continue;
            }
            if self.names.len() == DEEPEST {
                return Err(Lost::Failed(ErrorCode::NameTooLong));
            }
            self.mount.rules.enter(&mut self.position, &name);
            self.names.push(name.clone());
            self.check_visible()?;
            let folder = self.folder.as_ref().unwrap_or(&self.mount.root);
            if self.ahead.is_empty() {
                match folder.symlink_metadata(&name) {
                    Ok(metadata) if follow && metadata.is_symlink() => {}
                    Ok(metadata) => return self.finish(Some(metadata)),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => return self.finish(None),
                    Err(error) => return Err(error.into()),
                }
                self.follow(&folder.read_link_contents(&name)?)?;
            } else {
                match folder.open_dir_nofollow(&name) {
                    Ok(inner) => self.folder = Some(inner),
                    Err(error) => self.follow(&folder.read_link_contents(&name).or(Err(error))?)?,
                }
            }
        }
        let metadata = self.mount.root.dir_metadata()?;
        self.finish(Some(metadata))
    }

    /// Refuses a hidden name before the disk is asked, so the answer never shows whether it exists.
    fn check_visible(&self) -> Result<(), Lost> {
        let passing = !self.ahead.is_empty() && self.mount.rules.may_pass(&self.position);
        match self.position.rule() {
            Some(rule) if rule.hides() && !passing => {
                let whole = self.names.iter().chain(self.ahead.iter().rev());
                Err(Lost::Hidden(rule, whole.cloned().collect()))
            }
            _ => Ok(()),
        }
    }

    /// Replaces the link at `names` with its target.
    fn follow(&mut self, mut target: &Path) -> Result<(), Lost> {
        self.links += 1;
        if self.links > MOST_LINKS {
            return Err(Lost::Failed(ErrorCode::Loop));
        }
        // The rule on the path as it was asked for also holds, wherever the link leads.
        let mut asked = self.position.clone();
        let mut names = self.names.clone();
        for name in self.ahead.iter().rev().take_while(|name| *name != "..") {
            self.mount.rules.enter(&mut asked, name);
            names.push(name.clone());
        }
        match asked.rule() {
            Some(rule) if rule.hides() => return Err(Lost::Hidden(rule, names)),
            rule => self.link_rule = self.link_rule.take().max(rule.map(|rule| (rule, names))),
        }
        self.names.pop();
        if target.is_absolute() {
            target = target.strip_prefix(&self.mount.host_path).or(Err(Lost::Outside))?;
            self.names.clear();
        }
        for component in target.components().rev() {
            match (component, component.as_os_str().to_str()) {
                (Component::CurDir, _) => {}
                (Component::Normal(_) | Component::ParentDir, Some(name)) => self.ahead.push(name.into()),
                _ => return Err(Lost::Outside),
            }
        }
        self.restart();
        Ok(())
    }

    /// Walks to `names` again from the granted folder, since only one folder is kept open.
    fn restart(&mut self) {
        self.ahead.extend(self.names.drain(..).rev());
        self.position = self.mount.rules.at_root(&self.mount.host_path);
        self.folder = None;
    }

    fn finish(self, metadata: Option<Metadata>) -> Result<Found, Lost> {
        self.check_visible()?;
        let parent = match self.folder {
            Some(folder) => folder,
            None => self.mount.root.try_clone()?,
        };
        let rule = self.position.rule().map(|rule| (rule, self.names.clone())).max(self.link_rule);
        Ok(Found { names: self.names, position: self.position, rule, parent, metadata })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::super::Folders;
    use super::*;
    use crate::config::{Allow, Folder};

    /// The system's own resolution is the judge of where a path leads.
    #[test]
    fn no_path_leads_outside_or_to_a_credential() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("grant");
        for folder in ["a/b", ".ssh", "../outside"] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
        }
        for file in ["f", "a/f", "a/b/f", "a/.env", ".ssh/f", "../outside/f"] {
            std::fs::write(root.join(file), "").unwrap();
        }
        let links = [("up", ".."), ("a/up", ".."), ("out", "../outside"), ("keys", ".ssh"), ("loop", "loop")];
        for (link, target) in links.into_iter().chain([("a/b/env", "../.env"), ("deep", "a/b")]) {
            std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        }
        std::os::unix::fs::symlink(root.join("a"), root.join("abs")).unwrap();
        let folder = Folder::new(".", &root, true).unwrap();
        let allow = Allow { folders: vec![folder], ..Allow::default() };
        let folders = Folders::open(&allow, Default::default()).unwrap();

        let names = [
            "a", "a", "b", "f", "..", ".", "up", "out", "keys", "env", "deep", "abs", "loop", ".env", "grant",
        ];
        let mut rng = fastrand::Rng::with_seed(8);
        let mut reached = 0;
        for _ in 0..20_000 {
            let path: Vec<_> = (0..rng.usize(1..6)).map(|_| names[rng.usize(..names.len())]).collect();
            let path = path.join("/");
            let real = root.join(&path).canonicalize();
            match resolve(&folders.0[0], &[], &path, true) {
                Ok(found) if found.metadata.is_some() => {
                    reached += 1;
                    assert_eq!(real.unwrap(), root.join(found.names.join("/")), "{path}");
                    assert!(!found.names.iter().any(|name| name.starts_with('.')), "{path}");
                }
                Ok(_) | Err(Lost::Failed(_)) => assert!(real.is_err(), "{path}"),
                Err(Lost::Outside | Lost::Hidden(..)) => {}
            }
        }
        assert!(reached > 1_000);
    }
}
