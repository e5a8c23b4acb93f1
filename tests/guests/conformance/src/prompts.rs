//! Prompts, and completion for their arguments.

use corral_sdk::{Content, Context, Message, ResourceContents, Result, Round, completion, prompt};

use crate::media;
use crate::questions::{ask_once, field};

/// One fixed message.
#[prompt]
pub fn test_simple_prompt() -> String {
    "Say something.".into()
}

/// A message with two blanks.
#[prompt]
pub fn test_prompt_with_arguments(
    /// The first word.
    arg1: String,
    /// The second word.
    arg2: String,
) -> String {
    format!("Write a line with {arg1} and {arg2} in it.")
}

/// A resource, and a request about it.
#[prompt]
#[allow(non_snake_case, reason = "the suite names the argument")]
pub fn test_prompt_with_embedded_resource(
    /// Where the resource claims to be.
    resourceUri: String,
) -> Vec<Message> {
    let contents = ResourceContents::new(resourceUri, "A page to sum up.").with_mime_type("text/plain");
    vec![Message::user(Content::embedded(contents)), Message::user("Sum it up.")]
}

/// A picture, and a request about it.
#[prompt]
pub fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(media::image()), Message::user("Describe it.")]
}

/// A message about what the user enters.
#[prompt]
pub fn test_input_required_result_prompt(context: &Context) -> Result<Round<String>> {
    ask_once(context, field("user_context", "context", "string"))
}

#[completion(argument = "arg1")]
pub fn words(typed: &str) -> Vec<String> {
    ["paddock", "pasture", "pen"].into_iter().filter(|word| word.starts_with(typed)).map(Into::into).collect()
}
