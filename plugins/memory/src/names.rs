//! The names of entries and tags, in one spelling whatever was typed.

use crate::words;
use corral_sdk::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const LONGEST: usize = 80;
const LONGEST_DERIVED: usize = 48;
const DERIVED_WORDS: usize = 6;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Folded words, joined by hyphens. `+` and `#` stay, to tell C++ from C#.
pub fn normal(typed: &str) -> String {
    let folded = words::fold(typed);
    let parts = folded.split(|c| !words::is_in_word(c) && !matches!(c, '+' | '#'));
    parts.filter(|part| part.contains(char::is_alphanumeric)).collect::<Vec<_>>().join("-")
}

pub fn checked(typed: &str) -> Result<String> {
    let name = normal(typed);
    if (1..=LONGEST).contains(&name.chars().count()) {
        return Ok(name);
    }
    Err(Error::invalid_argument(format!(
        "{typed:?} cannot be a name or tag. Use 1 to {LONGEST} letters, digits and hyphens."
    )))
}

pub fn tags(typed: &[String]) -> Result<Vec<String>> {
    typed.iter().map(|tag| checked(tag)).collect()
}

/// A name from the first words of a text.
pub fn derived(text: &str) -> String {
    let start = normal(text).split('-').take(DERIVED_WORDS).collect::<Vec<_>>().join("-");
    let name = normal(&start.chars().take(LONGEST_DERIVED).collect::<String>());
    if name.is_empty() { "note".into() } else { name }
}

pub fn uri(name: &str) -> String {
    format!("memory://entry/{}", utf8_percent_encode(name, ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::tests::random_text;

    #[test]
    fn a_name_that_was_shown_names_the_same_entry() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text = random_text(&mut random).repeat(random.usize(1..8));
            assert_eq!(normal(&normal(&text)), normal(&text), "{text:?}");
            assert_eq!(checked(&derived(&text)), Ok(derived(&text)), "{text:?}");
        }
    }

    #[test]
    fn names_are_readable() {
        assert_eq!(derived("# Zoë's café opens at 9, not at 10."), "zoe-s-cafe-opens-at-9");
        assert_eq!(derived("😀"), "note");
        assert_eq!(uri(&normal("C# style")), "memory://entry/c%23-style");
        assert!(checked("?!").is_err());
    }
}
