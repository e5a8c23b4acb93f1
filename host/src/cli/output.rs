//! What a command prints.

use std::io::Write;

use anyhow::{Context, Result};

/// Returns false if nobody reads any more, as when the output is piped to `head`.
pub fn write(bytes: &[u8]) -> Result<bool> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write the result"),
    }
}
