//! Appending to the audit log, in batches and from a thread of its own.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};

use super::{Event, file};
use crate::config::AuditConfig;
use crate::{home, platform};

const FLUSH_AFTER: Duration = Duration::from_millis(200);
/// A batch this large is written without waiting for more.
const FULL_BATCH: usize = 128 << 10;
/// With this much unwritten, the disk is failing or stuck, and no more requests are taken.
const MOST_UNWRITTEN: usize = 16 << 20;

pub struct Log {
    folder: PathBuf,
    config: AuditConfig,
    unwritten: Mutex<Vec<u8>>,
    wake: Condvar,
    /// The lines that are being written, or that could not be. Holding it keeps batches in order.
    batch: Mutex<Vec<u8>>,
}

impl Log {
    /// Fails now if the log cannot be written.
    pub fn open(folder: &Path, config: AuditConfig) -> Result<Arc<Self>> {
        home::create_private_dir(folder)?;
        open_private(&file(folder, 0)).with_context(|| {
            let path = file(folder, 0);
            format!("cannot write {}; fix that, or write `enabled = false` under [audit]", path.display())
        })?;
        let log = Arc::new(Self {
            folder: folder.to_owned(),
            config,
            unwritten: Mutex::default(),
            wake: Condvar::new(),
            batch: Mutex::default(),
        });
        let writer = Arc::downgrade(&log);
        std::thread::Builder::new().name("corral-audit".into()).spawn(move || {
            while let Some(log) = writer.upgrade() {
                log.wait_for_batch();
                log.flush();
            }
        })?;
        Ok(log)
    }

    pub fn has_room(&self) -> bool {
        self.unwritten.lock().len() < MOST_UNWRITTEN
    }

    pub fn record(&self, event: &Event<'_>) {
        let mut line = Vec::with_capacity(512);
        if serde_json::to_writer(&mut line, event).is_ok() {
            line.push(b'\n');
            let mut unwritten = self.unwritten.lock();
            let before = unwritten.len();
            unwritten.extend(line);
            if before == 0 || (before < FULL_BATCH && unwritten.len() >= FULL_BATCH) {
                self.wake.notify_one();
            }
        }
    }

    fn wait_for_batch(&self) {
        let is_failing = !self.batch.lock().is_empty();
        let mut unwritten = self.unwritten.lock();
        if unwritten.is_empty() && !is_failing {
            self.wake.wait_for(&mut unwritten, Duration::from_secs(60));
        }
        if is_failing || unwritten.len() < FULL_BATCH {
            self.wake.wait_for(&mut unwritten, FLUSH_AFTER);
        }
    }

    /// Writes all that has been recorded. What cannot be written is kept for the next try.
    pub fn flush(&self) {
        let mut batch = self.batch.lock();
        let was_failing = !batch.is_empty();
        if was_failing && self.append(&mut batch).is_err() {
            return;
        }
        std::mem::swap(&mut *batch, &mut *self.unwritten.lock());
        if let Err(error) = self.append(&mut batch) {
            tracing::error!(
                "cannot write {}: {error}. Requests will be refused if this goes on",
                file(&self.folder, 0).display()
            );
        }
    }

    fn append(&self, batch: &mut Vec<u8>) -> io::Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        // The log itself is renamed, so its lock is a file of its own. Closing it unlocks it.
        let lock = open_private(&self.folder.join("audit.lock"))?;
        lock.lock()?;
        if file(&self.folder, 0).metadata().is_ok_and(|log| log.len() >= self.config.rotate_at) {
            self.rotate()?;
        }
        let mut log = open_private(&file(&self.folder, 0))?;
        let length = end_last_line(&mut log)?;
        log.write_all(batch).inspect_err(|_| _ = log.set_len(length))?;
        batch.clear();
        batch.shrink_to(2 * FULL_BATCH);
        Ok(())
    }

    fn rotate(&self) -> io::Result<()> {
        let existing = (0..u32::from(self.config.keep.get()))
            .take_while(|age| file(&self.folder, *age).exists())
            .count();
        (0..existing as u32)
            .rev()
            .try_for_each(|age| std::fs::rename(file(&self.folder, age), file(&self.folder, age + 1)))
    }
}

/// A process that was killed while it wrote may have left half a line. Returns the file's length.
fn end_last_line(log: &mut File) -> io::Result<u64> {
    let mut last = *b"\n";
    if log.metadata()?.len() > 0 {
        log.seek(SeekFrom::End(-1))?;
        log.read_exact(&mut last)?;
    }
    if last != *b"\n" {
        log.write_all(b"\n")?;
    }
    Ok(log.metadata()?.len())
}

fn open_private(path: &Path) -> io::Result<File> {
    platform::private_file().read(true).append(true).create(true).open(path)
}
