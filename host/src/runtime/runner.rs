//! Running one plugin's calls: each waits its turn, gets an instance, and is held to its limits.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout_at};
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, Lift, Lower, TypedFunc};

use super::code::{Code, Export};
use super::instance::{self, Instance, State};
use super::memory::Share;
use super::plain::{self, Function};
use super::program::Program;
use super::reuse::{Seats, Turn};
use crate::capabilities::{Access, Activity, Denial, Grants};
use crate::config::Instancing;
use crate::contract::tools::ToolResult;
use crate::error::{Error, ErrorKind};
use crate::text;

/// How long past its timeout a call may be stuck in the system before its caller stops waiting.
const GRACE: Duration = Duration::from_secs(1);

/// Calls to one plugin that may wait for their turn. More are refused, which leaves room for other plugins.
const MOST_WAITING: usize = 1024;

const SLOW_START: Duration = Duration::from_micros(100);
const LARGE_MEMORY: u64 = 16 << 20;

/// What one call may do, and where its doings are recorded.
pub struct Call {
    pub user: Arc<str>,
    pub access: Access,
    pub activity: Arc<Activity>,
}

/// What is done with an instance.
pub(super) trait Job: Send + 'static {
    type Output: Send + 'static;

    fn run(
        self,
        store: &mut Store<State>,
        instance: wasmtime::component::Instance,
        code: &Code,
    ) -> impl Future<Output = wasmtime::Result<Self::Output>> + Send;
}

struct ContractCall<Params: 'static, Output: 'static>(&'static Export<Params, Output>, Params);

impl<Params: ComponentNamedList + Lower + 'static, Output: Lift + 'static> Job
    for ContractCall<Params, Output>
{
    type Output = Output;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: wasmtime::component::Instance,
        code: &Code,
    ) -> wasmtime::Result<Output> {
        let Self(export, params) = self;
        let Some(function) = code.index(export).and_then(|index| instance.get_func(&mut *store, index))
        else {
            wasmtime::bail!("it does not export `{}`", export.interface);
        };
        // SAFETY: `Code` checked this very signature at load, which spares every call the check.
        let function = unsafe { TypedFunc::<Params, (Output,)>::new_unchecked(function) };
        Ok(function.call_async(store, params).await?.0)
    }
}

pub struct Runner {
    pub program: Arc<Program>,
    pub grants: Arc<Grants>,
    turns: Arc<Semaphore>,
    places: Arc<Semaphore>,
    share: Share,
    instancing: Instancing,
    /// Each holds the instance that is reused, or else an unused one.
    seats: Seats,
}

/// A call's instance, and its right to run.
struct Admitted {
    instance: Instance,
    seat: Option<Turn>,
    _turn: OwnedSemaphorePermit,
}

impl Runner {
    pub fn new(program: Arc<Program>, grants: Grants, instancing: Instancing) -> Arc<Self> {
        Arc::new(Self {
            instancing,
            seats: Seats::default(),
            turns: Arc::new(Semaphore::new(grants.limits.concurrency as usize)),
            places: Arc::new(Semaphore::new(grants.limits.concurrency as usize + MOST_WAITING)),
            share: Share::of(program.runtime.budget.clone()),
            grants: Arc::new(grants),
            program,
        })
    }

    /// The same plugin under one user's grants. The two are held to its limits together.
    pub fn with_grants(&self, grants: Grants) -> Arc<Self> {
        Arc::new(Self {
            program: self.program.clone(),
            grants: Arc::new(grants.sharing_with(&self.grants)),
            turns: self.turns.clone(),
            places: self.places.clone(),
            share: self.share.clone(),
            instancing: self.instancing,
            seats: Seats::default(),
        })
    }

    /// How many calls run, and how many wait.
    pub fn load(&self) -> (usize, usize) {
        let most = self.grants.limits.concurrency as usize;
        let running = most - self.turns.available_permits();
        (running, (most + MOST_WAITING - self.places.available_permits()).saturating_sub(running))
    }

    /// Calls a function of the contract. Dropping the future stops the guest.
    pub async fn call<Params: ComponentNamedList + Lower + 'static, Output: Lift + 'static>(
        self: &Arc<Self>,
        call: Call,
        export: &'static Export<Params, Output>,
        params: Params,
    ) -> Result<Output, Error> {
        self.run(call, ContractCall(export, params)).await
    }

    /// Calls a function of a plain component.
    pub async fn call_plain(
        self: &Arc<Self>,
        call: Call,
        function: Function,
        arguments: Value,
    ) -> Result<ToolResult, Error> {
        self.run(call, plain::Invocation { function, arguments }).await?
    }

    /// Drops the reused instance of `user`, after a limit that was noticed only once its call had ended.
    pub fn drop_instance(&self, user: &str) {
        self.seats.clear(user);
    }

    async fn run<J: Job>(self: &Arc<Self>, call: Call, job: J) -> Result<J::Output, Error> {
        let Ok(_place) = self.places.try_acquire() else {
            let denial =
                Denial::of(format!("this call, as {MOST_WAITING} others already wait for the plugin"));
            return Err(call.activity.stop(&self.grants.plugin, Denial { kind: ErrorKind::Limit, ..denial }));
        };
        // Compiling is not the call's doing, so its time starts afterwards.
        let code = self.code().await?;
        let deadline = Instant::now() + self.grants.limits.timeout;
        // A call that waits has no thread yet, so no queue can use them up.
        let Ok(Some(admitted)) = timeout_at(deadline, self.admit(code, &call.user)).await else {
            return Err(self.time_out(&call.activity));
        };
        let activity = call.activity.clone();
        let work = Box::pin(self.clone().run_until(deadline, admitted, call, job));
        match self.program.runtime.threads.run(work, self.grants.may_block(), deadline + GRACE).await {
            Some(done) => done,
            None if Instant::now() >= deadline => Err(self.time_out(&activity)),
            None => Err(Error::failed("Corral failed while it ran this call. Other calls are not affected.")),
        }
    }

    async fn code(&self) -> Result<&Code, Error> {
        self.program.code().await.map_err(|error| {
            let message = format!("plugin `{}`: {error:#}", self.grants.plugin);
            tracing::error!("{}", text::one_line(&message));
            Error::failed(message)
        })
    }

    async fn admit(&self, code: &Code, user: &Arc<str>) -> Option<Admitted> {
        let runtime = &self.program.runtime;
        // The seat comes first, so that one user's queue does not take up every turn.
        let mut seat = match self.instancing {
            Instancing::Reuse => Some(self.seats.take(user, &runtime.idle).await),
            Instancing::Fresh => None,
        };
        let turn = self.turns.clone().acquire_owned().await.ok()?;
        let ready = seat.as_mut().map_or_else(|| self.seats.try_take_instance(user), Turn::take_instance);
        let instance = match ready {
            Some(kept) => kept,
            None => {
                let slot = runtime.idle.make(runtime.instances.clone().acquire_owned()).await.ok()?;
                Instance::new(code, self.grants.clone(), user.clone(), self.share.clone(), slot)
            }
        };
        Some(Admitted { instance, seat, _turn: turn })
    }

    async fn run_until<J: Job>(
        self: Arc<Self>,
        deadline: Instant,
        mut admitted: Admitted,
        call: Call,
        job: J,
    ) -> Result<J::Output, Error> {
        let (runtime, code) = (&self.program.runtime, self.code().await?);
        let instance = &mut admitted.instance;
        instance.scope().begin(call.access, call.activity.clone());
        let running = async {
            let handle = instance.prepare(code).await?;
            job.run(&mut instance.store, handle, code).await
        };
        let ended = self.in_time(deadline, std::pin::pin!(running)).await;
        let printed = instance.end_call();
        call.activity.record().memory = instance.memory_used();
        let plugin = &self.grants.plugin;
        match ended {
            Ok(Ok(output)) => {
                if !printed.is_empty() {
                    tracing::debug!("plugin `{plugin}` printed: {}", text::one_line(&printed));
                    call.activity.record().printed = printed;
                }
                match admitted.seat {
                    Some(seat) if !call.activity.reached_limit() => {
                        seat.give_back(admitted.instance, &runtime.idle)
                    }
                    None if self.is_worth_a_spare(&admitted.instance) => {
                        self.replace(admitted.instance, call.user)
                    }
                    _ => {}
                }
                Ok(output)
            }
            Ok(Err(trap)) => Err(match instance::limit_behind(&trap, &self.grants.limits) {
                Some(limit) => call.activity.stop(plugin, limit),
                None => instance::explain_trap(plugin, &trap, &printed),
            }),
            Err(_) => Err(self.time_out(&call.activity)),
        }
    }

    async fn in_time<T>(
        &self,
        deadline: Instant,
        mut guest: Pin<&mut impl Future<Output = T>>,
    ) -> Result<T, Elapsed> {
        let clock = self.program.runtime.machine().ok().map(|machine| &machine.clock);
        // The clock may have stopped while the guest waited.
        let running = std::future::poll_fn(|cx| {
            clock.inspect(|clock| clock.wind());
            guest.as_mut().poll(cx)
        });
        timeout_at(deadline, running).await
    }

    /// Whether to make an unused instance ahead of each call. That takes another thread, which pays
    /// for one that is slow to start or to reset, and for one that has a thread of its own anyway.
    fn is_worth_a_spare(&self, used: &Instance) -> bool {
        used.start_time > SLOW_START || used.memory_used() > LARGE_MEMORY || self.grants.may_block()
    }

    /// Drops `used` and makes the next call's instance, on another thread, while the reply goes out.
    fn replace(self: &Arc<Self>, mut used: Instance, user: Arc<str>) {
        // The next call may come before the other thread runs, and need these descriptors.
        used.store.data_mut().as_mut().close();
        let Some(seat) = self.seats.try_take_empty(&user, &self.program.runtime.idle) else { return };
        let runner = self.clone();
        self.program.runtime.threads.detach(async move {
            drop(used);
            let (runtime, code) = (&runner.program.runtime, runner.program.code().await.ok()?);
            let slot = runtime.instances.clone().try_acquire_owned().ok()?;
            let mut unused = Instance::new(code, runner.grants.clone(), user, runner.share.clone(), slot);
            let activity = Arc::<Activity>::default();
            unused.scope().begin(Access::default(), activity.clone());
            let deadline = Instant::now() + runner.grants.limits.timeout;
            runner.in_time(deadline, std::pin::pin!(unused.prepare(code))).await.ok()?.ok()?;
            unused.end_call();
            // One that reaches for anything as it starts must start within its call.
            let record = activity.record();
            (record.denials.is_empty() && record.targets.is_empty())
                .then(|| seat.give_back(unused, &runtime.idle))
        });
    }

    fn time_out(&self, activity: &Activity) -> Error {
        let timeout = self.grants.limits.timeout;
        let [limit, raised] = [timeout, timeout * 2].map(humantime::format_duration);
        let denial = Denial::limit("timeout", limit, format_args!("\"{raised}\""));
        activity.stop(&self.grants.plugin, Denial { kind: ErrorKind::Timeout, ..denial })
    }
}
