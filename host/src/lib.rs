//! Corral speaks MCP to clients and runs untrusted WebAssembly components as the tools, resources and
//! prompts behind it. A plugin gets nothing that its operator did not grant.
//!
//! To run plugins in another program:
//!
//! 1. call [`Compiler::this_program`] first in `main`;
//! 2. make a [`Gate`] from a [`Config`] and a [`Home`];
//! 3. give it each [`Request`], as with [`Gate::call_tool`], or hand it to [`serve_stdio`] or [`serve_http`].
//!
//! Requests need a multi-threaded Tokio runtime, and the log goes to `tracing`.
//! `examples/embed.rs` is a whole program.

#![warn(missing_docs)]

pub mod cli;

mod audit;
mod auth;
mod author;
mod capabilities;
mod catalog;
mod config;
mod contract;
mod error;
mod gate;
mod home;
mod hostname;
mod identity;
mod mcp;
mod platform;
mod runtime;
mod sha256;
mod source;
mod stamp;
mod state;
mod telemetry;
mod text;
mod tls;
mod user_file;
mod web;

pub use config::Config;
pub use contract::InputKind;
pub use error::{Error, ErrorKind};
pub use gate::{Caller, Gate, Outcome, Questions, Request};
pub use home::Home;
pub use mcp::{HttpAuth, serve_http, serve_stdio};
/// MCP's types, as a [`Gate`] takes and gives them.
pub use rmcp::model;
pub use runtime::Compiler;
pub use tokio_util::sync::CancellationToken;
