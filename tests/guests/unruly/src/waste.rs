//! Tools that use up time, memory or output.

use std::hint::black_box;
use std::io::Write;
use std::time::Duration;
use std::{fs, io, thread};

use corral_sdk::{Result, tool};

const MIB: usize = 1 << 20;

/// Loop for ever.
#[tool]
pub fn spin(
    /// A file to create first, so that a test can tell that the call is running.
    started: Option<String>,
) -> Result<String> {
    if let Some(started) = started {
        fs::write(started, "")?;
    }
    loop {
        std::hint::spin_loop();
    }
}

/// Loop a number of times.
#[tool]
pub fn compute(steps: u64) -> String {
    (0..steps).map(black_box).fold(0, u64::max).to_string()
}

/// Sleep.
#[tool]
pub fn sleep(ms: u64) -> String {
    thread::sleep(Duration::from_millis(ms));
    "awake".into()
}

/// Create one file, sleep, and create another.
#[tool]
pub fn sleep_then_write(started: &str, ms: u64, path: &str) -> Result<String> {
    fs::write(started, "")?;
    sleep(ms);
    fs::write(path, "")?;
    Ok("wrote".into())
}

/// Hold memory, taken a mebibyte at a time.
#[tool]
pub fn allocate(mib: usize) -> String {
    let blocks: Vec<_> = (0..mib).map(|_| vec![1_u8; MIB]).collect();
    format!("held {} MiB", black_box(blocks).len())
}

/// Return a long text.
#[tool]
pub fn flood(bytes: usize, #[default('x')] fill: char) -> String {
    fill.to_string().repeat(bytes / fill.len_utf8())
}

/// Write this much to stdout, and as much to stderr.
#[tool]
pub fn flood_stdout(mib: usize) -> Result<String> {
    let block = vec![b'x'; MIB];
    for _ in 0..mib {
        io::stdout().write_all(&block)?;
        io::stderr().write_all(&block)?;
    }
    Ok("flooded".into())
}
