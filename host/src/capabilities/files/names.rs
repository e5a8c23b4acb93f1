//! Comparing the names of files as any file system might.

use std::path::{Component, Path};

use crate::text::wildcard_matches;

/// One spelling for all the names that some file system treats as the same.
pub fn fold(name: &str) -> String {
    // Windows ignores a final dot or space.
    let name = name.trim_end_matches(['.', ' ']);
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_ignored = |c| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let decomposed = icu_normalizer::DecomposingNormalizerBorrowed::new_nfd().normalize(name);
    decomposed.replace(is_ignored, "").to_uppercase().to_lowercase()
}

pub fn fold_path(path: &Path) -> Vec<String> {
    let names = path.components().filter(|component| *component != Component::RootDir);
    names.map(|name| fold(&name.as_os_str().to_string_lossy())).collect()
}

/// What one folded name is compared with. Every entry of a folder meets dozens, and most are plain.
#[derive(PartialEq)]
pub enum Name {
    Plain(String),
    Wild(String),
}

impl Name {
    fn pattern(text: String) -> Self {
        if text.contains('*') { Self::Wild(text) } else { Self::Plain(text) }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Plain(plain) => plain == name,
            Self::Wild(pattern) => wildcard_matches(pattern, name),
        }
    }
}

/// Names that match the end of a path, at any depth.
pub struct Patterns(Vec<Vec<Name>>);

impl Patterns {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Self {
        Self(
            patterns
                .into_iter()
                .map(|pattern| pattern.split('/').map(fold).map(Name::pattern).collect())
                .collect(),
        )
    }

    pub fn match_at(&self, path: &[String]) -> bool {
        self.0.iter().any(|pattern| ends_with(path, pattern))
    }

    /// Whether a pattern has begun to match, so that names below `path` depend on its name.
    pub fn begin_at(&self, path: &[String]) -> bool {
        self.0.iter().any(|pattern| (1..pattern.len()).any(|n| ends_with(path, &pattern[..n])))
    }
}

fn ends_with(path: &[String], pattern: &[Name]) -> bool {
    let mut pairs = pattern.iter().rev().zip(path.iter().rev());
    pattern.len() <= path.len() && pairs.all(|(pattern, name)| pattern.matches(name))
}
