//! Guest memory: each instance's `memory` limit, and the budget that all of them share.
//!
//! Half of the budget is handed out as instances grow. An instance that finds no room there takes
//! all that it could still need from the other half, waiting if it must. Those never wait again, so
//! half-grown instances cannot hold each other up for good.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reuse::Idle;
use crate::capabilities::{Denial, Scope};

const UNIT: u64 = 64 << 10;

fn units(bytes: u64) -> u32 {
    u32::try_from(bytes.div_ceil(UNIT)).unwrap_or(u32::MAX)
}

pub struct Budget {
    half: u32,
    as_needed: Arc<Semaphore>,
    in_full: Arc<Semaphore>,
    idle: Arc<Idle>,
}

impl Budget {
    pub fn new(bytes: u64, idle: Arc<Idle>) -> Self {
        let half = units(bytes / 2);
        let semaphore = || Arc::new(Semaphore::new(half as usize));
        Self { half, as_needed: semaphore(), in_full: semaphore(), idle }
    }
}

/// One plugin's part of the budget. A quarter of the whole is always left for the others.
#[derive(Clone)]
pub struct Share {
    budget: Arc<Budget>,
    as_needed: Arc<Semaphore>,
}

impl Share {
    pub fn of(budget: Arc<Budget>) -> Self {
        Self { as_needed: Arc::new(Semaphore::new(budget.half as usize / 2)), budget }
    }
}

/// Adds up all of one instance's memories and tables.
pub struct Limiter {
    scope: Arc<Scope>,
    share: Share,
    used: u64,
    covered: u32,
    held: Vec<OwnedSemaphorePermit>,
}

impl Limiter {
    pub fn new(scope: Arc<Scope>, share: Share) -> Self {
        Self { scope, share, used: 0, covered: 0, held: Vec::new() }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let limit = self.scope.grants.limits.memory;
        let wanted = self.used.saturating_add(bytes as u64);
        if wanted > limit {
            self.scope.deny(Denial::size_limit("memory", limit));
            return Ok(false);
        }
        if units(wanted) > self.covered {
            // A little more than is wanted saves coming back for each table and page.
            self.cover(units(limit.min(wanted + (1 << 20))) - self.covered, units(limit) - self.covered)
                .await?;
        }
        self.used = wanted;
        Ok(true)
    }

    async fn cover(&mut self, step: u32, rest: u32) -> wasmtime::Result<()> {
        let Share { budget, as_needed } = &self.share;
        let as_needed = async {
            let own = as_needed.clone().acquire_many_owned(step).await?;
            wasmtime::error::Ok([own, budget.as_needed.clone().acquire_many_owned(step).await?])
        };
        let either = async {
            tokio::select! {
                biased;
                permits = as_needed => wasmtime::error::Ok((Vec::from(permits?), step)),
                permit = budget.in_full.clone().acquire_many_owned(rest.min(budget.half)) => Ok((vec![permit?], rest)),
            }
        };
        let (permits, covered) = budget.idle.make(either).await?;
        self.held.extend(permits);
        self.covered += covered;
        Ok(())
    }
}

#[async_trait::async_trait]
impl wasmtime::ResourceLimiterAsync for Limiter {
    async fn memory_growing(
        &mut self,
        now: usize,
        desired: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if most.is_some_and(|most| desired > most) && (desired as u64) <= self.scope.grants.limits.memory {
            return Ok(false);
        }
        self.grow(desired - now).await
    }

    async fn table_growing(
        &mut self,
        now: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((desired - now).saturating_mul(size_of::<usize>())).await
    }

    fn instances(&self) -> usize {
        super::engine::MOST_CORE_INSTANCES as usize
    }
}
