//! `corral update`.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::candidate::{Candidate, SignerOptions, ensure_signer, refusal};
use super::desk::Desk;
use super::{consent, screen};
use crate::cli::args::ConfigFile;
use crate::cli::output::write;
use crate::cli::{Exit, report};
use crate::config::{Config, Grant, Pin, Pinning, PluginConfig};
use crate::contract::PermissionRequest;
use crate::error::{Error, ErrorKind};
use crate::source::{Signer, Source};

#[derive(Args)]
pub struct Options {
    /// Which plugins [default: all that are pinned, or must be]
    names: Vec<String>,
    /// Accept new versions without asking. New permissions are not granted
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    signer: SignerOptions,
    #[command(flatten)]
    config: ConfigFile,
}

pub async fn run(options: Options) -> Result<Exit> {
    let desk = Desk::new(&options.config)?;
    let (config, signer) = (desk.config()?, options.signer.signer()?);
    ensure!(signer.is_none() || options.names.len() == 1, "name the one plugin that this signer is for");
    options.names.iter().try_for_each(|name| desk.look()?.ensure_has(name))?;
    let is_chosen = |plugin: &&PluginConfig| match &options.names[..] {
        [] => matches!(plugin.pinning, Pinning::To(..) | Pinning::Refused(_)),
        names => names.contains(&plugin.name),
    };
    let mut exits = Vec::new();
    for plugin in config.plugins.iter().filter(is_chosen) {
        let updated = update(&desk, &config, plugin, signer.clone(), options.yes).await;
        exits.push(
            updated.with_context(|| format!("`{}` is not updated", plugin.name)).unwrap_or_else(report),
        );
    }
    if exits.is_empty() {
        write(b"No plugin is pinned, so there is nothing to update.\n")?;
    }
    Ok(exits.into_iter().max().unwrap_or(Exit::Success))
}

async fn update(
    desk: &Desk,
    config: &Config,
    plugin: &PluginConfig,
    named: Option<Signer>,
    yes: bool,
) -> Result<Exit> {
    let name = &plugin.name;
    let say = |words: &str| write(format!("`{name}` {words}.\n").as_bytes()).map(|_| Exit::Success);
    if matches!(plugin.source, Source::Bundled(_)) {
        return say("is bundled, and follows the installed Corral");
    }
    if plugin.is_unpinned {
        return say("has `pinned = false`, so it runs as it is");
    }
    let entry = config.lock.entry(plugin, &config.plugins, desk.base());
    let old = entry.map(|(_, pin)| &**pin);
    let candidate = fetch(desk, config, plugin, old, named).await?;

    let (source, granted) = {
        let editor = desk.look()?;
        (editor.source(name).context("it was removed meanwhile")?.to_owned(), editor.grants(name))
    };
    let first_source = old.map(|old| old.first_source.clone().unwrap_or_else(|| old.source.clone()));
    let new = Pin { first_source: first_source.filter(|first| *first != source), ..candidate.pin(source) };
    ensure!(new.is_of(&plugin.source, desk.base()), "its `source` was edited meanwhile; run this again");
    let is_new = |request: &&PermissionRequest| {
        let request = Grant::from(*request);
        let anchored = request.anchored(&desk.here).unwrap_or_else(|_| request.clone());
        old.is_none_or(|old| !old.definitions.asks_for(&request))
            && !granted.iter().any(|grant| consent::meets(grant, &anchored, desk))
    };
    let requests: Vec<_> = candidate.found.description.permissions.iter().filter(is_new).collect();

    let is_same = old == Some(&new);
    if !is_same {
        show(name, old, &new, &candidate, &requests, &granted)?;
    }
    let agreed = if is_same || yes { Some(Vec::new()) } else { ask(desk, name, &requests, &granted)? };
    let Some(grants) = agreed else { return say("stays as it was").map(|_| Exit::Failed) };

    let mut editor = desk.edit()?;
    let replaced = editor.lock.plugins.remove(entry.map_or(name, |(key, _)| key));
    ensure!(
        replaced.as_deref() == old && editor.source(name) == Some(&new.source),
        "it was changed meanwhile; run this again"
    );
    editor.lock.plugins.insert(name.clone(), new.into());
    grants.iter().try_for_each(|grant| editor.grant(name, grant))?;
    desk.save(editor)?;
    say(if is_same { "is up to date" } else { "is updated" })?;
    consent::show_unmet(desk, name, requests.into_iter(), &grants);
    Ok(Exit::Success)
}

/// The latest version, which must be signed by the signer that is `named`, or else by the pinned one.
async fn fetch(
    desk: &Desk,
    config: &Config,
    plugin: &PluginConfig,
    old: Option<&Pin>,
    named: Option<Signer>,
) -> Result<Candidate> {
    const NEW_SIGNER: &str =
        "If its publisher has announced a new signer, name that with --key, or --identity and --issuer";
    let is_pinned_signer = named.is_none();
    let signer = named.or_else(|| old?.signer.clone());
    ensure_signer(config, &plugin.source, signer.as_ref())?;
    Candidate::get(desk, config, plugin, signer).await.map_err(|error| match error.downcast_ref() {
        Some(Error { kind: ErrorKind::Denied, message }) if is_pinned_signer => {
            refusal(format!("{message}. {NEW_SIGNER}"))
        }
        _ => error,
    })
}

fn show(
    name: &str,
    old: Option<&Pin>,
    new: &Pin,
    candidate: &Candidate,
    requests: &[&PermissionRequest],
    granted: &[Grant],
) -> Result<()> {
    let shown = match old {
        Some(old) => {
            screen::change(name, old, new, candidate)
                + &screen::requests("It now also asks to", requests.iter().copied())
        }
        None => screen::plugin(candidate),
    };
    write(format!("{shown}\n{}", super::grants::summary(name, granted)).as_bytes())?;
    if old.is_some_and(|old| old.definitions.own_name() != new.definitions.own_name()) {
        consent::note(
            "Warning",
            "it now calls itself by another name, so it would start with an empty store.",
        );
    }
    Ok(())
}

/// The grants that the operator adds. None if they refuse the version.
fn ask(
    desk: &Desk,
    name: &str,
    requests: &[&PermissionRequest],
    granted: &[Grant],
) -> Result<Option<Vec<Grant>>> {
    consent::ensure_attended("to accept the above, run it again with --yes")?;
    if !consent::confirm(&format!("Run this version of `{name}` from now on?"), false)? {
        return Ok(None);
    }
    let mut grants = Vec::new();
    for request in consent::grantable(requests.iter().copied()) {
        grants.extend(consent::ask_about(desk, &request)?);
    }
    if !grants.is_empty() {
        consent::warn_of_leaks(&[granted, &grants].concat());
    }
    Ok(Some(grants))
}
