//! Windows, where files inherit their folder's access list, and a process has no limits to set.

use std::error::Error;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;

use cap_std::fs::Permissions;
use tokio::signal::windows::{CtrlC, ctrl_c};

use super::{FileVersion, Input, Output};

pub const PROCESS_FOLDERS: &[&str] = &[];

pub fn private_folder() -> DirBuilder {
    DirBuilder::new()
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn others_can_write(_: &Metadata) -> bool {
    false
}

pub fn keep_owner(_: &File, _: &Metadata) {}

pub fn plain_permissions(permissions: Permissions) -> Permissions {
    permissions
}

pub fn file_version(_: &cap_std::fs::Metadata) -> FileVersion {
    FileVersion::default()
}

pub fn limit_this_process(_seconds: u64, _memory: u64) -> io::Result<()> {
    Ok(())
}

pub fn raise_descriptor_limit() {}

pub fn free_address_space() -> Option<u64> {
    None
}

pub fn shortage(error: &(dyn Error + 'static)) -> Option<&'static str> {
    (error.downcast_ref::<io::Error>()?.kind() == io::ErrorKind::OutOfMemory).then_some("memory")
}

pub fn lower_thread_priority() {}

pub fn standard_streams() -> io::Result<(Input, Output)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

pub struct Signals(CtrlC);

impl Signals {
    pub fn new() -> io::Result<Self> {
        ctrl_c().map(Self)
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}
