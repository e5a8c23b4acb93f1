//! Applies exact replacements to a text, keeping its line endings and byte order mark.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The exact text to replace, with enough around it to occur only once.
    #[schemars(length(min = 1))]
    old_text: String,
    /// What to put in its place.
    new_text: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
}

impl Edit {
    /// The edited text, or why the edit does not apply.
    pub fn apply(&self, text: &str) -> Result<String, String> {
        let body = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mark = &text[..text.len() - body.len()];
        let is_mostly_crlf = body.matches("\r\n").count() * 2 > body.matches('\n').count();
        let [usual, other] = if is_mostly_crlf { ["\r\n", "\n"] } else { ["\n", "\r\n"] };
        // A model sees and types only `\n`, and a file may mix both endings.
        let spellings = [
            (with_ending(&self.old_text, usual), usual),
            (with_ending(&self.old_text, other), other),
            (self.old_text.clone(), usual),
        ];
        let Some((old, ending)) = spellings.iter().find(|(old, _)| body.contains(old)) else {
            return Err(self.explain_absence(body));
        };
        if !self.replace_all && body.find(old) != body.rfind(old) {
            let lines = body.match_indices(old).take(10).map(|(at, _)| line_of(body, at).to_string());
            return Err(format!(
                "its old_text occurs more than once (line {}); add text around it, or set replace_all",
                lines.collect::<Vec<_>>().join(", ")
            ));
        }
        Ok(mark.to_owned() + &body.replace(old, &with_ending(&self.new_text, ending)))
    }

    fn explain_absence(&self, body: &str) -> String {
        let mut lines = self.old_text.lines().map(str::trim);
        let first = lines.find(|line| !line.is_empty());
        match first.and_then(|line| body.find(line)) {
            Some(at) => format!(
                "its old_text is not in the file, though its first line is at line {}; \
                 read from there and copy the text exactly, spaces included",
                line_of(body, at)
            ),
            None => "its old_text is not in the file; read the file and copy the text exactly, \
                     without line numbers"
                .to_owned(),
        }
    }
}

fn with_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

fn line_of(text: &str, index: usize) -> usize {
    text[..index].matches('\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_does_the_same_whatever_the_endings_and_mark() {
        let mut random = fastrand::Rng::with_seed(10);
        let mut text = |longest| -> String {
            (0..random.usize(1..longest)).map(|_| ['a', 'é', '\n'][random.usize(..3)]).collect()
        };
        for round in 0..3000 {
            let plain = text(12) + "\n";
            let edit = Edit { old_text: text(4), new_text: text(4), replace_all: round % 2 == 0 };
            let starts = plain.char_indices().filter(|(at, _)| plain[*at..].starts_with(&edit.old_text));
            let count = starts.count();
            let applies = count == 1 || (count > 1 && edit.replace_all);
            let expected = applies.then(|| plain.replace(&edit.old_text, &edit.new_text));
            assert_eq!(edit.apply(&plain).ok(), expected);

            let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(edit.apply(&windows(&plain)).ok(), expected.as_deref().map(windows));
        }
    }
}
