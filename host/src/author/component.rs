//! What C's and Go's own toolchains lack: bindings to the contract, and the step from module to component.

use std::path::Path;

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding};

use super::kit::Files;

fn world(wit: &Path) -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(wit)?;
    let world = resolve.select_world(&[package], Some("sdk"))?;
    Ok((resolve, world))
}

/// `generated/sdk.h` and `generated/sdk.c`.
pub fn c_bindings(wit: &Path) -> Result<Files> {
    let (mut resolve, world) = world(wit)?;
    let mut files = wit_bindgen_core::Files::default();
    let options = wit_bindgen_c::Opts { no_object_file: true, ..Default::default() };
    options.build().generate(&mut resolve, world, &mut files)?;
    // Only the object file defines this symbol, and `wrap` adds what that file would.
    let is_kept = |line: &&str| !line.contains("__component_type_object_force_link");
    let cleaned = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        text.split_inclusive("\n\n").filter(is_kept).collect::<String>().into_bytes()
    };
    Ok(files.iter().map(|(name, text)| (format!("generated/{name}"), cleaned(text).into())).collect())
}

/// Makes a component of a WASI 0.1 module. A component is returned as it is.
pub fn wrap(mut module: Vec<u8>, wit: &Path) -> Result<Vec<u8>> {
    if !module.starts_with(b"\0asm\x01\0\0\0") {
        return Ok(module);
    }
    let (resolve, world) = world(wit)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|encoder| {
            encoder
                .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
                .encode()
        })
        .context("the module does not fit the plugin contract")
}
