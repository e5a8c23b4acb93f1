//! Questions to the client, and their answers in the next round.

use crate::{Context, Error, InputKind, InputRequired, Question, Result, Value, json, schema};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// How one round of a tool, resource or prompt ends.
///
/// After `Ask`, the host gets the answers and calls the handler again from the top, with the same
/// arguments. So look for the answers in the [`Context`] first, and act only once they are there.
#[derive(Debug, Clone, PartialEq)]
pub enum Round<T> {
    /// The call is over.
    Done(T),
    /// The call needs answers first.
    Ask(InputRequired),
}

impl<T> Round<T> {
    /// Ends the round with questions.
    pub fn ask(questions: impl Into<Vec<Question>>) -> Self {
        let (questions, state) = (questions.into(), None);
        Self::Ask(InputRequired { questions, state })
    }

    /// Ends the round with questions, and with bytes that come back as the context's `state`.
    pub fn ask_with_state(questions: impl Into<Vec<Question>>, state: impl Into<Vec<u8>>) -> Self {
        let (questions, state) = (questions.into(), Some(state.into()));
        Self::Ask(InputRequired { questions, state })
    }

    /// Converts the result, if the call is over.
    pub fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U>) -> Result<Round<U>> {
        match self {
            Self::Done(value) => convert(value).map(Round::Done),
            Self::Ask(input) => Ok(Round::Ask(input)),
        }
    }
}

impl Question {
    /// A question of any kind, from the `params` of its MCP request.
    pub fn new(key: impl Into<String>, kind: InputKind, params: Value) -> Self {
        let (key, params) = (key.into(), params.to_string());
        Self { key, kind, params }
    }

    /// Asks the user to fill in the fields of `T`: texts, numbers, booleans and plain enums.
    pub fn form<T: JsonSchema>(key: impl Into<String>, message: &str) -> Self {
        let params = json!({ "message": message, "requestedSchema": schema::form::<T>() });
        Self::new(key, InputKind::Form, params)
    }

    /// Asks the user to visit a page.
    pub fn url(key: impl Into<String>, message: &str, url: &str) -> Self {
        let params = json!({ "message": message, "url": url });
        Self::new(key, InputKind::Url, params)
    }

    /// Asks the client's model to reply to a text.
    pub fn sampling(key: impl Into<String>, text: &str, max_tokens: u32) -> Self {
        let message = json!({ "role": "user", "content": { "type": "text", "text": text } });
        let params = json!({ "messages": [message], "maxTokens": max_tokens });
        Self::new(key, InputKind::Sampling, params)
    }

    /// Asks the client for its folders.
    pub fn roots(key: impl Into<String>) -> Self {
        Self::new(key, InputKind::Roots, json!({}))
    }
}

/// What the user did with a form.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Form<T> {
    /// They filled it in.
    Accept {
        /// What they entered.
        content: T,
    },
    /// They refused.
    Decline,
    /// They closed it without choosing.
    Cancel,
}

impl Context {
    /// The MCP result that answers the question `key`, or `None` before it has been asked.
    ///
    /// Read a form's as a [`Form`], and any other as a [`Value`] or a type of your own.
    pub fn answer<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let answer = self.answers.iter().find(|answer| answer.key == key);
        let parsed = answer.map(|answer| serde_json::from_str(&answer.value));
        parsed
            .transpose()
            .map_err(|error| Error::InvalidArgument(format!("the answer to `{key}` does not fit: {error}")))
    }
}
