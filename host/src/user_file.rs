//! Editing a text file that belongs to the user, and leaving it as they saved it.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::platform;

const BOM: &str = "\u{feff}";

pub struct UserFile {
    pub path: PathBuf,
    /// With no BOM, and LF at the ends of lines. Empty if there is no such file.
    pub text: String,
    /// As it was saved.
    saved: Option<String>,
}

/// New contents that are on disk, and not yet in place.
pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

/// The text of a file that is only read, without its BOM.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches(BOM).to_owned())
}

impl UserFile {
    pub fn read(path: &Path) -> Result<Self> {
        let saved = match std::fs::read_to_string(path) {
            Ok(saved) => Some(saved),
            Err(error) => match error.kind() {
                ErrorKind::NotFound => None,
                ErrorKind::InvalidData => bail!("{} is not UTF-8 text; save it as UTF-8", path.display()),
                _ => bail!("cannot read {}: {error}", path.display()),
            },
        };
        let text = saved.as_deref().unwrap_or_default().trim_start_matches(BOM).replace("\r\n", "\n");
        Ok(Self { path: std::path::absolute(path)?, text, saved })
    }

    pub fn exists(&self) -> bool {
        self.saved.is_some()
    }

    /// Does all that a full disk could stop. The file keeps its BOM, line ends and permissions, and a
    /// link stays a link. A new file is private.
    pub fn stage(&self, text: &str) -> Result<Staged> {
        let saved = self.saved.as_deref().unwrap_or_default();
        let bom = if saved.starts_with(BOM) { BOM } else { "" };
        let text = text.replace('\n', if saved.contains("\r\n") { "\r\n" } else { "\n" });
        let stage = || {
            let is_there = self.path.symlink_metadata().is_ok();
            let target = if is_there { dunce::canonicalize(&self.path)? } else { self.path.clone() };
            let folder = target.parent().context("the path has no folder")?;
            std::fs::create_dir_all(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            if let Ok(old) = target.metadata() {
                file.as_file().set_permissions(old.permissions())?;
                platform::keep_owner(file.as_file(), &old);
            }
            file.as_file_mut().write_all(format!("{bom}{text}").as_bytes())?;
            file.as_file().sync_all()?;
            anyhow::Ok(Staged { file, target })
        };
        stage().with_context(|| format!("cannot write {}, which is left as it was", self.path.display()))
    }
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        let Self { file, target } = self;
        file.persist(&target).map(drop).with_context(|| format!("cannot replace {}", target.display()))
    }
}
