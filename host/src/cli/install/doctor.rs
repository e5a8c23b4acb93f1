//! `corral doctor`.

use std::slice;

use anyhow::Result;
use bytesize::ByteSize;

use super::desk::Desk;
use super::screen::wrapped;
use super::{cache, consent};
use crate::capabilities::Secrets;
use crate::catalog::{self, Plugin};
use crate::cli::Exit;
use crate::cli::output::write;
use crate::config::{Config, Grant, Lock, Pinning, PluginConfig};
use crate::contract::PermissionKind;
use crate::runtime::Compiler;
use crate::{sha256, text};

/// Less than this is not worth the operator's time.
const WORTH_PRUNING: u64 = 256 << 20;

#[derive(Default)]
struct Report {
    text: String,
    errors: usize,
    warnings: usize,
}

impl Report {
    fn ok(&mut self, finding: &str) {
        self.text += &wrapped("ok       ", finding);
    }

    /// The finding says how to fix it.
    fn error(&mut self, finding: &str) {
        self.errors += 1;
        self.text += &wrapped("error    ", finding);
    }

    fn warning(&mut self, finding: &str) {
        self.warnings += 1;
        self.text += &wrapped("warning  ", finding);
    }

    /// Not wrapped, so that it can be pasted.
    fn fix(&mut self, fix: &str) {
        self.text += &format!("         fix: {}\n", text::one_line(fix));
    }
}

pub async fn run(desk: &Desk) -> Result<Exit> {
    let mut report = Report::default();
    match desk.config() {
        Ok(config) if config.file.is_none() => {
            report.warning(&format!(
                "there is no config at {}, so only the bundled `time` plugin runs",
                desk.file.display()
            ));
            report.fix(&desk.command(&["add", "files"]));
        }
        Ok(config) => {
            report.ok(&format!("the config {} and its lock load", desk.file.display()));
            if let Err(why) = check_plugins(desk, &config, &mut report).await {
                report.error(&format!("{why:#}"));
            }
        }
        Err(why) => report.error(&format!("{why:#}")),
    }
    if let Ok(cache::Survey { total, unused, .. }) = cache::survey(desk) {
        let finding = format!("the cache holds {}, of which {} is unused", ByteSize(total), ByteSize(unused));
        if unused < WORTH_PRUNING {
            report.ok(&finding);
        } else {
            report.warning(&finding);
            report.fix(&desk.command(&["cache", "prune"]));
        }
    }
    let Report { text, errors, warnings } = report;
    write(format!("{text}errors: {errors}, warnings: {warnings}\n").as_bytes())?;
    Ok(if errors == 0 { Exit::Success } else { Exit::Failed })
}

async fn check_plugins(desk: &Desk, config: &Config, report: &mut Report) -> Result<()> {
    let loaded = catalog::try_all(config.clone(), &desk.home, Compiler::this_program()?).await?;
    let editor = desk.look()?;
    for plugin in &config.plugins {
        let (name, errors) = (&plugin.name, report.errors);
        let grants = editor.grants(name);
        for missing in grants.iter().filter(|grant| grant.is_folder() && grant.checked(desk.base()).is_err())
        {
            let missing = missing.anchored(desk.base())?;
            report.error(&format!(
                "`{name}`: the granted folder {} does not exist",
                missing.target.as_deref().unwrap_or_default()
            ));
            report.fix(&format!("make the folder, or run {}", desk.grant_command("revoke", name, &missing)));
        }
        for why in plugin
            .for_nobody()
            .secrets
            .iter()
            .filter_map(|secret| Secrets::read(slice::from_ref(secret)).err())
        {
            report.error(&format!("`{name}`: {why:#}"));
        }
        match &loaded[name] {
            // Loading stopped at the first of those.
            Err(_) if report.errors > errors => {}
            Err(why) => report.error(why),
            Ok(loaded) => {
                report.ok(&format!("`{name}` loads"));
                loaded.problems().iter().for_each(|problem| report.warning(&format!("`{name}`: {problem}")));
                if let Some(kind) = loaded.lacks_for_any_tool().filter(|_| !plugin.has_personal_paths()) {
                    report.warning(&format!("`{name}`: all of its tools are hidden, for want of a grant"));
                    report.fix(&desk.grant_command("grant", name, &Grant { kind, target: None }));
                }
                check_pin(desk, plugin, report);
                check_grants(desk, loaded, &grants, report)?;
            }
        }
    }
    let in_use: Vec<_> = config
        .plugins
        .iter()
        .filter_map(|it| Some(config.lock.entry(it, &config.plugins, desk.base())?.0))
        .collect();
    for name in config.lock.plugins.keys().filter(|name| !in_use.contains(name)) {
        report.warning(&format!("the lock pins `{name}`, which is not in the config"));
        report.fix(&format!("delete its tables from {}", Lock::beside(&desk.file).display()));
    }
    Ok(())
}

fn check_pin(desk: &Desk, plugin: &PluginConfig, report: &mut Report) {
    let (name, source) = (&plugin.name, &plugin.source);
    let finding = match &plugin.pinning {
        _ if source.path().is_none() || plugin.is_unpinned => return,
        Pinning::To(pin, _) if source.read().is_ok_and(|now| sha256::of(&now) != pin.sha256()) => {
            format!("`{name}`: {source} has changed, and the pinned version runs")
        }
        Pinning::To(..) => return,
        _ => format!("`{name}` is not pinned, so it runs whatever {source} holds"),
    };
    report.warning(&finding);
    report.fix(&desk.command(&["update", name]));
}

fn check_grants(desk: &Desk, plugin: &Plugin, grants: &[Grant], report: &mut Report) -> Result<()> {
    // A plain component has no way to ask.
    if !plugin.functions.is_empty() {
        return Ok(());
    }
    let requests = consent::grantable(&plugin.permissions);
    for grant in grants {
        // Which folder is meant is the operator's business.
        let is_for = |request: &Grant| match (grant.kind, request.kind) {
            (PermissionKind::Read, _) => request.is_folder(),
            (PermissionKind::Write, asked) => asked == PermissionKind::Write,
            _ => {
                consent::meets(grant, request, desk)
                    || (grant.kind == request.kind
                        && request.target.as_deref().is_some_and(|it| it.contains('*')))
            }
        };
        if !requests.iter().any(is_for) {
            report.warning(&format!("`{}` never asked for its grant `{grant}`", plugin.name()));
            report.fix(&desk.grant_command("revoke", plugin.name(), &grant.anchored(desk.base())?));
        }
    }
    Ok(())
}
