//! Counting each user's calls against `rate` and `action_rate`.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::config::Rate;
use crate::error::Error;
use crate::state::{self, State};

/// One limit. It is known by name, so a reload does not reset it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Counter {
    pub user: Arc<str>,
    pub plugin: String,
    /// None for a limit on the whole plugin.
    pub tool: Option<String>,
    pub key: &'static str,
}

/// The times of the calls in the last period.
#[derive(Default)]
struct Window {
    calls: VecDeque<Instant>,
    period: Duration,
}

impl Window {
    fn forget_old(&mut self, now: Instant) {
        self.calls.drain(..self.calls.partition_point(|call| now - *call >= self.period));
    }
}

#[derive(Default)]
pub struct Rates(Mutex<HashMap<Counter, Window>>);

impl Rates {
    /// Counts a call against all of `limits`, or against none: then it says which one is used up,
    /// and for how long.
    pub fn count<'a>(
        &self,
        limits: &'a [(Counter, Rate)],
        now: Instant,
    ) -> Result<(), (&'a (Counter, Rate), Duration)> {
        let mut windows = self.0.lock();
        if windows.len() == windows.capacity() {
            windows.retain(|_, window| window.calls.back().is_some_and(|last| now - *last < window.period));
        }
        for limit @ (counter, rate) in limits {
            let Some(window) = windows.get_mut(counter) else { continue };
            window.period = rate.period;
            window.forget_old(now);
            if let Some(oldest) = window.calls.len().checked_sub(rate.calls as usize) {
                return Err((limit, rate.period - (now - window.calls[oldest])));
            }
        }
        for (counter, rate) in limits {
            let window = windows.entry(counter.clone()).or_default();
            window.period = rate.period;
            // Two threads may get here in the other order than they read the clock.
            window.calls.push_back(window.calls.back().map_or(now, |last| now.max(*last)));
        }
        Ok(())
    }
}

/// Like [`Rates::count`], for all replicas together. The outer error is the database's.
pub async fn count_in<'a>(
    state: &Arc<State>,
    limits: &'a [(Counter, Rate)],
) -> Result<Result<(), (&'a (Counter, Rate), Duration)>, Error> {
    let name = |Counter { user, plugin, tool, key }: &Counter| {
        serde_json::json!([user, plugin, tool, key]).to_string()
    };
    let subject =
        limits.first().map(|(counter, _)| format!("{} {}", counter.plugin, counter.user)).unwrap_or_default();
    let named: Vec<_> = limits.iter().map(|(counter, rate)| (name(counter), *rate)).collect();
    let used_up = state.off_thread(move |state| state.count_call(&subject, &named)).await;
    Ok(used_up
        .map_err(|why| state::failure("count this call", &why))?
        .map_or(Ok(()), |(index, wait)| Err((&limits[index], wait))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_passes_exactly_when_the_last_period_has_room() {
        let rate = Rate { calls: 5, period: Duration::from_secs(60) };
        let limits = [(Counter { user: "local".into(), plugin: "p".into(), tool: None, key: "rate" }, rate)];
        let (rates, mut now, mut passed) = (Rates::default(), Instant::now(), Vec::new());
        let mut rng = fastrand::Rng::with_seed(18);
        for _ in 0..3_000 {
            now += Duration::from_secs(rng.u64(0..20));
            let recent: Vec<&Instant> = passed.iter().filter(|call| now - **call < rate.period).collect();
            match rates.count(&limits, now) {
                Ok(()) => assert!(recent.len() < 5),
                Err((_, wait)) => {
                    assert_eq!((recent.len(), now + wait), (5, *recent[0] + rate.period));
                    continue;
                }
            }
            passed.push(now);
        }
    }
}
