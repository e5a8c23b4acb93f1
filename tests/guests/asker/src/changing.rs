//! One more tool and one more prompt for each line of `/desk/extras`.

use corral_sdk::{
    Context, Dynamic, Error, PromptDefinition, PromptResult, Result, Round, ToolDefinition, ToolResult, json,
};

use crate::deeds::record;

pub struct FromDesk;

fn extras() -> Result<Vec<String>> {
    if record("listed").is_ok() {
        return Err(Error::failed("a listing could write"));
    }
    let names = std::fs::read_to_string("/desk/extras").unwrap_or_default();
    Ok(names.lines().map(str::to_owned).collect())
}

impl Dynamic for FromDesk {
    fn tools(_: &Context, mut tools: Vec<ToolDefinition>) -> Result<Vec<ToolDefinition>> {
        let define = |name| ToolDefinition::new(name, "An extra.", json!({ "type": "object" }));
        tools.extend(extras()?.into_iter().map(define));
        Ok(tools)
    }

    fn prompts(_: &Context, mut prompts: Vec<PromptDefinition>) -> Result<Vec<PromptDefinition>> {
        prompts.extend(extras()?.into_iter().map(|name| PromptDefinition::new(name, "An extra.")));
        Ok(prompts)
    }

    fn call_tool(_: &Context, name: &str, _: &str) -> Result<Round<ToolResult>> {
        Ok(Round::Done(format!("extra {name}").into()))
    }

    fn get_prompt(_: &Context, name: &str, _: &[(String, String)]) -> Result<Round<PromptResult>> {
        Ok(Round::Done(format!("extra {name}").into()))
    }
}
