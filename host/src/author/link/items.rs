//! The functions, tables, memories and globals that are being linked.

use anyhow::{Context, Result};
use wasm_encoder::reencode;
use wasmparser::ExternalKind as Kind;

pub type Index = Result<u32, reencode::Error>;

/// Where a function, table, memory or global comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// A function that the component defines, by its new index there.
    Canonical(u32),
    /// By its place among the linked module's definitions of that kind.
    Linked(Kind, u32),
}

/// What each index of a module or component stands for.
#[derive(Default)]
pub struct Spaces([Vec<Item>; 4]);

impl Spaces {
    pub fn of(&mut self, kind: Kind) -> Result<&mut Vec<Item>> {
        self.0.get_mut(kind as usize).with_context(|| format!("an item is of the kind {kind:?}"))
    }

    pub fn get(&self, kind: Kind, index: u32) -> Item {
        self.0[kind as usize][index as usize]
    }
}

impl Item {
    pub fn kind(self) -> Kind {
        match self {
            Self::Canonical(_) => Kind::Func,
            Self::Linked(kind, _) => kind,
        }
    }

    /// Its index in the linked module, where imported functions come first.
    pub fn index(self, import_count: u32) -> u32 {
        match self {
            Self::Linked(Kind::Func, index) => import_count + index,
            Self::Canonical(index) | Self::Linked(_, index) => index,
        }
    }
}

pub fn next(counts: &mut [u32; 4], kind: Kind) -> u32 {
    counts[kind as usize] += 1;
    counts[kind as usize] - 1
}
