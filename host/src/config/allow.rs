//! What the operator grants to one plugin.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::destination::HostPattern;
use super::paths;
use super::syntax::ShortOrLong;

/// One plugin's grants. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allow {
    /// The `read` grants, then the `write` grants.
    pub folders: Vec<Folder>,
    /// The `net` and `tcp` grants.
    pub hosts: Vec<HostGrant>,
    /// Variables of the host's environment that the plugin sees.
    pub env: Vec<String>,
    /// Whether the plugin has a durable store.
    pub store: bool,
    /// Whether it may ask the client's model.
    pub sampling: bool,
    /// Whether it may ask for the client's folders.
    pub roots: bool,
    /// Whether its tools and prompts may change after load.
    pub dynamic: bool,
    /// Patterns of files to hide, beside credentials.
    pub hide: Vec<String>,
    /// Patterns of hidden files to show.
    pub unhide: Vec<String>,
    /// Patterns of protected files to make writable.
    pub unprotect: Vec<String>,
    /// Paths on the host that an access rule keeps from the user whom these grants are for.
    pub withheld: Vec<PathBuf>,
}

impl Allow {
    /// Whether it grants all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let flags = |allow: &Self| [allow.store, allow.sampling, allow.roots, allow.dynamic];
        has_all(&self.folders, &other.folders)
            && has_all(&self.hosts, &other.hosts)
            && has_all(&self.env, &other.env)
            && has_all(&self.unhide, &other.unhide)
            && has_all(&self.unprotect, &other.unprotect)
            && has_all(&other.hide, &self.hide)
            && std::iter::zip(flags(self), flags(other)).all(|(ours, theirs)| ours || !theirs)
    }
}

pub(super) fn has_all<T: PartialEq>(list: &[T], wanted: &[T]) -> bool {
    wanted.iter().all(|item| list.contains(item))
}

/// A granted folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    /// Where it is, as an absolute path.
    pub path: PathBuf,
    /// Where the plugin sees it.
    pub guest_path: String,
    /// Whether the plugin may change it.
    pub writable: bool,
}

impl Folder {
    /// The folder `typed`, starting at `base` if relative, which the plugin sees at the same path.
    pub fn new(typed: &str, base: &Path, writable: bool) -> Result<Self> {
        let path = paths::resolve(typed, base)?;
        Ok(Self { guest_path: paths::as_seen_by_guest(&path)?, path, writable })
    }

    /// The part of it that the plugin sees at or below `seen`.
    pub(super) fn host_path_of(&self, seen: &Path) -> Option<PathBuf> {
        match seen.strip_prefix(&self.guest_path) {
            Ok(inside) => Some(self.path.join(inside)),
            Err(_) => Path::new(&self.guest_path).starts_with(seen).then(|| self.path.clone()),
        }
    }
}

/// Granted destinations.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostGrant {
    /// Which.
    pub host: HostPattern,
    /// Whether a name may lead to an address that is not public.
    #[serde(default)]
    pub private: bool,
    /// Whether a read-only call may POST there, as a query API needs.
    #[serde(default)]
    pub post_is_read: bool,
}

impl From<HostPattern> for HostGrant {
    fn from(host: HostPattern) -> Self {
        Self { host, private: false, post_is_read: false }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AllowTable {
    /// Folders that it may read.
    read: Vec<ShortOrLong<String, FolderTable>>,
    /// Folders that it may read and change.
    write: Vec<ShortOrLong<String, FolderTable>>,
    /// Patterns of files to hide, beside credentials.
    hide: Vec<FilePattern>,
    /// Patterns of hidden files to show.
    unhide: Vec<FilePattern>,
    /// Patterns of protected files to make writable.
    unprotect: Vec<FilePattern>,
    /// Hosts that it may send HTTP requests to, such as "*.example.org".
    net: Vec<ShortOrLong<HostPattern, HostGrant>>,
    /// Where it may open raw TCP connections, as "host:port".
    tcp: Vec<ShortOrLong<TcpPattern, TcpTable>>,
    /// Variables of the environment that it sees.
    env: Vec<String>,
    /// Gives it a durable store.
    store: bool,
    /// Lets it ask the client's model.
    sampling: bool,
    /// Lets it ask for the client's folders.
    roots: bool,
    /// Lets its tools and prompts change after load.
    dynamic: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FolderTable {
    path: String,
    r#as: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TcpTable {
    host: TcpPattern,
    #[serde(default)]
    private: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct TcpPattern(HostPattern);

impl TryFrom<String> for TcpPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        HostPattern::tcp(&text).map(Self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct FilePattern(String);

impl TryFrom<String> for FilePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let names = text.trim_start_matches("**/").trim_end_matches("/**").trim_end_matches('/');
        let is_plain = |name: &str| {
            !matches!(name, "" | "." | ".." | "~")
                && !name.contains("**")
                && !name.contains(['?', '[', '{', '\\'])
        };
        if names.split('/').all(is_plain) {
            return Ok(Self(names.to_owned()));
        }
        Err(format!(
            "{text:?} is not a file pattern; write names joined by `/`, with `*` as the only \
             wildcard, such as \"secrets/*.json\". It applies at any depth"
        ))
    }
}

impl AllowTable {
    pub fn resolve(self, base: &Path) -> Result<Allow> {
        let writes = self.write.into_iter().map(|entry| folder(entry, base, true));
        let reads = self.read.into_iter().map(|entry| folder(entry, base, false));
        let net = self.net.into_iter().map(|entry| match entry {
            ShortOrLong::Short(pattern) => pattern.into(),
            ShortOrLong::Long(grant) => grant,
        });
        let tcp = self.tcp.into_iter().map(|entry| match entry {
            ShortOrLong::Short(pattern) => pattern.0.into(),
            ShortOrLong::Long(table) => HostGrant { private: table.private, ..table.host.0.into() },
        });
        self.env.iter().try_for_each(|name| ensure_variable(name))?;
        let patterns = |list: Vec<FilePattern>| list.into_iter().map(|pattern| pattern.0).collect();
        Ok(Allow {
            folders: reads.chain(writes).collect::<Result<_>>()?,
            hosts: net.chain(tcp).collect(),
            env: self.env,
            store: self.store,
            sampling: self.sampling,
            roots: self.roots,
            dynamic: self.dynamic,
            hide: patterns(self.hide),
            unhide: patterns(self.unhide),
            unprotect: patterns(self.unprotect),
            withheld: Vec::new(),
        })
    }
}

pub(super) fn ensure_variable(name: &str) -> Result<()> {
    ensure!(
        !name.is_empty() && !name.contains(['=', '*', '\0']),
        "{name:?} under `env` is not the name of a variable; write one such as \"TZ\"",
    );
    Ok(())
}

fn folder(entry: ShortOrLong<String, FolderTable>, base: &Path, writable: bool) -> Result<Folder> {
    match entry {
        ShortOrLong::Short(path) | ShortOrLong::Long(FolderTable { path, r#as: None }) => {
            Folder::new(&path, base, writable)
        }
        ShortOrLong::Long(FolderTable { path, r#as: Some(seen) }) => {
            ensure!(
                seen.starts_with('/') && !seen.split('/').any(|name| name == ".."),
                "`as = {seen:?}` is not a plain absolute path; write one such as \"/notes\"",
            );
            let guest_path = paths::as_seen_by_guest(Path::new(&seen))?;
            Ok(Folder { path: paths::resolve(&path, base)?, guest_path, writable })
        }
    }
}
