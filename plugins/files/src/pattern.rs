//! Matches paths against what a model types to mean them.

use crate::paths;
use corral_sdk::{Error, Result};
use globset::{GlobBuilder, GlobSet};

/// A glob, or plain text to look for. With a `/` it applies to the path, and otherwise to the
/// name. Case matters only when it has a capital.
pub struct Pattern {
    matcher: Matcher,
    covers_path: bool,
    ignores_case: bool,
}

enum Matcher {
    Text(String),
    Glob(GlobSet),
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let text = pattern.trim_start_matches("./").trim_end_matches('/');
        let matcher = if text.contains(['*', '?', '[', '{']) {
            // A set matches forms such as `*.rs` without compiling a regular expression.
            let glob =
                GlobBuilder::new(text).literal_separator(text.contains('/')).backslash_escape(true).build();
            Matcher::Glob(glob.and_then(|glob| GlobSet::new([glob])).map_err(|error| {
                let why = error.kind();
                Error::InvalidArgument(format!(
                    "{pattern:?} is not a glob ({why}); write one like *.rs or src/**/*.{{js,ts}}"
                ))
            })?)
        } else {
            Matcher::Text(text.to_owned())
        };
        Ok(Self {
            matcher,
            covers_path: text.contains('/'),
            ignores_case: !text.contains(char::is_uppercase),
        })
    }

    /// `path` starts at the folder being searched.
    pub fn matches(&self, path: &str) -> bool {
        let subject = if self.covers_path { path } else { paths::file_name(path) };
        let has_capital = || !subject.is_ascii() || subject.bytes().any(|b| b.is_ascii_uppercase());
        let lowered = (self.ignores_case && has_capital()).then(|| subject.to_lowercase());
        let subject = lowered.as_deref().unwrap_or(subject);
        match &self.matcher {
            Matcher::Text(text) => subject.contains(text),
            Matcher::Glob(glob) => glob.is_match(subject),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_agree_with_plain_string_tests() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut word = || -> String {
            (0..random.usize(1..3)).map(|_| ['a', 'A', 'é', 'É'][random.usize(..4)]).collect()
        };
        for _ in 0..500 {
            let (folder, name, text) = (word(), word() + &word(), word());
            let matches =
                |pattern: String| Pattern::new(&pattern).unwrap().matches(&format!("{folder}/{name}"));
            let is_lower = text == text.to_lowercase();
            let fold = |part: &str| {
                if is_lower { part.to_lowercase() } else { part.to_owned() }
            };
            assert_eq!(matches(text.clone()), fold(&name).contains(&text));
            assert_eq!(matches(format!("*{text}")), fold(&name).ends_with(&text));
            assert_eq!(matches(format!("{text}/*")), fold(&folder) == text);
        }
    }
}
