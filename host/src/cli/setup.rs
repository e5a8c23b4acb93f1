//! From the command line and the environment to a config, and a process fit to serve it.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::args::Plugins;
use crate::config::{Config, Folder, PluginConfig};
use crate::home::{self, Home};
use crate::{source, text};

/// The config that `source` and the options stand for. The working directory is never searched: a
/// cloned repository must not grant itself anything.
pub fn config(source: Option<&str>, options: &Plugins, home: &Home) -> Result<Config> {
    let here = || std::env::current_dir().context("cannot find the current folder");
    let Some(source) = source else {
        let named = options.config.named();
        let file = named.clone().unwrap_or_else(|| home.default_config());
        if named.is_some() || file.symlink_metadata().is_ok() {
            return Config::load(&file);
        }
        tracing::info!(
            "no config, so only the bundled `time` plugin runs. To add plugins ({}, a .wasm file or a URL), use \
             `corral add`, name one as in `corral serve files --read .`, or list them in {}",
            text::listed(source::bundled_names()),
            file.display(),
        );
        // With its file named, a server notices when one is written.
        return Ok(Config { file: Some(file), ..config(Some("time"), options, home)? });
    };
    let mut config = options.config.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let mut plugin = PluginConfig::from_source(source, &here()?, config.limits)?;
    // Nothing else was asked for, so these mistakes end the command instead of leaving a plugin out.
    if plugin.source.path().is_some_and(|path| !path.is_file()) {
        plugin.source.read()?;
    }
    for (folders, writable) in [(&options.read, false), (&options.write, true)] {
        for typed in folders {
            let folder = Folder::new(typed, &here()?, writable)?;
            ensure!(folder.path.is_dir(), "cannot grant {}: there is no such folder", folder.path.display());
            plugin.allow.folders.push(folder);
        }
    }
    plugin.allow.hosts.extend(options.net.iter().cloned().map(Into::into));
    plugin.allow.store = options.store;
    config.add(plugin)?;
    config.other_configs.extend(config_from_env().map(std::path::absolute).transpose()?);
    Ok(config)
}

pub fn config_from_env() -> Option<PathBuf> {
    home::path_from_env("CORRAL_CONFIG")
}

/// Logs to stderr, from a thread of its own: a client that never reads stderr must not stall calls.
pub fn log(with_time: bool) -> Result<WorkerGuard> {
    let filter = match std::env::var("CORRAL_LOG").ok().filter(|filter| !filter.is_empty()) {
        None => Targets::new().with_target("corral_host", Level::INFO),
        Some(level) => {
            let level: Level =
                level.parse().ok().context("CORRAL_LOG must be error, warn, info, debug or trace")?;
            // The HTTP client's own logs could show a secret.
            let protocol = if level == Level::TRACE { level } else { Level::ERROR };
            Targets::new().with_target("corral_host", level).with_target("rmcp", protocol)
        }
    };
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(1024).finish(std::io::stderr());
    let format = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
    let format = if with_time && !std::io::stderr().is_terminal() {
        format.boxed()
    } else {
        format.without_time().boxed()
    };
    tracing_subscriber::registry().with(format).with(filter).init();
    Ok(guard)
}
