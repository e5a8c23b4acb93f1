//! One plugin's grants, opened and ready to use.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Semaphore;

use super::files::{Folders, OwnFiles};
use super::network::Network;
use super::notices::Announcer;
use super::scope::Access;
use super::secrets::Secrets;
use super::store::Store;
use crate::config::{HostGrant, Limits, PluginConfig, Scheme};
use crate::contract::{PermissionKind, ToolHints};
use crate::state::{Installation, State};

/// Files and connections that one plugin may hold open, over all its calls.
pub(super) const MOST_DESCRIPTORS: usize = 512;

/// What the grants of all plugins have in common.
pub struct Shared {
    pub network: Arc<Network>,
    pub own_files: Arc<OwnFiles>,
    pub state: Arc<State>,
    pub announcer: Arc<dyn Announcer>,
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub network: bool,
    pub changes: bool,
    /// Even a GET can carry away whatever the call can read.
    pub leaks: bool,
}

impl Effects {
    /// Of a call with this access, in a plugin that `has` some kinds of grant.
    pub fn of(access: Access, has: impl Fn(PermissionKind) -> bool) -> Self {
        let network =
            access.network && (has(PermissionKind::Net) || (access.change && has(PermissionKind::Tcp)));
        Self {
            network,
            changes: access.change && (network || has(PermissionKind::Write) || has(PermissionKind::Store)),
            leaks: network && (has(PermissionKind::Read) || has(PermissionKind::Store)),
        }
    }

    pub fn is_read_only(self) -> bool {
        !self.changes && !self.leaks
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            network: self.network || other.network,
            changes: self.changes || other.changes,
            leaks: self.leaks || other.leaks,
        }
    }
}

impl From<&ToolHints> for Access {
    fn from(hints: &ToolHints) -> Self {
        Self { change: hints.read_only != Some(true), network: hints.open_world != Some(false) }
    }
}

pub struct Grants {
    /// The operator's name for the plugin.
    pub plugin: String,
    pub limits: Limits,
    pub folders: Folders,
    pub secrets: Secrets,
    pub(super) settings: BTreeMap<String, String>,
    pub(super) store: Option<Store>,
    pub(super) hosts: Vec<HostGrant>,
    pub(super) env: Vec<(String, String)>,
    pub(super) network: Arc<Network>,
    pub(super) descriptors: Arc<Semaphore>,
    pub(super) announcer: Arc<dyn Announcer>,
    /// Those of the grants that are only on or off.
    switches: Vec<PermissionKind>,
}

impl Grants {
    /// No grants at all, as `describe` runs.
    pub fn none(config: &PluginConfig, shared: &Shared) -> Self {
        Self {
            plugin: config.name.clone(),
            limits: config.limits,
            folders: Folders::default(),
            secrets: Secrets::default(),
            settings: BTreeMap::new(),
            store: None,
            hosts: Vec::new(),
            env: Vec::new(),
            network: shared.network.clone(),
            announcer: shared.announcer.clone(),
            switches: Vec::new(),
            descriptors: Arc::new(Semaphore::new(MOST_DESCRIPTORS)),
        }
    }

    pub fn open(
        config: &PluginConfig,
        shared: &Shared,
        settings: BTreeMap<String, String>,
        installation: Installation,
    ) -> Result<Self> {
        let secrets = Secrets::read(&config.secrets)?;
        let allow = &config.allow;
        let switches = [
            (allow.sampling, PermissionKind::Sampling),
            (allow.roots, PermissionKind::Roots),
            (allow.dynamic, PermissionKind::Dynamic),
        ];
        let value = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
        Ok(Self {
            folders: Folders::open(allow, shared.own_files.clone())?,
            hosts: allow.hosts.clone(),
            switches: switches.into_iter().filter_map(|(is_on, kind)| is_on.then_some(kind)).collect(),
            env: allow.env.iter().filter_map(value).chain(secrets.exposed()).collect(),
            store: allow.store.then(|| Store::new(shared.state.clone(), installation)),
            secrets,
            settings,
            ..Self::none(config, shared)
        })
    }

    /// Makes it draw on the descriptors of `other`, which is the same plugin's.
    pub fn sharing_with(self, other: &Self) -> Self {
        Self { descriptors: other.descriptors.clone(), ..self }
    }

    pub fn has(&self, kind: PermissionKind) -> bool {
        let is_tcp = |grant: &HostGrant| grant.host.scheme() == Scheme::Tcp;
        match kind {
            PermissionKind::Read => !self.folders.is_empty(),
            PermissionKind::Write => self.folders.any_writable(),
            PermissionKind::Net => !self.hosts.iter().all(is_tcp),
            PermissionKind::Tcp => self.hosts.iter().any(is_tcp),
            PermissionKind::Env => !self.env.is_empty(),
            PermissionKind::Store => self.store.is_some(),
            PermissionKind::Secret => !self.secrets.is_empty(),
            _ => self.switches.contains(&kind),
        }
    }

    /// What a call with this access can really do, whatever its tool claims.
    pub fn effects(&self, access: Access) -> Effects {
        Effects::of(access, |kind| self.has(kind))
    }

    /// Whether its calls can wait on a disk.
    pub fn may_block(&self) -> bool {
        !self.folders.is_empty() || self.store.is_some()
    }
}
