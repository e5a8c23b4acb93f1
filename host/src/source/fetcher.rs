//! Bringing components into the cache, where each lies under its digest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use http::StatusCode;

use super::artifact::{self, Artifact};
use super::registry::Repository;
use super::signature::Signatures;
use super::signing::SigningKey;
use super::{LARGEST_COMPONENT, Source};
use crate::home;
use crate::sha256;
use crate::tls::Trust;
use crate::web::{self, LARGEST_DOCUMENT, Progress};

const SIDECAR: &str = ".sigstore.json";

pub struct Fetcher {
    blobs: PathBuf,
    trust: Arc<Trust>,
    pub progress: Option<Progress>,
}

/// What a source holds at one moment.
pub struct Release {
    /// Its component, where it cannot change.
    pub copy: Source,
    pub size: u64,
    /// The digest that its signatures sign: of the component, or in a registry of its manifest.
    subject: String,
}

impl Fetcher {
    /// The folder in the cache that holds components.
    pub const FOLDER: &str = "blobs";

    pub fn new(cache: &Path, trust: Arc<Trust>) -> Self {
        Self { blobs: cache.join(Self::FOLDER), trust, progress: None }
    }

    /// Where the component with this hexadecimal digest is kept.
    pub fn file(&self, digest: &str) -> PathBuf {
        self.blobs.join(format!("{digest}.wasm"))
    }

    pub async fn latest(&self, source: &Source) -> Result<Release> {
        if let Source::Bundled(_) = source {
            return Ok(Release {
                copy: source.clone(),
                size: source.read()?.len() as u64,
                subject: String::new(),
            });
        }
        let (component, manifest) = self.get(source, None).await?;
        let digest = sha256::of(&component);
        let copy = self.keep(source, &digest, &component)?;
        Ok(Release { copy, size: component.len() as u64, subject: manifest.unwrap_or(digest) })
    }

    /// Gets the component with this digest again, and no other.
    pub async fn restore(&self, source: &Source, pinned: &str) -> Result<Source> {
        let (component, _) = self.get(source, Some(pinned)).await?;
        ensure!(
            sha256::of(&component) == pinned,
            "{source} differs from the digest in the lock, and the pinned bytes are not in the cache; \
             to review the change, run `corral update`",
        );
        self.keep(source, pinned, &component)
    }

    fn keep(&self, source: &Source, digest: &str, component: &[u8]) -> Result<Source> {
        source.ensure_component(component)?;
        let file = self.file(digest);
        if !std::fs::read(&file).is_ok_and(|kept| kept == component) {
            home::write_private(&file, component)?;
        }
        Ok(Source::Path(file))
    }

    /// The component, and the digest of its manifest if it has one. Only a registry can be asked for `wanted`.
    async fn get(&self, source: &Source, wanted: Option<&str>) -> Result<(Vec<u8>, Option<String>)> {
        if !source.is_remote() {
            return Ok((source.read()?.into_owned(), None));
        }
        let progress = self.progress.as_ref();
        let download = async {
            let Source::Registry(reference) = source else {
                return Ok((
                    web::body(self.request(source, "").await?, LARGEST_COMPONENT, progress).await?,
                    None,
                ));
            };
            let mut repository = Repository::open(&self.trust, reference, "pull").await?;
            let (layer, manifest) = match wanted {
                Some(wanted) => (wanted.to_owned(), None),
                None => {
                    let resolved = artifact::resolve(&mut repository, reference).await?;
                    (resolved.layer.replace("sha256:", ""), Some(resolved.manifest.replace("sha256:", "")))
                }
            };
            let component = match std::fs::read(self.file(&layer)) {
                Ok(kept) if sha256::of(&kept) == layer => kept,
                _ => repository.blob(&format!("sha256:{layer}"), LARGEST_COMPONENT, progress).await?,
            };
            anyhow::Ok((component, manifest))
        };
        download.await.with_context(|| format!("cannot download {source}"))
    }

    async fn request(&self, source: &Source, suffix: &str) -> Result<reqwest::Response> {
        let Source::Url(url) = source else { bail!("it is not a URL") };
        let mut url = url.clone();
        url.set_path(&format!("{}{suffix}", url.path()));
        web::send(web::client(&self.trust, &url)?.get(url)).await
    }

    /// The signatures that lie with a release, none of them checked yet.
    pub async fn signatures(&self, source: &Source, release: &Release) -> Result<Signatures> {
        let subject = release.subject.clone();
        let bundles = async {
            anyhow::Ok(match source {
                Source::Bundled(_) => Vec::new(),
                Source::Path(path) => {
                    let sidecar = path.with_added_extension(&SIDECAR[1..]);
                    let Ok(metadata) = sidecar.metadata() else { return Ok(Vec::new()) };
                    let fits = metadata.is_file() && metadata.len() <= LARGEST_DOCUMENT.as_u64();
                    ensure!(fits, "{} is not a file of at most {LARGEST_DOCUMENT}", sidecar.display());
                    vec![std::fs::read(sidecar)?]
                }
                Source::Url(_) => match self.request(source, SIDECAR).await? {
                    // Storage services answer in many ways for a file that is not there.
                    none if none.status().is_client_error()
                        && none.status() != StatusCode::TOO_MANY_REQUESTS =>
                    {
                        Vec::new()
                    }
                    found => vec![web::body(found, LARGEST_DOCUMENT, None).await?],
                },
                Source::Registry(reference) => {
                    let mut repository = Repository::open(&self.trust, reference, "pull").await?;
                    artifact::bundles(&mut repository, &format!("sha256:{subject}")).await?
                }
            })
        };
        let bundles = bundles.await.with_context(|| format!("cannot get the signatures of {source}"))?;
        Ok(Signatures::new(subject, &bundles))
    }

    /// Gives the source that names it by digest.
    pub async fn push(&self, artifact: Artifact, to: &Source, key: Option<&SigningKey>) -> Result<Source> {
        let Source::Registry(reference) = to else {
            bail!("push to a registry, such as oci://ghcr.io/owner/name:1.0")
        };
        let push = async {
            let mut repository = Repository::open(&self.trust, reference, "pull,push").await?;
            artifact.push(&mut repository, reference, key).await
        };
        let manifest = push.await.with_context(|| format!("cannot push to {to}"))?;
        Ok(Source::Registry(reference.clone_with_digest(manifest).into()))
    }
}
