//! Paths as people write them, and as plugins see them.

use std::path::{Component, Path, PathBuf, Prefix};

use anyhow::{Context, Result, ensure};

/// Makes `typed` absolute: `~` is the home folder, and a relative path starts at `base`.
pub fn resolve(typed: &str, base: &Path) -> Result<PathBuf> {
    ensure!(!typed.is_empty(), "a path is empty; write \".\" for the current folder");
    let joined = match Path::new(typed).strip_prefix("~") {
        Ok(rest) => dirs::home_dir().context("cannot find the home folder for `~`")?.join(rest),
        Err(_) => base.join(typed),
    };
    let mut resolved = PathBuf::new();
    for component in joined.components() {
        if component == Component::ParentDir {
            // After a link, `..` is the parent of its target.
            if resolved.is_symlink() {
                resolved = dunce::canonicalize(&resolved)?;
            }
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    Ok(resolved)
}

/// The absolute path at which a plugin sees `path`: the same, with `/c` for `C:`.
pub fn as_seen_by_guest(path: &Path) -> Result<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => {
                    names.push(char::from(drive).to_lowercase().to_string());
                }
                _ => anyhow::bail!("{} has no drive letter; grant it with `as`", path.display()),
            },
            Component::Normal(name) => {
                let name = name.to_str();
                let name =
                    name.with_context(|| format!("{} is not UTF-8; grant it with `as`", path.display()))?;
                names.push(name.to_owned());
            }
            _ => {}
        }
    }
    Ok(format!("/{}", names.join("/")))
}
