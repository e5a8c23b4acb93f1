//! A plugin that uses each kind of handler once.
//!
//! Build it with `cargo build -p corral-sdk --example tour --profile guest --target wasm32-wasip2`.

use corral_sdk::{
    CacheHint, Content, Context, Dynamic, Error, Form, LogLevel, Message, PermissionKind, PermissionRequest,
    Question, ResourceContents, ResourceDefinition, Result, Round, ToolDefinition, ToolResult, Value,
    completion, json, log, plugin, progress, prompt, resource, resource_list, tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

plugin! {
    name = "planets",
    summary = "Facts about the inner planets.",
    tools = [search, launch, count_keys],
    resources = [index, planet],
    resource_list = planets,
    prompts = [quiz],
    completions = [planet_names],
    dynamic = Shortcuts,
    permissions = [PermissionRequest::new(PermissionKind::Dynamic, "To add a tool for each planet.")],
}

const PLANETS: [Planet; 4] = [
    Planet { name: "mercury", moons: 0 },
    Planet { name: "venus", moons: 0 },
    Planet { name: "earth", moons: 1 },
    Planet { name: "mars", moons: 2 },
];

#[derive(Serialize, JsonSchema)]
struct Planet {
    name: &'static str,
    moons: u32,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    planets: Vec<Planet>,
}

/// Find the planets whose names hold a text.
#[tool(read_only, open_world = false)]
fn search(
    /// Part of a name.
    text: &str,
    /// The most planets to return.
    #[default(10)]
    #[schemars(range(min = 1))]
    limit: usize,
    moons: Option<u32>,
) -> Found {
    let fits = |p: &Planet| p.name.contains(text) && moons.is_none_or(|count| count == p.moons);
    let planets = PLANETS.into_iter().filter(fits).take(limit).collect();
    Found { planets }
}

#[derive(Deserialize, JsonSchema)]
struct Mission {
    /// What to call the probe.
    name: String,
    crew: Option<u32>,
}

/// Send a probe, once the user has named it.
#[tool]
fn launch(context: &Context, target: String) -> Result<Round<String>> {
    let mission = match context.answer::<Form<Mission>>("mission")? {
        None => {
            return Ok(Round::ask([Question::form::<Mission>("mission", "Name the probe.")]));
        }
        Some(Form::Accept { content }) => content,
        Some(_) => return Ok(Round::Done("Nothing was launched.".into())),
    };
    log(LogLevel::Info, json!({ "crew": mission.crew }));
    progress(1.0, Some(1.0), Some("lift-off"));
    Ok(Round::Done(format!("{} is bound for {target}.", mission.name)))
}

/// Count the arguments, whatever they are.
#[tool(name = "count", input_schema = json!({ "type": "object", "maxProperties": 9 }))]
fn count_keys(#[arguments] all: serde_json::Map<String, Value>) -> String {
    all.len().to_string()
}

/// The names, one to a line.
#[resource(uri = "planets://index", mime_type = "text/plain", cache = CacheHint::public(60_000))]
fn index() -> String {
    PLANETS.map(|planet| planet.name).join("\n")
}

/// One planet.
#[resource(uri = "planets://{name}")]
fn planet(name: &str) -> Result<Planet> {
    let found = PLANETS.into_iter().find(|planet| planet.name == name);
    found.ok_or_else(|| Error::not_found(format!("no planet {name:?}; see planets://index")))
}

#[resource_list]
fn planets() -> Vec<ResourceDefinition> {
    let define = |p: Planet| ResourceDefinition::new(format!("planets://{}", p.name), p.name);
    PLANETS.map(define).into()
}

/// Set a quiz about the planets.
#[prompt]
fn quiz(
    /// The planet to ask about.
    name: String,
    #[default(3)] questions: u32,
) -> Vec<Message> {
    vec![
        Message::user(Content::embedded(ResourceContents::new("planets://index", index()))),
        Message::user(format!("Ask me {questions} questions about {name}.")),
    ]
}

#[completion(argument = "name")]
fn planet_names(typed: &str) -> Vec<String> {
    let names = PLANETS.map(|planet| planet.name.to_owned()).into_iter();
    names.filter(|name| name.starts_with(typed)).collect()
}

struct Shortcuts;

impl Dynamic for Shortcuts {
    fn tools(_: &Context, mut tools: Vec<ToolDefinition>) -> Result<Vec<ToolDefinition>> {
        let schema = || json!({ "type": "object" });
        tools.extend(PLANETS.map(|p| ToolDefinition::new(p.name, "Look it up.", schema())));
        Ok(tools)
    }

    fn call_tool(_: &Context, name: &str, _: &str) -> Result<Round<ToolResult>> {
        ToolResult::structured(&planet(name)?).map(Round::Done)
    }
}
