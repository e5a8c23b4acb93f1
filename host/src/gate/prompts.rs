//! Listing and filling in prompts.

use rmcp::model::{self as mcp, GetPromptResult, JsonObject, PromptMessage};
use serde_json::Value;

use super::Gate;
use super::admission::{Outcome, Terms};
use super::audit::Draft;
use super::request::{Request, broke_contract};
use super::resources::screen;
use crate::capabilities::Access;
use crate::catalog::{Prompt, Viewer, content};
use crate::contract::prompts::{PromptOutcome, PromptResult};
use crate::error::Error;
use crate::runtime::exports;
use crate::text;

impl Gate {
    /// Every prompt, in a stable order.
    pub async fn list_prompts(&self, request: &Request) -> Result<Vec<mcp::Prompt>, Error> {
        let event = self.begin(request, "prompts/list", None)?;
        let prompts = self.catalog().await.all::<Prompt>(request).await;
        event.end(Ok(prompts.iter().map(|prompt| prompt.definition.clone()).collect()))
    }

    /// Fills in a prompt.
    pub async fn get_prompt(
        &self,
        request: &Request,
        name: &str,
        arguments: JsonObject,
    ) -> Result<Outcome<GetPromptResult>, Error> {
        let mut event = self.begin(request, "prompts/get", Some(name))?;
        let filled = self.fill_prompt(request, name, &Value::Object(arguments), &mut event).await;
        event.end_round(filled, |_| None)
    }

    async fn fill_prompt(
        &self,
        request: &Request,
        name: &str,
        arguments: &Value,
        event: &mut Draft<'_>,
    ) -> Result<Outcome<GetPromptResult>, Error> {
        event.show_arguments(arguments);
        let arguments_hash = &event.hash_arguments(&arguments.to_string());
        let catalog = self.catalog().await;
        let (plugin, prompt) = catalog.find::<Prompt>(name, request).await?;
        let plugin = &*plugin;
        event.plugin(plugin);
        let pairs = checked(&prompt.definition, arguments)?;
        let access = Access::READ_ONLY;
        let terms = Terms {
            plugin,
            method: "prompts/get",
            name,
            arguments,
            arguments_hash,
            access,
            tool: None,
            chosen_by_model: false,
        };
        let progress = match self.admit(request, &terms, event).await? {
            Outcome::Done(progress) => progress,
            Outcome::Ask(approval) => return Ok(Outcome::Ask(approval)),
        };
        let params = (progress.context(request, plugin), prompt.name.clone(), pairs);
        let mut result = match request
            .settle(plugin, plugin.runner.call(request.call(access), &exports::GET_PROMPT, params).await)?
        {
            PromptOutcome::Complete(result) => result,
            PromptOutcome::InputRequired(asked) => return self.ask(request, &terms, progress, asked).await,
        };
        screen(&catalog, request, plugin, &mut result.messages, |message| &message.content).await?;
        let result = request.release(plugin, convert(result).map_err(|why| broke_contract(plugin, why))?)?;
        event.resources_in(result.messages.iter().map(|message| &message.content));
        Ok(Outcome::Done(result))
    }
}

fn checked(prompt: &mcp::Prompt, arguments: &Value) -> Result<Vec<(String, String)>, Error> {
    let declared = prompt.arguments.as_deref().unwrap_or_default();
    let invalid = |why: String| {
        let names = text::listed(declared.iter().map(|argument| argument.name.as_str()));
        Error::invalid(format!("The prompt `{}` {why}. Its arguments are: {names}.", prompt.name))
    };
    let mut pairs = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        if !declared.iter().any(|argument| argument.name == *name) {
            return Err(invalid(format!("has no argument {:?}", text::clipped(name, 100))));
        }
        let Value::String(value) = value else {
            return Err(invalid(format!(
                "takes a string as `{name}`, not {}",
                text::clipped(&value.to_string(), 100)
            )));
        };
        pairs.push((name.clone(), value.clone()));
    }
    let is_given = |argument: &mcp::PromptArgument| pairs.iter().any(|(name, _)| *name == argument.name);
    match declared.iter().find(|argument| argument.required == Some(true) && !is_given(argument)) {
        Some(missing) => Err(invalid(format!("needs the argument `{}`", missing.name))),
        None => Ok(pairs),
    }
}

fn convert(result: PromptResult) -> content::Checked<GetPromptResult> {
    let messages = result.messages.into_iter();
    let messages =
        messages.map(|it| Ok(PromptMessage::new(content::role(it.role), content::block(it.content)?)));
    let mut converted = GetPromptResult::new(messages.collect::<content::Checked<_>>()?);
    converted.description = result.description;
    converted.meta = content::meta(result.meta)?;
    Ok(converted)
}
