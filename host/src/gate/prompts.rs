//! Listing and filling in prompts.

use rmcp::model::{self as mcp, GetPromptResult, JsonObject, PromptMessage};
use serde_json::Value;

use super::Gate;
use super::request::{Request, broke_contract, unanswerable};
use crate::capabilities::Access;
use crate::catalog::{Prompt, content};
use crate::contract::prompts::{PromptOutcome, PromptResult};
use crate::error::Error;
use crate::runtime::exports;
use crate::text;

impl Gate {
    /// Every prompt, in a stable order.
    pub async fn list_prompts(&self, _request: &Request) -> Vec<mcp::Prompt> {
        self.catalog.all::<Prompt>().await.iter().map(|prompt| prompt.definition.clone()).collect()
    }

    /// Fills in a prompt.
    pub async fn get_prompt(
        &self,
        request: &Request,
        name: &str,
        arguments: JsonObject,
    ) -> Result<GetPromptResult, Error> {
        let (plugin, prompt) = self.catalog.find::<Prompt>(name).await?;
        let params = (request.context(), prompt.name.clone(), checked(&prompt.definition, arguments)?);
        let returned =
            plugin.runner.call(request.call(Access::READ_ONLY), &exports::GET_PROMPT, params).await;
        let result = match request.settle(plugin, returned)? {
            PromptOutcome::Complete(result) => result,
            PromptOutcome::InputRequired(asked) => return Err(unanswerable(&asked)),
        };
        self.check_embedded(plugin, result.messages.iter().map(|message| &message.content)).await?;
        request.release(plugin, convert(result).map_err(|why| broke_contract(plugin, why))?)
    }
}

fn checked(prompt: &mcp::Prompt, arguments: JsonObject) -> Result<Vec<(String, String)>, Error> {
    let declared = prompt.arguments.as_deref().unwrap_or_default();
    let invalid = |why: String| {
        let names = text::listed(declared.iter().map(|argument| argument.name.as_str()));
        Error::invalid(format!("The prompt `{}` {why}. Its arguments are: {names}.", prompt.name))
    };
    let mut pairs = Vec::new();
    for (name, value) in arguments {
        if !declared.iter().any(|argument| argument.name == name) {
            return Err(invalid(format!("has no argument {:?}", text::clipped(&name, 100))));
        }
        let Value::String(value) = value else {
            return Err(invalid(format!(
                "takes a string as `{name}`, not {}",
                text::clipped(&value.to_string(), 100)
            )));
        };
        pairs.push((name, value));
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
