//! Answering a call's questions at the terminal.

use std::io::{self, IsTerminal};

use anyhow::Result;
use rmcp::model::{InputRequests, InputResponses, JsonObject};
use serde_json::{Value, json};

use crate::contract::InputKind;
use crate::text;

pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// What can be answered here: nothing, unless someone is there to type.
pub fn abilities() -> Vec<InputKind> {
    if is_attended() { vec![InputKind::Form, InputKind::Url] } else { Vec::new() }
}

pub fn answer(questions: InputRequests) -> Result<InputResponses> {
    let mut answers = InputResponses::new();
    for (key, question) in questions {
        let params = &serde_json::to_value(question)?["params"];
        eprintln!("{}", text::printable(params["message"].as_str().unwrap_or_default()));
        let answer = match params["url"].as_str() {
            Some(url) => read_line(&format!("Open {url} and press Enter when you are done"))?
                .map(|_| json!({ "action": "accept" })),
            None => fill_in(&params["requestedSchema"])?
                .map(|content| json!({ "action": "accept", "content": content })),
        };
        answers.insert(key, answer.unwrap_or_else(|| json!({ "action": "cancel" })));
    }
    Ok(answers)
}

/// None if the input ends.
fn fill_in(schema: &Value) -> Result<Option<JsonObject>> {
    let mut content = JsonObject::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let validator = jsonschema::options().offline().build(field)?;
        loop {
            let Some(typed) = read_line(&label(name, field))? else { return Ok(None) };
            match parse(&typed, field) {
                Some(value) if validator.is_valid(&value) => drop(content.insert(name.clone(), value)),
                None if !is_required => {}
                _ => {
                    eprintln!("That does not fit {}", text::printable_json(field.to_string()));
                    continue;
                }
            }
            break;
        }
    }
    Ok(Some(content))
}

fn label(name: &str, field: &Value) -> String {
    let hint = match (field["type"].as_str(), field.get("enum"), field.get("default")) {
        (Some("boolean"), _, Some(Value::Bool(true))) => " [Y/n]".to_owned(),
        (Some("boolean"), ..) => " [y/N]".to_owned(),
        (_, Some(shown), _) | (_, _, Some(shown)) => format!(" {shown}"),
        _ => String::new(),
    };
    format!("{}{hint}", field["title"].as_str().unwrap_or(name))
}

/// None if nothing was typed and there is no default.
fn parse(typed: &str, field: &Value) -> Option<Value> {
    Some(match (field["type"].as_str(), typed.to_lowercase().as_str()) {
        (Some("boolean"), "") => field.get("default").cloned().unwrap_or(false.into()),
        (_, "") => field.get("default")?.clone(),
        (Some("boolean"), "y" | "yes") => true.into(),
        (Some("boolean"), "n" | "no") => false.into(),
        (Some("array"), _) => typed.split(',').map(str::trim).collect(),
        (Some("string"), _) => typed.into(),
        _ => serde_json::from_str(typed).unwrap_or_else(|_| typed.into()),
    })
}

fn read_line(prompt: &str) -> io::Result<Option<String>> {
    eprint!("{}: ", text::one_line(prompt));
    next_line()
}

pub fn next_line() -> io::Result<Option<String>> {
    io::stdin().lines().next().map(|line| Ok(line?.trim().to_owned())).transpose()
}
