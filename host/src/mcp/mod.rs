//! MCP, for clients of every revision. Nothing outside this module knows which one a client speaks.

mod caller;
mod codec;
mod errors;
mod handler;
mod http;
mod methods;
mod notices;
mod operations;
mod places;
mod relay;
mod rounds;
mod stdio;
mod subscriptions;
mod tasks;

use std::sync::Arc;

use rmcp::model::ErrorCode;
use rmcp::{ErrorData, RoleServer};
use tokio_util::sync::CancellationToken;

pub use http::{HttpAuth, serve_http};
pub use stdio::serve_stdio;

use crate::gate::Gate;
use crate::identity::Identity;
use places::{Full, Place, Places};

/// The size of the largest message that a client may send.
const LARGEST_MESSAGE: usize = 16 << 20;

type Context = rmcp::service::RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

/// Comes with each request of an HTTP session, and is cancelled when the client ends that session.
#[derive(Clone, Default)]
struct SessionEnd(CancellationToken);

/// What all the clients of one transport share.
struct Server {
    gate: Arc<Gate>,
    calls: Arc<Places>,
    tasks: tasks::Tasks,
    /// Ends what would otherwise go on for ever: subscriptions, and waits for an answer.
    closing: CancellationToken,
}

impl Server {
    fn new(gate: Arc<Gate>, calls: Arc<Places>, closing: CancellationToken) -> Arc<Self> {
        Arc::new(Self { gate, calls, tasks: tasks::Tasks::default(), closing })
    }

    fn admit(&self, identity: &Identity) -> Reply<Place> {
        self.calls.take(identity).map_err(|full| {
            let message = match full {
                Full::ForAll => {
                    format!("Corral already has {} requests in flight. Try again shortly.", self.calls.most)
                }
                Full::ForUser => format!(
                    "You already have {} requests in flight. Try again shortly.",
                    self.calls.most_each
                ),
            };
            ErrorData::new(ErrorCode::INTERNAL_ERROR, message, None)
        })
    }
}
