//! A copy of a client's config, from before it is edited.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home;

/// Copies `original` to the first free name of `NAME.backup-1`, `NAME.backup-2` and so on.
/// Only this user can read the copy, since such configs hold tokens.
pub fn create(original: &Path) -> Result<PathBuf> {
    let copy_to_free_name = || {
        let mut copy = home::staged(original, &std::fs::read(original)?)?;
        let mut number = 1;
        loop {
            let path = original.with_added_extension(format!("backup-{number}"));
            match copy.persist_noclobber(&path) {
                Ok(_) => return anyhow::Ok(path),
                Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => copy = taken.file,
                Err(failed) => return Err(failed.error.into()),
            }
            number += 1;
        }
    };
    copy_to_free_name()
        .with_context(|| format!("cannot back up {}, so it was not changed", original.display()))
}
