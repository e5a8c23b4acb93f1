//! `corral serve`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::args::Serve;
use super::setup;
use crate::gate::Gate;
use crate::home::Home;
use crate::mcp::{self, HttpAuth};
use crate::platform::Signals;

pub async fn run(gate: Arc<Gate>, options: Serve, home: Home) -> Result<()> {
    let Serve { source, plugins, http, no_auth } = options;
    let (stop, mut signals) = (CancellationToken::new(), Signals::new()?);
    let serving = match http {
        Some(address) => {
            let auth = match (gate.config(|config| config.auth.is_some()), no_auth) {
                (true, true) => anyhow::bail!(
                    "`--no-auth` would let anyone past the config's [auth]; leave one of them out"
                ),
                (true, false) => HttpAuth::Users,
                (false, true) => HttpAuth::None,
                (false, false) => HttpAuth::token_in(&home)?,
            };
            tokio::spawn(mcp::serve_http(gate.clone(), address, auth, stop.clone()))
        }
        None => {
            if std::io::stdin().is_terminal() {
                tracing::info!(
                    "waiting for an MCP client on standard input. To look around by hand, try `corral list`"
                );
            }
            tokio::spawn(mcp::serve_stdio(gate.clone(), stop.clone()))
        }
    };
    gate.follow(move || setup::config(source.as_deref(), &plugins, &home));
    tokio::spawn(async move {
        // The client's first requests go first, and load only what they need.
        tokio::time::sleep(Duration::from_millis(20)).await;
        gate.load_all().await
    });
    let stopped_twice = async {
        signals.next().await;
        stop.cancel();
        signals.next().await;
    };
    tokio::select! {
        served = serving => served?,
        () = stopped_twice => Ok(()),
    }
}
