//! Making untrusted text fit to show, and matching names that people type.

use std::borrow::Cow;

/// Escapes whatever could drive a terminal, reorder its text or hide some, keeping line breaks and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c, rest| matches!(c, '\n' | '\t') || (c == '\r' && rest.starts_with("\r\n")))
}

/// Like [`printable`], but line breaks are escaped too, so the text cannot forge a log line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_, _| false)
}

/// Compact JSON with the same value, in which those characters are all `\u` escapes.
pub fn printable_json(json: String) -> String {
    if !json.contains(is_unsafe) {
        return json;
    }
    let escape = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let escaped = |c: char| if is_unsafe(c) { escape(c) } else { String::from(c) };
    json.chars().map(escaped).collect()
}

fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

fn escape(text: &str, keep: impl Fn(char, &str) -> bool) -> Cow<'_, str> {
    let is_escaped = |(at, c): (usize, char)| is_unsafe(c) && !keep(c, &text[at..]);
    if !text.char_indices().any(is_escaped) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if is_escaped((at, c)) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// The start of `text`, with an ellipsis if it is longer than `bytes`.
pub fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(bytes)]))
}

/// The candidate that `typed` most resembles.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clipped(typed, 100);
    candidates.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(&typed, candidate))
}

/// Names for a message: all of a few, or the first of many.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Whether `name` matches `pattern`, in which `*` is any run of characters.
pub fn wildcard_matches(pattern: &str, name: &str) -> bool {
    // Most names fail at one of the two ends, which takes no search.
    let differ = |ours: Option<&u8>, theirs| ours != Some(&b'*') && ours != theirs;
    let (ours, theirs) = (pattern.as_bytes(), name.as_bytes());
    if differ(ours.first(), theirs.first()) || differ(ours.last(), theirs.last()) {
        return false;
    }
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(inner) = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail)) else {
        return false;
    };
    middle.split('*').try_fold(inner, |left, piece| Some(left.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A string of up to `most` pieces.
    pub fn sample(rng: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
        (0..rng.usize(0..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    }

    #[test]
    fn wildcards_agree_with_a_search_of_every_split() {
        fn slowly(pattern: &[char], name: &[char]) -> bool {
            match pattern.split_first() {
                None => name.is_empty(),
                Some(('*', rest)) => (0..=name.len()).any(|skip| slowly(rest, &name[skip..])),
                Some((c, rest)) => name.first() == Some(c) && slowly(rest, &name[1..]),
            }
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let chars = |text: &str| text.chars().collect::<Vec<_>>();
        for _ in 0..20_000 {
            let pattern = sample(&mut rng, &["a", "é", "*"], 6);
            let name = sample(&mut rng, &["a", "é"], 7);
            let expected = slowly(&chars(&pattern), &chars(&name));
            assert_eq!(wildcard_matches(&pattern, &name), expected, "{pattern} on {name}");
        }
    }

    #[test]
    fn escaped_text_holds_no_control_characters() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..5_000 {
            let text = sample(&mut rng, &["a", "\x1b", "\r", "\n", "\u{9b}", "\u{202e}", "ü"], 8);
            assert!(!one_line(&text).contains(['\x1b', '\r', '\n', '\u{9b}', '\u{202e}']));
            let shown = printable(&text).replace("\r\n", "\n");
            assert!(!shown.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']));
            assert_eq!(shown.matches('\n').count(), text.matches('\n').count());
        }
    }
}
