//! Implements the contract's exports over the constant tables that the macros build.
//!
//! Each call may get a fresh instance, so only `describe` and the lists build definitions.

use crate::bindings::contract::definitions::Description;
use crate::bindings::contract::prompts::PromptOutcome;
use crate::bindings::contract::resources::{ReadOutcome, ReadRequest};
use crate::bindings::contract::tools::ToolOutcome;
use crate::bindings::contract::types::Failure;
use crate::bindings::contract::{completion, listings, manifest, prompts, resources, tools};
use crate::{
    CompletionRequest, Context, Dynamic, Error, PromptDefinition, PromptResult, ReadResult,
    ResourceDefinition, ResourcePage, ResourceTemplate, Result, Round, Subject, Suggestions, ToolDefinition,
    ToolResult,
};
use serde::de::DeserializeOwned;
use std::{fmt::Display, marker::PhantomData, str::FromStr};

pub use completion::Guest as CompletionExport;
pub use listings::Guest as ListingsExport;
pub use manifest::Guest as ManifestExport;
pub use prompts::Guest as PromptsExport;
pub use resources::Guest as ResourcesExport;
pub use tools::Guest as ToolsExport;

/// The arguments of a prompt, or the variables of a template.
type Texts = [(String, String)];

pub struct Tool {
    pub name: &'static str,
    pub define: fn() -> ToolDefinition,
    pub call: fn(&Context, &str) -> Result<Round<ToolResult>>,
}

pub struct Resource {
    /// A fixed URI or a template.
    pub uri: &'static str,
    pub define: fn() -> ResourceTemplate,
    pub read: fn(&Context, &str, &Texts) -> Result<Round<ReadResult>>,
}

pub type ResourceList = fn(&Context, Option<String>) -> Result<ResourcePage>;

pub struct Prompt {
    pub name: &'static str,
    pub define: fn() -> PromptDefinition,
    pub get: fn(&Context, &Texts) -> Result<Round<PromptResult>>,
}

pub struct Completion {
    pub prompt: Option<&'static str>,
    pub template: Option<&'static str>,
    pub argument: Option<&'static str>,
    pub complete: fn(&Context, CompletionRequest) -> Result<Suggestions>,
}

/// A table rather than an associated type, so that the author's type may stay private.
pub struct DynamicHandlers {
    tools: fn(&Context, Vec<ToolDefinition>) -> Result<Vec<ToolDefinition>>,
    prompts: fn(&Context, Vec<PromptDefinition>) -> Result<Vec<PromptDefinition>>,
    call_tool: fn(&Context, &str, &str) -> Result<Round<ToolResult>>,
    get_prompt: fn(&Context, &str, &Texts) -> Result<Round<PromptResult>>,
}

impl DynamicHandlers {
    pub const fn of<D: Dynamic>() -> Self {
        Self { tools: D::tools, prompts: D::prompts, call_tool: D::call_tool, get_prompt: D::get_prompt }
    }
}

pub trait Plugin {
    const TOOLS: &[Tool];
    const RESOURCES: &[Resource];
    const RESOURCE_LIST: Option<ResourceList>;
    const PROMPTS: &[Prompt];
    const COMPLETIONS: &[Completion];
    const DYNAMIC: DynamicHandlers;

    /// The description, less what comes from the tables above.
    fn about() -> Description;
}

pub struct Exports<P>(PhantomData<P>);

impl<P: Plugin> ManifestExport for Exports<P> {
    fn describe() -> Description {
        let mut about = P::about();
        if about.uri_prefixes.is_empty() {
            about.uri_prefixes = P::RESOURCES.iter().map(Resource::scheme).collect();
            about.uri_prefixes.sort();
            about.uri_prefixes.dedup();
        }
        let templates = P::RESOURCES.iter().filter(|r| r.is_template());
        Description {
            tools: P::TOOLS.iter().map(|tool| (tool.define)()).collect(),
            prompts: P::PROMPTS.iter().map(|prompt| (prompt.define)()).collect(),
            templates: templates.map(|resource| (resource.define)()).collect(),
            ..about
        }
    }
}

impl<P: Plugin> ToolsExport for Exports<P> {
    fn call_tool(ctx: Context, name: String, arguments: String) -> Result<ToolOutcome, Failure> {
        let round = match P::TOOLS.iter().find(|tool| tool.name == name) {
            Some(tool) => (tool.call)(&ctx, &arguments),
            None => (P::DYNAMIC.call_tool)(&ctx, &name, &arguments),
        };
        Ok(match round? {
            Round::Done(result) => ToolOutcome::Complete(result),
            Round::Ask(input) => ToolOutcome::InputRequired(input),
        })
    }
}

impl<P: Plugin> ResourcesExport for Exports<P> {
    fn list_resources(ctx: Context, cursor: Option<String>) -> Result<ResourcePage, Failure> {
        let is_first_page = cursor.is_none();
        let mut page = match P::RESOURCE_LIST {
            Some(list) => list(&ctx, cursor)?,
            None => Vec::new().into(),
        };
        if is_first_page {
            let fixed = P::RESOURCES.iter().filter(|r| !r.is_template());
            page.items.splice(..0, fixed.map(Resource::definition));
        }
        Ok(page)
    }

    fn read_resource(ctx: Context, request: ReadRequest) -> Result<ReadOutcome, Failure> {
        let uri = &request.uri;
        let declared = |wanted: &str| P::RESOURCES.iter().find(|r| r.uri == wanted);
        let resource = declared(uri)
            .or_else(|| declared(request.template.as_ref()?))
            .ok_or_else(|| Error::NotFound(format!("nothing is at {uri}; list the resources")))?;
        Ok(match (resource.read)(&ctx, uri, &request.variables)? {
            Round::Done(result) => ReadOutcome::Complete(result),
            Round::Ask(input) => ReadOutcome::InputRequired(input),
        })
    }
}

impl<P: Plugin> PromptsExport for Exports<P> {
    fn get_prompt(
        ctx: Context,
        name: String,
        arguments: Vec<(String, String)>,
    ) -> Result<PromptOutcome, Failure> {
        let round = match P::PROMPTS.iter().find(|prompt| prompt.name == name) {
            Some(prompt) => (prompt.get)(&ctx, &arguments),
            None => (P::DYNAMIC.get_prompt)(&ctx, &name, &arguments),
        };
        Ok(match round? {
            Round::Done(result) => PromptOutcome::Complete(result),
            Round::Ask(input) => PromptOutcome::InputRequired(input),
        })
    }
}

impl<P: Plugin> CompletionExport for Exports<P> {
    fn complete(ctx: Context, request: CompletionRequest) -> Result<Suggestions, Failure> {
        match P::COMPLETIONS.iter().find(|entry| entry.covers(&request)) {
            Some(entry) => Ok((entry.complete)(&ctx, request)?),
            None => Ok(Vec::new().into()),
        }
    }
}

impl<P: Plugin> ListingsExport for Exports<P> {
    fn list_tools(ctx: Context) -> Result<Vec<ToolDefinition>, Failure> {
        let declared = P::TOOLS.iter().map(|tool| (tool.define)());
        Ok((P::DYNAMIC.tools)(&ctx, declared.collect())?)
    }

    fn list_prompts(ctx: Context) -> Result<Vec<PromptDefinition>, Failure> {
        let declared = P::PROMPTS.iter().map(|prompt| (prompt.define)());
        Ok((P::DYNAMIC.prompts)(&ctx, declared.collect())?)
    }
}

impl Resource {
    fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    /// The scheme with its `:` or `://`.
    fn scheme(&self) -> String {
        let (scheme, rest) = self.uri.split_once(':').unwrap_or_default();
        let slashes = if rest.starts_with("//") { "//" } else { "" };
        format!("{scheme}:{slashes}")
    }

    fn definition(&self) -> ResourceDefinition {
        let declared = (self.define)();
        ResourceDefinition {
            uri: declared.uri_template,
            name: declared.name,
            title: declared.title,
            description: declared.description,
            mime_type: declared.mime_type,
            size: None,
            icons: declared.icons,
            annotations: declared.annotations,
            meta: declared.meta,
        }
    }
}

impl Completion {
    fn covers(&self, request: &CompletionRequest) -> bool {
        let subject_fits = match &request.subject {
            _ if self.prompt.is_none() && self.template.is_none() => true,
            Subject::Prompt(name) => self.prompt == Some(name),
            Subject::Template(template) => self.template == Some(template),
        };
        subject_fits && self.argument.is_none_or(|name| name == request.argument)
    }
}

pub fn parse_arguments<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::InvalidArgument(format!("the arguments do not fit: {error}")))
}

pub fn optional_text<T: FromStr<Err: Display>>(texts: &Texts, name: &str) -> Result<Option<T>> {
    // Clients send a field that the user left blank as an empty text.
    match texts.iter().find(|(key, text)| key == name && !text.is_empty()) {
        Some(_) => required_text(texts, name).map(Some),
        None => Ok(None),
    }
}

pub fn required_text<T: FromStr<Err: Display>>(texts: &Texts, name: &str) -> Result<T> {
    let Some((_, text)) = texts.iter().find(|(key, _)| key == name) else {
        return Err(Error::InvalidArgument(format!("`{name}` is required")));
    };
    text.parse().map_err(|error| Error::InvalidArgument(format!("`{name}` cannot be {text:?}: {error}")))
}
