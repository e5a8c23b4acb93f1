//! The plugin that `../README.md` describes.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use corral_sdk::{
    Bucket, Content, Context, Error, Form, LogLevel, Question, Result, Round, Setting, completion, http, log,
    plugin, progress, prompt, resource, setting, tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

plugin! {
    tools = [
        echo, repeat, picture, fail, spin, surroundings, read_file, write_file, request, count, greet,
        store_put, store_get, store_append,
    ],
    resources = [text, bytes, note],
    prompts = [review],
    completions = [topics, note_names],
    settings = [Setting::new::<String>("greeting", "How to greet.").with_default("hi")],
}

/// Return a text.
#[tool(read_only)]
fn echo(
    /// The text.
    text: String,
) -> String {
    text
}

#[derive(Serialize, JsonSchema)]
struct Repeated {
    text: String,
    times: usize,
}

/// Repeat a text.
#[tool(read_only)]
fn repeat(
    /// The text.
    text: &str,
    /// How often.
    #[default(2)]
    times: usize,
) -> Repeated {
    Repeated { text: text.repeat(times), times }
}

/// Return every byte, as a picture.
#[tool(read_only)]
fn picture() -> Content {
    Content::image(bytes(), "image/png")
}

/// Fail.
#[tool(read_only)]
fn fail(
    /// What to say.
    message: String,
) -> Result<String> {
    Err(Error::failed(message))
}

/// Never return.
#[tool(read_only)]
fn spin() -> String {
    (0..u64::MAX).map(std::hint::black_box).fold(0, u64::max).to_string()
}

/// Tell the user, the client, the time, a random number and the greeting.
#[tool(read_only)]
fn surroundings(context: &Context) -> Result<String> {
    let seconds = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let (random, greeting) = (RandomState::new().hash_one(0), setting::<String>("greeting")?);
    Ok(format!("{} {} {seconds} {random} {greeting}", context.user, context.client))
}

/// Read a file.
#[tool(read_only)]
fn read_file(
    /// Where it is.
    path: &str,
) -> Result<String> {
    Ok(std::fs::read_to_string(path)?)
}

/// Write a file.
#[tool(destructive)]
fn write_file(
    /// Where it is.
    path: &str,
    /// What it is to hold.
    text: &str,
) -> Result<&'static str> {
    std::fs::write(path, text)?;
    Ok("wrote")
}

/// Get a URL, or post to it.
#[tool(name = "http", destructive)]
fn request(
    /// The URL.
    url: &str,
    /// What to post.
    body: Option<String>,
) -> Result<String> {
    let request = body.map_or_else(|| http::get(url), |body| http::post(url).body(body));
    let response = request.header("x-from", "behaviour").send()?;
    Ok(format!("{} {}", response.status(), response.text()?))
}

/// Report progress.
#[tool(read_only)]
fn count(
    /// How many times.
    steps: u32,
) -> &'static str {
    (1..=steps).for_each(|step| progress(step.into(), Some(steps.into()), None));
    log(LogLevel::Info, "counted");
    "counted"
}

#[derive(Deserialize, JsonSchema)]
struct Who {
    name: String,
}

/// Greet the user by name.
#[tool(read_only)]
fn greet(context: &Context) -> Result<Round<String>> {
    Ok(match (context.answer::<Form<Who>>("who")?, context.state.clone()) {
        (Some(Form::Accept { content }), Some(state)) => {
            Round::Done(format!("{}, {}!", String::from_utf8(state)?, content.name))
        }
        _ => Round::ask_with_state([Question::form::<Who>("who", "Who are you?")], "Hello"),
    })
}

/// Store a value.
#[tool(destructive)]
fn store_put(
    /// Its key.
    key: &str,
    /// The value.
    value: &str,
) -> Result<&'static str> {
    Bucket::open("")?.set(key, value).map(|()| "stored")
}

/// Return a stored value.
#[tool(read_only)]
fn store_get(
    /// Its key.
    key: &str,
) -> Result<String> {
    let value = Bucket::open("")?.get(key)?;
    Ok(String::from_utf8(value.ok_or_else(|| Error::not_found(format!("nothing is stored as {key}")))?)?)
}

/// Add to the end of a stored value.
#[tool(destructive)]
fn store_append(
    /// Its key.
    key: &str,
    /// What to add.
    value: &str,
) -> Result<String> {
    let whole =
        Bucket::open("")?.update(key, |old| Ok([old.unwrap_or_default(), value.as_bytes()].concat()))?;
    Ok(String::from_utf8(whole)?)
}

/// Some text.
#[resource(uri = "behaviour://text", mime_type = "text/plain")]
fn text() -> String {
    "héllo ✓".into()
}

/// Every byte.
#[resource(uri = "behaviour://bytes", mime_type = "application/octet-stream")]
fn bytes() -> Vec<u8> {
    (0..=u8::MAX).collect()
}

/// One note.
#[resource(uri = "behaviour://notes/{name}")]
fn note(name: &str) -> Result<String> {
    if name == "missing" { Err(Error::not_found("no such note")) } else { Ok(format!("note {name}")) }
}

/// Ask for a review.
#[prompt]
fn review(
    /// What to review.
    topic: String,
    /// In what tone.
    tone: Option<String>,
) -> String {
    format!("Review {topic}{}", tone.map(|tone| format!(" ({tone})")).unwrap_or_default())
}

fn starting_with(typed: &str, values: [&str; 3]) -> Vec<String> {
    values.into_iter().filter(|value| value.starts_with(typed)).map(Into::into).collect()
}

#[completion(argument = "topic")]
fn topics(typed: &str) -> Vec<String> {
    starting_with(typed, ["apples", "apricots", "pears"])
}

#[completion(template = "behaviour://notes/{name}", argument = "name")]
fn note_names(typed: &str) -> Vec<String> {
    starting_with(typed, ["a1", "a2", "b1"])
}
