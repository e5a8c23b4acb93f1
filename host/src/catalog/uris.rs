//! Which URIs a plugin owns.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::text;

const FILES: &str = "file://";
const LONGEST: usize = 16 << 10;

pub fn check(uri: &str) -> Result<(), String> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let has_scheme = uri.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme));
    if has_scheme && uri.len() <= LONGEST && !uri.contains(char::is_control) {
        return Ok(());
    }
    Err(format!("{:?} is not a URI such as \"notes://today\"", text::clipped(uri, 200)))
}

/// A URI in the one spelling that ownership is decided on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(String);

impl Address {
    /// None for a `file:` URI that names no local path.
    pub fn of(uri: &str) -> Option<Self> {
        let (scheme, rest) = uri.split_once(':')?;
        if !scheme.eq_ignore_ascii_case("file") {
            return Some(Self(format!("{}:{rest}", scheme.to_ascii_lowercase())));
        }
        let url = Url::parse(uri).ok().filter(|url| url.host().is_none())?;
        let path = percent_decode_str(url.path()).decode_utf8().ok()?;
        (!path.split('/').any(|name| name == "..")).then(|| Self::of_path(&path))
    }

    /// The final slash keeps `/docs` from covering `/docs-private`.
    fn of_path(path: &str) -> Self {
        Self(format!("{FILES}{}/", path.trim_end_matches('/')))
    }

    /// The path at which a plugin sees it, if it is a file.
    pub fn path(&self) -> Option<&str> {
        self.0.strip_prefix(FILES).map(|path| if path == "/" { path } else { path.trim_end_matches('/') })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One plugin's URI prefixes, with its granted folders in the place of `file://`.
pub struct Prefixes(Vec<Address>);

impl Prefixes {
    pub fn new<'a>(declared: &[String], folders: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let files: Vec<_> = folders.map(Address::of_path).collect();
        let mut prefixes = Vec::new();
        for prefix in declared {
            check(prefix)?;
            match prefix.to_ascii_lowercase().as_str() {
                "file://" | "file:///" => prefixes.extend(files.iter().cloned()),
                other if other.starts_with("file:") => {
                    return Err(format!(
                        "it claims {prefix:?}; declare `file://`, which covers its granted folders"
                    ));
                }
                _ => prefixes.extend(Address::of(prefix)),
            }
        }
        Ok(Self(prefixes))
    }

    /// The length of the longest prefix that covers `address`.
    pub fn claim(&self, address: &Address) -> Option<usize> {
        self.iter().filter(|prefix| address.0.starts_with(&prefix.0)).map(|prefix| prefix.0.len()).max()
    }

    /// Whether a template may give URIs under these prefixes.
    pub fn admit(&self, template: &str) -> bool {
        match Address::of(template.split('{').next().unwrap_or_default()) {
            Some(start) if start.path().is_some() => self.iter().any(|prefix| prefix.path().is_some()),
            start => start.is_some_and(|start| self.claim(&start).is_some()),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Address> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    #[test]
    fn a_folder_claims_only_what_lies_inside_it() {
        let prefixes = Prefixes(vec![Address::of_path("/a b")]);
        let pieces = ["/a%20b", "/a b", "/a%20bc", "/x", "/..", "/%2e%2e", "%2f..", "/."];
        let mut rng = fastrand::Rng::with_seed(14);
        let mut claimed = 0;
        for _ in 0..10_000 {
            let path = sample(&mut rng, &pieces, 4);
            if Address::of(&format!("FILE://{path}"))
                .is_some_and(|address| prefixes.claim(&address).is_some())
            {
                claimed += 1;
                // A URI parser resolves dots before it decodes, and an encoded slash is no separator.
                let mut names = Vec::new();
                for name in path.replace("%2e", ".").replace("%20", " ").split('/').skip(1) {
                    match name {
                        ".." => drop(names.pop()),
                        "." => {}
                        name => names.push(name.to_owned()),
                    }
                }
                assert_eq!(names[0], "a b", "{path}");
                assert!(!names.concat().contains("%2f"), "{path}");
            }
        }
        assert!(claimed > 500);
    }
}
