//! Reading resources.

use rmcp::model::ReadResourceResult;
use serde_json::Value;

use super::Gate;
use super::admission::{Outcome, Terms};
use super::audit::{Draft, uri_of};
use super::request::{Request, broke_contract};
use crate::capabilities::Access;
use crate::catalog::{Catalog, Owners, Plugin, Viewer, content, uris};
use crate::contract::resources::{ReadOutcome, ReadRequest, ReadResult};
use crate::contract::{Block, Content};
use crate::error::Error;
use crate::identity::Identity;
use crate::runtime::exports;
use crate::text;

impl Gate {
    /// Reads a resource.
    pub async fn read_resource(
        &self,
        request: &Request,
        uri: &str,
    ) -> Result<Outcome<ReadResourceResult>, Error> {
        self.read(request, uri, false).await
    }

    pub(crate) async fn has_template_for(&self, uri: &str) -> bool {
        let catalog = self.catalog().await;
        let owners = catalog.owners(&Identity::local()).await;
        owners.of(uri).is_some_and(|plugin| {
            plugin.templates.iter().any(|template| template.matcher.matches(uri).is_some())
        })
    }

    pub(super) async fn read(
        &self,
        request: &Request,
        uri: &str,
        chosen_by_model: bool,
    ) -> Result<Outcome<ReadResourceResult>, Error> {
        let mut event = self.begin(request, "resources/read", Some(uri))?;
        let read = self.run_read(request, uri, chosen_by_model, &mut event).await;
        event.end_round(read, |_| None)
    }

    async fn run_read(
        &self,
        request: &Request,
        uri: &str,
        chosen_by_model: bool,
        event: &mut Draft<'_>,
    ) -> Result<Outcome<ReadResourceResult>, Error> {
        uris::check(uri).map_err(Error::invalid)?;
        let catalog = self.catalog().await;
        let owners = catalog.owners(request.identity()).await;
        let plugin = owners.find(uri)?;
        event.plugin(plugin);
        let (access, arguments) = (Access::READ_ONLY, &Value::Null);
        let terms = Terms {
            plugin,
            method: "resources/read",
            name: uri,
            arguments,
            arguments_hash: "",
            access,
            tool: None,
            chosen_by_model,
        };
        let progress = match self.admit(request, &terms, event).await? {
            Outcome::Done(progress) => progress,
            Outcome::Ask(approval) => return Ok(Outcome::Ask(approval)),
        };
        let matched = plugin
            .templates
            .iter()
            .find_map(|it| Some((it.matcher.matches(uri)?, it.definition.uri_template.clone())));
        let (variables, template) = matched.unzip();
        let read = ReadRequest { uri: uri.to_owned(), template, variables: variables.unwrap_or_default() };
        let params = (progress.context(request, plugin), read);
        let mut result = match request
            .settle(plugin, plugin.runner.call(request.call(access), &exports::READ_RESOURCE, params).await)?
        {
            ReadOutcome::Complete(result) => result,
            ReadOutcome::InputRequired(asked) => return self.ask(request, &terms, progress, asked).await,
        };
        result.contents.retain(|contents| owners.may_show(plugin, &contents.uri));
        check_uris(&owners, plugin, result.contents.iter().map(|contents| contents.uri.as_str()))?;
        let result =
            request.release(plugin, convert(request, result).map_err(|why| broke_contract(plugin, why))?)?;
        event.resources(result.contents.iter().filter_map(uri_of));
        Ok(Outcome::Done(result))
    }
}

/// Drops the links and resources that are not for this user, and refuses content that passes itself
/// off as another plugin's resource.
pub(super) async fn screen<T>(
    catalog: &Catalog,
    request: &Request,
    plugin: &Plugin,
    pieces: &mut Vec<T>,
    content: fn(&T) -> &Content,
) -> Result<(), Error> {
    fn embedded(content: &Content) -> Option<&str> {
        if let Block::Embedded(resource) = &content.block { Some(&resource.uri) } else { None }
    }
    fn named(content: &Content) -> Option<&str> {
        if let Block::Link(link) = &content.block { Some(&link.uri) } else { embedded(content) }
    }
    let matters = if request.identity().is_operator() { embedded } else { named };
    if pieces.iter().all(|piece| matters(content(piece)).is_none()) {
        return Ok(());
    }
    let owners = Box::pin(catalog.owners(request.identity())).await;
    pieces.retain(|piece| named(content(piece)).is_none_or(|uri| owners.may_show(plugin, uri)));
    check_uris(&owners, plugin, pieces.iter().map(content).filter_map(embedded))
}

fn check_uris<'a>(
    owners: &Owners,
    plugin: &Plugin,
    mut uris: impl Iterator<Item = &'a str>,
) -> Result<(), Error> {
    match uris.find(|uri| !owners.may_embed(plugin, uri)) {
        Some(uri) => {
            Err(broke_contract(plugin, format!("the URI {:?} is not its own", text::clipped(uri, 200))))
        }
        None => Ok(()),
    }
}

fn convert(request: &Request, result: ReadResult) -> content::Checked<ReadResourceResult> {
    let contents = result.contents.into_iter().map(content::contents);
    let mut converted = ReadResourceResult::new(contents.collect::<Result<_, _>>()?);
    (converted.ttl_ms, converted.cache_scope) = request.cache(result.cache);
    converted.meta = content::meta(result.meta)?;
    Ok(converted)
}
