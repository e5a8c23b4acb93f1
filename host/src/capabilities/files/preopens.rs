//! The folders that an instance starts with.

use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::{FsPerms, OpenMode};

use super::Fd;
use super::checks::Place;
use crate::capabilities::Sandbox;

/// The preopened `/`, which holds nothing. A C library fails a path that no preopen covers without
/// asking the host, which could then not say what to grant.
pub struct Ungranted;

impl Sandbox {
    pub(super) fn push_folder(&mut self, folder: cap_std::fs::Dir) -> FsResult<Fd> {
        let dir = Dir::new(folder.into_std_file(), FsPerms::ReadWrite, OpenMode::READ, true);
        Ok(self.table.push(Descriptor::Dir(dir))?)
    }
}

impl preopens::Host for Sandbox {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let grants = self.scope.grants.clone();
        let mut opened = Vec::new();
        for mount in &grants.folders.0 {
            let open = self.scope.descriptor();
            wasmtime::ensure!(open.is_some(), "too many open files");
            let fd = self.push_folder(mount.root.try_clone()?)?;
            let rule = mount.rules.at_root(&mount.host_path).rule().map(|rule| (rule, Vec::new()));
            let place = Place { mount: mount.clone(), names: Vec::new(), rule, _open: open };
            self.files.0.insert(fd.rep(), Arc::new(place));
            opened.push((fd, mount.guest_path.clone()));
        }
        if grants.folders.guest_paths().all(|path| path != "/") {
            opened.push((Resource::new_own(self.table.push(Ungranted)?.rep()), "/".into()));
        }
        Ok(opened)
    }
}
