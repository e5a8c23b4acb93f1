//! The `read` tool.

use crate::grants::Grants;
use crate::page::BUDGET_BYTES;
use crate::paths;
use crate::resources::MAX_WHOLE_BYTES;
use corral_sdk::{Content, Error, Result, tool};
use std::fmt::Write;
use std::io::{self, BufRead, Read};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Read a text file, or a range of its lines. Each line follows its number and a tab, which are
/// not part of the file. A PNG, JPEG, GIF or WebP file comes back as an image.
#[tool(title = "Read a file", read_only, open_world = false, needs = [Read])]
fn read(
    /// The file: absolute, or relative to the first granted folder.
    path: &str,
    /// The first line to read.
    #[default(1)]
    #[schemars(range(min = 1))]
    line: usize,
    /// The most lines to read.
    #[default(2000)]
    #[schemars(range(min = 1))]
    limit: usize,
    /// Bytes to skip in the first line, to continue one that was too long for a page.
    #[default(0)]
    skip: usize,
) -> Result<Content> {
    let grants = Grants::current();
    let place = grants.locate(path)?;
    if let Some(image) = paths::media_type(&place.relative).filter(|t| IMAGE_TYPES.contains(t)) {
        return Ok(Content::image(place.read_all(MAX_WHOLE_BYTES)?, image));
    }
    let reader = place.reader()?;
    if reader.looks_binary() {
        let (path, uri) = (place.shown(), paths::to_uri(&place.absolute()));
        return Err(Error::InvalidArgument(format!(
            "{path} is binary, or text in UTF-16; its bytes are the resource {uri}"
        )));
    }
    numbered_lines(reader, line, skip, limit, BUDGET_BYTES).map(Content::text)
}

/// Holds one page in memory, however large the file or its lines.
fn numbered_lines(
    mut file: impl BufRead,
    first: usize,
    skip: usize,
    limit: usize,
    budget: usize,
) -> Result<String> {
    for number in 1..first {
        if file.skip_until(b'\n')? == 0 || file.fill_buf()?.is_empty() {
            return Err(Error::InvalidArgument(format!(
                "line {first} is past the end; the last is line {number}"
            )));
        }
    }
    if !skip_within_line(&mut file, skip)? {
        let message = format!("skip={skip} is past the end of line {first}; omit it");
        return Err(Error::InvalidArgument(message));
    }
    let mut page = String::new();
    let mut bytes = Vec::new();
    for number in first.. {
        bytes.clear();
        file.by_ref().take(budget as u64).read_until(b'\n', &mut bytes)?;
        if bytes.is_empty() {
            break;
        }
        if number > first && (number - first == limit || page.len() + bytes.len() > budget) {
            write!(page, "[There is more. Continue with line={number}.]")?;
            break;
        }
        if !bytes.ends_with(b"\n") && !file.fill_buf()?.is_empty() {
            // Leave the last character, which may be incomplete, to the next page.
            let end = bytes.iter().rposition(|byte| byte & 0xc0 != 0x80);
            let end = end.filter(|end| *end > 0).unwrap_or(bytes.len());
            let (text, skip) = (String::from_utf8_lossy(&bytes[..end]), skip + end);
            writeln!(page, "{number}\t{text}")?;
            write!(page, "[The line goes on. Continue with line={number}, skip={skip}.]")?;
            break;
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.lines().next().unwrap_or_default();
        let text = text.strip_prefix('\u{feff}').filter(|_| number == 1).unwrap_or(text);
        writeln!(page, "{number}\t{text}")?;
    }
    Ok(if page.is_empty() { "[The file is empty.]".to_owned() } else { page })
}

/// False if the line ends within `count` bytes.
fn skip_within_line(file: &mut impl BufRead, mut count: usize) -> io::Result<bool> {
    while count > 0 {
        let buffer = file.fill_buf()?;
        let step = count.min(buffer.len());
        if step == 0 || buffer[..step].contains(&b'\n') {
            return Ok(false);
        }
        file.consume(step);
        count -= step;
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_the_footers_reads_the_whole_file() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..1000 {
            let pieces =
                (0..random.usize(1..60)).map(|_| ["a", "é", "🦀", "bcd", "\n", "\r\n"][random.usize(..6)]);
            let text: String = pieces.collect();
            let (limit, budget) = (random.usize(1..5), random.usize(8..40));
            let mut lines = vec![String::new(); text.lines().count()];
            let mut next = vec![1];
            while let Some(&line) = next.first() {
                let skip = next.get(1).copied().unwrap_or(0);
                let page = numbered_lines(text.as_bytes(), line, skip, limit, budget).unwrap();
                let (rows, footer) = page.split_once('[').unwrap_or((&page, ""));
                for (number, row) in rows.split('\n').filter_map(|row| row.split_once('\t')) {
                    lines[number.parse::<usize>().unwrap() - 1] += row;
                }
                next = footer.split(['=', ',', '.']).filter_map(|word| word.parse().ok()).collect();
            }
            assert_eq!(lines, text.lines().collect::<Vec<_>>());
        }
    }
}
