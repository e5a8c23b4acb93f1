//! Listing a folder, without what is hidden in it.

use std::sync::Arc;

use cap_fs_ext::DirExt;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
};

use super::Fd;
use super::checks::{Intent, Place};
use super::rules::{Position, Rule};
use crate::capabilities::Sandbox;

struct Listing {
    entries: cap_std::fs::ReadDir,
    place: Arc<Place>,
    position: Position,
}

impl Sandbox {
    pub(super) fn list(&mut self, fd: &Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let (mount, found) = self.find(fd, ".", true, Intent::Read)?;
        let permit = self.scope.descriptor().ok_or(ErrorCode::InsufficientMemory)?;
        let entries = found.parent.open_dir_nofollow(found.name())?.entries()?;
        let place = Arc::new(Place { mount, names: found.names, rule: None, _open: Some(permit) });
        let listing = self.table.push(Listing { entries, place, position: found.position })?;
        Ok(Resource::new_own(listing.rep()))
    }
}

impl types::HostDirectoryEntryStream for Sandbox {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&Resource::new_borrow(stream.rep()))?;
        for entry in &mut listing.entries {
            let entry = entry?;
            // WASI has no way to name a file whose name is not UTF-8.
            let Ok(name) = entry.file_name().into_string() else { continue };
            listing.place.mount.rules.enter(&mut listing.position, &name);
            let hidden = listing.position.rule().is_some_and(Rule::hides);
            listing.position.leave();
            if !hidden {
                let type_ = match entry.file_type()? {
                    kind if kind.is_file() => DescriptorType::RegularFile,
                    kind if kind.is_dir() => DescriptorType::Directory,
                    kind if kind.is_symlink() => DescriptorType::SymbolicLink,
                    _ => DescriptorType::Unknown,
                };
                return Ok(Some(DirectoryEntry { type_, name }));
            }
        }
        Ok(None)
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}
