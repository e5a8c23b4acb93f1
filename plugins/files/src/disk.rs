//! File operations, directly on WASI. Each host call is costly, and `std::fs` makes several more
//! than it needs: one for every entry of a folder, for instance.

use crate::grants::Place;
use corral_sdk::wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};
use corral_sdk::wasip2::random::insecure::get_insecure_random_u64;
use corral_sdk::{Error, Result};
use std::io::{self, BufRead, Read};

pub use corral_sdk::wasip2::filesystem::types::{DescriptorType as Kind, DirectoryEntry};

/// The most that the host returns from one read.
const CHUNK_BYTES: usize = 64 << 10;
const MAX_LINKS: usize = 16;

impl Place<'_> {
    fn base(&self) -> &Descriptor {
        self.folder.descriptor()
    }

    fn wasi_path(&self) -> &str {
        if self.relative.is_empty() { "." } else { &self.relative }
    }

    fn open(&self, how: OpenFlags, access: DescriptorFlags) -> Result<Descriptor, ErrorCode> {
        self.base().open_at(PathFlags::SYMLINK_FOLLOW, self.wasi_path(), how, access)
    }

    /// What is here, after following links.
    pub fn kind(&self) -> Result<Kind> {
        let stat = self.base().stat_at(PathFlags::SYMLINK_FOLLOW, self.wasi_path());
        Ok(stat.map_err(|code| self.explain("open", code))?.type_)
    }

    /// What is here, if anything, without following a link.
    pub fn own_kind(&self) -> Option<Kind> {
        let stat = self.base().stat_at(PathFlags::empty(), self.wasi_path());
        stat.ok().map(|stat| stat.type_)
    }

    /// A folder's entries, sorted by name.
    pub fn entries(&self) -> Result<Vec<DirectoryEntry>> {
        let folder = self.open(OpenFlags::DIRECTORY, DescriptorFlags::READ);
        let stream = folder.and_then(|folder| folder.read_directory());
        let stream = stream.map_err(|code| self.explain("list", code))?;
        let mut entries = Vec::new();
        loop {
            match stream.read_directory_entry() {
                Ok(Some(entry)) => entries.push(entry),
                Ok(None) => break,
                // A name that is not Unicode, or a file that has just gone.
                Err(ErrorCode::IllegalByteSequence | ErrorCode::NoEntry) => {}
                Err(code) => return Err(self.explain("list", code)),
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Opens a file and reads its first chunk.
    pub fn reader(&self) -> Result<Reader> {
        let file = self.open(OpenFlags::empty(), DescriptorFlags::READ);
        let file = file.map_err(|code| self.explain("read", code))?;
        let (chunk, is_at_end) = file.read(CHUNK_BYTES as u64, 0).map_err(|code| match code {
            ErrorCode::BadDescriptor => self.explain("read", ErrorCode::IsDirectory),
            code => self.explain("read", code),
        })?;
        Ok(Reader { file, offset: chunk.len() as u64, chunk: io::Cursor::new(chunk), is_at_end })
    }

    /// A whole file, unless it is larger than `limit`.
    pub fn read_all(&self, limit: usize) -> Result<Vec<u8>> {
        self.reader()?.into_bytes(limit)?.ok_or_else(|| {
            let (path, mebibytes) = (self.shown(), limit >> 20);
            Error::Failed(format!(
                "{path} is larger than {mebibytes} MiB; text that large can only be read in ranges"
            ))
        })
    }

    /// Replaces a file in one step, so that nobody ever sees half of it.
    pub fn write_atomically(&self, bytes: &[u8]) -> Result<()> {
        let target = self.behind_links()?;
        let name = format!(".corral-{:016x}.tmp", get_insecure_random_u64());
        let temporary = target.parent().join(&name);
        let file = temporary.open(OpenFlags::CREATE | OpenFlags::EXCLUSIVE, DescriptorFlags::WRITE);
        let file = file.map_err(|code| self.explain("write", code))?;
        let outcome = write_and_close(file, bytes).and_then(|()| temporary.rename(&target));
        outcome.map_err(|code| {
            let _ = temporary.base().unlink_file_at(temporary.wasi_path());
            self.explain("write", code)
        })
    }

    /// Renaming over a link would replace the link, not the file that it leads to.
    fn behind_links(&self) -> Result<Self> {
        let mut place = self.clone();
        for _ in 0..MAX_LINKS {
            if place.own_kind() != Some(Kind::SymbolicLink) {
                return Ok(place);
            }
            let target = place.base().readlink_at(place.wasi_path());
            match target.map_err(|code| self.explain("write", code))? {
                target if target.starts_with('/') => {
                    return Err(self.explain("write", ErrorCode::NotPermitted));
                }
                target => place = place.parent().join(&target),
            }
        }
        Err(self.explain("write", ErrorCode::Loop))
    }

    pub fn move_to(&self, target: &Place) -> Result<()> {
        let action = format!("move {} to", self.shown());
        self.rename(target).map_err(|code| target.explain(&action, code))
    }

    fn rename(&self, target: &Place) -> Result<(), ErrorCode> {
        self.base().rename_at(self.wasi_path(), target.base(), target.wasi_path())
    }

    /// Makes this folder and any that are missing above it.
    pub fn create_folders(&self) -> Result<()> {
        if self.relative.is_empty() || self.own_kind().is_some() {
            return Ok(());
        }
        self.parent().create_folders()?;
        match self.base().create_directory_at(self.wasi_path()) {
            Ok(()) | Err(ErrorCode::Exist) => Ok(()),
            Err(code) => Err(self.explain("make the folder", code)),
        }
    }

    fn explain(&self, action: &str, code: ErrorCode) -> Error {
        let (make, why): (fn(String) -> Error, _) = match code {
            ErrorCode::NoEntry => (Error::NotFound, "it does not exist; list its folder, or find it by name"),
            ErrorCode::IsDirectory => (Error::InvalidArgument, "it is a folder; list it, or name a file"),
            ErrorCode::NotDirectory => (Error::InvalidArgument, "a file is where a folder should be"),
            ErrorCode::NotEmpty => (Error::InvalidArgument, "it is a folder that is not empty"),
            ErrorCode::NameTooLong => (Error::InvalidArgument, "the name is too long"),
            ErrorCode::Invalid => (Error::InvalidArgument, "the path is not valid for that"),
            ErrorCode::Loop => (Error::Failed, "its links form a loop"),
            ErrorCode::CrossDevice => {
                (Error::Failed, "they are on different disks; read it and write a copy")
            }
            ErrorCode::Quota | ErrorCode::InsufficientSpace => {
                (Error::Failed, "the disk, or the `disk` limit, is full")
            }
            ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => (
                Error::Failed,
                "access is denied; it is protected, or a link leads outside the granted folder",
            ),
            other => (Error::Failed, other.name()),
        };
        make(format!("cannot {action} {}: {why}", self.shown()))
    }
}

fn write_and_close(file: Descriptor, bytes: &[u8]) -> Result<(), ErrorCode> {
    let mut written = 0;
    while written < bytes.len() {
        let end = bytes.len().min(written + 16 * CHUNK_BYTES);
        match file.write(&bytes[written..end], written as u64)? {
            0 => return Err(ErrorCode::Io),
            count => written += count as usize,
        }
    }
    // Otherwise a crash could leave the new name on an empty file.
    file.sync_data()
}

/// An open file.
pub struct Reader {
    file: Descriptor,
    chunk: io::Cursor<Vec<u8>>,
    offset: u64,
    is_at_end: bool,
}

impl Reader {
    /// Judges by the first chunk, so ask before reading on.
    pub fn looks_binary(&self) -> bool {
        self.chunk.get_ref().contains(&0)
    }

    /// Saves the call that would confirm the end of a small file. That holds for ordinary files,
    /// but is not promised, so never use it for bytes that will be written back.
    pub fn assume_short_read_is_end(mut self) -> Self {
        self.is_at_end |= self.chunk.get_ref().len() < CHUNK_BYTES;
        self
    }

    /// The whole file, or `None` if it is larger than `limit`.
    pub fn into_bytes(mut self, limit: usize) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = std::mem::take(&mut self.chunk).into_inner();
        while bytes.len() <= limit {
            let chunk = self.next_chunk()?;
            if chunk.is_empty() {
                return Ok(Some(bytes));
            }
            bytes.extend(chunk);
        }
        Ok(None)
    }

    fn next_chunk(&mut self) -> io::Result<Vec<u8>> {
        if self.is_at_end {
            return Ok(Vec::new());
        }
        let read = self.file.read(CHUNK_BYTES as u64, self.offset);
        let (chunk, is_at_end) =
            read.map_err(|code| io::Error::other(format!("reading failed: {}", code.name())))?;
        self.offset += chunk.len() as u64;
        self.is_at_end = is_at_end;
        Ok(chunk)
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() {
            self.chunk = io::Cursor::new(self.next_chunk()?);
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.chunk.consume(amount);
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}
