//! Text as the words that a search compares.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The text without case, accents or variant forms such as ligatures.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for letter in text.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_optional(c)).nfc() {
        // Unicode does not take these apart.
        match letter {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            other => folded.push(other),
        }
    }
    folded
}

/// Marks that people leave out as they type. Those of other scripts, such as Devanagari, are vowels.
fn is_optional(c: char) -> bool {
    let is_point = matches!(c, '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}') && is_combining_mark(c);
    is_point || matches!(c, '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}')
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Thai, Lao, Burmese, Khmer, kana and Han, which put no space between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// The words of a folded text. In a script without spaces, each character and each pair is one.
pub fn split(folded: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in folded.split(|c| !is_in_word(c)) {
        let (mut start, mut previous) = (0, None);
        for (at, c) in run.char_indices().filter(|&(_, c)| is_unspaced(c)) {
            let end = at + c.len_utf8();
            match previous {
                Some(previous) if start == at => words.push(&run[previous..end]),
                _ => words.push(&run[start..at]),
            }
            words.push(&run[at..end]);
            (start, previous) = (end, Some(at));
        }
        words.push(&run[start..]);
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn random_text(random: &mut fastrand::Rng) -> String {
        let letters: Vec<_> =
            "aAeEzZ09  -_/.%#+'éÉñÅßẞøØłİıﬁＡ½ΣςάЙё東京がカ한कि\u{301}\u{ad}😀\n".chars().collect();
        (0..random.usize(..24)).map(|_| letters[random.usize(..letters.len())]).collect()
    }

    #[test]
    fn folding_ignores_case_and_normal_form_and_is_final() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text = random_text(&mut random);
            let folded = fold(&text);
            for same in [text.to_uppercase(), text.to_lowercase(), text.nfd().collect(), folded.clone()] {
                assert_eq!(fold(&same), folded, "{text:?}");
            }
        }
    }

    #[test]
    fn accents_go_and_vowels_stay() {
        assert_eq!(fold("Crème BRÛLÉE, Straße, Łódź, İzmir"), "creme brulee, strasse, lodz, izmir");
        assert_eq!(split(&fold("किताब 한국")), ["किताब", "한국"]);
    }

    #[test]
    fn a_script_without_spaces_gives_characters_and_pairs() {
        assert_eq!(split("go東京へ2x, 猫"), ["go", "東", "東京", "京", "京へ", "へ", "2x", "猫"]);
    }
}
