//! One `[plugins.NAME.secrets.SECRET]` table.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::HeaderName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::destination::{HostPattern, Scheme};
use super::paths;
use crate::hostname::is_loopback;

/// Blanking a shorter value would damage ordinary text.
const SHORTEST: usize = 6;

/// A credential that the host holds for a plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    /// The operator's name for it.
    pub name: String,
    /// Where its value is.
    pub origin: SecretOrigin,
    /// Where its value goes.
    pub destination: SecretUse,
    /// The text that is sent, with `{}` for the value.
    pub format: String,
}

/// Where a secret's value is read from.
#[derive(Clone, Debug, PartialEq)]
pub enum SecretOrigin {
    /// A variable of the host's environment.
    Env(String),
    /// A file, which no plugin can reach.
    File(PathBuf),
}

impl SecretOrigin {
    pub(super) fn new(env: Option<String>, file: Option<String>, base: &Path) -> Result<Self> {
        match (env, file) {
            (Some(variable), None) => Ok(Self::Env(variable)),
            (None, Some(file)) => paths::resolve(&file, base).map(Self::File),
            _ => bail!("give one of `env` and `file`, to say where its value is"),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub fn read(&self) -> Result<String> {
        let (text, place) = match self {
        // The variable's own error would quote a value that is not UTF-8.
        Self::Env(name) => (
            std::env::var(name).map_err(|_| {
                anyhow!(
                    "the variable {name} is not set. A desktop client does not pass on your shell's variables: set \
                     it in the client's entry for Corral, or use `file` instead"
                )
            })?,
            format!("the variable {name}"),
        ),
        Self::File(file) => {
            (std::fs::read_to_string(file).with_context(|| file.display().to_string())?, file.display().to_string())
        }
    };
        let value = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            value.len() >= SHORTEST,
            "{place} holds fewer than {SHORTEST} characters; put the secret there"
        );
        Ok(value.to_owned())
    }
}

/// What is done with a secret.
#[derive(Clone, Debug, PartialEq)]
pub enum SecretUse {
    /// It is this header of each request to these hosts.
    Header(HostPattern, HeaderName),
    /// It is this query parameter of each request to these hosts.
    Query(HostPattern, String),
    /// The plugin gets it as this environment variable.
    Expose(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretTable {
    /// The variable that holds its value.
    env: Option<String>,
    /// The file that holds its value.
    file: Option<String>,
    /// Where it may go.
    host: Option<HostPattern>,
    /// The header that carries it.
    header: Option<String>,
    /// The query parameter that carries it.
    query: Option<String>,
    /// A variable that hands it to the plugin.
    expose: Option<String>,
    /// The text to send, with `{}` for the value.
    format: Option<String>,
}

impl SecretTable {
    pub fn resolve(self, name: &str, base: &Path) -> Result<Secret> {
        let origin = SecretOrigin::new(self.env, self.file, base)?;
        if let Some(host) = &self.host {
            ensure!(
                !host.is_any_host(),
                "its `host` is `*`, so the plugin could send it anywhere; name the host"
            );
            ensure!(
                host.scheme() == Scheme::Https || host.literal_host().is_some_and(is_loopback),
                "its `host` is plain HTTP, where anyone on the way could read it; use HTTPS",
            );
        }
        let destination = match (self.host, self.header, self.query, self.expose) {
            (Some(host), Some(header), None, None) => {
                let parsed =
                    header.parse().ok().with_context(|| format!("{header:?} is not the name of a header"))?;
                SecretUse::Header(host, parsed)
            }
            (Some(host), None, Some(key), None) => SecretUse::Query(host, key),
            (None, None, None, Some(variable)) => SecretUse::Expose(variable),
            (Some(_), None, None, Some(_)) => {
                bail!("the plugin can send an exposed secret to any granted host; remove `host`")
            }
            _ => bail!("give `host` with one of `header` and `query`, or give `expose` alone"),
        };
        let format = self.format.unwrap_or_else(|| "{}".into());
        ensure!(
            format.contains("{}"),
            "`format` has no `{{}}` for the value; write one such as \"Bearer {{}}\""
        );
        Ok(Secret { name: name.to_owned(), origin, destination, format })
    }
}
