//! The folders that the operator granted.

use std::path::{Path, PathBuf};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags};

/// A granted folder. `std::fs` works on paths inside it.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    descriptor: Descriptor,
}

/// The granted folders, in the host's order.
pub fn folders() -> Vec<Folder> {
    let preopens = preopens::get_directories().into_iter();
    preopens
        // The host adds an empty `/` with no flags, to hear of paths that are in no grant.
        .filter(|(descriptor, path)| {
            path != "/" || descriptor.get_flags().is_ok_and(|flags| !flags.is_empty())
        })
        .map(|(descriptor, path)| Folder { path: path.into(), descriptor })
        .collect()
}

impl Folder {
    /// Where the plugin sees it: at its own absolute path, or at the `as` path of its grant.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this call may change it. A read-only call can change no folder.
    pub fn is_writable(&self) -> bool {
        let flags = self.descriptor.get_flags();
        flags.is_ok_and(|flags| flags.contains(DescriptorFlags::MUTATE_DIRECTORY))
    }

    /// Its WASI handle, which can do a job in fewer host calls than `std::fs` makes.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }
}
