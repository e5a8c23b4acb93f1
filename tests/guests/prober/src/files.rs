//! Each operation on files. Most go through `std`, as a real plugin's do.

use std::fs::{self, File, OpenOptions};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use corral_sdk::{Error, Folder, Result};
use serde::Deserialize;
use wasip2::filesystem::types::{DescriptorFlags, NewTimestamp, OpenFlags, PathFlags};

const BLOCK: [u8; 4096] = [b'x'; 4096];

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum FileAction {
    Read {
        path: PathBuf,
    },
    List {
        path: PathBuf,
    },
    Stat {
        path: PathBuf,
    },
    ReadLink {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
    },
    Append {
        path: PathBuf,
    },
    Truncate {
        path: PathBuf,
    },
    SetTimes {
        path: PathBuf,
    },
    /// Sets the times through a descriptor that was opened for reading.
    SetTimesOfOpen {
        path: PathBuf,
    },
    Remove {
        path: PathBuf,
    },
    MakeFolder {
        path: PathBuf,
    },
    RemoveFolder {
        path: PathBuf,
    },
    Rename {
        path: PathBuf,
        to: PathBuf,
    },
    HardLink {
        path: PathBuf,
        to: PathBuf,
    },
    Symlink {
        path: PathBuf,
        target: String,
    },
    /// Hands `name` to the first granted folder as it is, where the C library would tidy it first.
    ReadRaw {
        name: String,
    },
    /// Uses up so much disk, at or below `path`.
    Fill {
        path: PathBuf,
        by: Filling,
        bytes: u64,
    },
    /// Opens a file many times, and closes none.
    HoldOpen {
        path: PathBuf,
        count: usize,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filling {
    Stream,
    Append,
    Write,
    SetSize,
    SparseStream,
    SparseWrite,
    Files,
    Folders,
}

impl FileAction {
    pub fn run(self) -> Result<String> {
        let now = NewTimestamp::Now;
        match self {
            Self::Read { path } => return Ok(fs::read_to_string(path)?),
            Self::List { path } => return list(&path),
            Self::Stat { path } => return Ok(fs::metadata(path)?.len().to_string()),
            Self::ReadLink { path } => return Ok(fs::read_link(path)?.display().to_string()),
            Self::ReadRaw { name } => return read_raw(&name),
            Self::Write { path } => fs::write(path, "changed")?,
            Self::Append { path } => OpenOptions::new().append(true).open(path)?.write_all(b"more")?,
            Self::Truncate { path } => OpenOptions::new().write(true).open(path)?.set_len(1)?,
            Self::SetTimes { path } => {
                let (folder, name) = locate(&path)?;
                folder.descriptor().set_times_at(PathFlags::SYMLINK_FOLLOW, &name, now, now)?;
            }
            Self::SetTimesOfOpen { path } => {
                open(&path, OpenFlags::empty(), DescriptorFlags::READ)?.set_times(now, now)?;
            }
            Self::Remove { path } => fs::remove_file(path)?,
            Self::MakeFolder { path } => fs::create_dir(path)?,
            Self::RemoveFolder { path } => fs::remove_dir(path)?,
            Self::Rename { path, to } => fs::rename(path, to)?,
            Self::HardLink { path, to } => fs::hard_link(path, to)?,
            Self::Symlink { path, target } => {
                let (folder, name) = locate(&path)?;
                folder.descriptor().symlink_at(&target, &name)?;
            }
            Self::Fill { path, by, bytes } => fill(&path, by, bytes)?,
            Self::HoldOpen { path, count } => {
                (0..count).try_for_each(|_| File::open(&path).map(std::mem::forget))?;
            }
        }
        Ok("done".into())
    }
}

fn list(path: &Path) -> Result<String> {
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names.join(" "))
}

/// The granted folder that holds `path`, and the way from there.
fn locate(path: &Path) -> Result<(Folder, String)> {
    let found = corral_sdk::folders().into_iter().find_map(|folder| {
        let name = path.strip_prefix(folder.path()).ok()?.display().to_string();
        Some((folder, name))
    });
    found.ok_or_else(|| Error::failed("no folder holds it"))
}

fn open(
    path: &Path,
    how: OpenFlags,
    flags: DescriptorFlags,
) -> Result<wasip2::filesystem::types::Descriptor> {
    let (folder, name) = locate(path)?;
    Ok(folder.descriptor().open_at(PathFlags::SYMLINK_FOLLOW, &name, how, flags)?)
}

fn read_raw(name: &str) -> Result<String> {
    let folders = corral_sdk::folders();
    let folder = folders.first().ok_or_else(|| Error::failed("no folder is granted"))?.descriptor();
    let file = folder.open_at(PathFlags::SYMLINK_FOLLOW, name, OpenFlags::empty(), DescriptorFlags::READ)?;
    Ok(String::from_utf8(file.read(4096, 0)?.0)?)
}

fn fill(path: &Path, by: Filling, bytes: u64) -> Result<()> {
    let mut offsets = (0..bytes).step_by(BLOCK.len());
    let create = || open(path, OpenFlags::CREATE, DescriptorFlags::WRITE);
    match by {
        Filling::Stream | Filling::Append => {
            let append = matches!(by, Filling::Append);
            let mut file = OpenOptions::new().create(true).write(true).append(append).open(path)?;
            offsets.try_for_each(|_| file.write_all(&BLOCK))?;
        }
        Filling::Write => {
            let file = create()?;
            offsets.try_for_each(|offset| file.write(&BLOCK, offset).map(drop))?;
        }
        Filling::SetSize => create()?.set_size(bytes)?,
        Filling::SparseStream => {
            let mut file = File::create(path)?;
            file.seek(SeekFrom::Start(bytes - 1))?;
            file.write_all(b"x")?;
        }
        Filling::SparseWrite => _ = create()?.write(b"x", bytes - 1)?,
        Filling::Files => {
            fs::create_dir(path)?;
            offsets.try_for_each(|n| File::create(path.join(n.to_string())).map(drop))?;
        }
        Filling::Folders => {
            fs::create_dir(path)?;
            offsets.try_for_each(|n| fs::create_dir(path.join(n.to_string())))?;
        }
    }
    Ok(())
}
