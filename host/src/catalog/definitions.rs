//! A plugin's tools, prompts and templates as clients see them. A definition that a client would
//! choke on is left out, since one can switch off a whole server.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model as mcp;
use serde_json::{Value, json};

use super::content::{self, Checked};
use super::schema::{self, Schema};
use super::template::UriTemplate;
use super::uris::Prefixes;
use crate::capabilities::{Access, Effects, Grants};
use crate::config::PluginConfig;
use crate::contract::{self, PermissionKind};
use crate::text;

pub struct Tool {
    /// The plugin's name for it.
    pub name: String,
    /// Its place in the plugin's description.
    pub index: usize,
    pub definition: mcp::Tool,
    pub input: Schema,
    pub output: Option<Schema>,
    pub access: Access,
}

pub struct Prompt {
    /// The plugin's name for it.
    pub name: String,
    pub definition: mcp::Prompt,
}

pub struct Template {
    pub definition: mcp::ResourceTemplate,
    pub matcher: UriTemplate,
}

/// Tools and prompts, by the names that clients use.
#[derive(Default)]
pub struct Definitions {
    pub tools: BTreeMap<String, Arc<Tool>>,
    pub prompts: BTreeMap<String, Arc<Prompt>>,
    /// The tools that are hidden for want of a grant, each with one that would do.
    pub ungranted: BTreeMap<String, PermissionKind>,
    /// What is left out, and why.
    pub problems: Vec<String>,
}

impl Definitions {
    pub fn new(
        config: &PluginConfig,
        grants: &Grants,
        tools: Vec<contract::ToolDefinition>,
        prompts: Vec<contract::PromptDefinition>,
    ) -> Self {
        let mut definitions = Self::default();
        let is_chosen = |pattern: &String, name: &str| {
            text::wildcard_matches(pattern, name)
                || exposed_name(&config.prefix, name).is_ok_and(|exposed| *pattern == exposed)
        };
        for pattern in config.tools.iter().filter(|pattern| *pattern != "*") {
            if !tools.iter().any(|tool| is_chosen(pattern, &tool.name)) {
                let names = text::listed(tools.iter().map(|tool| tool.name.as_str()));
                definitions
                    .problems
                    .push(format!("{pattern:?} under `tools` matches no tool; it has {names}"));
            }
        }
        for (index, definition) in tools.into_iter().enumerate() {
            if !config.tools.iter().any(|pattern| is_chosen(pattern, &definition.name)) {
                continue;
            }
            if let [first, ..] = definition.needs[..]
                && !definition.needs.iter().any(|kind| grants.has(*kind))
            {
                definitions
                    .ungranted
                    .extend(exposed_name(&config.prefix, &definition.name).map(|name| (name, first)));
            } else {
                let name = definition.name.clone();
                definitions.problems.extend(add(config, "tool", &name, &mut definitions.tools, |exposed| {
                    tool(exposed, index, definition, grants)
                }));
            }
        }
        for definition in prompts {
            let name = definition.name.clone();
            definitions.problems.extend(add(config, "prompt", &name, &mut definitions.prompts, |exposed| {
                prompt(exposed, definition)
            }));
        }
        definitions
    }
}

pub fn warn(config: &PluginConfig, message: &str) {
    tracing::warn!("plugin `{}`: {}", config.name, text::one_line(&text::clipped(message, 2000)));
}

/// Says why, if it cannot be added.
fn add<T>(
    config: &PluginConfig,
    kind: &str,
    name: &str,
    to: &mut BTreeMap<String, Arc<T>>,
    convert: impl FnOnce(String) -> Checked<T>,
) -> Option<String> {
    let added = exposed_name(&config.prefix, name).and_then(|exposed| {
        if to.contains_key(&exposed) {
            return Err(format!("another {kind} is also named `{exposed}`"));
        }
        to.insert(exposed.clone(), Arc::new(convert(exposed)?));
        Ok(())
    });
    added.err().map(|why| format!("the {kind} `{name}` is left out: {why}"))
}

fn is_name(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

pub fn exposed_name(prefix: &str, name: &str) -> Checked<String> {
    let separator = if prefix.is_empty() { "" } else { "_" };
    let exposed = format!("{prefix}{separator}{}", name.replace('.', "_"));
    if name.is_empty() || !is_name(&exposed, "_-") || exposed.contains("__") {
        return Err(format!(
            "clients refuse the name `{exposed}`, which must be at most 64 ASCII letters, digits, `-` and single `_`"
        ));
    }
    Ok(exposed)
}

fn tool(exposed: String, index: usize, tool: contract::ToolDefinition, grants: &Grants) -> Checked<Tool> {
    let input =
        input_schema(&tool.input_schema).map_err(|why| format!("its input schema is unusable: {why}"))?;
    let output = tool.output_schema.as_deref().map(Schema::parse).transpose();
    let output = output.map_err(|why| format!("its output schema is unusable: {why}"))?;
    let access = Access::from(&tool.hints);
    let mut definition =
        mcp::Tool::new_with_raw(exposed, tool.description.map(Into::into), input.json.clone());
    definition.title = tool.title;
    definition.output_schema = output.as_ref().map(|schema| schema.json.clone());
    definition.annotations = Some(grants.effects(access).into());
    definition.icons = content::icons(tool.icons)?;
    definition.meta = content::meta(tool.meta)?;
    Ok(Tool { name: tool.name, index, definition, input, output, access })
}

fn input_schema(source: &str) -> Checked<Schema> {
    let mut value: Value =
        serde_json::from_str(source).map_err(|error| format!("it is not JSON: {error}"))?;
    if value["type"] != "object" {
        return Err("its `type` is not \"object\"".into());
    }
    let mut properties = value["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    if let Some(name) = properties.find(|name| !is_name(name, "_-.")) {
        return Err(format!(
            "clients refuse the property {name:?}; use at most 64 ASCII letters, digits, `_`, `-` and `.`"
        ));
    }
    if let Some(keyword) = ["oneOf", "anyOf", "allOf"].iter().find(|keyword| value.get(keyword).is_some()) {
        return Err(format!("clients refuse `{keyword}` at its top; move it into a property"));
    }
    // Some clients insist on `items`, and an empty one changes nothing.
    schema::visit(&mut value, 0, &mut |part, _| {
        if part.get("type").is_some_and(|kind| kind == "array") && !part.contains_key("unevaluatedItems") {
            part.entry("items").or_insert_with(|| json!({}));
        }
        Ok(())
    })?;
    Schema::parse(&value.to_string())
}

/// Clients see what is true of a tool under its grants, and never what it claims.
impl From<Effects> for mcp::ToolAnnotations {
    fn from(effects: Effects) -> Self {
        let read_only = effects.is_read_only();
        Self::new()
            .read_only(read_only)
            .destructive(effects.changes)
            .idempotent(read_only)
            .open_world(effects.network)
    }
}

fn prompt(exposed: String, prompt: contract::PromptDefinition) -> Checked<Prompt> {
    let arguments = prompt.arguments.into_iter().map(|argument| {
        let mut converted = mcp::PromptArgument::new(argument.name).with_required(argument.required);
        converted.title = argument.title;
        converted.description = argument.description;
        converted
    });
    let mut definition = mcp::Prompt::new(exposed, prompt.description, Some(arguments.collect()));
    definition.title = prompt.title;
    definition.icons = content::icons(prompt.icons)?;
    definition.meta = content::meta(prompt.meta)?;
    Ok(Prompt { name: prompt.name, definition })
}

pub fn template(template: contract::ResourceTemplate, prefixes: &Prefixes) -> Checked<Template> {
    let name = template.uri_template.clone();
    convert_template(template, prefixes).map_err(|why| format!("the template `{name}` is left out: {why}"))
}

fn convert_template(template: contract::ResourceTemplate, prefixes: &Prefixes) -> Checked<Template> {
    if !prefixes.admit(&template.uri_template) {
        return Err("it is under none of the plugin's URI prefixes".into());
    }
    let matcher = UriTemplate::parse(&template.uri_template)?;
    let mut definition = mcp::ResourceTemplate::new(template.uri_template, template.name);
    definition.title = template.title;
    definition.description = template.description;
    definition.mime_type = template.mime_type;
    definition.icons = content::icons(template.icons)?;
    definition.annotations = content::annotations(template.annotations)?;
    definition.meta = content::meta(template.meta)?;
    Ok(Template { definition, matcher })
}
