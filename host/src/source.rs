//! Where a plugin's bytes come from.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use sha2::{Digest, Sha256};

use crate::stamp::Stamp;
use crate::text;

const LARGEST_COMPONENT: ByteSize = ByteSize::mib(256);

static BUNDLED: &[(&str, &[u8])] = &[
    ("fetch", include_bytes!("../bundled/fetch.wasm")),
    ("files", include_bytes!("../bundled/files.wasm")),
    ("memory", include_bytes!("../bundled/memory.wasm")),
    ("time", include_bytes!("../bundled/time.wasm")),
];

/// A place that holds one component.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A plugin that ships inside Corral, by name.
    Bundled(&'static str),
    /// A file, by its absolute path.
    Path(PathBuf),
}

impl Source {
    /// The bundled plugin of this name, if there is one.
    pub fn bundled(name: &str) -> Option<Self> {
        bundled_names().find(|bundled| *bundled == name).map(Self::Bundled)
    }

    /// The file that holds it, unless it is bundled.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Bundled(_) => None,
            Self::Path(path) => Some(path),
        }
    }

    /// Reads the component, refusing anything else with a word on what it is.
    pub(crate) fn read(&self) -> Result<Cow<'static, [u8]>> {
        let path = match self {
            Self::Path(path) => path,
            Self::Bundled(name) => {
                let found = BUNDLED.iter().find(|(bundled, _)| bundled == name);
                return Ok(Cow::Borrowed(found.context("no such bundled plugin")?.1));
            }
        };
        let metadata = path.metadata().with_context(|| {
            let names = text::listed(bundled_names());
            format!("cannot read {self}; a source is a .wasm file or a bundled plugin ({names})")
        })?;
        ensure!(metadata.is_file(), "{self} is not a file; name the component's .wasm file");
        ensure!(
            metadata.len() <= LARGEST_COMPONENT.as_u64(),
            "{self} is {}, and a component can be at most {LARGEST_COMPONENT}",
            ByteSize(metadata.len()),
        );
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {self}"))?;
        if let Some(what) = instead_of_component(&bytes) {
            bail!("{self} is not a WebAssembly component: it is {what}");
        }
        Ok(Cow::Owned(bytes))
    }

    /// A key that changes whenever the bytes may have, which costs no read of them.
    /// None while the file is so new that another write could leave the same times.
    pub(crate) fn stamp(&self) -> Option<String> {
        let stamp = match self {
            Self::Bundled(_) => Stamp::of(&std::env::current_exe().ok()?)?,
            Self::Path(path) => Stamp::of(path)?,
        };
        let is_settled = stamp.modified?.elapsed().ok()? > Duration::from_secs(2);
        is_settled.then(|| digest(format!("{self:?} {stamp:?}").as_bytes()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(name) => f.write_str(name),
            Self::Path(path) => path.display().fmt(f),
        }
    }
}

pub(crate) fn bundled_names() -> impl Iterator<Item = &'static str> {
    BUNDLED.iter().map(|(name, _)| *name)
}

/// SHA-256, in hexadecimal.
pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// What a file is, when it is not a component.
fn instead_of_component(bytes: &[u8]) -> Option<&'static str> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let start = start.trim_start_matches('\u{feff}').trim_start();
    Some(match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return None,
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            "a core module. Build it for wasm32-wasip2, or wrap it with `wasm-tools component new`"
        }
        [] => "empty. Build or download it again",
        _ if bytes.starts_with(&[0x1f, 0x8b]) || bytes.get(257..262) == Some(b"ustar") => {
            "an archive, such as a container image. Corral runs a single .wasm file"
        }
        _ if start.starts_with('{') && start.contains("\"schemaversion\"") => {
            "the manifest of a container image. Corral runs a single .wasm file"
        }
        _ if start.starts_with("<!doctype html") || start.contains("<html") => {
            "an HTML page. Download the file itself, not the page that shows it"
        }
        _ if start.starts_with("version https://git-lfs") => "a Git LFS pointer. Run `git lfs pull`",
        _ => "some other kind of file. Name the .wasm file that the plugin's build produced",
    })
}
