//! What plugin authors use: `corral new`, `build`, `test` and `check`.

mod build;
mod cases;
mod component;
mod expect;
mod kit;
mod link;
mod project;
mod review;
mod testing;
mod toolchain;
mod tree;

pub use build::{build, watch};
pub use project::{Language, Project};
pub use review::{Review, review};
pub use testing::{Report, Suite};

use crate::home::Home;
use crate::runtime::Compiler;

/// The folder in the cache that holds toolchains.
pub const TOOLS: &str = "tools";

/// Where Corral's files are, and what compiles components.
pub struct Workshop {
    pub home: Home,
    pub compiler: Compiler,
}

/// Tells the author what is happening.
fn step(message: impl std::fmt::Display) {
    eprintln!("==> {}", crate::text::one_line(&message.to_string()));
}
