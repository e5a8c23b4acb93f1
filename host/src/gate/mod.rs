//! The one way to a plugin. Every request passes here, whichever interface it came by.

mod prompts;
mod request;
mod resources;
mod tools;

use std::path::PathBuf;

use anyhow::Result;

pub use request::{Caller, Request};

use crate::catalog::{Catalog, Prompt, Tool};
use crate::config::Config;
use crate::home::Home;

/// A running Corral: the configured plugins, behind every check.
pub struct Gate {
    catalog: Catalog,
    long_pages: resources::LongPages,
}

impl Gate {
    /// Loads no plugin yet. `compiler` is the path of a `corral` binary of this version, which
    /// compiles each new component in a process of its own.
    pub fn new(config: Config, home: &Home, compiler: PathBuf) -> Result<Self> {
        Ok(Self { catalog: Catalog::new(config, home, compiler)?, long_pages: Default::default() })
    }

    /// Loads every plugin and logs what is wrong with any. It returns false if all of them failed.
    pub async fn load_all(&self) -> bool {
        self.catalog.all::<Tool>().await;
        self.catalog.all::<Prompt>().await;
        self.catalog.owners().await.report_clashes();
        self.catalog.is_empty() || !self.catalog.plugins().await.is_empty()
    }
}
