//! Ways to spend the host's time and memory, which cost the guest little fuel.

use std::hint::black_box;

use corral_sdk::{LogLevel, Result};
use serde::Deserialize;
use wasip2::clocks::monotonic_clock;
use wasip2::http::types::Fields;
use wasip2::random::{insecure, random};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Strain {
    /// Makes one kind of host call for ever.
    Churn {
        on: HostCall,
    },
    Random {
        size: u64,
    },
    InsecureRandom {
        size: u64,
    },
    /// Holds so many handles.
    Handles {
        size: usize,
    },
    /// Puts so many bytes in one set of headers.
    Headers {
        size: usize,
    },
    /// Passes so many bytes in one host call.
    HostCall {
        size: usize,
    },
    /// Holds memory until the call ends, taken a mebibyte at a time.
    Allocate {
        mib: usize,
    },
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
pub enum HostCall {
    Clock,
    Poll,
    Random,
    Stat,
    Print,
    Log,
}

impl Strain {
    pub fn run(self) -> Result<String> {
        match self {
            Self::Churn { on } => loop {
                on.make();
            },
            Self::Random { size } => drop(random::get_random_bytes(size)),
            Self::InsecureRandom { size } => drop(insecure::get_insecure_random_bytes(size)),
            Self::Handles { size } => (0..size).for_each(|_| std::mem::forget(Fields::new())),
            Self::Headers { size } => {
                let fields = Fields::new();
                (0..size / 1024).try_for_each(|_| fields.append("x-hay", &[b'x'; 1024]))?;
            }
            // The name is refused, but only once the host has copied it.
            Self::HostCall { size } => _ = Fields::new().has(&" ".repeat(size)),
            Self::Allocate { mib } => (0..mib).for_each(|_| std::mem::forget(black_box(vec![1_u8; 1 << 20]))),
        }
        Ok("done".into())
    }
}

impl HostCall {
    fn make(self) {
        match self {
            Self::Clock => _ = monotonic_clock::now(),
            Self::Poll => monotonic_clock::subscribe_duration(0).block(),
            Self::Random => drop(random::get_random_bytes(64 << 10)),
            Self::Stat => corral_sdk::folders().iter().for_each(|folder| _ = folder.descriptor().stat()),
            Self::Print => println!("hay"),
            Self::Log => corral_sdk::log(LogLevel::Debug, "hay"),
        }
    }
}
