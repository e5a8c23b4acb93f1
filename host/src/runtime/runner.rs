//! Running one plugin's calls: each waits its turn, gets an instance, and is held to its limits.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, Lift, Lower, TypedFunc};

use super::code::{Code, Export};
use super::instance::{self, Instance, State};
use super::memory::Share;
use super::plain::{self, Function};
use super::program::Program;
use super::reuse::Seats;
use crate::capabilities::{Access, Activity, Denial, Grants};
use crate::config::Instancing;
use crate::contract::tools::ToolResult;
use crate::error::{Error, ErrorKind};
use crate::text;

/// How long past its timeout a call may be stuck in the system before its caller stops waiting.
const GRACE: Duration = Duration::from_secs(1);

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
    turns: Semaphore,
    share: Share,
    /// None when every call gets a fresh instance.
    seats: Option<Seats>,
}

impl Runner {
    pub fn new(program: Arc<Program>, grants: Grants, instancing: Instancing) -> Arc<Self> {
        Arc::new(Self {
            seats: (instancing == Instancing::Reuse).then(Seats::default),
            turns: Semaphore::new(grants.limits.concurrency as usize),
            share: Share::of(program.runtime.budget.clone()),
            grants: Arc::new(grants),
            program,
        })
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

    async fn run<J: Job>(self: &Arc<Self>, call: Call, job: J) -> Result<J::Output, Error> {
        // Compiling is not the call's doing, so its time starts afterwards.
        self.code().await?;
        let deadline = Instant::now() + self.grants.limits.timeout;
        let activity = call.activity.clone();
        let work = Box::pin(self.clone().run_until(deadline, call, job));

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

    async fn run_until<J: Job>(
        self: Arc<Self>,
        deadline: Instant,
        call: Call,
        job: J,
    ) -> Result<J::Output, Error> {
        let (runtime, code) = (&self.program.runtime, self.code().await?);
        let admitted = async {
            // The seat comes first, so that one user's queue does not take up every turn.
            let mut seat = match &self.seats {
                Some(seats) => Some(seats.take(&call.user, &runtime.idle).await),
                None => None,
            };
            let turn = self.turns.acquire().await.ok()?;
            let instance = match seat.as_mut().and_then(|seat| seat.take_instance()) {
                Some(kept) => kept,
                None => {
                    let slot = runtime.idle.make(runtime.instances.clone().acquire_owned()).await.ok()?;
                    Instance::new(code, self.grants.clone(), call.user.clone(), self.share.clone(), slot)
                }
            };
            Some((seat, turn, instance))
        };
        let Ok(Some((seat, _turn, mut instance))) = timeout_at(deadline, admitted).await else {
            return Err(self.time_out(&call.activity));
        };
        instance.scope().begin(call.access, call.activity.clone());
        let ended = {
            let mut running = std::pin::pin!(async {
                let handle = instance.prepare(code).await?;
                job.run(&mut instance.store, handle, code).await
            });
            let clock = runtime.machine().ok().map(|machine| &machine.clock);
            // The clock may have stopped while the guest waited.
            let running = std::future::poll_fn(|cx| {
                clock.inspect(|clock| clock.wind());
                running.as_mut().poll(cx)
            });
            timeout_at(deadline, running).await
        };
        call.activity.record().fuel += instance.fuel_used();
        let printed = instance.scope().end();
        let plugin = &self.grants.plugin;
        match ended {
            Ok(Ok(output)) => {
                if !printed.is_empty() {
                    tracing::debug!("plugin `{plugin}` printed: {}", text::one_line(&printed));
                }
                if let Some(seat) = seat.filter(|_| !call.activity.reached_limit()) {
                    seat.give_back(instance, &runtime.idle);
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

    fn time_out(&self, activity: &Activity) -> Error {
        let timeout = self.grants.limits.timeout;
        let [limit, raised] = [timeout, timeout * 2].map(humantime::format_duration);
        let denial = Denial::limit("timeout", limit, format_args!("\"{raised}\""));
        activity.stop(&self.grants.plugin, Denial { kind: ErrorKind::Timeout, ..denial })
    }
}
