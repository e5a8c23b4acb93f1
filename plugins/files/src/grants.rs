//! Finds the granted folder that a path lies in. The host enforces the grants; this is for
//! handles and for clear errors.

use crate::paths;
use corral_sdk::{Error, Folder, Result};
use std::fs::File;

pub struct Grants(Vec<Folder>);

/// A path inside a granted folder. Nothing need exist there.
#[derive(Clone)]
pub struct Place<'a> {
    pub folder: &'a Folder,
    /// From the folder; empty for the folder itself.
    pub relative: String,
    is_in_first_folder: bool,
}

impl Grants {
    pub fn current() -> Self {
        Self(corral_sdk::folders())
    }

    pub fn roots(&self) -> impl Iterator<Item = Place<'_>> {
        self.0.iter().enumerate().map(|(index, folder)| Place {
            folder,
            relative: String::new(),
            is_in_first_folder: index == 0,
        })
    }

    /// The place for a path, if it is granted. A relative path starts at the first folder.
    /// Of nested grants, the innermost applies.
    pub fn find(&self, typed: &str) -> Option<Place<'_>> {
        let absolute = self.absolute(typed);
        self.roots()
            .filter_map(|root| Some(root.join(paths::within(path_of(root.folder), &absolute)?)))
            .min_by_key(|place| place.relative.len())
    }

    /// Like `find`, with an error for a path that is not granted.
    pub fn locate(&self, typed: &str) -> Result<Place<'_>> {
        self.find(typed).ok_or_else(|| self.refuse(typed, false))
    }

    /// Like `locate`, for a path that is about to change.
    pub fn locate_writable(&self, typed: &str) -> Result<Place<'_>> {
        let place = self.find(typed).filter(|place| place.folder.is_writable());
        let place = place.ok_or_else(|| self.refuse(typed, true))?;
        if place.relative.is_empty() {
            let message = format!("{typed:?} is a granted folder itself; name a path inside it");
            return Err(Error::InvalidArgument(message));
        }
        Ok(place)
    }

    fn absolute(&self, typed: &str) -> String {
        paths::absolute(self.0.first().map_or("/", path_of), typed)
    }

    fn refuse(&self, typed: &str, to_write: bool) -> Error {
        // The host denies this, and so can tell the operator which line would allow it.
        let _ = File::options().read(true).write(to_write).open(self.absolute(typed));
        Error::InvalidArgument(match self.find(typed) {
            Some(place) => format!("{typed:?} is in {}, which is read-only", path_of(place.folder)),
            None if self.0.is_empty() => "no folder is granted".to_owned(),
            None => format!("{typed:?} is outside the granted folders: {}", self.names()),
        })
    }

    pub fn names(&self) -> String {
        self.0.iter().map(path_of).collect::<Vec<_>>().join(", ")
    }
}

impl Place<'_> {
    pub fn join(&self, path: &str) -> Self {
        self.with_relative(paths::join(&self.relative, path))
    }

    pub fn with_relative(&self, relative: String) -> Self {
        Self { relative, ..*self }
    }

    pub fn parent(&self) -> Self {
        let (parent, _) = self.relative.rsplit_once('/').unwrap_or_default();
        self.with_relative(parent.to_owned())
    }

    pub fn absolute(&self) -> String {
        paths::join(path_of(self.folder), &self.relative)
    }

    /// The shortest path that the tools take for this place.
    pub fn shown(&self) -> String {
        if self.is_in_first_folder && !self.relative.is_empty() {
            self.relative.clone()
        } else {
            self.absolute()
        }
    }
}

fn path_of(folder: &Folder) -> &str {
    folder.path().to_str().expect("WASI paths are Unicode")
}
