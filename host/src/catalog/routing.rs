//! Finding the plugin behind a name or a URI, and reporting clashes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::Catalog;
use super::definitions::{Definitions, Prompt, Tool};
use super::entry;
use super::plugin::{Plugin, Viewer};
use super::uris::Address;
use crate::error::Error;
use crate::text;

/// A tool or a prompt.
pub trait Offered: Sized + Send + Sync {
    const KIND: &str;

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>>;
}

impl Offered for Tool {
    const KIND: &str = "tool";

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>> {
        &definitions.tools
    }
}

impl Offered for Prompt {
    const KIND: &str = "prompt";

    fn among(definitions: &Definitions) -> &BTreeMap<String, Arc<Self>> {
        &definitions.prompts
    }
}

impl Catalog {
    /// Every tool, or every prompt, in the order of their names.
    pub async fn all<T: Offered>(&self, viewer: Option<&dyn Viewer>) -> Vec<Arc<T>> {
        let mut all = BTreeMap::new();
        for plugin in self.plugins().await {
            let definitions = plugin.definitions(viewer).await;
            for (name, item) in T::among(&definitions) {
                match all.entry(name.clone()) {
                    Entry::Vacant(free) => drop(free.insert((plugin.name(), item.clone()))),
                    Entry::Occupied(taken) => tracing::warn!(
                        "plugins `{}` and `{second}` both have the {} `{name}`, so that of `{second}` is left \
                         out; give one of them another `prefix`",
                        taken.get().0,
                        T::KIND,
                        second = plugin.name(),
                    ),
                }
            }
        }
        all.into_values().map(|(_, item)| item).collect()
    }

    /// The plugins whose prefix `name` has.
    fn candidates(&self, name: &str) -> impl Iterator<Item = &entry::Entry> {
        self.entries.iter().filter(move |entry| {
            let prefix = entry.config.prefix.as_str();
            prefix.is_empty() || name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('_'))
        })
    }

    pub async fn load_candidates(&self, name: &str) {
        for entry in self.candidates(name) {
            if entry
                .plugin()
                .await
                .as_ref()
                .is_ok_and(|plugin| plugin.last_definitions().tools.contains_key(name))
            {
                return;
            }
        }
    }

    /// The tool or prompt called `name`, as far as is known without waiting or running a plugin.
    pub fn known<T: Offered>(&self, name: &str) -> Option<Arc<T>> {
        self.candidates(name)
            .find_map(|entry| T::among(&entry.ready()?.last_definitions()).get(name).cloned())
    }

    /// The tool or prompt called `name`. It waits only for plugins whose prefix the name has.
    pub async fn find<T: Offered>(
        &self,
        name: &str,
        viewer: &dyn Viewer,
    ) -> Result<(&Arc<Plugin>, Arc<T>), Error> {
        let (mut broken, mut others) = (None, Vec::new());
        for entry in self.candidates(name) {
            match entry.plugin().await {
                Ok(plugin) => {
                    let definitions = plugin.definitions(Some(viewer)).await;
                    match T::among(&definitions).get(name) {
                        Some(item) => return Ok((plugin, item.clone())),
                        None => others.push(definitions),
                    }
                }
                Err(why) => broken = broken.or(Some(why)),
            }
        }
        let missing = format!("There is no {} {:?}", T::KIND, text::clipped(name, 100));
        if let Some(why) = broken {
            return Err(Error::not_found(format!("{missing}: {why}")));
        }
        if others.is_empty() {
            for plugin in Box::pin(self.plugins()).await {
                others.push(plugin.definitions(None).await);
            }
        }
        let names = others.iter().flat_map(|definitions| T::among(definitions).keys()).map(String::as_str);
        let guess = text::nearest(name, names.clone()).map(|nearest| format!(" Did you mean `{nearest}`?"));
        Err(Error::not_found(format!(
            "{missing}.{} Available: {}.",
            guess.unwrap_or_default(),
            text::listed(names)
        )))
    }

    pub async fn owners(&self) -> Owners<'_> {
        let mut plugins = self.plugins().await;
        plugins.retain(|plugin| !plugin.prefixes.is_empty());
        Owners(plugins)
    }
}

/// The plugins that have resources.
pub struct Owners<'a>(pub Vec<&'a Arc<Plugin>>);

impl<'a> Owners<'a> {
    /// The plugin with the longest prefix of `address`, and the first of those that tie.
    pub fn of(&self, address: &Address) -> Option<&'a Arc<Plugin>> {
        let claims = self.0.iter().filter_map(|plugin| Some((plugin.prefixes.claim(address)?, *plugin)));
        claims.rev().max_by_key(|(length, _)| *length).map(|(_, plugin)| plugin)
    }

    pub fn find(&self, uri: &str) -> Result<&'a Arc<Plugin>, Error> {
        Address::of(uri).and_then(|address| self.of(&address)).ok_or_else(|| {
            let prefixes = self.0.iter().flat_map(|plugin| plugin.prefixes.iter()).map(Address::as_str);
            let uri = text::clipped(uri, 200);
            Error::not_found(format!(
                "There is no resource {uri:?}. URIs here start with: {}.",
                text::listed(prefixes)
            ))
        })
    }

    pub fn is_owner(&self, plugin: &Plugin, uri: &str) -> bool {
        Address::of(uri)
            .and_then(|address| self.of(&address))
            .is_some_and(|owner| owner.name() == plugin.name())
    }

    /// Whether `plugin` may send contents under `uri`: a file inside its own grants, or any other URI
    /// that is not another plugin's.
    pub fn may_embed(&self, plugin: &Plugin, uri: &str) -> bool {
        Address::of(uri).is_some_and(|address| match address.path() {
            Some(path) => plugin.runner.grants.folders.contain(path),
            None => self.of(&address).is_none_or(|owner| owner.name() == plugin.name()),
        })
    }

    pub fn report_clashes(&self) {
        for plugin in &self.0 {
            for prefix in plugin.prefixes.iter() {
                if let Some(owner) = self.of(prefix).filter(|owner| owner.name() != plugin.name()) {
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
