//! Starts an MCP server, calls its echo tool and prints what it measured as one JSON object.
//!
//! It shares the machine's cores with the server, so it has one thread and no JSON parser.

mod echo;
mod http;
mod options;
mod process;
mod response;
mod stdio;
mod subscriber;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use echo::Echo;
use options::Options;
use process::Process;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A running server, and the way to it.
trait Transport: Sized {
    /// What follows the arguments in each call's params.
    const META: &str;

    fn start(options: &Options) -> Result<Self>;
    fn process(&self) -> &Process;
    /// Keeps `in_flight` calls open for `duration`, lets them end, and gives the time that each took.
    fn drive(&mut self, echo: &mut Echo, in_flight: usize, duration: Duration) -> Result<Vec<Duration>>;
    fn finish(self) -> Result<()>;
}

fn main() -> ExitCode {
    let run = |options: Options| {
        if options.http { measure::<http::Http>(&options) } else { measure::<stdio::Stdio>(&options) }
    };
    match Options::from_args().and_then(run) {
        Ok(figures) => {
            let fields: Vec<_> = figures.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect();
            println!("{{{}}}", fields.join(","));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("corral-load: {error}");
            ExitCode::FAILURE
        }
    }
}

fn load(
    server: &mut impl Transport,
    echo: &mut Echo,
    options: &Options,
    duration: Duration,
) -> Result<Vec<Duration>> {
    if options.pause.is_zero() {
        return server.drive(echo, options.in_flight, duration);
    }
    let (started, mut waits) = (Instant::now(), Vec::new());
    while started.elapsed() < duration {
        std::thread::sleep(options.pause);
        waits.extend(server.drive(echo, 1, Duration::ZERO)?);
    }
    Ok(waits)
}

fn measure<T: Transport>(options: &Options) -> Result<Vec<(&'static str, f64)>> {
    let mut echo = Echo::new(&options.tool, options.text_bytes, T::META);
    let started = Instant::now();
    let mut server = T::start(options)?;
    server.drive(&mut echo, 1, Duration::ZERO)?;
    let mut figures = vec![("start_ms", started.elapsed().as_secs_f64() * 1e3)];

    if !options.duration.is_zero() {
        // Lets a JIT compiler and the server's pools settle.
        let warm_up = options.duration / 2;
        load(&mut server, &mut echo, options, warm_up)?;

        let cpu_before = server.process().cpu_time()?;
        let started = Instant::now();
        let mut waits = load(&mut server, &mut echo, options, options.duration)?;
        let elapsed = started.elapsed().as_secs_f64();
        let cpu = (server.process().cpu_time()? - cpu_before).as_secs_f64();

        waits.sort_unstable();
        let calls = waits.len() as f64;
        figures.extend([
            ("calls_per_second", calls / elapsed),
            ("median_us", waits[waits.len() / 2].as_secs_f64() * 1e6),
            ("median_ms", waits[waits.len() / 2].as_secs_f64() * 1e3),
            ("p99_us", waits[waits.len() * 99 / 100].as_secs_f64() * 1e6),
            ("cores", cpu / elapsed),
            ("cpu_us", cpu / calls * 1e6),
        ]);
    }
    std::thread::sleep(options.rest);
    figures.push(("resident_mb", server.process().resident_bytes()? as f64 / 1e6));
    figures.push(("peak_mb", server.process().peak_bytes()? as f64 / 1e6));
    server.finish()?;
    Ok(figures)
}
