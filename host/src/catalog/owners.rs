//! Finding the plugin behind a URI, among those that a user may use.

use std::sync::Arc;

use super::Catalog;
use super::plugin::Plugin;
use super::uris::Address;
use crate::config::{AccessRule, ResourceRule};
use crate::error::Error;
use crate::identity::Identity;
use crate::text;

/// The plugins that have resources, as one user has them.
pub struct Owners {
    pub plugins: Vec<Arc<Plugin>>,
    /// Those that the user may not use. They still own their URIs.
    hidden: Vec<Arc<Plugin>>,
    identity: Arc<Identity>,
}

impl Catalog {
    pub async fn owners(&self, identity: &Arc<Identity>) -> Owners {
        let (mut plugins, hidden) = self.plugins_of(identity).await;
        plugins.retain(|plugin| !plugin.prefixes.is_empty());
        Owners { plugins, hidden, identity: identity.clone() }
    }

    pub(super) async fn report_clashing_uris(&self) {
        let plugins: Vec<_> = self.plugins().await.into_iter().cloned().collect();
        for plugin in &plugins {
            for prefix in plugin.prefixes.iter() {
                if let Some((_, owner)) =
                    claimant(&plugins, prefix).filter(|(_, owner)| owner.name() != plugin.name())
                {
                    tracing::warn!(
                        "plugins `{first}` and `{}` both claim the URIs under {}, so `{first}` answers for them; \
                         remove one, or grant a shared folder to one of them with another `as`",
                        plugin.name(),
                        text::one_line(prefix.as_str()),
                        first = owner.name(),
                    );
                }
            }
        }
    }
}

/// The plugin with the longest prefix of `address`, and the first of those that tie.
fn claimant<'a>(plugins: &'a [Arc<Plugin>], address: &Address) -> Option<(usize, &'a Arc<Plugin>)> {
    let claims = plugins.iter().filter_map(|plugin| Some((plugin.prefixes.claim(address)?, plugin)));
    claims.rev().max_by_key(|(length, _)| *length)
}

impl Owners {
    /// The plugin that `address` belongs to, and whether the user may use that plugin.
    fn owner(&self, address: &Address) -> Option<(&Arc<Plugin>, bool)> {
        match (claimant(&self.plugins, address), claimant(&self.hidden, address)) {
            // A folder that the user is granted is theirs, whoever else has a part of it.
            (Some((open, _)), Some((hidden, plugin))) if hidden > open && address.path().is_none() => {
                Some((plugin, false))
            }
            (Some((_, plugin)), _) => Some((plugin, true)),
            (None, hidden) => hidden.map(|(_, plugin)| (plugin, false)),
        }
    }

    /// The rules of `plugin` that keep something from the user.
    pub fn barriers<'a>(&'a self, plugin: &'a Plugin) -> impl Iterator<Item = &'a ResourceRule> + Clone {
        plugin.config.resource.iter().filter(|rule| !rule.access.admits(&self.identity))
    }

    fn is_barred(&self, plugin: &Plugin, uri: &str) -> bool {
        self.barriers(plugin).any(|rule| rule.matches(uri))
    }

    /// The plugin that answers the user for `uri`.
    pub fn of(&self, uri: &str) -> Option<&Arc<Plugin>> {
        let (plugin, is_open) = self.owner(&Address::of(uri)?)?;
        (is_open && !self.is_barred(plugin, uri)).then_some(plugin)
    }

    pub fn find(&self, uri: &str) -> Result<&Arc<Plugin>, Error> {
        self.of(uri).ok_or_else(|| {
            let open = |plugin: &Plugin, prefix: &Address| !self.is_barred(plugin, prefix.as_str());
            let prefixes = self
                .plugins
                .iter()
                .flat_map(|plugin| plugin.prefixes.iter().filter(move |prefix| open(plugin, prefix)));
            let (uri, prefixes) = (text::clipped(uri, 200), text::listed(prefixes.map(Address::as_str)));
            Error::not_found(format!("There is no resource {uri:?}. URIs here start with: {prefixes}."))
        })
    }

    pub fn is_owner(&self, plugin: &Plugin, uri: &str) -> bool {
        self.of(uri).is_some_and(|owner| owner.name() == plugin.name())
    }

    /// Whether the user may learn from `plugin` of `uri`, whosever it is.
    pub fn may_show(&self, plugin: &Plugin, uri: &str) -> bool {
        let owner = Address::of(uri).and_then(|address| self.owner(&address));
        !self.is_barred(plugin, uri)
            && owner.is_none_or(|(owner, is_open)| is_open && !self.is_barred(owner, uri))
    }

    /// Whether `plugin` may send contents under `uri`: a file inside its own grants, or any other URI
    /// that is not another plugin's.
    pub fn may_embed(&self, plugin: &Plugin, uri: &str) -> bool {
        Address::of(uri).is_some_and(|address| match address.path() {
            Some(path) => plugin.runner.grants.folders.contain(path),
            None => self.owner(&address).is_none_or(|(owner, _)| owner.name() == plugin.name()),
        })
    }

    /// The rules that stand between any user and `uri`.
    pub fn rules_for(&self, uri: &str) -> Vec<&AccessRule> {
        let Some((plugin, _)) = Address::of(uri).and_then(|address| self.owner(&address)) else {
            return Vec::new();
        };
        let matching = plugin.config.resource.iter().filter(|rule| rule.matches(uri));
        plugin.config.access.iter().chain(matching.map(|rule| &rule.access)).collect()
    }
}
