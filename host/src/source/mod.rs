//! Where a plugin's bytes come from, and who vouches for them.

mod artifact;
mod fetcher;
mod registry;
mod signature;
mod signing;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use oci_spec::distribution::Reference;
use url::Url;

pub use artifact::Artifact;
pub use fetcher::Fetcher;
pub use signature::{Signer, TrustedRoot};
pub use signing::SigningKey;

use crate::sha256;
use crate::stamp::Stamp;
use crate::text;
use crate::web::is_safe_url;

const LARGEST_COMPONENT: ByteSize = ByteSize::mib(256);

static BUNDLED: &[(&str, &[u8])] = &[
    ("fetch", include_bytes!("../../bundled/fetch.wasm")),
    ("files", include_bytes!("../../bundled/files.wasm")),
    ("memory", include_bytes!("../../bundled/memory.wasm")),
    ("time", include_bytes!("../../bundled/time.wasm")),
];

/// A place that holds one component.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A plugin that ships inside Corral, by name.
    Bundled(&'static str),
    /// A file, by its absolute path.
    Path(PathBuf),
    /// A file on the web.
    Url(Url),
    /// An artifact in an OCI registry.
    Registry(Box<Reference>),
}

impl Source {
    /// Parses an `https://` URL or an `oci://` reference.
    pub fn remote(typed: &str) -> Result<Self> {
        if let Some(reference) = typed.strip_prefix("oci://") {
            const EXAMPLE: &str = "write one such as oci://ghcr.io/owner/name:1.0, in lower case";
            let parsed = reference.parse::<Reference>().ok();
            let parsed = parsed.filter(|it| it.digest().is_none_or(|digest| sha256::parse(digest).is_some()));
            let parsed =
                parsed.with_context(|| format!("{typed:?} is not a registry reference; {EXAMPLE}"))?;
            return Ok(Self::Registry(parsed.into()));
        }
        let url = Url::parse(typed).context("the source is not a valid URL")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the source's URL holds a user or a password, which the config, the lock and logs would show; \
             remove it, or publish to a private registry",
        );
        ensure!(
            is_safe_url(&url),
            "cannot load {typed}: a source is a path, or starts with https:// or oci://"
        );
        Ok(Self::Url(url))
    }

    /// Whether it has to be downloaded.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Url(_) | Self::Registry(_))
    }

    /// What stays the same from one version to the next.
    pub fn lineage(&self) -> String {
        match self {
            Self::Registry(it) => format!("oci://{}/{}", it.registry(), it.repository()),
            other => other.to_string(),
        }
    }

    /// The name of its file or its repository.
    pub fn stem(&self) -> Cow<'_, str> {
        let path = match self {
            Self::Bundled(name) => Path::new(name),
            Self::Path(path) => path,
            Self::Url(url) => Path::new(url.path()),
            Self::Registry(reference) => Path::new(reference.repository()),
        };
        path.file_stem().unwrap_or_default().to_string_lossy()
    }

    /// The bundled plugin of this name, if there is one.
    pub fn bundled(name: &str) -> Option<Self> {
        bundled_names().find(|bundled| *bundled == name).map(Self::Bundled)
    }

    /// The file that holds it, if it is local.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }

    /// Reads a component that is not remote, refusing anything else with a word on what it is.
    pub fn read(&self) -> Result<Cow<'static, [u8]>> {
        let path = match self {
            Self::Path(path) => path,
            Self::Bundled(name) => {
                let found = BUNDLED.iter().find(|(bundled, _)| bundled == name);
                return Ok(Cow::Borrowed(found.context("no such bundled plugin")?.1));
            }
            _ => bail!("{self} is not downloaded"),
        };
        let metadata = path.metadata().with_context(|| {
            let names = text::listed(bundled_names());
            format!("cannot read {self}; a source is a .wasm file or a bundled plugin ({names})")
        })?;
        ensure!(metadata.is_file(), "{self} is not a file; name the component's .wasm file");
        ensure!(
            metadata.len() <= LARGEST_COMPONENT.as_u64(),
            "{self} is {}, and a component can be at most {LARGEST_COMPONENT}",
            ByteSize(metadata.len()),
        );
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {self}"))?;
        self.ensure_component(&bytes)?;
        Ok(Cow::Owned(bytes))
    }

    fn ensure_component(&self, bytes: &[u8]) -> Result<()> {
        match instead_of_component(bytes) {
            Some(what) => bail!("{self} is not a WebAssembly component: it is {what}"),
            None => Ok(()),
        }
    }

    /// A key that changes whenever the bytes may have, which costs no read of them.
    /// None while the file is so new that another write could leave the same times.
    pub fn stamp(&self) -> Option<String> {
        let stamp = match self {
            Self::Bundled(_) => Stamp::of(&std::env::current_exe().ok()?)?,
            other => Stamp::of(other.path()?)?,
        };
        let is_settled = stamp.modified?.elapsed().ok()? > Duration::from_secs(2);
        is_settled.then(|| sha256::of(format!("{self:?} {stamp:?}").as_bytes()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(name) => f.write_str(name),
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => url.fmt(f),
            Self::Registry(reference) => write!(f, "oci://{reference}"),
        }
    }
}

pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    BUNDLED.iter().map(|(name, _)| *name)
}

/// What a file is, when it is not a component.
fn instead_of_component(bytes: &[u8]) -> Option<&'static str> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let start = start.trim_start_matches('\u{feff}').trim_start();
    Some(match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return None,
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            "a core module. Build it for wasm32-wasip2, or wrap it with `wasm-tools component new`"
        }
        [] => "empty. Build or download it again",
        _ if bytes.starts_with(&[0x1f, 0x8b]) || bytes.get(257..262) == Some(b"ustar") => {
            "an archive, such as a container image. Corral runs a single .wasm file"
        }
        _ if start.starts_with('{') && start.contains("\"schemaversion\"") => {
            "the manifest of a container image. Corral runs a single .wasm file"
        }
        _ if start.starts_with("<!doctype html") || start.contains("<html") => {
            "an HTML page. Download the file itself, not the page that shows it"
        }
        _ if start.starts_with("version https://git-lfs") => "a Git LFS pointer. Run `git lfs pull`",
        _ => "some other kind of file. Name the .wasm file that the plugin's build produced",
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    #[test]
    fn a_remote_source_is_shown_as_it_can_be_typed_and_is_never_in_the_clear() {
        let mut rng = fastrand::Rng::with_seed(31);
        let pieces = ["a.io", "localhost", "127.0.0.1", ":5000", "/x", "/..", ":v1", "u:p@", "?q", " ", "É"];
        let mut parsed = 0;
        for _ in 0..5_000 {
            let scheme = ["oci://", "https://", "http://", "ftp://"][rng.usize(..4)];
            let typed = format!("{scheme}{}", sample(&mut rng, &pieces, 4));
            let Ok(source) = Source::remote(&typed) else { continue };
            parsed += 1;
            assert_eq!(Source::remote(&source.to_string()).unwrap(), source, "{typed}");
            match source {
                Source::Url(url) if url.scheme() != "https" => {
                    let host = url.host_str().unwrap();
                    assert!(host.starts_with("127.") || host.ends_with("localhost"), "{typed}");
                }
                Source::Url(url) => assert_eq!(url.password(), None),
                _ => assert!(!source.to_string().contains("/.."), "{typed}"),
            }
        }
        assert!(parsed > 500);
    }
}
