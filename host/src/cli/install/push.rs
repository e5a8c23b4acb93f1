//! `corral push`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::candidate::Candidate;
use super::consent;
use super::desk::Desk;
use crate::cli::output::write;
use crate::cli::{Exit, author};
use crate::config::PluginConfig;
use crate::source::{Artifact, SigningKey, Source};

pub async fn run(desk: &Desk, typed: &str, reference: &str, key: Option<&Path>) -> Result<Exit> {
    ensure!(reference.starts_with("oci://"), "push to a registry, such as oci://ghcr.io/owner/name:1.0");
    let (config, to) = (desk.config()?, Source::remote(reference)?);
    let key = key.map(|file| SigningKey::read(file, password)).transpose()?;
    let (source, name) = author::source_or_project(typed)?;
    let candidate =
        Candidate::get(desk, &config, &PluginConfig::new(&name, source, config.limits), None).await?;
    let found = candidate.found;
    found.problems.iter().for_each(|problem| consent::note("Warning", problem));
    let artifact = Artifact {
        component: candidate.copy.read()?.into_owned().into(),
        name,
        version: found.description.version,
        summary: found.description.summary.unwrap_or_default(),
        imports: found.imports,
        exports: found.exports,
    };
    let pushed = desk.fetcher(&config)?.push(artifact, &to, key.as_ref()).await?;
    eprintln!("Pushed {to}{}.", if key.is_some() { ", signed" } else { "" });
    write(format!("{pushed}\n").as_bytes()).map(|_| Exit::Success)
}

fn password() -> Result<String> {
    if let Ok(password) = std::env::var("COSIGN_PASSWORD") {
        return Ok(password);
    }
    consent::ensure_attended("give the key's password in COSIGN_PASSWORD")?;
    eprint!("The key's password: ");
    console::Term::stderr().read_secure_line().context("cannot read the password")
}
