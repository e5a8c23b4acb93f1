//! Lists the files of `kit/` and `wit/`, which the binary carries for `corral new` and `corral build`.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

#[path = "src/author/tree.rs"]
mod tree;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut list = String::from("&[\n");
    for folder in ["kit", "wit"] {
        println!("cargo::rerun-if-changed={folder}");
        for name in tree::source_files(&package.join(folder))? {
            let name = format!("{folder}/{name}");
            writeln!(list, "({name:?}, include_bytes!({:?})),", package.join(&name))?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("kit.rs"), list + "]")?)
}
