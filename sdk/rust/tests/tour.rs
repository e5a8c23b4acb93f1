//! Drives the example plugin through the contract's exports, natively.

#[path = "../examples/tour.rs"]
mod tour;

use corral_sdk::__private::bindings::prompts::exports::corral::plugin::prompts::PromptOutcome;
use corral_sdk::__private::bindings::resources::exports::corral::plugin::resources::{
    ReadOutcome, ReadRequest,
};
use corral_sdk::__private::bindings::tools::exports::corral::plugin::tools::ToolOutcome;
use corral_sdk::__private::*;
use corral_sdk::{
    Answer, CacheHint, CompletionRequest, Context, InputKind, Message, ReadResult, ResourceContents, Subject,
    ToolResult, Value, json,
};

type Tour = Exports<tour::CorralPlugin>;

fn context() -> Context {
    Context {
        user: "local".into(),
        client: String::new(),
        client_version: String::new(),
        scopes: Vec::new(),
        can_ask: vec![InputKind::Form],
        answers: Vec::new(),
        state: None,
        meta: None,
    }
}

fn parse(text: &str) -> Value {
    text.parse().unwrap()
}

fn call(context: Context, name: &str, arguments: Value) -> Result<ToolOutcome, String> {
    Tour::call_tool(context, name.into(), arguments.to_string()).map_err(|e| format!("{e:?}"))
}

fn complete(result: impl Into<ToolResult>) -> Result<ToolOutcome, String> {
    Ok(ToolOutcome::Complete(result.into()))
}

#[test]
fn schemas_come_from_types_and_doc_comments() {
    let search = &Tour::describe().tools[0];
    let description = "Find the planets whose names hold a text.";
    assert_eq!(search.description.as_deref(), Some(description));
    let hints = search.hints;
    assert_eq!((hints.read_only, hints.open_world, hints.idempotent), (Some(true), Some(false), None));
    let expected = json!({
        "type": "object",
        "properties": {
            "text": { "type": "string", "description": "Part of a name." },
            "limit": {
                "type": "integer",
                "description": "The most planets to return.",
                "default": 10,
                "minimum": 1,
            },
            "moons": { "type": ["integer", "null"], "minimum": 0 },
        },
        "required": ["text"],
        "additionalProperties": false,
    });
    assert_eq!(parse(&search.input_schema), expected);
    let output = parse(search.output_schema.as_ref().unwrap());
    assert_eq!(output["properties"]["planets"]["items"]["required"], json!(["name", "moons"]));
}

#[test]
fn a_string_is_text_and_a_struct_is_data() {
    assert_eq!(Tour::describe().tools[2].output_schema, None);
    assert_eq!(call(context(), "count", json!({ "a": 1, "b": 2 })), complete("2"));
    let mut found = ToolResult::from(());
    found.structured = Some(r#"{"planets":[{"name":"mars","moons":2}]}"#.into());
    assert_eq!(call(context(), "search", json!({ "text": "mar" })), complete(found));
}

#[test]
fn an_unknown_argument_is_named() {
    let failure = call(context(), "search", json!({ "text": "", "limt": 1 })).unwrap_err();
    assert!(failure.contains("InvalidArgument") && failure.contains("limt"));
}

#[test]
fn a_handler_asks_and_then_sees_the_answer() {
    let launch = |context| call(context, "launch", json!({ "target": "mars" }));
    let Ok(ToolOutcome::InputRequired(input)) = launch(context()) else {
        panic!("the first round must ask");
    };
    let schema = &parse(&input.questions[0].params)["requestedSchema"];
    assert_eq!(schema["properties"]["crew"]["type"], "integer");
    assert_eq!(schema["required"], json!(["name"]));

    let mut declined = context();
    let (key, value) = ("mission".into(), r#"{"action":"decline"}"#.into());
    declined.answers.push(Answer { key, value });
    assert_eq!(launch(declined), complete("Nothing was launched."));
}

#[test]
fn a_fixed_uri_wins_over_a_template() {
    let read = |name: &str| {
        let request = ReadRequest {
            uri: format!("planets://{name}"),
            template: Some("planets://{name}".into()),
            variables: vec![("name".into(), name.into())],
        };
        Tour::read_resource(context(), request)
    };
    let index = ResourceContents::new("planets://index", "mercury\nvenus\nearth\nmars");
    let mut index = ReadResult::from(index.with_mime_type("text/plain"));
    index.cache = Some(CacheHint::public(60_000));
    assert_eq!(read("index"), Ok(ReadOutcome::Complete(index)));
    let mars = ResourceContents::new("planets://mars", r#"{"name":"mars","moons":2}"#);
    let mars = mars.with_mime_type("application/json");
    assert_eq!(read("mars"), Ok(ReadOutcome::Complete(mars.into())));
    assert!(format!("{:?}", read("pluto")).contains("NotFound"));
}

#[test]
fn fixed_resources_lead_the_list_and_give_the_prefix() {
    let items = Tour::list_resources(context(), None).unwrap().items;
    assert_eq!((items[0].uri.as_str(), items.len()), ("planets://index", 5));
    assert_eq!(Tour::describe().uri_prefixes, ["planets://"]);
}

#[test]
fn prompt_arguments_are_parsed_and_completed() {
    let quiz = |count: &str| {
        let arguments = vec![("name".into(), "mars".into()), ("questions".into(), count.into())];
        Tour::get_prompt(context(), "quiz".into(), arguments)
    };
    let Ok(PromptOutcome::Complete(result)) = quiz("") else {
        panic!("a blank argument must take its default");
    };
    assert_eq!(result.messages[1], Message::user("Ask me 3 questions about mars."));
    assert!(format!("{:?}", quiz("many")).contains("`questions` cannot be"));

    let suggest = |argument: &str| {
        let request = CompletionRequest {
            subject: Subject::Prompt("quiz".into()),
            argument: argument.into(),
            value: "m".into(),
            filled: Vec::new(),
        };
        Tour::complete(context(), request).unwrap().values
    };
    assert_eq!(suggest("name"), ["mercury", "mars"]);
    assert!(suggest("questions").is_empty());
}

#[test]
fn dynamic_tools_join_the_declared_ones() {
    assert_eq!(Tour::list_tools(context()).unwrap().len(), 7);
    assert!(format!("{:?}", call(context(), "earth", json!({}))).contains("moons"));
}
