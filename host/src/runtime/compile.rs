//! Compiling in a child process, so that a hostile component costs bounded time and memory.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;
use wasmtime::Engine;

use super::engine;
use crate::{home, text};

/// The first argument of the child. The second is the engine's key, and the third the file to write.
pub const COMPILE_COMMAND: &str = "__compile";

const LONGEST: Duration = Duration::from_mins(5);
const MOST_MEMORY_GIB: u64 = 4;

pub struct Compiler {
    program: PathBuf,
    /// One child already uses every core. The second keeps a slow one from holding up the rest.
    running: Semaphore,
}

impl Compiler {
    pub fn new(program: PathBuf) -> Self {
        Self { program, running: Semaphore::new(2) }
    }

    pub async fn compile(&self, component: &[u8], engine_key: &str, output: &Path) -> Result<()> {
        let _turn = self.running.acquire().await?;
        let mut child = tokio::process::Command::new(&self.program)
            .args([COMPILE_COMMAND.as_ref(), engine_key.as_ref(), output.as_os_str()])
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {} to compile", self.program.display()))?;
        let mut input = child.stdin.take().context("the compiler has no input")?;
        let finished = async {
            // If the child stops reading, its own message says why.
            _ = input.write_all(component).await;
            drop(input);
            child.wait_with_output().await
        };
        let too_long = |_| anyhow!("compiling took over {}", humantime::format_duration(LONGEST));
        let finished = tokio::time::timeout(LONGEST, finished).await.map_err(too_long)??;
        let said = String::from_utf8_lossy(&finished.stderr);
        match finished.status.code() {
            Some(0) => Ok(()),
            Some(_) => bail!("{}", text::clipped(said.trim().trim_start_matches("error: "), 1000)),
            None => bail!("the compiler was stopped ({}); it may use {MOST_MEMORY_GIB} GiB", finished.status),
        }
    }
}

/// The child's whole job: it limits itself, then compiles its standard input into `output`.
pub fn compile_in_this_process(engine_key: &str, output: &Path) -> Result<()> {
    #[cfg(unix)]
    limit_this_process()?;
    let mut component = Vec::new();
    std::io::stdin().read_to_end(&mut component)?;
    let engines = [engine::config(), engine::without_pool()].map(|config| Engine::new(&config));
    let engine = engines.into_iter().flatten().find(|engine| engine::key(engine) == engine_key);
    let engine = engine.context("Corral was upgraded while it ran; restart it")?;
    let code = engine.precompile_component(&component).map_err(anyhow::Error::from);
    home::write_private(output, &code.context("it is not a component that Corral can run")?)
}

#[cfg(unix)]
fn limit_this_process() -> Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The limit on CPU time also ends a child whose parent was killed.
    let cores = std::thread::available_parallelism()?.get() as u64;
    let limits = [(Resource::Cpu, LONGEST.as_secs() * cores), (Resource::Core, 0)];
    // Only Linux counts mapped memory as data.
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, MOST_MEMORY_GIB << 30));
    for (resource, most) in limits.into_iter().chain(memory) {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
