//! Turns a body's bytes into text.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// How far into a page to look for a `<meta>` tag.
const PRESCAN_BYTES: usize = 4096;

/// Goes by the byte order mark, else the header, else a `<meta>` tag, else the bytes themselves.
pub fn decode(bytes: &[u8], content_type: &str, is_html: bool) -> String {
    let encoding = declared(content_type)
        .or_else(|| is_html.then(|| declared_in_html(bytes))?)
        .unwrap_or_else(|| match str::from_utf8(bytes) {
            // An error without a length is only a character that the download limit cut.
            Err(error) if error.error_len().is_some() => WINDOWS_1252,
            _ => UTF_8,
        });
    encoding.decode(bytes).0.into_owned()
}

fn declared_in_html(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_ascii_lowercase();
    let mut tags = start.split("<meta").skip(1);
    let encoding = tags.find_map(|rest| declared(rest.split('>').next()?))?;
    // A tag that could be read as ASCII is not in UTF-16, whatever it says.
    Some(encoding.output_encoding())
}

/// The encoding after `charset=` in lower-case text.
fn declared(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset")?;
    let value = rest.trim_start().strip_prefix('=')?;
    let mut words = value.split(['"', '\'', ';', ' ', '/']);
    Encoding::for_label_no_replacement(words.find(|word| !word.is_empty())?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use encoding_rs::{KOI8_R, SHIFT_JIS};

    #[test]
    fn a_declared_charset_is_found_however_it_is_written() {
        let samples = [(SHIFT_JIS, "日本語"), (KOI8_R, "язык"), (UTF_8, "naïve")];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let (encoding, word) = samples[random.usize(..3)];
            let quote = ["", "'", "\""][random.usize(..3)];
            let space = " ".repeat(random.usize(..2));
            let label = format!("charset{space}={space}{quote}{}{quote}", encoding.name());
            let (header, page) = match random.u8(..3) {
                0 => (format!("text/html; {label}"), format!("<meta charset=big5>{word}")),
                1 => (String::new(), format!("<meta name=a><META {label}/>{word}")),
                _ => (String::new(), format!("<meta content=text/html;{label}>{word}")),
            };
            assert_eq!(decode(&encoding.encode(&page).0, &header.to_lowercase(), true), page);
        }
    }
}
