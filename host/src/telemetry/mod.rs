//! What Corral tells its operator's monitoring.

mod metrics;
mod traces;

pub use metrics::{Load, Metrics};
pub use traces::{Span, TraceParent, Traces};
