//! Telling that a file has changed without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    /// The device, the inode and the time of its last change, which no program can set back.
    identity: (u64, u64, i64, i64),
}

impl Stamp {
    /// None if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }
}

macro_rules! stamp_from {
    ($metadata:ty, $unix:path, $to_std:expr) => {
        impl From<&$metadata> for Stamp {
            fn from(metadata: &$metadata) -> Self {
                #[cfg(unix)]
                let identity = {
                    use $unix;
                    (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
                };
                #[cfg(not(unix))]
                let identity = Default::default();
                Self { length: metadata.len(), modified: metadata.modified().ok().map($to_std), identity }
            }
        }
    };
}

stamp_from!(Metadata, std::os::unix::fs::MetadataExt, std::convert::identity);
stamp_from!(cap_std::fs::Metadata, cap_std::fs::MetadataExt, cap_std::time::SystemTime::into_std);
