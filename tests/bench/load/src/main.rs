//! Starts an MCP server, calls its echo tool and prints what it measured as one JSON object.
//!
//! It shares the machine's cores with the server, so it has one thread and no JSON parser.

mod echo;
mod options;
mod server;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use echo::Echo;
use options::Options;
use server::Server;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    match Options::from_args().and_then(|options| measure(&options)) {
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

fn measure(options: &Options) -> Result<Vec<(&'static str, f64)>> {
    let mut echo = Echo::new(&options.tool, options.text_bytes);
    let started = Instant::now();
    let mut server = Server::start(&options.command, options.quiet)?;
    server.initialize()?;
    drive(&mut server, &mut echo, 1, Duration::ZERO)?;
    let mut figures = vec![("start_ms", started.elapsed().as_secs_f64() * 1e3)];

    if !options.duration.is_zero() {
        // Lets a JIT compiler and the server's pools settle.
        let warm_up = options.duration / 2;
        drive(&mut server, &mut echo, options.in_flight, warm_up)?;

        let cpu_before = server.cpu_time()?;
        let started = Instant::now();
        let mut waits = drive(&mut server, &mut echo, options.in_flight, options.duration)?;
        let elapsed = started.elapsed().as_secs_f64();
        let cpu = (server.cpu_time()? - cpu_before).as_secs_f64();

        waits.sort_unstable();
        let calls = waits.len() as f64;
        figures.extend([
            ("calls_per_second", calls / elapsed),
            ("median_us", waits[waits.len() / 2].as_secs_f64() * 1e6),
            ("cpu_us", cpu / calls * 1e6),
        ]);
    }
    figures.push(("peak_mb", server.peak_bytes()? as f64 / 1e6));
    server.finish()?;
    Ok(figures)
}

/// Keeps `in_flight` calls open for `duration`, lets them end, and gives the time that each took.
fn drive(
    server: &mut Server,
    echo: &mut Echo,
    in_flight: usize,
    duration: Duration,
) -> Result<Vec<Duration>> {
    let deadline = Instant::now() + duration;
    let mut waits = Vec::new();
    server.send(echo.top_up(in_flight))?;
    while echo.open() > 0 {
        waits.push(echo.check(server.receive()?)?);
        // One write answers all the replies that one read brought.
        if !server.has_line() && Instant::now() < deadline {
            server.send(echo.top_up(in_flight))?;
        }
    }
    Ok(waits)
}
