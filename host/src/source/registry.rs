//! One repository of an OCI registry, with the user's Docker login. The `oci-client` crate would
//! read manifests and tokens of any size, and could not share Corral's TLS settings.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use bytesize::ByteSize;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use oci_spec::distribution::Reference;
use reqwest::{Client, Response};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::sha256;
use crate::text;
use crate::tls::Trust;
use crate::web::{self, LARGEST_DOCUMENT, Progress};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
/// Docker's types are asked for so that a container image can be named as one.
const ACCEPTED: [&str; 4] = [
    MANIFEST,
    INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

pub struct Repository {
    client: Client,
    /// Ends in `/v2/NAME/`.
    base: Url,
    reference: Reference,
    actions: &'static str,
    authorization: Option<HeaderValue>,
}

impl Repository {
    /// `actions` is `pull`, or `pull,push`.
    pub async fn open(trust: &Trust, reference: &Reference, actions: &'static str) -> Result<Self> {
        let host = reference.resolve_registry();
        let mut base = Url::parse(&format!("https://{host}/v2/{}/", reference.repository()))?;
        let client = web::client(trust, &base)?;
        // As with Docker, a registry on this machine need not have TLS.
        if web::is_on_loopback(&base)
            && let Err(error) = web::send(client.get(base.join("/v2/")?)).await
            && !web::is_about_certificate(&error)
        {
            base = Url::parse(&format!("http://{host}{}", base.path()))?;
        }
        Ok(Self { client, base, reference: reference.clone(), actions, authorization: None })
    }

    /// The manifest with this tag or digest, if there is one.
    pub async fn manifest(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let manifest = self.document(&format!("manifests/{name}")).await?;
        if let Some(manifest) = manifest.as_ref().filter(|_| name.contains(':')) {
            ensure_digest(manifest, name)?;
        }
        Ok(manifest)
    }

    /// The index of what refers to a manifest. None if the registry leaves that to its clients.
    pub async fn referrers(&mut self, digest: &str) -> Result<Option<Vec<u8>>> {
        self.document(&format!("referrers/{digest}")).await
    }

    async fn document(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.send(Method::GET, self.base.join(path)?, None).await? {
            missing if missing.status() == StatusCode::NOT_FOUND => Ok(None),
            response => web::body(successful(response).await?, LARGEST_DOCUMENT, None).await.map(Some),
        }
    }

    pub async fn blob(
        &mut self,
        digest: &str,
        largest: ByteSize,
        progress: Option<&Progress>,
    ) -> Result<Vec<u8>> {
        sha256::parse(digest).context("its manifest has a digest that is not SHA-256")?;
        let response = self.send(Method::GET, self.base.join(&format!("blobs/{digest}"))?, None).await?;
        let blob = web::body(successful(response).await?, largest, progress).await?;
        ensure_digest(&blob, digest).map(|()| blob)
    }

    pub async fn put_blob(&mut self, blob: Bytes) -> Result<()> {
        let name = format!("sha256:{}", sha256::of(&blob));
        if self
            .send(Method::HEAD, self.base.join(&format!("blobs/{name}"))?, None)
            .await?
            .status()
            .is_success()
        {
            return Ok(());
        }
        let begun =
            successful(self.send(Method::POST, self.base.join("blobs/uploads/")?, None).await?).await?;
        let location = begun.headers().get(LOCATION).context("the registry gave no place to upload to")?;
        let mut upload = begun.url().join(location.to_str()?)?;
        ensure!(web::may_lead(&self.base, &upload), "the registry wants the upload in the clear");
        upload.query_pairs_mut().append_pair("digest", &name);
        successful(self.send(Method::PUT, upload, Some(("application/octet-stream", blob))).await?)
            .await
            .map(drop)
    }

    pub async fn put_manifest(&mut self, name: &str, media_type: &str, manifest: Bytes) -> Result<()> {
        let url = self.base.join(&format!("manifests/{name}"))?;
        successful(self.send(Method::PUT, url, Some((media_type, manifest))).await?).await.map(drop)
    }

    /// Logs in when the registry asks for that, as it does again when a token has expired.
    async fn send(&mut self, method: Method, url: Url, body: Option<(&str, Bytes)>) -> Result<Response> {
        let mut response = self.send_once(&method, &url, &body).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && response.url().origin() == self.base.origin()
            && let Some(challenge) = response.headers().get(WWW_AUTHENTICATE)
        {
            self.authorization = self.log_in(challenge.to_str()?).await?;
            response = self.send_once(&method, &url, &body).await?;
        }
        self.ensure_admitted(response)
    }

    async fn send_once(&self, method: &Method, url: &Url, body: &Option<(&str, Bytes)>) -> Result<Response> {
        let mut request =
            self.client.request(method.clone(), url.clone()).header(ACCEPT, ACCEPTED.join(", "));
        if let Some(authorization) =
            self.authorization.as_ref().filter(|_| url.origin() == self.base.origin())
        {
            request = request.header(AUTHORIZATION, authorization);
        }
        match body {
            Some((media_type, body)) => {
                let sent = request.header(CONTENT_TYPE, *media_type).body(body.clone()).send().await;
                sent.map_err(web::explained)
            }
            None if method == Method::POST => web::send(request.header(CONTENT_LENGTH, 0)).await,
            None => web::send(request).await,
        }
    }

    fn ensure_admitted(&self, response: Response) -> Result<Response> {
        ensure!(
            !matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN),
            "the registry refused access ({}); check the name, and log in with `docker login {}`",
            response.status(),
            self.reference.registry(),
        );
        Ok(response)
    }

    async fn log_in(&self, challenges: &str) -> Result<Option<HeaderValue>> {
        let challenges = http_auth::parse_challenges(challenges)
            .map_err(|why| anyhow!("its challenge is malformed: {why}"))?;
        let login = docker_login(self.reference.registry()).await?;
        let value = match (challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer")), login) {
            (Some(bearer), login) => {
                let parameter = |wanted: &str| {
                    let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
                    found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
                };
                format!("Bearer {}", self.token(&parameter("realm"), &parameter("service"), login).await?)
            }
            (None, Some(DockerCredential::UsernamePassword(user, password))) => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
            (None, _) => return Ok(None),
        };
        let mut value = HeaderValue::try_from(value).context("its token is malformed")?;
        value.set_sensitive(true);
        Ok(Some(value))
    }

    async fn token(&self, realm: &str, service: &str, login: Option<DockerCredential>) -> Result<String> {
        let realm = Url::parse(realm).ok().filter(|realm| web::may_lead(&self.base, realm));
        let realm = realm.context("the registry's token service is not at an HTTPS URL")?;
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        let wanted = [("service", service), ("scope", &scope)];
        let mut query = realm.clone();
        query.query_pairs_mut().extend_pairs(wanted);
        let request = match login {
            None => self.client.get(query),
            Some(DockerCredential::UsernamePassword(user, password)) => {
                self.client.get(query).basic_auth(user, Some(password))
            }
            Some(DockerCredential::IdentityToken(token)) => {
                let grant =
                    [("grant_type", "refresh_token"), ("refresh_token", &token), ("client_id", "corral")];
                let form = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(wanted)
                    .extend_pairs(grant)
                    .finish();
                self.client.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
        };
        let response = self.ensure_admitted(web::send(request).await?)?;
        let reply: Value = serde_json::from_slice(&web::body(response, LARGEST_DOCUMENT, None).await?)?;
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        Ok(token.context("the registry's token service gave no token")?.to_owned())
    }
}

async fn docker_login(registry: &str) -> Result<Option<DockerCredential>> {
    // Docker Hub's login is kept under this name.
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry }.to_owned();
    match tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await? {
        Err(CredentialRetrievalError::CredentialDecodingError) => {
            bail!("the login in Docker's config.json is damaged; run `docker login {registry}`")
        }
        // A helper fails when it has no login too, and a public repository needs none.
        found => Ok(found.ok()),
    }
}

fn ensure_digest(bytes: &[u8], expected: &str) -> Result<()> {
    let found = format!("sha256:{}", sha256::of(bytes));
    ensure!(
        found == expected,
        "the registry sent bytes with the digest {found} in place of {expected}; try again, and tell its operator if that lasts",
    );
    Ok(())
}

/// Fails with what the registry said.
async fn successful(mut response: Response) -> Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let start = response.chunk().await.ok().flatten().unwrap_or_default();
    let said = serde_json::from_slice::<Value>(&start).unwrap_or_default();
    let said = said["errors"][0]["message"].as_str().unwrap_or("with no reason");
    bail!("the registry answered {status}, {}", text::one_line(&text::clipped(said, 200)))
}
