//! An echo that first reads a file and makes an HTTP request. The benchmark calls it.

use std::{env, fs};

use corral_sdk::{Error, Result, http, plugin, tool};

plugin!(tools = [echo]);

/// Return the text unchanged, if the file at `$FILE` and the page at `$URL` are the same.
#[tool(read_only)]
fn echo(text: String) -> Result<String> {
    let file = fs::read(env::var("FILE")?)?;
    let page = http::get(&env::var("URL")?).send()?.error_for_status()?.bytes()?;
    if file == page { Ok(text) } else { Err(Error::failed("the file and the page differ")) }
}
