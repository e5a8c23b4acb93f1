//! Finding the plugin behind a name, among those that a user may use.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::Catalog;
use super::definitions::{Definitions, Prompt, Tool, exposed_name};
use super::entry;
use super::plugin::{Plugin, Viewer};
use crate::config::{AccessRule, Grant, PluginConfig};
use crate::contract::PermissionKind;
use crate::error::Error;
use crate::identity::Identity;
use crate::text;

/// A tool or a prompt.
pub trait Offered: Sized + Send + Sync {
    const KIND: &str;

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>>;

    /// The grant for want of which `name` is hidden, if it is.
    fn lacking(_: &Definitions, _name: &str) -> Option<PermissionKind> {
        None
    }

    /// The rules for single ones, each with the plugin's name for it.
    fn rules(config: &PluginConfig) -> impl Iterator<Item = (&String, &AccessRule)>;
}

impl Offered for Tool {
    const KIND: &str = "tool";

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>> {
        &definitions.tools
    }

    fn lacking(definitions: &Definitions, name: &str) -> Option<PermissionKind> {
        definitions.ungranted.get(name).copied()
    }

    fn rules(config: &PluginConfig) -> impl Iterator<Item = (&String, &AccessRule)> {
        config.tool.iter().filter_map(|(name, tool)| Some((name, tool.access.as_ref()?)))
    }
}

impl Offered for Prompt {
    const KIND: &str = "prompt";

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>> {
        &definitions.prompts
    }

    fn rules(config: &PluginConfig) -> impl Iterator<Item = (&String, &AccessRule)> {
        config.prompt.iter()
    }
}

/// The rules that a plugin has for what clients call `name`, whether or not it has such a thing.
fn rules<'a, T: Offered>(config: &'a PluginConfig, name: &'a str) -> impl Iterator<Item = &'a AccessRule> {
    let own = T::rules(config)
        .filter(move |(own, _)| exposed_name(&config.prefix, own).is_ok_and(|exposed| exposed == name));
    config.access.iter().chain(own.map(|(_, rule)| rule))
}

fn admits<T: Offered>(config: &PluginConfig, name: &str, identity: &Identity) -> bool {
    rules::<T>(config, name).all(|rule| rule.admits(identity))
}

impl Catalog {
    /// Every tool, or every prompt, that the viewer may use, in the order of their names.
    pub async fn all<T: Offered>(&self, viewer: &dyn Viewer) -> Vec<Arc<T>> {
        let mut all = BTreeMap::new();
        for plugin in self.plugins_of(viewer.identity()).await.0 {
            for (name, item) in T::among(&*plugin.definitions(Some(viewer)).await) {
                if admits::<T>(&plugin.config, name, viewer.identity()) {
                    all.entry(name.clone()).or_insert_with(|| item.clone());
                }
            }
        }
        all.into_values().collect()
    }

    pub(super) async fn report_clashes<T: Offered>(&self) {
        let mut owners = BTreeMap::new();
        for plugin in self.plugins().await {
            for name in T::among(&plugin.last_definitions()).keys() {
                match owners.entry(name.clone()) {
                    Entry::Vacant(free) => drop(free.insert(plugin.name())),
                    Entry::Occupied(taken) => tracing::warn!(
                        "plugins `{}` and `{second}` both have the {} `{name}`, so that of `{second}` is left \
                         out; give one of them another `prefix`",
                        taken.get(),
                        T::KIND,
                        second = plugin.name(),
                    ),
                }
            }
        }
    }

    /// The plugins whose prefix `name` has.
    fn prefixing(&self, name: &str) -> impl Iterator<Item = &entry::Entry> {
        self.entries.iter().filter(move |entry| {
            let prefix = entry.config.prefix.as_str();
            prefix.is_empty() || name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('_'))
        })
    }

    /// Those of them whose rules let `identity` use it.
    fn candidates<T: Offered>(&self, name: &str, identity: &Identity) -> impl Iterator<Item = &entry::Entry> {
        self.prefixing(name).filter(move |entry| admits::<T>(&entry.config, name, identity))
    }

    /// For each plugin that might have `name`, the rules for it there.
    pub fn rules_for<'a, T: Offered>(&'a self, name: &'a str) -> impl Iterator<Item = Vec<&'a AccessRule>> {
        self.prefixing(name).map(move |entry| rules::<T>(&entry.config, name).collect())
    }

    /// Waits until [`Self::known`] can answer.
    pub async fn load_candidates<T: Offered>(&self, name: &str, identity: &Identity) {
        for entry in self.candidates::<T>(name, identity) {
            if entry
                .plugin()
                .await
                .as_ref()
                .is_ok_and(|plugin| T::among(&plugin.last_definitions()).contains_key(name))
            {
                return;
            }
        }
    }

    /// The tool or prompt called `name`, as far as is known without waiting or running a plugin.
    pub fn known<T: Offered>(&self, name: &str, identity: &Identity) -> Option<Arc<T>> {
        self.candidates::<T>(name, identity).find_map(|entry| {
            T::among(&entry.ready()?.view(identity).ok()?.last_definitions()).get(name).cloned()
        })
    }

    /// The tool or prompt called `name`. It waits only for plugins whose prefix the name has.
    pub async fn find<T: Offered>(
        &self,
        name: &str,
        viewer: &dyn Viewer,
    ) -> Result<(Arc<Plugin>, Arc<T>), Error> {
        let (identity, mut broken) = (viewer.identity(), None);
        for entry in self.candidates::<T>(name, identity) {
            match entry.plugin().await.as_ref().map_err(Arc::clone).and_then(|plugin| plugin.view(identity)) {
                Ok(plugin) => {
                    let definitions = plugin.definitions(Some(viewer)).await;
                    if let Some(item) = T::among(&definitions).get(name) {
                        return Ok((plugin, item.clone()));
                    }
                    if let Some(kind) = T::lacking(&definitions, name).filter(|_| identity.is_operator()) {
                        let grant = Grant { kind, target: None };
                        let why = format!(
                            "it is hidden until the plugin `{}` has a `{grant}` grant",
                            plugin.name()
                        );
                        broken = Some(why.into());
                    }
                }
                Err(why) => broken = broken.or(Some(why)),
            }
        }
        let missing = format!("There is no {} {:?}", T::KIND, text::clipped(name, 100));
        Err(Error::not_found(match broken {
            Some(why) => format!("{missing}: {why}"),
            None => format!("{missing}.{}", Box::pin(self.alternatives::<T>(name, identity)).await),
        }))
    }

    /// The same whether `name` is hidden from the user or does not exist.
    async fn alternatives<T: Offered>(&self, name: &str, identity: &Identity) -> String {
        let mut plugins = Vec::new();
        for entry in self.prefixing(name).filter(|entry| entry.config.admits(identity)) {
            plugins.extend(entry.plugin().await.iter().flat_map(|plugin| plugin.view(identity)));
        }
        if plugins.iter().all(|plugin| T::among(&plugin.last_definitions()).is_empty()) {
            plugins = self.plugins_of(identity).await.0;
        }
        let mut names = Vec::new();
        for plugin in plugins {
            names.extend(
                T::among(&plugin.last_definitions())
                    .keys()
                    .filter(|name| admits::<T>(&plugin.config, name, identity))
                    .cloned(),
            );
        }
        let names = names.iter().map(String::as_str);
        let guess = text::nearest(name, names.clone()).map(|nearest| format!(" Did you mean `{nearest}`?"));
        format!("{} Available: {}.", guess.unwrap_or_default(), text::listed(names))
    }
}
