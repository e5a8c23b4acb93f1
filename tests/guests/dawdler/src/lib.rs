//! Computes and sleeps in `describe`, and reports there what it was granted.

use std::hint::black_box;
use std::time::Duration;

use corral_sdk::{folders, plugin, tool};

plugin!(tools = [grants]);

#[tool(description = dawdle())]
fn grants() -> String {
    format!("{} folders, {} variables", folders().len(), std::env::vars().count())
}

fn dawdle() -> String {
    black_box((0..1_000_000_u64).map(black_box).max());
    std::thread::sleep(Duration::from_millis(800));
    grants()
}
