//! `corral check`: what would break clients, and what would serve a model better.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::Workshop;
use crate::catalog;
use crate::contract::{Description, ToolDefinition};
use crate::source::Source;

const MOST_TOOLS: usize = 15;
const VAGUE_NAMES: &str = "action api call command data do do_it exec execute get go handle handler helper info \
    main manage misc perform process request run stuff task tool util";
const GENERIC_SCHEMES: &str =
    "app custom data example http https internal local mcp plugin res resource resources uri urn";
const QUERY_WORDS: &str = "cursor filter limit offset order page q query search since sort until";

#[derive(Serialize)]
pub struct Review {
    pub errors: Vec<String>,
    pub advice: Vec<String>,
}

/// Fails if the component does not load at all.
pub async fn review(source: Source, name: &str, workshop: &Workshop) -> Result<Review> {
    let inspector = catalog::Inspector::new(&workshop.home, workshop.compiler.clone())?;
    let inspected = inspector.inspect(source, name, Default::default()).await?;
    let description = &inspected.description;
    let mut advice = Vec::new();
    description.tools.iter().for_each(|tool| on_tool(tool, &mut advice));
    on_resources(description, &mut advice);
    on_the_rest(description, &mut advice);
    Ok(Review { errors: inspected.problems, advice })
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn is_blank(text: Option<&str>) -> bool {
    text.is_none_or(|text| text.trim().is_empty())
}

fn on_tool(tool: &ToolDefinition, advice: &mut Vec<String>) {
    let (name, hints) = (&tool.name, &tool.hints);
    let schema: Value = serde_json::from_str(&tool.input_schema).unwrap_or_default();
    let arguments: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    let is_id = |argument: &str| {
        is_among("id uuid slug", argument) || argument.ends_with("_id") || argument.ends_with("Id")
    };
    let is_getter = ["get", "read", "fetch", "show", "load"].iter().any(|verb| name.starts_with(verb));
    if let [(argument, _)] = arguments[..]
        && is_id(argument)
        && hints.read_only.unwrap_or(is_getter)
    {
        advice.push(format!(
            "the tool `{name}` only looks something up by `{argument}`. Make it a resource template, such as \
             `things://{{{argument}}}`, which users can attach and clients can cache"
        ));
    }
    if is_among(VAGUE_NAMES, name.trim_end_matches(|c: char| c.is_ascii_digit())) {
        advice.push(format!("the tool `{name}` has a vague name. Say what it does, as `search_notes` does"));
    }
    if is_blank(tool.description.as_deref()) {
        advice.push(format!("the tool `{name}` has no description. The model chooses tools by it"));
    }
    let undescribed = arguments.iter().filter(|(_, schema)| is_blank(schema["description"].as_str()));
    let undescribed: Vec<_> = undescribed.map(|(argument, _)| format!("`{argument}`")).collect();
    if !undescribed.is_empty() {
        advice.push(format!(
            "the tool `{name}` does not describe {}. The model must guess what to pass",
            undescribed.join(", ")
        ));
    }
    if [hints.read_only, hints.destructive, hints.idempotent, hints.open_world].iter().all(Option::is_none) {
        advice.push(format!(
            "the tool `{name}` has no hints. Say whether it is read-only: if so, it runs with less access and needs no approval"
        ));
    }
}

fn on_resources(description: &Description, advice: &mut Vec<String>) {
    for template in &description.templates {
        let uri = &template.uri_template;
        let expressions = uri.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        let query_like = expressions.flat_map(|expression| {
            let is_query = expression.starts_with(['?', '&'])
                || uri.split(expression).next().is_some_and(|before| before.contains('?'));
            expression.split(',').filter(move |name| {
                is_query || is_among(QUERY_WORDS, name.trim_matches(|c: char| !c.is_alphanumeric()))
            })
        });
        if query_like.count() >= 3 {
            advice.push(format!("the template `{uri}` is a query with many parameters. Make it a tool, whose arguments have types"));
        }
        if is_blank(template.description.as_deref()) {
            advice.push(format!("the template `{uri}` has no description. Say what its resources hold"));
        }
    }
    for prefix in &description.uri_prefixes {
        let (scheme, rest) = prefix.split_once(':').unwrap_or_default();
        if is_among(GENERIC_SCHEMES, scheme) && rest.trim_matches('/').is_empty() {
            advice.push(format!("the URI scheme of `{prefix}` is generic, and will clash with other plugins'. Use one of your own"));
        }
    }
}

fn on_the_rest(description: &Description, advice: &mut Vec<String>) {
    let tools = description.tools.len();
    if tools > MOST_TOOLS {
        advice.push(format!("it has {tools} tools, and models choose badly among more than {MOST_TOOLS}. Merge some, or split the plugin"));
    }
    for prompt in &description.prompts {
        if is_among(VAGUE_NAMES, &prompt.name) || prompt.name == "prompt" {
            advice.push(format!(
                "the prompt `{}` has a vague name. Name the workflow, as `weekly_review` does",
                prompt.name
            ));
        }
        if is_blank(prompt.description.as_deref()) {
            advice
                .push(format!("the prompt `{}` has no description. Users choose prompts by it", prompt.name));
        }
    }
    for request in description.permissions.iter().filter(|request| is_blank(Some(&request.reason))) {
        let kind = serde_json::to_value(request.kind).unwrap_or_default();
        let kind = kind.as_str().unwrap_or_default().to_lowercase();
        advice.push(format!("it asks for the permission `{kind}` without a reason. Operators decide by it"));
    }
}
