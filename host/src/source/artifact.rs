//! The CNCF's layout of a Wasm artifact in a registry, and the signatures that refer to one.

use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use oci_spec::distribution::Reference;
use serde_json::{Value, json};

use super::LARGEST_COMPONENT;
use super::registry::{INDEX, MANIFEST, Repository};
use super::signature::{BUNDLE, SIGNS_IMAGE};
use super::signing::SigningKey;
use crate::sha256;
use crate::text;
use crate::web::LARGEST_DOCUMENT;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
/// The standard's type, then those of tools that predate it.
const LAYERS: [&str; 3] = [
    "application/wasm",
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.module.wasm.content.layer.v1+wasm",
];
const EMPTY: &str = "application/vnd.oci.empty.v1+json";
const MOST_REFERRERS: usize = 64;

/// What a reference stands for at this moment.
pub struct Resolved {
    /// The digest of its manifest, which is what gets signed.
    pub manifest: String,
    /// The digest of its component.
    pub layer: String,
}

fn list<'a>(document: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    document[key].as_array().into_iter().flatten()
}

fn digest_in(descriptor: &Value) -> Result<&str> {
    let digest = descriptor["digest"].as_str().filter(|digest| sha256::parse(digest).is_some());
    digest.context("its manifest has a digest that is not SHA-256")
}

fn parse(manifest: &[u8]) -> Result<Value> {
    serde_json::from_slice(manifest)
        .context("the server's answer is not a manifest; check that it is a registry")
}

fn name_of(reference: &Reference) -> &str {
    reference.digest().or(reference.tag()).unwrap_or("latest")
}

pub async fn resolve(repository: &mut Repository, reference: &Reference) -> Result<Resolved> {
    const MISSING: &str = "the registry has no such repository, tag or digest; check the reference";
    const IMAGE: &str =
        "it is a container image, and Corral runs a WebAssembly component; publish one with `corral push`";
    let top = repository.manifest(name_of(reference)).await?.context(MISSING)?;
    let mut manifest = parse(&top)?;
    if manifest["manifests"].is_array() {
        let fits = |it: &&Value| it["platform"].is_null() || it["platform"]["architecture"] == "wasm";
        let entries = || list(&manifest, "manifests").filter(fits);
        let entry =
            entries().find(|it| it["platform"]["os"] == "wasip2").or(entries().next()).context(IMAGE)?;
        manifest = parse(&repository.manifest(digest_in(entry)?).await?.context(MISSING)?)?;
    }
    let types = || list(&manifest, "layers").filter_map(|layer| layer["mediaType"].as_str());
    let is_wasm = |layer: &&Value| LAYERS.iter().any(|known| layer["mediaType"] == *known);
    match list(&manifest, "layers").filter(is_wasm).collect::<Vec<_>>()[..] {
        [layer] if layer["size"].as_u64() > Some(LARGEST_COMPONENT.as_u64()) => {
            bail!("it is larger than the limit of {LARGEST_COMPONENT}")
        }
        [layer] => Ok(Resolved {
            manifest: format!("sha256:{}", sha256::of(&top)),
            layer: digest_in(layer)?.to_owned(),
        }),
        [] if types().any(|kind| kind.contains(".image.")) => bail!(IMAGE),
        [] => bail!(
            "it has no `{}` layer, only: {}",
            LAYERS[0],
            text::one_line(&text::clipped(&text::listed(types()), 500))
        ),
        _ => bail!("it has several WebAssembly layers, and a plugin is one component"),
    }
}

/// Where the referrers of a manifest are listed, in a registry that has no API for them.
fn referrers_tag(manifest: &str) -> String {
    manifest.replace(':', "-")
}

/// The Sigstore bundles that claim to sign a manifest.
pub async fn bundles(repository: &mut Repository, manifest: &str) -> Result<Vec<Vec<u8>>> {
    let index = match repository.referrers(manifest).await? {
        None => repository.manifest(&referrers_tag(manifest)).await?,
        index => index,
    };
    let index = index.as_deref().map(parse).transpose()?.unwrap_or_default();
    // Some clients list a referrer under the type of its empty config.
    let may_sign =
        |it: &&Value| it["artifactType"].as_str().is_none_or(|kind| kind == BUNDLE || kind == EMPTY);
    let mut bundles = Vec::new();
    for referrer in list(&index, "manifests").filter(may_sign).take(MOST_REFERRERS) {
        let Some(referrer) = repository.manifest(digest_in(referrer)?).await? else { continue };
        let referrer = parse(&referrer)?;
        let layer = list(&referrer, "layers").find(|layer| layer["mediaType"] == BUNDLE);
        if let Some(layer) = layer {
            bundles.push(repository.blob(digest_in(layer)?, LARGEST_DOCUMENT, None).await?);
        }
    }
    Ok(bundles)
}

/// A component to publish, with what a registry shows of it.
pub struct Artifact {
    pub component: Bytes,
    pub name: String,
    pub version: String,
    pub summary: String,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

fn describe(media_type: &str, bytes: &[u8]) -> Value {
    json!({ "mediaType": media_type, "digest": format!("sha256:{}", sha256::of(bytes)), "size": bytes.len() })
}

async fn upload(repository: &mut Repository, media_type: &str, blob: impl Into<Bytes>) -> Result<Value> {
    let blob = blob.into();
    let descriptor = describe(media_type, &blob);
    repository.put_blob(blob).await.map(|()| descriptor)
}

/// Uploads a manifest under its digest alone.
async fn upload_manifest(repository: &mut Repository, manifest: Bytes) -> Result<Value> {
    let descriptor = describe(MANIFEST, &manifest);
    repository.put_manifest(digest_in(&descriptor)?, MANIFEST, manifest).await.map(|()| descriptor)
}

impl Artifact {
    /// Gives the digest of its manifest. The tag moves last, so it never leads to something unsigned.
    pub(super) async fn push(
        self,
        repository: &mut Repository,
        reference: &Reference,
        key: Option<&SigningKey>,
    ) -> Result<String> {
        ensure!(reference.digest().is_none(), "push to a tag; the digest is printed afterwards");
        let mut layer = upload(repository, LAYERS[0], self.component).await?;
        layer["annotations"] = json!({ "org.opencontainers.image.title": format!("{}.wasm", self.name) });
        let config = json!({
            "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer["digest"]],
            "component": { "imports": self.imports, "exports": self.exports },
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": upload(repository, CONFIG, config.to_string()).await?,
            "layers": [layer],
            "annotations": {
                "org.opencontainers.image.title": self.name,
                "org.opencontainers.image.version": self.version,
                "org.opencontainers.image.description": self.summary,
            },
        });
        let manifest = Bytes::from(manifest.to_string());
        let subject = upload_manifest(repository, manifest.clone()).await?;
        if let Some(key) = key {
            attach(repository, &subject, key.sign(&sha256::of(&manifest))?).await?;
        }
        repository.put_manifest(name_of(reference), MANIFEST, manifest).await?;
        Ok(digest_in(&subject)?.to_owned())
    }
}

async fn attach(repository: &mut Repository, subject: &Value, bundle: String) -> Result<()> {
    let annotations = json!({ "dev.sigstore.bundle.content": "dsse-envelope", "dev.sigstore.bundle.predicateType": SIGNS_IMAGE });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "artifactType": BUNDLE,
        "config": upload(repository, EMPTY, "{}").await?,
        "layers": [upload(repository, BUNDLE, bundle).await?],
        "subject": subject,
        "annotations": annotations,
    });
    let mut referrer = upload_manifest(repository, manifest.to_string().into()).await?;
    if repository.referrers(digest_in(subject)?).await?.is_some() {
        return Ok(());
    }
    (referrer["artifactType"], referrer["annotations"]) = (BUNDLE.into(), annotations);
    let tag = referrers_tag(digest_in(subject)?);
    let listed = repository.manifest(&tag).await?.as_deref().map(parse).transpose()?.unwrap_or_default();
    let referrers: Vec<_> = list(&listed, "manifests").chain([&referrer]).collect();
    let index = json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": referrers });
    repository.put_manifest(&tag, INDEX, index.to_string().into()).await
}
