//! The `corral` command.

mod args;
mod ask;
mod audit;
mod author;
mod connect;
mod install;
mod output;
mod query;
mod render;
mod serve;
mod setup;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind};
use crate::gate::Gate;
use crate::home::Home;
use crate::platform;
use crate::runtime::Compiler;
use args::{Cli, Command, Plugins};
use query::Query;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    Failed = 1,
    Mistake = 2,
    Stopped = 3,
    Interrupted = 130,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Failed | ErrorKind::MissingCapability(_) | ErrorKind::InvalidState => Self::Failed,
            ErrorKind::NotFound | ErrorKind::InvalidArgument => Self::Mistake,
            ErrorKind::Denied | ErrorKind::Limit | ErrorKind::Timeout => Self::Stopped,
        }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let exit = Compiler::this_program().and_then(|_| run(Cli::parse().command));
    ExitCode::from(exit.unwrap_or_else(report) as u8)
}

fn report(error: anyhow::Error) -> Exit {
    eprint!("{}", render::paragraph(&format!("error: {error:#}")));
    error.downcast_ref::<Error>().map_or(Exit::Mistake, |error| error.kind.into())
}

fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Serve(options) => {
            let (source, plugins) = (options.source.clone(), options.plugins.clone());
            with_gate(source.as_deref(), &plugins, true, async |gate, home| {
                serve::run(gate, options, home).await.map(|()| Exit::Success)
            })
        }
        Command::List(options) => query(&options, Query::list),
        Command::Call { tool, arguments, query: options } => {
            let arguments = query::parse_arguments(arguments.as_deref())?;
            query(&options, async |query| query.call(&tool, arguments).await)
        }
        Command::Read { uri, query: options } => query(&options, async |query| query.read(&uri).await),
        Command::Prompt { name, arguments, query: options } => {
            let arguments = query::parse_arguments(arguments.as_deref())?;
            query(&options, async |query| query.prompt(&name, arguments).await)
        }
        Command::Author(command) => author::run(command),
        Command::Audit(options) => audit::run(&options, &Home::from_env()?).map(|()| Exit::Success),
        Command::Install(command) => install::run(command),
        Command::Connect(options) => connect::run(&options).map(|()| Exit::Success),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "corral", &mut script);
            output::write(&script).map(|_| Exit::Success)
        }
        Command::Schema => {
            output::write(format!("{:#}\n", crate::config::schema()).as_bytes()).map(|_| Exit::Success)
        }
    }
}

fn query(options: &args::Query, ask: impl AsyncFnOnce(Query) -> Result<Exit>) -> Result<Exit> {
    with_gate(options.source.as_deref(), &options.plugins, false, async |gate, _| {
        let mut signals = platform::Signals::new()?;
        tokio::select! {
            exit = ask(Query { gate, json: options.json }) => exit,
            () = signals.next() => Ok(Exit::Interrupted),
        }
    })
}

/// Starts the host, runs `work`, and leaves nothing unwritten.
fn with_gate(
    source: Option<&str>,
    plugins: &Plugins,
    is_server: bool,
    work: impl AsyncFnOnce(Arc<Gate>, Home) -> Result<Exit>,
) -> Result<Exit> {
    let _log = setup::log(is_server)?;
    platform::raise_descriptor_limit();
    let home = Home::from_env()?;
    let gate = Arc::new(Gate::new(setup::config(source, plugins, &home)?, &home, Compiler::this_program()?)?);
    let exit = run_to_end(work(gate.clone(), home));
    gate.flush();
    exit
}

/// Runs a command's `work`, then drops whatever it left running.
fn run_to_end(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let tokio = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let exit = tokio.block_on(work);
    // A guest still on a thread of its own unwinds when it finds its timer gone, which is no fault.
    std::panic::set_hook(Box::new(|_| {}));
    // A thread may be stuck reading a terminal or a slow disk.
    tokio.shutdown_timeout(Duration::from_millis(100));
    exit
}
