//! What differs between Unix and Windows, under the same names for both.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use tokio::io::{AsyncRead, AsyncWrite};

pub use system::*;

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// The device, the inode and the time of a file's last change, which no program can set back.
pub type FileVersion = (u64, u64, i64, i64);
