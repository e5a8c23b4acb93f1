//! Compiling in a child process, so that a hostile component costs bounded time and memory.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use super::engine;
use crate::config::Limits;
use crate::{home, text};

/// The first argument of the child. Those after it are the arguments of [`compile_in_this_process`].
pub const COMPILE_COMMAND: &str = "__compile";

pub struct Compiler {
    program: PathBuf,
    /// One child already uses every core. The second keeps a slow one from holding up the rest.
    running: Semaphore,
}

impl Compiler {
    pub fn new(program: PathBuf) -> Self {
        Self { program, running: Semaphore::new(2) }
    }

    pub async fn compile(
        &self,
        component: &[u8],
        engine_key: &str,
        output: &Path,
        limits: &Limits,
    ) -> Result<()> {
        let _turn = self.running.acquire().await?;
        let mut child = tokio::process::Command::new(&self.program)
            .args([COMPILE_COMMAND.as_ref(), engine_key.as_ref(), output.as_os_str()])
            .args(
                [limits.compile_timeout.as_secs() + 1, limits.compile_memory].map(|limit| limit.to_string()),
            )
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
        let [longest, longer] =
            [1, 2].map(|times| humantime::format_duration(limits.compile_timeout * times));
        let too_long = |_| {
            anyhow!(
                "compiling reached its `compile_timeout` limit of {longest}. To allow more, write under its `limits`: compile_timeout = \"{longer}\""
            )
        };
        let finished = tokio::time::timeout(limits.compile_timeout, finished).await.map_err(too_long)??;
        let said = String::from_utf8_lossy(&finished.stderr);
        match finished.status.code() {
            Some(0) => Ok(()),
            Some(2) => bail!("{}", text::clipped(said.trim().trim_start_matches("error: "), 1000)),
            _ => bail!(
                "the compiler was stopped ({}), most likely by its `compile_memory` limit of {}. To allow more, \
                 write under its `limits`: compile_memory = \"{}MiB\"",
                finished.status,
                bytesize::ByteSize(limits.compile_memory),
                (limits.compile_memory * 2).div_ceil(1 << 20),
            ),
        }
    }
}

/// The child's whole job: it limits itself, then compiles its standard input into `output`.
pub fn compile_in_this_process(engine_key: &str, output: &Path, seconds: u64, memory: u64) -> Result<()> {
    limit_this_process(seconds, memory)?;
    let mut component = Vec::new();
    std::io::stdin().read_to_end(&mut component)?;
    let engine = engine::all()?.into_iter().find(|engine| engine::key(engine) == engine_key);
    let engine = engine.context("Corral was upgraded while it ran; restart it")?;
    let code = engine.precompile_component(&component).map_err(anyhow::Error::from);
    home::write_private(output, &code.context("it is not a component that Corral can run")?)
}

#[cfg(not(unix))]
fn limit_this_process(_seconds: u64, _memory: u64) -> Result<()> {
    Ok(())
}

#[cfg(unix)]
fn limit_this_process(seconds: u64, memory: u64) -> Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The limit on CPU time also ends a child whose parent was killed.
    let cores = std::thread::available_parallelism()?.get() as u64;
    let limits = [(Resource::Cpu, seconds * cores), (Resource::Core, 0)];
    // Only Linux counts mapped memory as data.
    let memory = cfg!(target_os = "linux").then_some((Resource::Data, memory));
    for (resource, most) in limits.into_iter().chain(memory) {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
