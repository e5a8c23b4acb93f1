//! Stopping a schema check that goes on for too long.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

const MOST_STACK: usize = 512 << 10;

/// None if `check` takes longer, or goes too deep.
pub fn within<T>(longest: Duration, check: impl FnOnce() -> T) -> Option<T> {
    WATCH.set(Some(Watch { until: Instant::now() + longest, stack: stack_position(), steps: 0 }));
    let checked = catch_unwind(AssertUnwindSafe(check));
    WATCH.set(None);
    checked.ok()
}

#[derive(Clone, Copy)]
struct Watch {
    until: Instant,
    stack: usize,
    steps: u32,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// A keyword that accepts everything, and unwinds once a check has gone on for too long. The
/// validator has no other way to be stopped.
pub struct Step;

impl<'i> Keyword<'i> for Step {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(value);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        if let Some(watch) = WATCH.get() {
            let is_late = watch.steps % 4 == 0 && Instant::now() > watch.until;
            if is_late || watch.stack.abs_diff(stack_position()) > MOST_STACK {
                resume_unwind(Box::new(()));
            }
            WATCH.set(Some(Watch { steps: watch.steps.wrapping_add(1), ..watch }));
        }
        true
    }
}
