//! Finds the granted folder that a path lies in. The host enforces the grants; this is for
//! handles and for clear errors.

use crate::paths;
use corral_sdk::{Error, Folder, Result};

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

    /// A relative path starts at the first folder. Of nested grants, the innermost applies.
    pub fn locate(&self, typed: &str) -> Result<Place<'_>> {
        let Some(first) = self.0.first() else {
            let message = "no folder is granted; the operator can grant one under `read`";
            return Err(Error::failed(message));
        };
        let absolute = paths::absolute(path_of(first), typed);
        let candidates = self
            .roots()
            .filter_map(|root| Some(root.join(paths::within(path_of(root.folder), &absolute)?)));
        let innermost = candidates.min_by_key(|place| place.relative.len());
        innermost.ok_or_else(|| {
            let names = self.names();
            Error::InvalidArgument(format!("{typed:?} is outside the granted folders: {names}"))
        })
    }

    /// Like `locate`, for a path that is about to change.
    pub fn locate_writable(&self, typed: &str) -> Result<Place<'_>> {
        let place = self.locate(typed)?;
        if !place.folder.is_writable() {
            let folder = path_of(place.folder);
            return Err(Error::InvalidArgument(format!(
                "{typed:?} is in {folder}, which is read-only; the operator can grant it under `write`"
            )));
        }
        if place.relative.is_empty() {
            let message = format!("{typed:?} is a granted folder itself; name a path inside it");
            return Err(Error::InvalidArgument(message));
        }
        Ok(place)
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
