use corral_sdk::{plugin, prompt, tool};

plugin!(tools = [count_words], prompts = [shorten]);

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Count {
    words: usize,
}

/// Count the words in a text.
#[tool(read_only)]
fn count_words(
    /// The text.
    text: &str,
    /// Leave out words with fewer letters than this.
    #[default(1)]
    shortest: usize,
) -> Count {
    let words = text.split_whitespace();
    let words = words.filter(|word| word.chars().count() >= shortest);
    let words = words.count();
    Count { words }
}

/// Ask for a shorter version of a text.
#[prompt]
fn shorten(
    /// The text.
    text: String,
) -> String {
    format!("Say this in half as many words:\n\n{text}")
}
