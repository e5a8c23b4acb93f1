//! `corral add` and `corral remove`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::Value;

use super::candidate::{Candidate, SignerOptions, ensure_signer};
use super::desk::Desk;
use super::grants::{self, GrantOptions};
use super::{consent, screen};
use crate::catalog::settings;
use crate::cli::Exit;
use crate::cli::args::ConfigFile;
use crate::cli::output::write;
use crate::config::{Approve, Grant, Name, PluginConfig};
use crate::contract::{Description, PermissionKind, Setting};
use crate::source::Source;

#[derive(Args)]
pub struct Options {
    /// A bundled name, a .wasm file, an https:// URL or an oci:// reference
    source: String,
    /// Its name in the config, and the prefix of its tools [default: the source's]
    #[arg(long)]
    name: Option<String>,
    /// Ask nothing, and grant what it requests
    #[arg(long, short)]
    yes: bool,
    /// Which calls the user is asked about first
    #[arg(long, value_name = "WHEN")]
    approve: Option<Approve>,
    /// Give one of its settings a value
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Run this local file as it is, whenever it changes
    #[arg(long, conflicts_with = "SignerOptions")]
    unpinned: bool,
    #[command(flatten)]
    signer: SignerOptions,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    grants: GrantOptions,
}

/// What the operator agreed to.
struct Terms {
    grants: Vec<Grant>,
    settings: BTreeMap<String, Value>,
    approve: Option<Approve>,
}

pub async fn run(options: Options) -> Result<Exit> {
    let desk = Desk::new(&options.config)?;
    let config = desk.config()?;
    let mut plugin = PluginConfig::from_source(&options.source, &desk.here, config.limits)?;
    if let Some(name) = options.name.clone() {
        plugin.name = Name::try_from(name).map_err(|why| anyhow!(why))?.0;
    }
    let (name, is_bundled) = (&plugin.name, matches!(plugin.source, Source::Bundled(_)));
    ensure!(!options.unpinned || plugin.source.path().is_some(), "only a local file can be `--unpinned`");
    desk.look()?.ensure_free(name)?;
    let (given, signer) = (options.grants.checked(&desk)?, options.signer.signer()?);
    ensure_signer(&config, &plugin.source, signer.as_ref())?;

    let candidate = Candidate::get(&desk, &config, &plugin, signer).await?;
    let description = &candidate.found.description;
    write(format!("{}\n", screen::plugin(&candidate)).as_bytes())?;
    let terms = agree(&desk, &options, description, given)?;
    if !options.yes {
        eprint!("If it is added, {}", grants::summary(name, &terms.grants));
        if !consent::confirm(&format!("Add it as `{name}`?"), false)? {
            eprintln!("Nothing was changed.");
            return Ok(Exit::Failed);
        }
    }

    let mut editor = desk.edit()?;
    editor.ensure_free(name)?;
    let source = as_written(&plugin.source, desk.base())?;
    editor.set(name, None, "source", &source)?;
    editor.lock.plugins.remove(name);
    if options.unpinned {
        editor.set(name, None, "pinned", false)?;
    } else if !is_bundled {
        editor.lock.plugins.insert(name.clone(), candidate.pin(source).into());
    }
    if let Some(approve) = terms.approve.and_then(|approve| approve.to_possible_value()) {
        editor.set(name, None, "approve", approve.get_name())?;
    }
    for (key, value) in &terms.settings {
        let toml = value.serialize(toml_edit::ser::ValueSerializer::new());
        editor.set(
            name,
            Some("settings"),
            key,
            toml.with_context(|| format!("TOML cannot hold the value of `{key}`"))?,
        )?;
    }
    terms.grants.iter().try_for_each(|grant| editor.grant(name, grant))?;
    let granted = editor.grants(name);
    desk.save(editor)?;

    write(
        format!("Added `{name}` to {}.\n{}", desk.file.display(), grants::summary(name, &granted)).as_bytes(),
    )?;
    let is_open = |request: &&_| granted.iter().all(|grant| grant.kind != Grant::from(*request).kind);
    consent::show_unmet(&desk, name, description.permissions.iter().filter(is_open), &granted);
    Ok(Exit::Success)
}

fn agree(desk: &Desk, options: &Options, description: &Description, given: Vec<Grant>) -> Result<Terms> {
    let mut settings = options
        .set
        .iter()
        .map(|pair| typed_setting(pair, &description.settings))
        .collect::<Result<BTreeMap<_, _>>>()?;
    if !options.yes {
        consent::ensure_attended("to agree to the above, run it again with --yes")?;
    }
    let mut grants = given.clone();
    for request in consent::grantable(&description.permissions) {
        // Someone who names a folder to read has not agreed to one to write.
        if given.iter().any(|grant| grant.kind == request.kind || (grant.is_folder() && request.is_folder()))
        {
            continue;
        }
        if options.yes {
            grants.extend(consent::as_requested(desk, &request));
        } else {
            grants.extend(consent::ask_about(desk, &request)?);
        }
    }
    for setting in description.settings.iter().filter(|it| it.required && it.default_value.is_none()) {
        while !settings.contains_key(&setting.name) {
            ensure!(!options.yes, "it needs the setting {:?}; give it with --set KEY=VALUE", setting.name);
            match settings::from_text(setting, &consent::prompt(&format!("Its setting `{}`:", setting.name))?)
            {
                Ok(value) => drop(settings.insert(setting.name.clone(), value)),
                Err(why) => consent::note("Error", &why.to_string()),
            }
        }
    }
    consent::warn_of_leaks(&grants);
    let mut approve = options.approve;
    if approve.is_none() && can_act(description, &grants) {
        if options.yes {
            consent::note(
                "Note",
                "it can change or send data. To be asked before each such call, set `approve = \"writes\"`.",
            );
        } else if consent::confirm(
            "It can change or send data. Ask you before each such call (approve = \"writes\")?",
            true,
        )? {
            approve = Some(Approve::Writes);
        }
    }
    Ok(Terms { grants, settings, approve })
}

/// Whether `approve = "writes"` would ever ask.
fn can_act(description: &Description, grants: &[Grant]) -> bool {
    let has = |kind: PermissionKind| {
        grants.iter().any(|grant| grant.kind == kind || (kind == PermissionKind::Read && grant.is_folder()))
    };
    description
        .tools
        .iter()
        .any(|tool| !crate::capabilities::Effects::of((&tool.hints).into(), has).is_read_only())
}

fn typed_setting(pair: &str, declared: &[Setting]) -> Result<(String, Value)> {
    let (key, typed) = pair.split_once('=').context("write a setting as --set KEY=VALUE")?;
    Ok((key.to_owned(), settings::from_text(settings::find(key, declared)?, typed)?))
}

/// A file beside the config is named from there, so that the two can move together.
fn as_written(source: &Source, base: &Path) -> Result<String> {
    let Some(path) = source.path() else { return Ok(source.to_string()) };
    let path = path.strip_prefix(base).map_or(path.to_owned(), |inside| Path::new(".").join(inside));
    path.into_os_string().into_string().ok().context("its path is not UTF-8; move it")
}

pub fn remove(desk: &Desk, name: &str, purge: bool) -> Result<Exit> {
    let mut editor = desk.edit()?;
    editor.ensure_has(name)?;
    // A plugin whose table is broken can be removed too.
    let config = editor.config();
    let plugin = config
        .as_ref()
        .ok()
        .and_then(|config| Some((config, config.plugins.iter().find(|it| it.name == name)?)));
    let entry = plugin.and_then(|(config, plugin)| config.lock.entry(plugin, &config.plugins, desk.base()));
    let lineage =
        entry.and_then(|(_, pin)| pin.lineage(desk.base()).ok()).or(plugin.map(|(_, it)| it.lineage()));
    ensure!(
        !purge || lineage.is_some(),
        "cannot tell which store is its own while the config does not load; run `corral doctor`"
    );
    let has_store = editor.grants(name).iter().any(|grant| grant.kind == PermissionKind::Store);
    editor.lock.plugins.remove(entry.map_or(name, |(key, _)| key));
    editor.remove(name);
    desk.save(editor)?;
    let data = match lineage.filter(|_| purge) {
        Some(lineage) if desk.state(&config?)?.purge(name, &lineage)? => " What it stored is deleted.",
        Some(_) => " It had nothing stored under this name.",
        None if has_store => " What it stored is kept, in case you add it again.",
        None => "",
    };
    write(format!("Removed `{name}`.{data}\n").as_bytes()).map(|_| Exit::Success)
}
