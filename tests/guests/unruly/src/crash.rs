//! Tools that end their instance, and one that shows whether it was replaced.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use corral_sdk::tool;

/// Count the calls that this instance has had.
#[tool]
pub fn count_calls() -> String {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string()
}

/// Panic with a message.
#[tool]
pub fn panic(message: &str) -> String {
    panic!("{message}")
}

/// Overflow the stack.
#[tool]
pub fn recurse() -> String {
    fn descend(depth: u64) -> u64 {
        if black_box(depth) == u64::MAX {
            return depth;
        }
        black_box(descend(depth + 1))
    }
    descend(0).to_string()
}

/// End the process.
#[tool]
pub fn exit() -> String {
    std::process::exit(1)
}
