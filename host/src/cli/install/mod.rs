//! The commands that install, change and publish plugins.

mod add;
mod cache;
mod candidate;
mod consent;
mod desk;
mod doctor;
mod grants;
mod progress;
mod push;
mod screen;
mod team;
mod update;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use super::args::ConfigFile;
use candidate::SignerOptions;
use desk::Desk;
use grants::GrantOptions;

#[derive(Subcommand)]
pub enum Command {
    /// Show what a plugin offers and asks for, without installing it
    Inspect {
        /// A bundled name, a .wasm file, an https:// URL or an oci:// reference
        source: String,
        #[command(flatten)]
        signer: SignerOptions,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Install a plugin, after asking about each permission
    Add(add::Options),
    /// Review and accept new versions of pinned plugins
    Update(update::Options),
    /// Let an installed plugin reach more
    Grant {
        /// The plugin's name in the config
        name: String,
        #[command(flatten)]
        grants: GrantOptions,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Take grants away from an installed plugin
    Revoke {
        /// The plugin's name in the config
        name: String,
        #[command(flatten)]
        grants: GrantOptions,
        /// Everything under its `allow`
        #[arg(long, conflicts_with = "GrantOptions")]
        all: bool,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Uninstall a plugin, and keep what it stored
    Remove {
        /// The plugin's name in the config
        name: String,
        /// Delete what it stored, for every user
        #[arg(long)]
        purge: bool,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Publish a plugin to an OCI registry
    Push {
        /// A .wasm file, or a plugin's folder
        plugin: String,
        /// Where to, such as oci://ghcr.io/owner/name:1.0
        reference: String,
        /// Sign it with this private key
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Check the set-up, and say how to fix what is wrong
    Doctor(ConfigFile),
    /// Show the cache's size, or prune it
    Cache(cache::Options),
    /// Make, list and remove the API tokens of HTTP users
    Token {
        #[command(subcommand)]
        action: team::TokenAction,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Copy the plugins' stores from SQLite to the config's `database`
    Migrate(ConfigFile),
}

pub fn run(command: Command) -> Result<Exit> {
    super::run_to_end(async {
        match command {
            Command::Inspect { source, signer, json, config } => {
                candidate::inspect(&Desk::new(&config)?, &source, &signer, json).await
            }
            Command::Add(options) => add::run(options).await,
            Command::Update(options) => update::run(options).await,
            Command::Grant { name, grants, config } => grants::grant(&Desk::new(&config)?, &name, &grants),
            Command::Revoke { name, grants, all, config } => {
                grants::revoke(&Desk::new(&config)?, &name, &grants, all)
            }
            Command::Remove { name, purge, config } => add::remove(&Desk::new(&config)?, &name, purge),
            Command::Push { plugin, reference, key, config } => {
                push::run(&Desk::new(&config)?, &plugin, &reference, key.as_deref()).await
            }
            Command::Doctor(config) => doctor::run(&Desk::new(&config)?).await,
            Command::Token { action, config } => team::token(&Desk::new(&config)?, action),
            Command::Migrate(config) => team::migrate(&Desk::new(&config)?),
            Command::Cache(options) => cache::run(&options),
        }
    })
}
