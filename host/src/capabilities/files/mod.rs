//! Granted folders: one filter around WASI's filesystem.

mod checks;
mod listing;
mod names;
mod own;
mod preopens;
mod rename;
mod resolve;
mod rules;
mod wasi;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;

pub use checks::Handles;
pub use own::OwnFiles;
pub use wasi::link;

use crate::config::Allow;
use crate::stamp::Stamp;
use rules::Rules;

type Fd = wasmtime::component::Resource<wasmtime_wasi::filesystem::Descriptor>;

/// One granted folder, held open.
struct Mount {
    guest_path: String,
    /// Has no links in it.
    host_path: PathBuf,
    writable: bool,
    root: Dir,
    rules: Arc<Rules>,
}

impl Mount {
    fn guest_path_of(&self, names: &[String]) -> String {
        match names {
            [] => self.guest_path.clone(),
            _ => format!("{}/{}", self.guest_path.trim_end_matches('/'), names.join("/")),
        }
    }
}

/// One plugin's granted folders.
#[derive(Default)]
pub struct Folders(Vec<Arc<Mount>>);

impl Folders {
    pub(super) fn open(allow: &Allow, own: Arc<OwnFiles>) -> Result<Self> {
        if allow.folders.is_empty() {
            return Ok(Self::default());
        }
        let rules = Arc::new(Rules::new(allow, own));
        let mut mounts: Vec<Arc<Mount>> = Vec::new();
        for folder in &allow.folders {
            let cannot_open = || {
                let path = folder.path.display();
                format!("cannot open the granted folder {path}; create it or correct the grant")
            };
            let host_path = dunce::canonicalize(&folder.path).with_context(cannot_open)?;
            let root = Dir::open_ambient_dir(&host_path, cap_std::ambient_authority());
            if let Some(other) = mounts.iter().find(|other| other.guest_path == folder.guest_path) {
                ensure!(
                    other.host_path == host_path,
                    "two folders are granted as {}; give one another `as`",
                    folder.guest_path,
                );
                continue;
            }
            // Grants add up: a `read` inside a `write` takes nothing away.
            let writable = allow.folders.iter().any(|other| {
                other.writable
                    && Path::new(&folder.guest_path).starts_with(&other.guest_path)
                    && dunce::canonicalize(&other.path).is_ok_and(|other| host_path.starts_with(other))
            });
            mounts.push(Arc::new(Mount {
                guest_path: folder.guest_path.clone(),
                writable,
                host_path,
                root: root.with_context(cannot_open)?,
                rules: rules.clone(),
            }));
        }
        Ok(Self(mounts))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any_writable(&self) -> bool {
        self.0.iter().any(|mount| mount.writable)
    }

    /// Whether `path`, as the plugin sees it, lies in one of them.
    pub fn contain(&self, path: &str) -> bool {
        self.guest_paths().any(|folder| Path::new(path).starts_with(folder))
    }

    /// The stamp of the file that the plugin sees at `path`. None if there is none, or it is hidden.
    pub fn stamp(&self, path: &str) -> Option<Stamp> {
        let inside = self.0.iter().filter_map(|mount| {
            Some((mount, Path::new(path).strip_prefix(&mount.guest_path).ok()?.to_str()?))
        });
        let (mount, rest) = inside.min_by_key(|(_, rest)| rest.len())?;
        resolve::resolve(mount, &[], &format!("./{rest}"), true).ok()?.metadata.as_ref().map(Stamp::from)
    }

    /// Where the plugin sees them.
    pub fn guest_paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|mount| mount.guest_path.as_str())
    }
}
