//! Tools that ask the client, in one round or in several.

use corral_sdk::{Context, Error, InputKind, Question, Result, Round, Value, json, progress, tool};

const STATE: &[u8] = b"asked";

pub fn form(key: &str, message: &str, schema: Value) -> Question {
    Question::new(key, InputKind::Form, json!({ "message": message, "requestedSchema": schema }))
}

/// A form with one required field, of a JSON type.
pub fn field(key: &str, name: &str, kind: &str) -> Question {
    let schema = json!({ "type": "object", "properties": { name: { "type": kind } }, "required": [name] });
    form(key, &format!("Fill in `{name}`."), schema)
}

pub fn user_name() -> Question {
    field("user_name", "name", "string")
}

/// Asks those of `questions` that have no answer yet, and at last gives all the answers as a text.
pub fn ask_all(context: &Context, questions: Vec<Question>) -> Result<Round<String>> {
    let (mut answers, mut open) = (Vec::new(), Vec::new());
    for question in questions {
        match context.answer::<Value>(&question.key)? {
            Some(answer) if answer.is_object() => answers.push(format!("{}: {answer}", question.key)),
            _ => open.push(question),
        }
    }
    Ok(if open.is_empty() { Round::Done(answers.join("\n")) } else { Round::ask(open) })
}

pub fn ask_once(context: &Context, question: Question) -> Result<Round<String>> {
    ask_all(context, vec![question])
}

fn one_of_each_kind() -> Vec<Question> {
    vec![user_name(), Question::sampling("greeting", "Say hello.", 50), Question::roots("client_roots")]
}

fn confirm_with_state(context: &Context) -> Result<Round<&'static str>> {
    match (context.answer::<Value>("confirm")?, context.state.as_deref()) {
        (None, _) => Ok(Round::ask_with_state([field("confirm", "ok", "boolean")], STATE)),
        (Some(_), Some(STATE)) => Ok(Round::Done("state-ok")),
        (Some(_), _) => Err(Error::failed("The state did not come back.")),
    }
}

/// Pass a text to the client's model.
#[tool(read_only)]
pub fn test_sampling(context: &Context, prompt: &str) -> Result<Round<String>> {
    ask_once(context, Question::sampling("reply", prompt, 100))
}

/// Ask the client's model, whether or not it has one.
#[tool(read_only)]
pub fn test_missing_capability(context: &Context) -> Result<Round<String>> {
    ask_once(context, Question::sampling("reply", "Are you there?", 10))
}

/// Report progress, then ask the user.
#[tool(read_only)]
pub fn test_streaming_elicitation(context: &Context) -> Result<Round<String>> {
    progress(1.0, None, None);
    ask_once(context, user_name())
}

/// Ask for the user's name.
#[tool(read_only)]
pub fn test_input_required_result_elicitation(context: &Context) -> Result<Round<String>> {
    ask_once(context, user_name())
}

/// Ask the client's model for a capital.
#[tool(read_only)]
pub fn test_input_required_result_sampling(context: &Context) -> Result<Round<String>> {
    ask_once(context, Question::sampling("capital_question", "Name the French capital.", 100))
}

/// Ask for the client's folders.
#[tool(read_only)]
pub fn test_input_required_result_list_roots(context: &Context) -> Result<Round<String>> {
    ask_once(context, Question::roots("client_roots"))
}

/// Ask, and check that the state comes back.
#[tool(read_only)]
pub fn test_input_required_result_request_state(context: &Context) -> Result<Round<&'static str>> {
    confirm_with_state(context)
}

/// Ask, with a state for the client to alter. The host is the one to notice.
#[tool(read_only)]
pub fn test_input_required_result_tampered_state(context: &Context) -> Result<Round<&'static str>> {
    confirm_with_state(context)
}

/// Ask three kinds of question at once.
#[tool(read_only)]
pub fn test_input_required_result_multiple_inputs(context: &Context) -> Result<Round<String>> {
    ask_all(context, one_of_each_kind())
}

/// Ask each kind of question that the client can answer.
#[tool(read_only)]
pub fn test_input_required_result_capabilities(context: &Context) -> Result<Round<String>> {
    let mut questions = one_of_each_kind();
    questions.retain(|question| context.can_ask.contains(&question.kind));
    ask_all(context, questions)
}

/// Ask for a name, and only then for a colour.
#[tool(read_only)]
pub fn test_input_required_result_multi_round(context: &Context) -> Result<Round<String>> {
    let (name, colour) = (field("step1", "name", "string"), field("step2", "color", "string"));
    match ask_once(context, name.clone())? {
        Round::Done(_) => ask_all(context, vec![name, colour]),
        first => Ok(first),
    }
}
