//! What a transport needs to know of the access rules. The catalog applies them, by giving each user
//! only what is theirs.

use std::sync::Arc;

use super::{Gate, Request};
use crate::catalog::{Catalog, Offered, Prompt, Tool, Viewer};
use crate::config::AccessRule;
use crate::error::{Error, ErrorKind};
use crate::identity::Identity;

/// What a request names.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Tool(&'a str),
    Prompt(&'a str),
    Resource(&'a str),
}

/// The scopes of `rules`, if the user lacks some of those and nothing else.
fn wanted(rules: &[&AccessRule], identity: &Identity) -> Option<Vec<String>> {
    let only_scopes =
        rules.iter().all(|rule| rule.is_member(identity)) && !rules.iter().all(|rule| rule.admits(identity));
    only_scopes.then(|| rules.iter().flat_map(|rule| rule.scopes.clone()).collect())
}

async fn wanted_for<T: Offered>(catalog: &Catalog, name: &str, identity: &Identity) -> Option<Vec<String>> {
    let scopes = catalog.rules_for::<T>(name).find_map(|rules| wanted(&rules, identity))?;
    // Another plugin with the same prefix may be the one that has it.
    catalog.load_candidates::<T>(name, identity).await;
    catalog.known::<T>(name, identity).is_none().then_some(scopes)
}

impl Gate {
    /// The scopes that `target` needs, if the user is refused only for lack of some. The refusal is recorded.
    pub(crate) async fn scopes_wanted(
        &self,
        request: &Request,
        method: &'static str,
        target: Target<'_>,
    ) -> Option<Vec<String>> {
        let (catalog, identity) = (self.catalog().await, request.identity());
        let (name, scopes) = match target {
            Target::Tool(name) => (name, wanted_for::<Tool>(&catalog, name, identity).await?),
            Target::Prompt(name) => (name, wanted_for::<Prompt>(&catalog, name, identity).await?),
            Target::Resource(uri) => (uri, wanted(&catalog.owners(identity).await.rules_for(uri), identity)?),
        };
        if let Ok(mut event) = self.begin(request, method, Some(name)) {
            event.refused(format!("it needs the scopes {}", scopes.join(" ")));
            _ = event.end::<()>(Err(Error::new(ErrorKind::Denied, "")));
        }
        Some(scopes)
    }

    /// False once a rule keeps a tool from the user, but not when the tool has merely gone.
    pub(crate) async fn may_use_tool(&self, name: &str, identity: &Identity) -> bool {
        let catalog = self.catalog().await;
        let is_open = catalog.rules_for::<Tool>(name).flatten().all(|rule| rule.admits(identity));
        is_open || catalog.known::<Tool>(name, identity).is_some()
    }

    /// Whether the credential that `identity` came with has neither expired nor been removed.
    pub(crate) fn upholds(&self, identity: &Arc<Identity>) -> bool {
        identity.is_operator()
            || self.config(|config| config.auth.as_ref().is_some_and(|auth| auth.upholds(identity)))
    }
}
