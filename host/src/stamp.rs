//! Telling that a file has changed without reading it.

use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::Metadata;

use crate::platform::{self, FileVersion};

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    version: FileVersion,
}

impl Stamp {
    /// None if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self::from(&Metadata::from_just_metadata(path.metadata().ok()?)))
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().map(|time| time.into_std());
        Self { length: metadata.len(), modified, version: platform::file_version(metadata) }
    }
}
