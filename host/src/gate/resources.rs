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
        let owner = catalog.owners().await.find(uri);
        owner.is_ok_and(|plugin| {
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
        let owners = catalog.owners().await;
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
        let result = match request
            .settle(plugin, plugin.runner.call(request.call(access), &exports::READ_RESOURCE, params).await)?
        {
            ReadOutcome::Complete(result) => result,
            ReadOutcome::InputRequired(asked) => return self.ask(request, &terms, progress, asked).await,
        };
        check_uris(&owners, plugin, result.contents.iter().map(|contents| contents.uri.as_str()))?;
        let result = request.release(plugin, convert(result).map_err(|why| broke_contract(plugin, why))?)?;
        event.resources(result.contents.iter().filter_map(uri_of));
        Ok(Outcome::Done(result))
    }
}

/// Refuses content that passes itself off as another plugin's resource.
pub(super) async fn check_embedded<'a>(
    catalog: &Catalog,
    plugin: &Plugin,
    content: impl Iterator<Item = &'a Content>,
) -> Result<(), Error> {
    let mut embedded = Vec::new();
    for piece in content {
        if let Block::Embedded(resource) = &piece.block {
            embedded.push(resource.uri.as_str());
        }
    }
    if embedded.is_empty() {
        return Ok(());
    }
    check_uris(&Box::pin(catalog.owners()).await, plugin, embedded.into_iter())
}

fn check_uris<'a>(
    owners: &Owners<'_>,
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

fn convert(result: ReadResult) -> content::Checked<ReadResourceResult> {
    let contents = result.contents.into_iter().map(content::contents);
    let mut converted = ReadResourceResult::new(contents.collect::<Result<_, _>>()?);
    (converted.ttl_ms, converted.cache_scope) = content::cache(result.cache);
    converted.meta = content::meta(result.meta)?;
    Ok(converted)
}
