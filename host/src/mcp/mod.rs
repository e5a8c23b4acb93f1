//! MCP, for clients of every revision. Nothing outside this module knows which one a client speaks.

mod codec;
mod errors;
mod handler;
mod stdio;

pub use stdio::serve_stdio;

/// The size of the largest message that a client may send.
const LARGEST_MESSAGE: usize = 16 << 20;
