//! Asking the operator what a plugin may have.

use anyhow::{Context, Result, ensure};

use super::desk::Desk;
use super::screen::{self, wrapped};
use crate::cli::ask;
use crate::config::Grant;
use crate::contract::{PermissionKind, PermissionRequest};

/// `instead` says how to go on without a terminal.
pub fn ensure_attended(instead: &str) -> Result<()> {
    ensure!(ask::is_attended(), "there is no terminal to ask at, so nothing was changed; {instead}");
    Ok(())
}

/// What was typed. The end of input ends the command.
pub fn prompt(question: &str) -> Result<String> {
    eprint!("{} ", wrapped("", question).trim_end());
    ask::next_line()?.context("the input ended, so nothing was changed")
}

pub fn confirm(question: &str, default: bool) -> Result<bool> {
    loop {
        match prompt(&format!("{question} {}", if default { "[Y/n]" } else { "[y/N]" }))?
            .to_lowercase()
            .as_str()
        {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => eprintln!("Type y or n."),
        }
    }
}

pub fn note(label: &str, words: &str) {
    eprint!("{}", wrapped(&format!("{label}: "), words));
}

/// The requests that a grant can meet, each once.
pub fn grantable<'a>(requests: impl IntoIterator<Item = &'a PermissionRequest>) -> Vec<Grant> {
    let mut grants = Vec::new();
    for grant in requests.into_iter().map(Grant::from) {
        if grant.kind != PermissionKind::Secret && !grants.contains(&grant) {
            grants.push(grant);
        }
    }
    grants
}

/// The request as a grant, if it needs no more from the operator and can be granted.
pub fn as_requested(desk: &Desk, request: &Grant) -> Option<Grant> {
    let checked = (request.is_switch() || request.target.is_some()).then(|| request.checked(&desk.here))?;
    checked.inspect_err(|why| note("Note", &format!("as it asks, it cannot be granted: {why:#}"))).ok()
}

/// What the operator grants for one request.
pub fn ask_about(desk: &Desk, request: &Grant) -> Result<Vec<Grant>> {
    if let Some(grant) = as_requested(desk, request) {
        let is_granted = confirm(&format!("Let it {}?", screen::action(&grant)), false)?;
        return Ok(Vec::from_iter(is_granted.then_some(grant)));
    }
    let (open, noun) = (Grant { target: None, ..*request }, request.noun());
    eprint!("{}", wrapped("", &format!("Let it {}?", screen::action(&open))));
    let mut grants = Vec::new();
    loop {
        let (which, end) = if grants.is_empty() { ("A", "none") } else { ("Another", "no more") };
        let typed = prompt(&format!("{which} {noun}, or Enter for {end}:"))?;
        if typed.is_empty() || typed == "n" {
            return Ok(grants);
        }
        // It would be taken for the name of a host.
        if typed == "y" {
            continue;
        }
        match (Grant { target: Some(typed), ..open }).checked(&desk.here) {
            Ok(grant) => grants.push(grant),
            Err(why) => note("Error", &format!("{why:#}")),
        }
    }
}

pub fn warn_of_leaks(grants: &[Grant]) {
    let [folders, hosts] = [Grant::is_folder, Grant::is_network].map(|is_kind| {
        crate::text::listed(
            grants.iter().filter(|grant| is_kind(grant)).filter_map(|grant| grant.target.as_deref()),
        )
    });
    if grants.iter().any(Grant::is_folder) && grants.iter().any(Grant::is_network) {
        note(
            "Warning",
            &format!("with both files and the network, it could send anything in {folders} to {hosts}."),
        );
    }
}

/// Says what is left for the operator to do about requests that were not met.
pub fn show_unmet<'a>(
    desk: &Desk,
    name: &str,
    requests: impl Iterator<Item = &'a PermissionRequest>,
    granted: &[Grant],
) {
    for request in requests.map(Grant::from) {
        let request = request.anchored(&desk.here).unwrap_or(request);
        if request.kind == PermissionKind::Secret {
            let key = toml_edit::Key::new(request.target.as_deref().unwrap_or("token"));
            eprintln!(
                "To give it its secret, fill this in and add it to the config:\n  [plugins.{name}.secrets.{}]\n  \
                 env = \"VARIABLE\"\n  host = \"HOST\"\n  header = \"Authorization\"\n  format = \"Bearer {{}}\"",
                crate::text::one_line(&key.to_string()),
            );
        } else if !granted.iter().any(|grant| meets(grant, &request, desk)) {
            eprintln!("Not granted. To allow it: {}", desk.grant_command("grant", name, &request));
        }
    }
}

/// Whether `grant` gives what `request` asks for.
pub fn meets(grant: &Grant, request: &Grant, desk: &Desk) -> bool {
    let includes = (grant.kind, request.kind) == (PermissionKind::Write, PermissionKind::Read);
    let grant =
        Grant { kind: if includes { request.kind } else { grant.kind }, target: grant.target.clone() };
    grant.kind == request.kind && (request.target.is_none() || grant.is_same(request, desk.base()))
}
