//! Tools and prompts that change after load.

use crate::{Context, Error, PromptDefinition, PromptResult, Result, Round, ToolDefinition, ToolResult};

/// Changes a plugin's lists while it runs. Name the type in `plugin!(dynamic = ..)`.
///
/// The host asks for these lists only when the operator has set `dynamic = true`. Call
/// [`list_changed`](crate::list_changed) when they change.
pub trait Dynamic {
    /// All of the plugin's tools now, given those of its annotated functions.
    fn tools(_context: &Context, declared: Vec<ToolDefinition>) -> Result<Vec<ToolDefinition>> {
        Ok(declared)
    }

    /// All of the plugin's prompts now, given those of its annotated functions.
    fn prompts(_context: &Context, declared: Vec<PromptDefinition>) -> Result<Vec<PromptDefinition>> {
        Ok(declared)
    }

    /// Runs a tool that has no annotated function. The arguments are a JSON object.
    fn call_tool(_context: &Context, name: &str, _arguments: &str) -> Result<Round<ToolResult>> {
        Err(Error::NotFound(format!("this plugin has no tool `{name}`")))
    }

    /// Fills in a prompt that has no annotated function.
    fn get_prompt(
        _context: &Context,
        name: &str,
        _arguments: &[(String, String)],
    ) -> Result<Round<PromptResult>> {
        Err(Error::NotFound(format!("this plugin has no prompt `{name}`")))
    }
}

/// Lists that never change.
impl Dynamic for () {}
