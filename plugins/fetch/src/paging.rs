//! Cuts a long text into pages.

use corral_sdk::{Error, Result};

/// Up to `limit` characters from `offset`, followed by the way to get more.
pub fn page(text: &str, offset: usize, limit: usize) -> Result<String> {
    let total = text.chars().count();
    if total == 0 {
        return Ok("[The page has no text. It may need JavaScript; try view=\"raw\".]".to_owned());
    }
    if offset >= total {
        return Err(Error::InvalidArgument(format!(
            "offset {offset} is past the end; the text has {total} characters"
        )));
    }
    let rest = &text[byte_index(text, offset)..];
    let full = &rest[..byte_index(rest, limit)];
    if full.len() == rest.len() {
        return Ok(rest.to_owned());
    }
    // End with a whole line, unless that wastes much of the page.
    let line_end = full.rfind('\n').filter(|end| *end >= full.len() * 3 / 4);
    let shown = line_end.map_or(full, |end| &full[..=end]);
    let next = offset + shown.chars().count();
    Ok(format!("{shown}\n[Characters {offset} to {next} of {total}. Continue with offset={next}.]"))
}

fn byte_index(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_add_up_to_the_text() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let characters = (0..random.usize(1..80)).map(|_| ['a', 'é', '🦀', '\n'][random.usize(..4)]);
            let text: String = characters.collect();
            let limit = random.usize(1..30);
            let mut joined = String::new();
            let mut current = page(&text, 0, limit).unwrap();
            while let Some((shown, footer)) = current.split_once("\n[") {
                assert!(shown.chars().count() <= limit);
                joined.push_str(shown);
                let next = footer.split_once('=').unwrap().1.trim_end_matches(".]");
                current = page(&text, next.parse().unwrap(), limit).unwrap();
            }
            assert_eq!(joined + &current, text);
        }
    }
}
