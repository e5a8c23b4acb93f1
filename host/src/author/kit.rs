//! The SDKs, templates and contract that ship inside Corral, so that a project needs no published package.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::project::Language;
use super::tree;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

const TEMPLATE: &str = "template/";

/// Contents by relative path.
pub type Files = BTreeMap<String, Cow<'static, [u8]>>;

/// The files under `folder` of the host's package. `CORRAL_KIT` names a checkout's `host` folder to
/// read them from, so that work on an SDK needs no rebuild of Corral.
fn under(folder: &str) -> Result<Files> {
    let files: Vec<(String, Cow<'static, [u8]>)> = match std::env::var_os("CORRAL_KIT") {
        None => {
            let inside = |(path, bytes): &(&str, &'static [u8])| {
                Some((path.strip_prefix(folder)?.into(), Cow::from(*bytes)))
            };
            FILES.iter().filter_map(inside).collect()
        }
        Some(checkout) => {
            let root = Path::new(&checkout).join(folder);
            let read = |name: String| Ok((name.clone(), std::fs::read(root.join(name))?.into()));
            let files = tree::source_files(&root).and_then(|names| names.into_iter().map(read).collect());
            files.with_context(|| format!("cannot read {} of CORRAL_KIT", root.display()))?
        }
    };
    // Cargo leaves a folder that has a `Cargo.toml` out of a package, so those carry a suffix.
    Ok(files
        .into_iter()
        .map(|(path, bytes)| (path.strip_suffix(".in").unwrap_or(&path).to_owned(), bytes))
        .collect())
}

/// A language's SDK, with the contract in its `wit` folder.
pub fn sdk(language: Language) -> Result<Files> {
    let mut files = under(&format!("kit/{}/", language.id()))?;
    files.retain(|path, _| !path.starts_with(TEMPLATE) && !path.starts_with("tests/"));
    files.extend(under("wit/")?.into_iter().map(|(path, bytes)| (format!("wit/{path}"), bytes)));
    Ok(files)
}

/// The files of a new project called `name`.
pub fn template(language: Language, name: &str) -> Result<Files> {
    let named = |(path, bytes): (String, Cow<'_, [u8]>)| {
        Ok((path, str::from_utf8(&bytes)?.replace("PLUGIN-NAME", name).into_bytes().into()))
    };
    under(&format!("kit/{}/{TEMPLATE}", language.id()))?.into_iter().map(named).collect()
}

/// Writes those of `files` that differ. Tools rebuild whatever has a new time.
pub fn write(folder: &Path, files: &Files) -> Result<()> {
    for (name, bytes) in files {
        let path = folder.join(name);
        if std::fs::read(&path).is_ok_and(|old| old == **bytes) {
            continue;
        }
        let write = || {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| std::fs::write(&path, bytes))
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
