//! The engine's settings, and the clock that interrupts guests.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::Result;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmFeatures};

use super::instance::State;
use crate::capabilities;
use crate::config::MOST_INSTANCES;

// What one component may be made of. The pool has this much for every instance, so a call that was
// admitted always finds room.
pub const MOST_MEMORIES: u32 = 4;
pub const MOST_TABLES: u32 = 16;
pub const MOST_CORE_INSTANCES: u32 = 256;

/// Without the pool, a memory can grow by this much before it has to be moved.
const ROOM_TO_GROW: u64 = 16 << 20;
/// What an instance then takes of the address space beside its memory: that room, its stack and two threads.
pub const INSTANCE_OVERHEAD: u64 = ROOM_TO_GROW + (6 << 20);

const TICK: Duration = Duration::from_millis(1);

/// The settings that compiled code depends on.
pub fn config() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        // Fuel does not count time in the host, so only a clock can bound the time between yields.
        .epoch_interruption(true)
        .wasm_features(WasmFeatures::THREADS | WasmFeatures::MEMORY64 | WasmFeatures::GC, false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(12))
        .generate_address_map(false)
        .native_unwind_info(cfg!(windows))
        .max_wasm_stack(1 << 20);
    config
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(MOST_INSTANCES)
        .total_stacks(MOST_INSTANCES)
        .total_memories(MOST_INSTANCES * MOST_MEMORIES)
        .total_tables(MOST_INSTANCES * MOST_TABLES)
        .total_core_instances(MOST_INSTANCES * MOST_CORE_INSTANCES)
        .max_memories_per_component(MOST_MEMORIES)
        .max_memories_per_module(MOST_MEMORIES)
        .max_tables_per_component(MOST_TABLES)
        .max_tables_per_module(MOST_TABLES)
        .max_core_instances_per_component(MOST_CORE_INSTANCES)
        .table_elements(128 << 10)
        .max_unused_warm_slots(32)
        .table_keep_resident(64 << 10);
    // Resetting just the dirty pages beats giving them back. Without the scan, all kept pages are rewritten.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(8 << 20);
    }
    pool
}

pub struct Machine {
    pub engine: Engine,
    pub linker: Linker<State>,
    /// Differs between engines that cannot run each other's code.
    pub key: String,
    pub clock: Clock,
}

impl Machine {
    pub fn new() -> Result<Self> {
        let engine = Engine::new(config().allocation_strategy(pool())).or_else(|error| {
            tracing::info!("serving more slowly, without a pool of instances: {error:#}");
            Engine::new(&without_pool())
        })?;
        let mut linker = Linker::new(&engine);
        capabilities::link(&mut linker)?;
        Ok(Self { key: key(&engine), clock: Clock::start(&engine)?, engine, linker })
    }
}

/// For an address space too small for the pool: memories are checked by code instead of guard pages.
pub fn without_pool() -> Config {
    let mut config = config();
    config.memory_reservation(0).memory_reservation_for_growth(ROOM_TO_GROW).memory_guard_size(64 << 10);
    config
}

/// Each kind of engine that may run here, fit for compiling.
pub fn all() -> Result<[Engine; 2]> {
    Ok([Engine::new(&config())?, Engine::new(&without_pool())?])
}

pub fn key(engine: &Engine) -> String {
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Advances the engine's epoch while guests run, and sleeps while none does.
pub struct Clock {
    wanted: Arc<AtomicBool>,
    thread: Thread,
}

impl Clock {
    fn start(engine: &Engine) -> Result<Self> {
        let wanted = Arc::new(AtomicBool::new(false));
        let (engine, flag) = (engine.weak(), wanted.clone());
        let ticking = move || {
            loop {
                // Ticking on for a while spares the next call the cost of waking this thread.
                for _ in 0..100 {
                    thread::sleep(TICK);
                    let Some(engine) = engine.upgrade() else { return };
                    engine.increment_epoch();
                }
                if !flag.swap(false, Ordering::SeqCst) {
                    thread::park();
                }
            }
        };
        let thread = thread::Builder::new().name("corral-clock".into()).spawn(ticking)?;
        Ok(Self { wanted, thread: thread.thread().clone() })
    }

    /// Promises ticks for the next 100 ms at least. It is called whenever a guest is resumed.
    pub fn wind(&self) {
        if !self.wanted.load(Ordering::SeqCst) && !self.wanted.swap(true, Ordering::SeqCst) {
            self.thread.unpark();
        }
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.thread.unpark();
    }
}
