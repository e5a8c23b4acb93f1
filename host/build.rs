//! Lists the files that the binary carries, and has the linker lay it out for a quick start.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

#[path = "src/author/tree.rs"]
mod tree;

fn main() -> Result<(), Box<dyn Error>> {
    let (package, out) =
        (PathBuf::from(env::var("CARGO_MANIFEST_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    list_kit(&package, &out)?;
    // Not every linker reads scripts, so one that the user chose is left alone.
    let has_own_linker =
        env::var("RUSTC_LINKER").is_ok() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    if [env::var("HOST")?, env::var("TARGET")?] == ["x86_64-unknown-linux-gnu"; 2] && !has_own_linker {
        order_code(&package, &out)?;
        pack_relocations();
    }
    Ok(())
}

/// The files of `kit/` and `wit/`, for `corral new` and `corral build`.
fn list_kit(package: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut list = String::from("&[\n");
    for folder in ["kit", "wit"] {
        println!("cargo::rerun-if-changed={folder}");
        for name in tree::source_files(&package.join(folder))? {
            let name = format!("{folder}/{name}");
            writeln!(list, "({name:?}, include_bytes!({:?})),", package.join(&name))?;
        }
    }
    Ok(fs::write(out.join("kit.rs"), list + "]")?)
}

/// Linux maps code 64 KiB at a time, so scattered functions cost many page faults and much memory.
fn order_code(package: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    // What `startup/record` cannot see: valgrind has no room for the pool, and no SHA instructions.
    const UNRECORDED: [&str; 3] = ["_ZN8wasmtime*7pooling", "_ZN8wasmtime7runtime2vm3cow", "_ZN4sha2"];
    println!("cargo::rerun-if-changed=startup/functions.txt");
    let recorded = fs::read_to_string(package.join("startup/functions.txt"))?;
    let sections: String = recorded
        .lines()
        .chain(UNRECORDED)
        .map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"))
        .collect();
    let script = out.join("startup.ld");
    fs::write(&script, format!("SECTIONS {{ .text.startup : {{ *({sections}) }} }} INSERT BEFORE .text;"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}

/// That saves reading 2 MB at each start, but needs glibc 2.36.
fn pack_relocations() {
    let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|said| said.stdout);
    let minor = |said: Vec<u8>| String::from_utf8(said).ok()?.trim().split('.').nth(1)?.parse().ok();
    if glibc.ok().and_then(minor) >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
