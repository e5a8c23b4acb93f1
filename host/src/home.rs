//! Where Corral keeps its own files, and how it writes them.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform;

/// Corral's own folders. No plugin can reach them, whatever it is granted.
#[derive(Clone, Debug)]
pub struct Home {
    /// Holds the default `corral.toml`.
    pub config: PathBuf,
    /// Holds compiled code and descriptions. It can be deleted at any time.
    pub cache: PathBuf,
    /// Holds what must be kept.
    pub state: PathBuf,
}

impl Home {
    /// `$CORRAL_HOME` if it is set, else the platform's folders.
    pub fn from_env() -> Result<Self> {
        if let Some(root) = path_from_env("CORRAL_HOME") {
            return Ok(Self::under(&std::path::absolute(root)?));
        }
        let corral = |base: Option<PathBuf>| {
            let base = base.context("cannot find your home folder; set CORRAL_HOME to a folder")?;
            anyhow::Ok(base.join("corral"))
        };
        Ok(Self {
            config: corral(dirs::config_dir())?,
            cache: corral(dirs::cache_dir())?,
            state: corral(dirs::data_local_dir())?,
        })
    }

    /// Everything under one folder.
    pub fn under(root: &Path) -> Self {
        Self { config: root.to_owned(), cache: root.join("cache"), state: root.to_owned() }
    }

    /// The config that is used when none is named.
    pub fn default_config(&self) -> PathBuf {
        self.config.join("corral.toml")
    }
}

/// An empty variable counts as unset.
pub(crate) fn path_from_env(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Makes a folder, and any missing parents, that only this user can enter.
pub(crate) fn make_private_dir(path: &Path) -> Result<()> {
    let mut builder = platform::private_folder();
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Like [`make_private_dir`], for one of Corral's own folders.
pub(crate) fn create_private_dir(path: &Path) -> Result<()> {
    make_private_dir(path).map_err(|why| anyhow::anyhow!("{why:#}; set CORRAL_HOME to a writable folder"))
}

/// Writes a file that only this user can read. Others see all of it or none of it.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        staged(path, bytes)?.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`write_private`], but a file that is already there is left as it is.
pub(crate) fn create_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let create = || match staged(path, bytes)?.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failed.into()),
        _ => anyhow::Ok(()),
    };
    if path.exists() { Ok(()) } else { create().with_context(|| format!("cannot create {}", path.display())) }
}

/// A private temporary file beside `path`, with `bytes` on disk.
pub(crate) fn staged(path: &Path, bytes: &[u8]) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().context("the path has no folder")?;
    create_private_dir(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file)
}
