//! Compiling components, and running each call in an instance of its own, within its limits.

mod cache;
mod code;
mod compile;
mod engine;
mod instance;
mod memory;
mod plain;
mod pool;
mod program;
mod reuse;
mod runner;
mod threads;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::sync::Semaphore;

pub use cache::{folders_in_use, is_cache_folder};
pub use code::exports;
pub use compile::Compiler;
pub use plain::Function;
pub use program::{Program, Summary};
pub use runner::{Call, Runner};

use crate::config::MOST_INSTANCES;
use crate::home::Home;
use crate::platform;
use cache::Cache;
use engine::Machine;

/// What all plugins share.
pub struct Runtime {
    cache: Cache,
    compiler: Compiler,
    /// Built on a thread of its own, while the client shakes hands and descriptions load.
    machine: OnceLock<Result<Machine, String>>,
    instances: Arc<Semaphore>,
    budget: Arc<memory::Budget>,
    idle: Arc<reuse::Idle>,
    threads: threads::Threads,
}

impl Runtime {
    pub fn new(home: &Home, compiler: Compiler, memory_budget: u64) -> Result<Arc<Self>> {
        let (instances, memory_budget) = within_address_space(memory_budget);
        let idle = Arc::<reuse::Idle>::default();
        let runtime = Arc::new(Self {
            cache: Cache::open(&home.cache)?,
            compiler,
            machine: OnceLock::new(),
            instances: Arc::new(Semaphore::new(instances as usize)),
            budget: Arc::new(memory::Budget::new(memory_budget, idle.clone())),
            idle,
            threads: threads::Threads::new(),
        });
        let starting = runtime.clone();
        std::thread::Builder::new().spawn(move || drop(starting.machine()))?;
        Ok(runtime)
    }

    fn machine(&self) -> Result<&Machine> {
        let machine = self.machine.get_or_init(|| Machine::new().map_err(|error| format!("{error:#}")));
        machine.as_ref().map_err(|why| anyhow::anyhow!("cannot start the WebAssembly engine: {why}"))
    }
}

/// The number of instances and the memory budget. Under `ulimit -v`, each gets a third of what is
/// free, so that calls wait their turn and the host itself always has room.
fn within_address_space(memory_budget: u64) -> (u64, u64) {
    let third = platform::free_address_space().unwrap_or(u64::MAX) / 3;
    ((third / engine::INSTANCE_OVERHEAD).clamp(1, MOST_INSTANCES.into()), memory_budget.min(third))
}
