//! Paths and URIs as text. Nothing here touches the disk.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED_IN_URIS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path or `file://` URI as an absolute path with no `.`, `..` or empty parts.
pub fn absolute(base: &str, typed: &str) -> String {
    let path = match typed.strip_prefix("file://") {
        Some(encoded) => percent_decode_str(encoded).decode_utf8_lossy(),
        None => from_drive_path(typed).map_or(typed.into(), Into::into),
    };
    let base = if path.starts_with('/') { "" } else { base };
    let mut parts = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The host shows `C:\docs` to plugins as `/c/docs`.
fn from_drive_path(path: &str) -> Option<String> {
    let [drive, b':', b'\\' | b'/', ..] = path.as_bytes() else {
        return None;
    };
    let letter = char::from(drive.to_ascii_lowercase());
    drive.is_ascii_alphabetic().then(|| format!("/{letter}{}", path[2..].replace('\\', "/")))
}

/// What follows `folder` in `path`: empty for the folder itself, and `None` outside it.
/// Both are absolute, or both are relative.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder.trim_end_matches('/'))? {
        rest if rest.is_empty() || folder.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

pub fn join(folder: &str, name: &str) -> String {
    let needs_slash = !(folder.is_empty() || name.is_empty() || folder.ends_with('/'));
    [folder, if needs_slash { "/" } else { "" }, name].concat()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn to_uri(absolute: &str) -> String {
    format!("file://{}", utf8_percent_encode(absolute, ESCAPED_IN_URIS))
}

/// The media type that a file's extension suggests.
pub fn media_type(path: &str) -> Option<&'static str> {
    match file_name(path).rsplit_once('.')?.1 {
        // The registry has these as video.
        "ts" | "tsx" | "mts" => Some("text/x-typescript"),
        extension => mime_guess::from_ext(extension).first_raw(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absolute_paths_are_clean_and_survive_a_uri() {
        let pieces = ["/", "/", "..", ".", "a", "é", " ", "%20", "#", "?", "C:", "\\"];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..5000 {
            let typed: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..12)]).collect();
            let path = absolute("/base/folder", &typed);
            let is_name = |part| !matches!(part, "" | "." | "..");
            assert!(path == "/" || path[1..].split('/').all(is_name), "{typed} gave {path}");
            assert_eq!(absolute("/other", &to_uri(&path)), path);
            if let Some(rest) = within("/base/folder", &path) {
                assert_eq!(join("/base/folder", rest), path);
                assert_eq!(within("", rest), Some(rest));
            }
        }
    }

    #[test]
    fn a_drive_path_is_seen_as_the_host_shows_it() {
        assert_eq!(absolute("/c/docs", r"C:\Users\Ana Díaz"), "/c/Users/Ana Díaz");
    }
}
