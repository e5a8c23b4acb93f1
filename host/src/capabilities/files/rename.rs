//! Moving a file or a folder.

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::OpenOptions;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Fd;
use super::checks::refuse;
use super::resolve::Found;
use crate::capabilities::{Denial, Sandbox};
use crate::platform;

impl Sandbox {
    pub(super) fn rename(&self, fd: &Fd, path: &str, new_fd: &Fd, new_path: &str) -> FsResult<()> {
        let (from_mount, from) = self.find_entry(fd, path)?;
        let (to_mount, to) = self.find_entry(new_fd, new_path)?;
        let moved = from.metadata.as_ref().ok_or(ErrorCode::NoEntry)?;
        let why = if !moved.is_file() && !moved.is_dir() {
            "it is a link or a special file"
        } else if from_mount.rules.pins(&from.position) || to_mount.rules.pins(&to.position) {
            "that could expose or create a hidden or protected file"
        } else {
            keep_permissions(&from, &to)?;
            return Ok(from.parent.rename(from.name(), &to.parent, to.name())?);
        };
        let (from, to) = (from_mount.guest_path_of(&from.names), to_mount.guest_path_of(&to.names));
        Err(refuse(&self.scope, Denial::of(format!("moving {from} to {to}: {why}"))))
    }
}

/// Saving a file atomically means renaming a new one over it, and WASI cannot set permissions.
/// Without this, every such save would make a private file public and a script unrunnable.
fn keep_permissions(from: &Found, to: &Found) -> std::io::Result<()> {
    match (&from.metadata, &to.metadata) {
        (Some(new), Some(old))
            if new.is_file() && old.is_file() && new.permissions() != old.permissions() =>
        {
            let file = from
                .parent
                .open_with(from.name(), OpenOptions::new().read(true).follow(FollowSymlinks::No))?;
            file.set_permissions(platform::plain_permissions(old.permissions()))
        }
        _ => Ok(()),
    }
}
