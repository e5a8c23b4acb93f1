//! Compiling in a child process, so that a hostile component costs bounded time and memory.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use clap::Parser;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use super::engine;
use crate::config::Limits;
use crate::{home, platform, text};

/// The first argument of the child.
const COMPILE_COMMAND: &str = "__compile";
/// The child's exit code when it has said what is wrong.
const REFUSED: i32 = 2;

/// Compiles each new component in a second process of this program.
#[derive(Clone)]
pub struct Compiler {
    pub(crate) program: PathBuf,
    /// One child already uses every core. The second keeps a slow one from holding up the rest.
    running: Arc<Semaphore>,
}

#[derive(Parser)]
struct Order {
    engine_key: String,
    output: PathBuf,
    seconds: u64,
    memory: u64,
}

impl Compiler {
    /// Call it first in `main`. In a process that was started to compile, it does that and exits.
    pub fn this_program() -> Result<Self> {
        if std::env::args_os().nth(1).is_some_and(|first| first == COMPILE_COMMAND) {
            let compiled = Order::parse_from(std::env::args_os().skip(1)).carry_out();
            std::process::exit(compiled.inspect_err(|why| eprint!("{why:#}")).map_or(REFUSED, |()| 0));
        }
        let program = std::env::current_exe().context("cannot find the path of this program")?;
        Ok(Self { program, running: Arc::new(Semaphore::new(2)) })
    }

    pub(super) async fn compile(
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
            Some(REFUSED) => bail!("{}", text::clipped(said.trim(), 1000)),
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

impl Order {
    /// The child's whole job: it limits itself, then compiles its standard input.
    fn carry_out(&self) -> Result<()> {
        platform::limit_this_process(self.seconds, self.memory)?;
        let mut component = Vec::new();
        std::io::stdin().read_to_end(&mut component)?;
        let engine = engine::all()?.into_iter().find(|engine| engine::key(engine) == self.engine_key);
        let engine = engine.context("Corral was upgraded while it ran; restart it")?;
        let code = engine.precompile_component(&component).map_err(anyhow::Error::from);
        home::write_private(&self.output, &code.context("it is not a component that Corral can run")?)
    }
}
