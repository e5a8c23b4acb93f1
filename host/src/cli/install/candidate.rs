//! A plugin that has been fetched, verified and compiled, and not yet agreed to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use super::desk::Desk;
use super::{progress, screen};
use crate::catalog::Inspection;
use crate::cli::Exit;
use crate::cli::output::write;
use crate::config::{Config, Grant, Pin, PluginConfig, Profile};
use crate::error::{Error, ErrorKind};
use crate::source::{Signer, Source, TrustedRoot};
use crate::text;

/// Who must have signed.
#[derive(Args)]
pub struct SignerOptions {
    /// Require a signature by this public key
    #[arg(long, value_name = "FILE", conflicts_with = "identity")]
    key: Option<PathBuf>,
    /// Require a signature by this Sigstore identity, such as an email address or a workflow's URL
    #[arg(long, value_name = "NAME", requires = "issuer")]
    identity: Option<String>,
    /// The OpenID issuer of --identity
    #[arg(long, value_name = "URL", requires = "identity")]
    issuer: Option<String>,
}

impl SignerOptions {
    pub fn signer(&self) -> Result<Option<Signer>> {
        let identity = self.identity.clone().zip(self.issuer.clone());
        let identity = identity.map(|(identity, issuer)| Signer::Identity { identity, issuer });
        Ok(self.key.as_deref().map(Signer::from_key_file).transpose()?.or(identity))
    }
}

pub struct Candidate {
    pub source: Source,
    /// Where its bytes are, out of its author's reach.
    pub copy: Source,
    pub size: u64,
    /// The signer that was expected, and did sign.
    pub signer: Option<Signer>,
    pub signatures: usize,
    /// Who else signed, if nobody was expected.
    pub strangers: Vec<Signer>,
    pub found: Inspection,
}

pub fn refusal(why: String) -> anyhow::Error {
    Error::new(ErrorKind::Denied, why).into()
}

/// Refuses what the config would not run, before anything is fetched.
pub fn ensure_signer(config: &Config, source: &Source, signer: Option<&Signer>) -> Result<()> {
    if config.requires_signatures && signer.is_none() && !matches!(source, Source::Bundled(_)) {
        return Err(refusal(
            "the config requires signatures; name the signer with --key, or --identity and --issuer".into(),
        ));
    }
    Ok(())
}

impl Candidate {
    /// If a signer is expected, nothing is compiled or run until the signature has verified.
    pub async fn get(
        desk: &Desk,
        config: &Config,
        plugin: &PluginConfig,
        signer: Option<Signer>,
    ) -> Result<Self> {
        let source = &plugin.source;
        let mut fetcher = desk.fetcher(config)?;
        fetcher.progress = source.is_remote().then(progress::downloading);
        let release = fetcher.latest(source).await?;
        fetcher.progress = None;
        let signatures = match fetcher.signatures(source, &release).await {
            Err(_) if signer.is_none() => Default::default(),
            signatures => signatures?,
        };
        let root = TrustedRoot::load(config.trusted_root.as_deref())?;
        let strangers = match &signer {
            None => signatures.strangers(&root),
            Some(signer) => {
                signatures
                    .verify(signer, &root)
                    .map_err(|why| refusal(format!("{source} is refused: {why:#}")))?;
                Vec::new()
            }
        };
        let size = release.size;
        let inspecting = desk.inspector().await?.inspect(release.copy.clone(), &plugin.name, plugin.limits);
        let found =
            progress::compiling(size, inspecting).await.with_context(|| format!("{source} does not load"))?;
        Ok(Self {
            source: source.clone(),
            copy: release.copy,
            size,
            signer,
            signatures: signatures.count(),
            strangers,
            found,
        })
    }

    /// `source` is as the config writes it.
    pub fn pin(&self, source: String) -> Pin {
        Pin {
            source,
            first_source: None,
            digest: format!("sha256:{}", self.found.digest),
            signer: self.signer.clone(),
            definitions: Profile::of(&self.found.description),
        }
    }

    fn to_json(&self) -> Value {
        let (found, description) = (&self.found, &self.found.description);
        let parsed = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| Value::from(json));
        let tools = description.tools.iter().map(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "inputSchema": parsed(&tool.input_schema),
                "outputSchema": tool.output_schema.as_deref().map(parsed),
                "readOnly": tool.hints.read_only == Some(true),
            })
        });
        let prompts = description
            .prompts
            .iter()
            .map(|it| json!({ "name": it.name, "description": it.description, "arguments": it.arguments }));
        let templates = description
            .templates
            .iter()
            .map(|it| json!({ "uriTemplate": it.uri_template, "description": it.description }));
        let settings = description.settings.iter().map(|it| {
            json!({ "name": it.name, "description": it.description, "schema": parsed(&it.schema), "required": it.required })
        });
        let permissions = description
            .permissions
            .iter()
            .map(|it| json!({ "kind": Grant::from(it).key(), "target": it.target, "reason": it.reason }));
        json!({
            "name": description.name,
            "version": description.version,
            "summary": description.summary,
            "source": self.source.to_string(),
            "digest": format!("sha256:{}", found.digest),
            "size": self.size,
            "signer": self.signer,
            "signatures": self.signatures,
            "imports": found.imports,
            "permissions": Value::from_iter(permissions),
            "tools": Value::from_iter(tools),
            "prompts": Value::from_iter(prompts),
            "templates": Value::from_iter(templates),
            "uriPrefixes": description.uri_prefixes,
            "settings": Value::from_iter(settings),
            "problems": found.problems,
        })
    }
}

pub async fn inspect(desk: &Desk, typed: &str, signer: &SignerOptions, json: bool) -> Result<Exit> {
    let config = desk.config()?;
    let plugin = PluginConfig::from_source(typed, &desk.here, config.limits)?;
    let candidate = Candidate::get(desk, &config, &plugin, signer.signer()?).await?;
    let shown = if json {
        text::printable_json(candidate.to_json().to_string()) + "\n"
    } else {
        screen::plugin(&candidate)
    };
    write(shown.as_bytes()).map(|_| Exit::Success)
}
