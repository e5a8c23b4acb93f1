//! A tool and a prompt that are both named `search`. It owns no URIs, so it can be loaded twice.

use corral_sdk::{plugin, prompt, tool};

plugin!(tools = [search], prompts = [search_prompt]);

/// Pretend to search.
#[tool(read_only)]
fn search(query: &str) -> String {
    format!("found {query}")
}

/// Ask for a search.
#[prompt(name = "search")]
fn search_prompt(query: String) -> String {
    format!("Search for {query}.")
}
