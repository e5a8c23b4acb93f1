//! Handlers that need answers.

use corral_sdk::{
    Context, Error, Form, InputKind, Question, Result, Round, Value, json, prompt, resource, tool,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::deeds::record;

const KINDS: [(&str, InputKind); 4] = [
    ("form", InputKind::Form),
    ("url", InputKind::Url),
    ("sampling", InputKind::Sampling),
    ("roots", InputKind::Roots),
];

fn kind(name: &str) -> Result<InputKind> {
    let found = KINDS.into_iter().find(|(known, _)| *known == name);
    found.map(|(_, kind)| kind).ok_or_else(|| Error::invalid_argument("no such kind"))
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    name: String,
}

/// A greeting, once the user has given a name.
pub fn with_name(context: &Context) -> Result<Round<String>> {
    Ok(match context.answer::<Form<Person>>("who")? {
        None => Round::ask([Question::form::<Person>("who", "What is your name?")]),
        Some(Form::Accept { content }) => Round::Done(format!("Hello, {}.", content.name)),
        Some(Form::Decline) => Round::Done("Declined.".into()),
        Some(Form::Cancel) => Round::Done("Closed.".into()),
    })
}

/// Ask for a name, and then record the greeting.
#[tool]
fn greet(context: &Context, #[default("")] ending: &str) -> Result<Round<String>> {
    with_name(context)?.try_map(|greeting| {
        let text = greeting + ending;
        record(&text).map(|()| text)
    })
}

/// A greeting for whoever reads it.
#[resource(uri = "asker://greeting")]
fn greeting(context: &Context) -> Result<Round<String>> {
    with_name(context)
}

/// Greet the user.
#[prompt]
fn introduce(context: &Context) -> Result<Round<String>> {
    with_name(context)
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    key: String,
    kind: String,
    params: Value,
}

/// Ask these questions, and return the answers by key.
#[tool(read_only, open_world = false)]
fn ask(context: &Context, questions: Vec<Wanted>) -> Result<Round<String>> {
    if context.answers.is_empty() {
        let question = |wanted: Wanted| Ok(Question::new(wanted.key, kind(&wanted.kind)?, wanted.params));
        return Ok(Round::ask(questions.into_iter().map(question).collect::<Result<Vec<_>>>()?));
    }
    let mut answers = json!({});
    for answer in &context.answers {
        answers[&answer.key] = answer.value.parse()?;
    }
    Ok(Round::Done(answers.to_string()))
}

/// Ask in each of so many rounds. The state holds `memo` once for each round so far.
#[tool(read_only, open_world = false)]
fn nag(context: &Context, rounds: usize, #[default("x")] memo: &str) -> Result<Round<String>> {
    let state = String::from_utf8(context.state.clone().unwrap_or_default())?;
    let asked = state.matches(memo).count();
    if asked == rounds {
        return Ok(Round::Done(format!("{asked} rounds, {} answers", context.answers.len())));
    }
    let question = Question::form::<Person>(format!("again{asked}"), "And your name?");
    Ok(Round::ask_with_state([question], state + memo))
}

/// Fail for want of a kind of question, without asking it.
#[tool(read_only, open_world = false)]
fn give_up(wanted: &str) -> Result<String> {
    Err(Error::MissingCapability(kind(wanted)?))
}

/// Name the kinds of question that this call may ask.
#[tool(read_only, open_world = false)]
fn abilities(context: &Context) -> String {
    let allowed = KINDS.iter().filter(|(_, kind)| context.can_ask.contains(kind));
    allowed.map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
}
