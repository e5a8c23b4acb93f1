//! The `corral` command.

mod args;
mod query;
mod render;
mod setup;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;

use crate::error::{Error, ErrorKind};
use crate::gate::Gate;
use crate::home::Home;
use crate::{mcp, runtime};
use args::{Cli, Command, Plugins};
use query::Query;

#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failed = 1,
    Mistake = 2,
    Stopped = 3,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Failed | ErrorKind::MissingCapability(_) => Self::Failed,
            ErrorKind::NotFound | ErrorKind::InvalidArgument => Self::Mistake,
            ErrorKind::Denied | ErrorKind::Limit | ErrorKind::Timeout => Self::Stopped,
        }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let exit = run(Cli::parse().command).unwrap_or_else(|error| {
        eprint!("{}", render::paragraph(&format!("error: {error:#}")));
        error.downcast_ref::<Error>().map_or(Exit::Mistake, |error| error.kind.into())
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit> {
    if let Command::Compile { engine, output, seconds, memory } = &command {
        return runtime::compile_in_this_process(engine, output, *seconds, *memory).map(|()| Exit::Success);
    }
    let _log = setup::log(matches!(command, Command::Serve { .. }))?;
    setup::raise_descriptor_limit();
    let (source, plugins) = match &command {
        Command::Serve { source, plugins } => (source, plugins),
        Command::List(query)
        | Command::Call { query, .. }
        | Command::Read { query, .. }
        | Command::Prompt { query, .. } => (&query.source, &query.plugins),
        Command::Compile { .. } => unreachable!("it has returned above"),
    };
    let gate = open_gate(source.as_deref(), plugins)?;
    let tokio = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let exit = tokio.block_on(async {
        match command {
            Command::List(options) => Query::new(gate, &options).list().await,
            Command::Call { tool, arguments, query } => {
                Query::new(gate, &query).call(&tool, arguments.as_deref()).await
            }
            Command::Read { uri, query } => Query::new(gate, &query).read(&uri).await,
            Command::Prompt { name, arguments, query } => {
                Query::new(gate, &query).prompt(&name, arguments.as_deref()).await
            }
            _ => serve(gate).await,
        }
    });
    // A thread may be stuck reading a terminal or a slow disk.
    tokio.shutdown_timeout(Duration::from_millis(100));
    exit
}

fn open_gate(source: Option<&str>, plugins: &Plugins) -> Result<Arc<Gate>> {
    let home = Home::from_env()?;
    let config = setup::config(source, plugins, &home)?;
    Ok(Arc::new(Gate::new(config, &home, std::env::current_exe()?)?))
}

async fn serve(gate: Arc<Gate>) -> Result<Exit> {
    if std::io::stdin().is_terminal() {
        tracing::info!(
            "waiting for an MCP client on standard input. To look around by hand, try `corral list`"
        );
    }
    let loading = gate.clone();
    tokio::spawn(async move {
        // The client's first requests go first, and load only what they need.
        tokio::time::sleep(Duration::from_millis(20)).await;
        loading.load_all().await
    });
    tokio::spawn(mcp::serve_stdio(gate)).await?.map(|()| Exit::Success)
}
