//! One instance of a component, in a store of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::component::ResourceTableError;
use wasmtime::{AsContextMut, Store, StoreContextMut, Trap, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::{I32Exit, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::code::Code;
use super::memory::{Limiter, Share};
use crate::capabilities::{Denial, Grants, MOST_HANDLES, Sandbox, Scope};
use crate::config::Limits;
use crate::error::{Error, ErrorKind};
use crate::text;

/// Two ticks are at least one whole tick of running.
const TICKS_PER_YIELD: u64 = 2;
const MOST_GUEST_HANDLES: usize = 16 << 10;

pub struct State {
    sandbox: Sandbox,
    limiter: Limiter,
    /// What was left when fuel was last added to the call's record.
    fuel_left: u64,
}

/// Also done at each yield, so that a cancelled call shows what it burned.
fn record_fuel(mut store: StoreContextMut<'_, State>) {
    let left = store.get_fuel().unwrap_or_default();
    let state = store.data_mut();
    state.sandbox.scope().burn(std::mem::replace(&mut state.fuel_left, left).saturating_sub(left));
}

impl AsMut<Sandbox> for State {
    fn as_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.sandbox.ctx()
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.sandbox.http()
    }
}

pub struct Instance {
    pub store: Store<State>,
    /// None until the first call has instantiated it, within that call's limits.
    handle: Option<wasmtime::component::Instance>,
    /// How long instantiating took.
    pub start_time: Duration,
    /// Declared last, so that the pool has the instance back before another call is admitted.
    _slot: OwnedSemaphorePermit,
}

impl Instance {
    pub fn new(
        code: &Code,
        grants: Arc<Grants>,
        user: Arc<str>,
        share: Share,
        slot: OwnedSemaphorePermit,
    ) -> Self {
        // Room for the largest reply, and for the largest argument to be passed on to the host.
        let largest_copy = grants.limits.output.saturating_mul(2).saturating_add(16 << 20);
        let sandbox = Sandbox::new(grants, user);
        let limiter = Limiter::new(sandbox.scope().clone(), share);
        let mut store = Store::new(code.pre.engine(), State { sandbox, limiter, fuel_left: 0 });
        store.limiter_async(|state| &mut state.limiter);
        store.set_hostcall_fuel(usize::try_from(largest_copy).unwrap_or(usize::MAX));
        store.set_max_component_handles(MOST_GUEST_HANDLES);
        // Fuel is written back to the store only at calls and when such a batch runs out.
        _ = store.fuel_async_yield_interval(Some(10_000_000));
        store.epoch_deadline_callback(|store| {
            record_fuel(store);
            Ok(UpdateDeadline::Yield(TICKS_PER_YIELD))
        });
        Self { store, handle: None, start_time: Duration::ZERO, _slot: slot }
    }

    pub fn memory_used(&self) -> u64 {
        self.store.data().limiter.used()
    }

    pub fn scope(&self) -> &Arc<Scope> {
        self.store.data().sandbox.scope()
    }

    /// Gives it a call's fuel, and instantiates it if it is new.
    pub async fn prepare(&mut self, code: &Code) -> wasmtime::Result<wasmtime::component::Instance> {
        let fuel = self.scope().grants.limits.fuel;
        self.store.set_fuel(fuel)?;
        self.store.data_mut().fuel_left = fuel;
        self.store.set_epoch_deadline(TICKS_PER_YIELD);
        Ok(match self.handle {
            Some(handle) => handle,
            None => {
                let start = Instant::now();
                let handle = code.pre.instantiate_async(&mut self.store).await?;
                self.start_time = start.elapsed();
                *self.handle.insert(handle)
            }
        })
    }

    /// Takes its access away, and returns the end of what it printed.
    pub fn end_call(&mut self) -> String {
        record_fuel(self.store.as_context_mut());
        self.scope().end()
    }
}

/// The limit that a trap stands for, if it stands for one.
pub fn limit_behind(trap: &wasmtime::Error, limits: &Limits) -> Option<Denial> {
    if trap.downcast_ref() == Some(&Trap::OutOfFuel) {
        return Some(Denial::limit("fuel", limits.fuel, limits.fuel.saturating_mul(2)));
    }
    if let Some(ResourceTableError::Full) = trap.downcast_ref() {
        return Some(Denial {
            kind: ErrorKind::Limit,
            ..Denial::of(format!("holding more than {MOST_HANDLES} handles"))
        });
    }
    if let Some(shortage) = Denial::shortage(trap.root_cause()) {
        return Some(shortage);
    }
    // The engine does not export this error's type.
    let copied_too_much = trap.root_cause().to_string().starts_with("too much data is being copied");
    copied_too_much.then(|| Denial::size_limit("output", limits.output))
}

/// Tells both readers of a trap, with the end of what the guest printed: a panic's message is there.
pub fn explain_trap(plugin: &str, trap: &wasmtime::Error, printed: &str) -> Error {
    let cause = match trap.downcast_ref::<I32Exit>() {
        Some(I32Exit(status)) => format!("it exited with status {status}"),
        None => text::clipped(&trap.root_cause().to_string(), 400).into_owned(),
    };
    let mut message = format!("The plugin `{plugin}` crashed ({cause}). Other calls are not affected.");
    if !printed.is_empty() {
        message += &format!(" Its last output:\n{}", text::printable(printed));
    }
    tracing::warn!("{}", text::one_line(&message));
    if let Some(backtrace) = trap.downcast_ref::<WasmBacktrace>() {
        tracing::debug!("plugin `{plugin}`: {}", text::one_line(&backtrace.to_string()));
    }
    Error::failed(message)
}
