//! What can be typed.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::config::HostPattern;

const EXIT_CODES: &str = "\
Exit codes: 0 success; 1 the plugin failed; 2 a mistake in the command, config or arguments;
3 stopped by a limit or a denial.";

/// Serves WebAssembly plugins to MCP clients, each with only what you grant it.
#[derive(Parser)]
#[command(name = "corral", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve plugins to MCP clients, over stdio or HTTP
    Serve(Serve),
    /// Show the tools, resources and prompts
    List(Query),
    /// Call a tool
    Call {
        /// Its name, as `corral list` shows it
        tool: String,
        /// Its arguments as a JSON object, or - to read them from standard input
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
        #[command(flatten)]
        query: Query,
    },
    /// Read a resource
    Read {
        /// Its URI
        uri: String,
        #[command(flatten)]
        query: Query,
    },
    /// Fill in a prompt
    Prompt {
        /// Its name, as `corral list` shows it
        name: String,
        /// Its arguments as a JSON object, or - to read them from standard input
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
        #[command(flatten)]
        query: Query,
    },
    #[command(flatten)]
    Install(super::install::Command),
    /// Add Corral to an MCP client's config
    Connect(super::connect::Options),
    /// Show the audit log
    Audit(super::audit::Options),
    #[command(flatten)]
    Author(super::author::Command),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the config
    Schema,
}

#[derive(Args)]
pub struct Serve {
    /// One plugin to serve without a config: a bundled name, a .wasm file, a URL or an oci:// reference
    pub source: Option<String>,
    #[command(flatten)]
    pub plugins: Plugins,
    /// Serve HTTP at /mcp on this address, such as 127.0.0.1:8080 or just 8080
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub http: Option<SocketAddr>,
    /// Let any program on this machine connect without the token
    #[arg(long, requires = "http")]
    pub no_auth: bool,
}

fn parse_address(typed: &str) -> Result<SocketAddr, &'static str> {
    let port = typed.trim_start_matches("localhost").trim_start_matches(':').parse();
    let address =
        port.map(|port| SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)).or_else(|_| typed.parse());
    address.or(Err("write an address and a port, such as 127.0.0.1:8080"))
}

/// The options of a command that makes one request.
#[derive(Args)]
pub struct Query {
    /// One plugin to use without a config: a bundled name, a .wasm file, a URL or an oci:// reference
    #[arg(long)]
    pub source: Option<String>,
    #[command(flatten)]
    pub plugins: Plugins,
    /// Print MCP's own result, for scripts
    #[arg(long)]
    pub json: bool,
}

/// Which plugins run, and what a SOURCE is granted.
#[derive(Args, Clone)]
pub struct Plugins {
    #[command(flatten)]
    pub config: ConfigFile,
    /// Let SOURCE read a folder
    #[arg(long, value_name = "DIR", requires = "source")]
    pub read: Vec<String>,
    /// Let SOURCE read and change a folder
    #[arg(long, value_name = "DIR", requires = "source")]
    pub write: Vec<String>,
    /// Let SOURCE send HTTP requests to [scheme://]host[:port]
    #[arg(long, value_name = "HOST", requires = "source")]
    pub net: Vec<HostPattern>,
    /// Give SOURCE a durable store
    #[arg(long, requires = "source")]
    pub store: bool,
}

#[derive(Args, Clone)]
pub struct ConfigFile {
    /// The config [default: $CORRAL_CONFIG, else corral.toml in your config folder]
    #[arg(long, value_name = "FILE", global = true, help_heading = None)]
    pub config: Option<PathBuf>,
}

impl ConfigFile {
    /// None leaves it to the default.
    pub fn named(&self) -> Option<PathBuf> {
        self.config.clone().or_else(super::setup::config_from_env)
    }
}
