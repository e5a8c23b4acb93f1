//! The `search` tool.

use crate::disk::Kind;
use crate::grants::{Grants, Place};
use crate::page::Page;
use crate::paths;
use crate::pattern::Pattern;
use crate::walk::{Options, Walk};
use corral_sdk::{Error, Result, tool};
use regex::bytes::{Regex, RegexBuilder};

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_LINE_BYTES: usize = 400;

/// Search the text of files, line by line. Each match is shown as path:line:text.
/// Binary files are passed over.
#[tool(title = "Search text", read_only, open_world = false, needs = [Read])]
#[allow(clippy::too_many_arguments, reason = "they are the tool's arguments")]
fn search(
    /// A regular expression, without look-around or back-references.
    pattern: &str,
    /// A folder or one file: absolute, or relative to the first granted folder, which is the default.
    path: Option<String>,
    /// Search only the files that match this, such as *.rs or src/**/*.{js,ts}.
    glob: Option<String>,
    /// Take the pattern as plain text.
    #[default(false)]
    literal: bool,
    /// Let upper and lower case match each other.
    #[default(false)]
    ignore_case: bool,
    /// How many lines to show before and after each match.
    #[default(0)]
    #[schemars(range(max = 20))]
    context: usize,
    /// Also search what .gitignore excludes.
    #[default(false)]
    include_ignored: bool,
    /// The most matching lines to return.
    #[default(100)]
    #[schemars(range(min = 1))]
    limit: usize,
    /// Where to continue, from the end of the previous page.
    cursor: Option<String>,
) -> Result<String> {
    let grants = Grants::current();
    let root = grants.locate(path.as_deref().unwrap_or_default())?;
    let glob = glob.as_deref().map(Pattern::new).transpose()?;
    let resume_at = cursor.as_deref().map(parse_cursor).transpose()?;
    let mut search = Search {
        regex: compile(pattern, literal, ignore_case)?,
        context,
        resume_at,
        page: Page::new(limit),
        skipped: 0,
    };
    let cursor = if root.kind()? == Kind::Directory {
        let options =
            Options { depth: usize::MAX, include_ignored, resume_at: resume_at.map(|(path, _)| path) };
        search.folder(&root, options, glob)?
    } else {
        search.file(&root)
    };
    let when_empty = format!("No matches in {}.", root.shown());
    Ok(search.page.finish(&when_empty, search.skipped, cursor))
}

fn compile(pattern: &str, literal: bool, ignore_case: bool) -> Result<Regex> {
    let source = if literal { &regex::escape(pattern) } else { pattern };
    let mut builder = RegexBuilder::new(source);
    builder.case_insensitive(ignore_case).multi_line(true).crlf(true);
    builder.build().map_err(|error| {
        Error::InvalidArgument(format!("{error}\nFix the pattern, or set literal=true for plain text."))
    })
}

fn parse_cursor(cursor: &str) -> Result<(&str, usize)> {
    let parts = cursor.rsplit_once(':');
    parts.and_then(|(path, line)| Some((path, line.parse().ok()?))).ok_or_else(|| {
        Error::InvalidArgument(format!("{cursor:?} is not a cursor from a search; omit it to start again"))
    })
}

/// Its methods return a cursor once the page is full.
struct Search<'a> {
    regex: Regex,
    context: usize,
    /// A path and a line number.
    resume_at: Option<(&'a str, usize)>,
    page: Page,
    skipped: usize,
}

impl Search<'_> {
    fn folder(&mut self, root: &Place, options: Options, glob: Option<Pattern>) -> Result<Option<String>> {
        let mut walk = Walk::new(root, options)?;
        let cursor = walk.by_ref().find_map(|entry| {
            let path = paths::within(&root.relative, &entry.place.relative)?;
            let is_wanted =
                entry.kind == Kind::RegularFile && glob.as_ref().is_none_or(|glob| glob.matches(path));
            is_wanted.then(|| self.file(&entry.place))?
        });
        self.skipped += walk.unreadable_folders();
        Ok(cursor)
    }

    fn file(&mut self, place: &Place) -> Option<String> {
        let bytes = match place.reader() {
            Ok(reader) if reader.looks_binary() => return None,
            Ok(reader) => reader.assume_short_read_is_end().into_bytes(MAX_FILE_BYTES).ok().flatten(),
            Err(_) => None,
        };
        self.skipped += usize::from(bytes.is_none());
        let bytes = bytes?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        // Most files have no match, and one pass over the whole shows that fastest.
        if !self.regex.is_match(bytes) {
            return None;
        }
        let first_line = match self.resume_at {
            Some((path, line)) if path == place.relative => line,
            _ => 1,
        };
        let line = self.lines(&place.shown(), bytes, first_line)?;
        Some(format!("{}:{line}", place.relative))
    }

    /// Adds a file's matches to the page, and returns the number of the first that did not fit.
    fn lines(&mut self, path: &str, bytes: &[u8], first_line: usize) -> Option<usize> {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').map(|line| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            line.strip_suffix(b"\r").unwrap_or(line)
        });
        let lines: Vec<&[u8]> = lines.collect();
        let mut first_unshown = first_line.saturating_sub(1 + self.context);
        for index in first_line.saturating_sub(1)..lines.len() {
            let Some(found) = self.regex.find(lines[index]) else {
                continue;
            };
            let start = index.saturating_sub(self.context).max(first_unshown);
            let following = lines[index + 1..].iter().take(self.context);
            let end = index + following.take_while(|line| !self.regex.is_match(line)).count();
            let rows = (start..=end).map(|row| {
                let (mark, focus) = if row == index { (':', found.start()) } else { ('-', 0) };
                format!("{path}{mark}{}{mark}{}", row + 1, excerpt(lines[row], focus))
            });
            if !self.page.push(&rows.collect::<Vec<_>>().join("\n")) {
                return Some(index + 1);
            }
            first_unshown = end + 1;
        }
        None
    }
}

/// A line, or the part of a long one around `focus`.
fn excerpt(line: &[u8], focus: usize) -> String {
    let latest_start = line.len().saturating_sub(MAX_LINE_BYTES);
    let start = focus.saturating_sub(MAX_LINE_BYTES / 4).min(latest_start);
    let end = line.len().min(start + MAX_LINE_BYTES);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let text = String::from_utf8_lossy(&line[start..end]);
    format!("{}{text}{}", cut(start > 0), cut(end < line.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_show_each_matching_line_once() {
        let mut random = fastrand::Rng::with_seed(8);
        let regex = compile("^hit$", false, false).unwrap();
        for _ in 0..500 {
            let lines: Vec<_> =
                (0..random.usize(..30)).map(|_| ["hit", "miss", ""][random.usize(..3)]).collect();
            let text = lines.join(["\n", "\r\n"][random.usize(..2)]);
            let (context, limit) = (random.usize(..4), random.usize(1..6));
            let (mut shown, mut next) = (String::new(), Some(1));
            while let Some(line) = next {
                let (regex, page) = (regex.clone(), Page::new(limit));
                let mut search = Search { regex, context, resume_at: None, page, skipped: 0 };
                next = search.lines("f", text.as_bytes(), line);
                shown += &search.page.finish("", 0, None);
            }
            let hits = (1..).zip(lines).filter(|(_, line)| *line == "hit");
            let expected: Vec<_> = hits.map(|(number, _)| format!("f:{number}:hit")).collect();
            assert_eq!(shown.lines().filter(|row| row.starts_with("f:")).collect::<Vec<_>>(), expected);
        }
    }
}
