//! Reading the audit log, and following it as it grows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::{Event, file};

/// The log's files, opened at one moment, the newest first.
pub fn files(folder: &Path) -> io::Result<Vec<File>> {
    // No writer rotates while this is held.
    let lock = File::open(folder.join("audit.lock")).ok();
    lock.as_ref().map(File::lock_shared).transpose()?;
    let paths = (0..).map(|age| file(folder, age)).take_while(|path| path.exists());
    paths.map(File::open).collect()
}

/// Passes on each event from the file's position, with its line, and returns how many lines were
/// damaged. A line that is still being written is left for the next read.
pub fn read_events(file: &mut File, mut on_event: impl FnMut(Event<'_>, &[u8])) -> io::Result<usize> {
    let (mut reader, mut line, mut damaged) = (BufReader::with_capacity(64 << 10, &mut *file), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        match serde_json::from_slice(&line) {
            Ok(event) => on_event(event, &line),
            Err(_) => damaged += 1,
        }
        line.clear();
    }
    file.seek_relative(-(line.len() as i64))?;
    Ok(damaged)
}

/// Goes on from where a read of the newest file ended, across rotations.
pub struct Follower {
    pub folder: PathBuf,
    pub current: Option<File>,
}

impl Follower {
    pub fn read_new(&mut self, mut on_event: impl FnMut(Event<'_>, &[u8])) -> io::Result<()> {
        let identity = |file: &File| Handle::from_file(file.try_clone()?);
        let current = self.current.as_ref().map(identity).transpose()?;
        let mut newer = files(&self.folder)?;
        newer.truncate(newer.iter().position(|file| identity(file).ok() == current).unwrap_or(newer.len()));
        for mut file in self.current.take().into_iter().chain(newer.into_iter().rev()) {
            read_events(&mut file, &mut on_event)?;
            self.current = Some(file);
        }
        Ok(())
    }
}
