//! Corral speaks MCP to clients and runs untrusted WebAssembly components as the tools, resources and
//! prompts behind it. A plugin gets nothing that its operator did not grant.
//!
//! A request moves one way, and each module knows only those to its right:
//!
//! ```text
//! cli → mcp → gate → catalog → runtime → capabilities
//! ```

#![warn(missing_docs)]

pub mod cli;
pub mod config;

mod audit;
mod auth;
mod author;
mod capabilities;
mod catalog;
mod contract;
mod error;
mod gate;
mod home;
mod identity;
mod mcp;
mod runtime;
mod source;
mod stamp;
mod state;
mod telemetry;
mod text;
mod tls;
mod user_file;
mod web;

pub use contract::InputKind;
pub use error::{Error, ErrorKind};
pub use gate::{Caller, Gate, Outcome, Questions, Request};
pub use home::Home;
pub use identity::Identity;
pub use mcp::{HttpAuth, serve_http, serve_stdio};
pub use source::Source;
