//! The smallest plugin. The benchmark calls it.

use corral_sdk::{plugin, tool};

plugin!(tools = [echo]);

/// Return the text unchanged.
#[tool(read_only)]
fn echo(text: String) -> String {
    text
}
