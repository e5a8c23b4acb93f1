//! Which users may use a plugin, or a part of one.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::identity::Identity;
use crate::text;

/// The users who have all of `scopes`, and one of `groups` if any are named.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "RuleTable")]
#[schemars(with = "RuleTable")]
pub struct AccessRule {
    pub scopes: Vec<String>,
    groups: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RuleTable {
    /// A user needs all of these.
    scopes: Option<Vec<Scope>>,
    /// A user needs one of these.
    groups: Option<Vec<String>>,
}

impl TryFrom<RuleTable> for AccessRule {
    type Error = &'static str;

    fn try_from(table: RuleTable) -> Result<Self, Self::Error> {
        let lengths = [table.scopes.as_ref().map(Vec::len), table.groups.as_ref().map(Vec::len)];
        if lengths == [None; 2] || lengths.contains(&Some(0)) {
            return Err(
                "an empty `access` could mean nobody or everybody; name some `scopes` or `groups`, or remove it",
            );
        }
        Ok(Self {
            scopes: Scope::names(table.scopes.unwrap_or_default()),
            groups: table.groups.unwrap_or_default(),
        })
    }
}

/// The name of an OAuth scope.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Scope(String);

impl Scope {
    pub fn names(scopes: Vec<Self>) -> Vec<String> {
        scopes.into_iter().map(|scope| scope.0).collect()
    }

    /// Such a name is safe inside a quoted header value.
    pub fn is_valid(name: &str) -> bool {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
    }
}

impl TryFrom<String> for Scope {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if Self::is_valid(&name) {
            Ok(Self(name))
        } else {
            Err(format!("{name:?} is not a scope; write each by itself, in ASCII with no spaces or quotes"))
        }
    }
}

impl AccessRule {
    pub fn admits(&self, identity: &Identity) -> bool {
        identity.is_operator()
            || (self.is_member(identity) && self.scopes.iter().all(|scope| identity.scopes.contains(scope)))
    }

    /// Whether the right scopes would be enough.
    pub fn is_member(&self, identity: &Identity) -> bool {
        self.groups.is_empty() || self.groups.iter().any(|group| identity.groups.contains(group))
    }
}

/// The rules of one prompt, or of some resources.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessTable {
    pub access: AccessRule,
}

/// Who may see the URIs that match a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceRule {
    /// As it was written.
    pub pattern: String,
    plain: String,
    /// For a `file://` pattern, the file or folder as the plugin sees it.
    pub path: Option<PathBuf>,
    pub access: AccessRule,
}

impl ResourceRule {
    pub(super) fn new(pattern: String, access: AccessRule) -> Result<Self> {
        let is_file = pattern.to_lowercase().starts_with("file:");
        let literal = pattern.strip_suffix("/*").unwrap_or(&pattern);
        ensure!(
            !is_file
                || (pattern.starts_with("file:///") && !literal.contains('*') && !literal.contains("/..")),
            "write {pattern:?} as one file, or a folder followed by `/*`, such as \"file:///srv/docs/hr/*\"",
        );
        let path = is_file.then(|| {
            PathBuf::from(format!("{}/", percent_decode_str(&literal["file://".len()..]).decode_utf8_lossy()))
        });
        // A pattern for a file covers it even if it turns out to be a folder.
        let plain =
            if is_file { format!("{}/*", spellings(literal)[1]) } else { spellings(&pattern)[1].clone() };
        Ok(Self { pattern, plain, path, access })
    }

    /// Whether `uri` matches in any spelling that a plugin might take it for.
    pub fn matches(&self, uri: &str) -> bool {
        let bare = uri.split(['?', '#']).next().unwrap_or(uri);
        let mut spellings = [uri, bare].into_iter().flat_map(spellings);
        spellings.any(|it| {
            text::wildcard_matches(&self.plain, &it) || text::wildcard_matches(&self.plain, &format!("{it}/"))
        })
    }

    /// Whether some URI that begins with `start` could match.
    pub fn may_match_under(&self, start: &str) -> bool {
        let (head, start) = (self.plain.split('*').next().unwrap_or_default(), &spellings(start)[1]);
        head.starts_with(start) || start.starts_with(head)
    }
}

/// Decoded, in lower case and with single slashes: first with its dot segments, then with them resolved.
fn spellings(uri: &str) -> [String; 2] {
    let decoded = percent_decode_str(uri).decode_utf8_lossy().to_lowercase().replacen(
        "file://localhost/",
        "file:///",
        1,
    );
    let segments: Vec<_> = decoded.split(['/', '\\']).filter(|segment| !segment.is_empty()).collect();
    let mut resolved = Vec::new();
    for segment in &segments {
        match *segment {
            ".." => resolved.truncate(resolved.len().max(2) - 1),
            "." => {}
            name => resolved.push(name),
        }
    }
    [segments.join("/"), resolved.join("/")]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(pattern: &str) -> ResourceRule {
        ResourceRule::new(pattern.into(), AccessRule { scopes: Vec::new(), groups: vec!["hr".into()] })
            .unwrap()
    }

    #[test]
    fn no_spelling_gets_around_a_pattern_and_no_neighbour_is_caught() {
        let mut rng = fastrand::Rng::with_seed(42);
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        for (pattern, starts) in [
            ("notes://a/hr/*", ["notes://a", "NOTES://A", "notes:///a"]),
            ("file:///a/hr/*", ["file:///a", "file://localhost/a", "FILE:/a"]),
        ] {
            let rule = rule(pattern);
            for _ in 0..3_000 {
                let start =
                    [pick(&starts), pick(&["/", "//", "/./", "/x/../", "%2f", "/x/%2E%2e/", "\\"])].concat();
                let end = pick(&["", "/", "/pay", "/pay?x=/../..", "#top", "/a/../b"]);
                let inside = format!("{start}{}{end}", pick(&["hr", "HR", "%68r", "h%52"]));
                let beside = format!("{start}{}{end}", pick(&["hrs", "h", "x/hr"]));
                assert!(rule.matches(&inside), "{inside}");
                assert!(!rule.matches(&beside), "{beside}");
            }
        }
    }
}
