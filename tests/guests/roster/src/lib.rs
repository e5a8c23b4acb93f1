//! As many dynamic tools as a setting says. The benchmark lists and calls them.

use corral_sdk::{
    Context, Dynamic, Result, Round, Setting, ToolDefinition, ToolResult, json, plugin, setting,
};

plugin! {
    dynamic = Roster,
    settings = [Setting::new::<usize>("tools", "How many tools to offer.").with_default(1)],
}

struct Roster;

impl Dynamic for Roster {
    fn tools(_: &Context, _: Vec<ToolDefinition>) -> Result<Vec<ToolDefinition>> {
        let define = |number| {
            let text = json!({ "type": "string", "description": format!("A text for tool {number}.") });
            let schema = json!({ "type": "object", "properties": { "text": text } });
            ToolDefinition::new(format!("t{number}"), "Return its own name.", schema)
        };
        Ok((0..setting::<usize>("tools")?).map(define).collect())
    }

    fn call_tool(_: &Context, name: &str, _: &str) -> Result<Round<ToolResult>> {
        Ok(Round::Done(name.to_owned().into()))
    }
}
