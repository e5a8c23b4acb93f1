//! Suggestions for the arguments of prompts and templates.

use rmcp::model::{CompleteRequestParams, CompletionInfo, Reference};

use super::Gate;
use super::audit::Draft;
use super::request::Request;
use crate::capabilities::Access;
use crate::catalog::{Prompt, Viewer};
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
        let (plugins, subject) = if let Reference::Prompt(_) = params.r#ref {
            let (plugin, prompt) = catalog.find::<Prompt>(name, request).await?;
            (vec![plugin], Subject::Prompt(prompt.name.clone()))
        } else {
            let mut plugins = catalog.owners().await.0;
            plugins.retain(|plugin| {
                plugin.templates.iter().any(|template| template.definition.uri_template == name)
            });
            (plugins, Subject::Template(name.to_owned()))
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
        for plugin in plugins.into_iter().filter(|plugin| plugin.exports(&exports::COMPLETE)) {
            event.plugin(plugin);
            let params = (request.context(plugin), asked.clone());
            let returned =
                plugin.runner.call(request.call(Access::READ_ONLY), &exports::COMPLETE, params).await;
            let mut found = request.settle(plugin, returned)?;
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
