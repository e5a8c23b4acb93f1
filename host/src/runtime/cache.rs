//! Compiled code and descriptions on disk, by the digest of their component.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{home, platform};

/// Raised whenever a cached description would read differently.
const DESCRIPTIONS: &str = concat!("descriptions-", env!("CARGO_PKG_VERSION"), "-1");

const CODE: &str = "code-";
const DIGESTS: &str = "digests";

/// The folders in the cache whose files this version can use, each named after its digest.
pub fn folders_in_use() -> Result<Vec<String>> {
    let engines = super::engine::all()?;
    Ok(engines
        .iter()
        .map(|engine| format!("{CODE}{}", super::engine::key(engine)))
        .chain([DESCRIPTIONS.into()])
        .collect())
}

/// Whether this version or another keeps here what it can work out again.
pub fn is_cache_folder(name: &str) -> bool {
    name.starts_with(CODE) || name.starts_with("descriptions-") || name == DIGESTS
}

pub struct Cache(PathBuf);

impl Cache {
    /// Refuses a folder that someone else could put native code in.
    pub fn open(folder: &Path) -> Result<Self> {
        home::create_private_dir(folder)?;
        anyhow::ensure!(
            !platform::others_can_write(&folder.metadata()?),
            "other users can write to {}, which holds native code; delete it, and Corral will make a private one",
            folder.display(),
        );
        Ok(Self(folder.to_owned()))
    }

    pub fn code(&self, engine: &str, digest: &str) -> PathBuf {
        self.0.join(format!("{CODE}{engine}")).join(format!("{digest}.cwasm"))
    }

    pub fn description(&self, digest: &str) -> Entry {
        Entry(self.0.join(DESCRIPTIONS).join(format!("{digest}.json")))
    }

    /// The digest of a file that has not changed since it was last hashed.
    pub fn digest(&self, stamp: &str) -> Entry {
        Entry(self.0.join(DIGESTS).join(stamp))
    }
}

/// A value that is worked out again if it is missing or damaged.
pub struct Entry(PathBuf);

impl Entry {
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        home::write_private(&self.0, &serde_json::to_vec(value)?)
    }
}
