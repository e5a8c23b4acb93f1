//! One grant, as it is requested, typed and written into the config.

use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::allow::ensure_variable;
use super::destination::HostPattern;
use super::paths;
use crate::contract::{PermissionKind, PermissionRequest};

#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub kind: PermissionKind,
    pub target: Option<String>,
}

impl From<&PermissionRequest> for Grant {
    fn from(request: &PermissionRequest) -> Self {
        let grant = Self { kind: request.kind, target: None };
        Self { target: request.target.clone().filter(|_| !grant.is_switch()), ..grant }
    }
}

impl Grant {
    /// All the kinds that stand under `allow`.
    pub const KINDS: [PermissionKind; 9] = {
        use PermissionKind::*;
        [Read, Write, Net, Tcp, Env, Store, Sampling, Roots, Dynamic]
    };

    /// Its key under `allow`, which is also its option.
    pub fn key(&self) -> &'static str {
        match self.kind {
            PermissionKind::Read => "read",
            PermissionKind::Write => "write",
            PermissionKind::Net => "net",
            PermissionKind::Tcp => "tcp",
            PermissionKind::Env => "env",
            PermissionKind::Store => "store",
            PermissionKind::Secret => "secret",
            PermissionKind::Sampling => "sampling",
            PermissionKind::Roots => "roots",
            PermissionKind::Dynamic => "dynamic",
        }
    }

    /// What its target is.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            PermissionKind::Read | PermissionKind::Write => "folder",
            PermissionKind::Net => "host",
            PermissionKind::Tcp => "host:port",
            _ => "name",
        }
    }

    /// Whether it is only on or off.
    pub fn is_switch(&self) -> bool {
        use PermissionKind::*;
        matches!(self.kind, Store | Sampling | Roots | Dynamic)
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, PermissionKind::Read | PermissionKind::Write)
    }

    pub fn is_network(&self) -> bool {
        matches!(self.kind, PermissionKind::Net | PermissionKind::Tcp)
    }

    /// The same grant, with a folder written so that it means the same in a config as in `here`.
    pub fn anchored(&self, here: &Path) -> Result<Self> {
        let Some(typed) = self.target.as_deref().filter(|_| self.is_folder()) else {
            return Ok(self.clone());
        };
        let path = paths::resolve(typed, here)?.into_os_string().into_string();
        let path = path.map_err(|path| anyhow!("{} is not UTF-8", path.display()))?;
        Ok(Self {
            target: Some(if Path::new(typed).starts_with("~") { typed.to_owned() } else { path }),
            ..*self
        })
    }

    /// Like [`Self::anchored`], if it can be granted.
    pub fn checked(&self, here: &Path) -> Result<Self> {
        match (self.kind, self.target.as_deref()) {
            (PermissionKind::Net | PermissionKind::Tcp, Some(host)) => {
                drop(self.hosts(host).map_err(|why| anyhow!(why))?)
            }
            (PermissionKind::Env, Some(name)) => ensure_variable(name)?,
            (_, Some(typed)) if self.is_folder() => {
                let folder = paths::resolve(typed, here)?;
                ensure!(
                    folder.is_dir() || typed.contains(super::USER),
                    "cannot grant {}: there is no such folder",
                    folder.display()
                );
            }
            _ => {}
        }
        self.anchored(here)
    }

    fn hosts(&self, typed: &str) -> Result<HostPattern, String> {
        if self.kind == PermissionKind::Tcp { HostPattern::tcp(typed) } else { typed.parse() }
    }

    /// Whether both grant one thing, however it is spelled. Relative folders start at `base`.
    pub fn is_same(&self, other: &Self, base: &Path) -> bool {
        let (Some(ours), Some(theirs)) = (&self.target, &other.target) else { return self == other };
        let folder =
            |typed| paths::resolve(typed, base).ok().map(|path| dunce::canonicalize(&path).unwrap_or(path));
        self.kind == other.kind
            && (ours == theirs
                || (self.is_folder() && folder(ours).is_some_and(|ours| Some(ours) == folder(theirs)))
                || (self.is_network() && self.hosts(ours).is_ok_and(|ours| Ok(ours) == self.hosts(theirs))))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Some(target) => write!(f, "{} {target}", self.key()),
            None => f.write_str(self.key()),
        }
    }
}
