//! Suggestions for the arguments of prompts and templates.

use std::sync::Arc;

use rmcp::model::{CompleteRequestParams, CompletionInfo, Reference};

use super::Gate;
use super::audit::Draft;
use super::request::Request;
use crate::capabilities::Access;
use crate::catalog::{Owners, Plugin, Prompt, Viewer, template};
use crate::contract::completion::{CompletionRequest, Subject};
use crate::error::Error;
use crate::runtime::exports;
use crate::text;

const MOST_VALUES: usize = 100;

impl Gate {
    /// Suggests values. A template that several plugins share gets the suggestions of all of them.
    pub async fn complete(
        &self,
        request: &Request,
        params: &CompleteRequestParams,
    ) -> Result<CompletionInfo, Error> {
        let name = match &params.r#ref {
            Reference::Prompt(prompt) => &prompt.name,
            Reference::Resource(template) => &template.uri,
            _ => return Err(Error::invalid("Only prompts and resource templates have completions.")),
        };
        let mut event = self.begin(request, "completion/complete", Some(name))?;
        let suggested = self.suggest(request, name, params, &mut event).await;
        event.end(suggested)
    }

    async fn suggest(
        &self,
        request: &Request,
        name: &str,
        params: &CompleteRequestParams,
        event: &mut Draft<'_>,
    ) -> Result<CompletionInfo, Error> {
        let catalog = self.catalog().await;
        let (plugins, subject, owners) = if let Reference::Prompt(_) = params.r#ref {
            let (plugin, prompt) = catalog.find::<Prompt>(name, request).await?;
            (vec![plugin], Subject::Prompt(prompt.name.clone()), None)
        } else {
            let owners = catalog.owners(request.identity()).await;
            let has_it = |plugin: &&Arc<Plugin>| {
                plugin.templates.iter().any(|template| template.definition.uri_template == name)
                    && owners.may_show(plugin, name)
            };
            (
                owners.plugins.iter().filter(has_it).cloned().collect(),
                Subject::Template(name.to_owned()),
                Some(owners),
            )
        };
        if plugins.is_empty() {
            let name = text::clipped(name, 200);
            return Err(Error::not_found(format!(
                "There is no template {name:?}. Give one exactly as it is listed."
            )));
        }
        let filled = params.context.as_ref().and_then(|context| context.arguments.clone());
        let asked = CompletionRequest {
            subject,
            argument: params.argument.name.clone(),
            value: params.argument.value.clone(),
            filled: filled.into_iter().flatten().collect(),
        };
        let (mut values, mut total, mut has_more) = (Vec::new(), Some(0u32), false);
        for plugin in plugins.iter().filter(|plugin| plugin.exports(&exports::COMPLETE)) {
            event.plugin(plugin);
            let params = (request.context(plugin), asked.clone());
            let returned =
                plugin.runner.call(request.call(Access::READ_ONLY), &exports::COMPLETE, params).await;
            let mut found = request.settle(plugin, returned)?;
            if let Some(owners) = owners.as_ref().filter(|_| !request.identity().is_operator()) {
                found.values.retain(|value| may_suggest(owners, plugin, name, &asked, value));
                // The plugin's count would tell how many were left out.
                found.total = found.total.filter(|_| owners.barriers(plugin).next().is_none());
            }
            let known =
                found.total.or_else(|| u32::try_from(found.values.len()).ok().filter(|_| !found.has_more));
            total = total.zip(known).map(|(total, known)| total.saturating_add(known));
            has_more |= found.has_more || values.len() + found.values.len() > MOST_VALUES;
            found.values.truncate(MOST_VALUES - values.len());
            values.extend(request.release(plugin, found.values)?);
        }
        CompletionInfo::with_pagination(values, total, has_more).map_err(Error::failed)
    }
}

/// Whether `value` can only be part of a URI that the user may see.
fn may_suggest(
    owners: &Owners,
    plugin: &Plugin,
    template: &str,
    asked: &CompletionRequest,
    value: &str,
) -> bool {
    // It stands for the value while the URI is taken apart, and no URI can hold it.
    const MARK: &str = "\0";
    let filled =
        |name: &str| asked.filled.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
    let uri = template::fill(template, |name| if name == asked.argument { Some(MARK) } else { filled(name) });
    // With a variable before it left open, the value could come from under any that this fits.
    let open = uri.split(MARK).next().and_then(|before| before.split_once('{'));
    let is_doubtful =
        open.is_some_and(|(start, _)| owners.barriers(plugin).any(|rule| rule.may_match_under(start)));
    !is_doubtful && owners.may_show(plugin, &uri.replace(MARK, value))
}
