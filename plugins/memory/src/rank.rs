//! Ranks entries by BM25: rare words count for more, and so do short entries.

use crate::entry::Entry;
use crate::words;

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// How many words of the text a word of the name or a tag is worth.
const LABEL_WEIGHT: f32 = 2.0;
const PARTIAL_WEIGHT: f32 = 0.4;

/// Takes entries one at a time, and keeps those that match.
pub struct Ranking {
    terms: Vec<String>,
    matches: Vec<Match>,
    entries: usize,
    words: usize,
}

struct Match {
    name: String,
    entry: Entry,
    words: usize,
    /// For each term, how much the entry has of it.
    counts: Vec<f32>,
}

impl Ranking {
    pub fn new(query: &str) -> Self {
        let mut terms: Vec<_> = words::split(&words::fold(query)).into_iter().map(str::to_owned).collect();
        terms.sort();
        terms.dedup();
        Self { terms, matches: Vec::new(), entries: 0, words: 0 }
    }

    /// True when the query has no words, so that every entry matches.
    pub fn is_open(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn add(&mut self, name: String, entry: Entry) {
        let (mut counts, mut length) = (vec![0.0; self.terms.len()], 0);
        if !self.is_open() {
            let text = words::fold(&entry.text);
            let labels = entry.tags.iter().chain([&name]).map(|label| (label, LABEL_WEIGHT));
            for (part, weight) in labels.chain([(&text, 1.0)]) {
                for word in words::split(part) {
                    length += 1;
                    for (count, term) in counts.iter_mut().zip(&self.terms) {
                        *count += weight * likeness(term, word);
                    }
                }
            }
        }
        self.entries += 1;
        self.words += length;
        if self.is_open() || counts.iter().any(|&count| count > 0.0) {
            self.matches.push(Match { name, entry, words: length, counts });
        }
    }

    /// The best first, and among equals the newest.
    pub fn finish(self) -> Vec<(String, Entry)> {
        let rarity = |term: usize| {
            let having = self.matches.iter().filter(|found| found.counts[term] > 0.0).count() as f32;
            ((self.entries as f32 - having + 0.5) / (having + 0.5)).ln_1p()
        };
        let rarities: Vec<_> = (0..self.terms.len()).map(rarity).collect();
        let usual_length = self.words as f32 / self.entries as f32;
        let score = |found: &Match| -> f32 {
            let damping =
                SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * found.words as f32 / usual_length);
            found.counts.iter().zip(&rarities).map(|(count, rarity)| rarity * count / (count + damping)).sum()
        };
        let mut scored: Vec<_> = self.matches.into_iter().map(|found| (score(&found), found)).collect();
        scored.sort_by(|(a_score, a), (b_score, b)| {
            b_score.total_cmp(a_score).then(b.entry.updated.cmp(&a.entry.updated)).then(a.name.cmp(&b.name))
        });
        scored.into_iter().map(|(_, found)| (found.name, found.entry)).collect()
    }
}

/// A stemmer would suit one language. Here a term finds the words that it starts, and those
/// that differ from it only by a short ending.
fn likeness(term: &str, word: &str) -> f32 {
    if term == word {
        return 1.0;
    }
    let shared = term.chars().zip(word.chars()).take_while(|(a, b)| a == b).count();
    if shared < 2 {
        return 0.0;
    }
    let [term_rest, word_rest] = [term, word].map(|it| it.chars().count() - shared);
    let is_alike = match (term_rest, word_rest) {
        // Two letters make a word in Korean, and start too many in English.
        (0, _) => shared >= 3 || !term.is_ascii(),
        (1, 0) => shared >= 3,
        (..=3, 0) => shared >= 4,
        (..=3, ..=3) => shared >= 5,
        _ => false,
    };
    // 2025 is no form of 20251.
    if is_alike && !term.ends_with(char::is_numeric) { PARTIAL_WEIGHT } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::tests::random_text;

    /// The indices of the texts that match, in order. Later texts are newer.
    fn ranked(query: &str, texts: &[impl AsRef<str>]) -> Vec<i64> {
        let mut ranking = Ranking::new(query);
        for (updated, text) in (0..).zip(texts) {
            ranking.add("-".into(), Entry { text: text.as_ref().into(), tags: Vec::new(), updated });
        }
        ranking.finish().into_iter().map(|(_, entry)| entry.updated).collect()
    }

    #[test]
    fn an_entry_is_found_by_each_of_its_words_in_any_case() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let texts: Vec<_> = (0..4).map(|_| random_text(&mut random)).collect();
            for word in words::split(&words::fold(&texts[0])) {
                assert!(ranked(&word.to_uppercase(), &texts).contains(&0), "{word:?} in {texts:?}");
            }
            assert!(ranked("quux", &texts).is_empty());
            assert_eq!(ranked("", &texts), [3, 2, 1, 0]);
        }
    }

    #[test]
    fn more_rarer_and_whole_words_come_first() {
        assert_eq!(ranked("red fox", &["red fox", "a fox", "red hat", "red car", "a hen"]), [0, 1, 3, 2]);
        assert_eq!(ranked("deploy", &["deploy", "deployment"]), [0, 1]);
    }

    #[test]
    fn endings_may_differ() {
        for (term, word) in
            [("cats", "cat"), ("meeting", "meet"), ("deployed", "deploys"), ("서울", "서울에서")]
        {
            assert!(likeness(term, word) > 0.0, "{term} {word}");
        }
        for (term, word) in [("to", "tokyo"), ("theory", "the"), ("2025", "20251"), ("cart", "card")] {
            assert_eq!(likeness(term, word), 0.0, "{term} {word}");
        }
    }
}
