//! `corral grant` and `corral revoke`.

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::desk::Desk;
use super::{consent, screen};
use crate::cli::Exit;
use crate::cli::output::write;
use crate::config::Grant;
use crate::contract::PermissionKind;

#[derive(Args)]
#[command(next_help_heading = "Grants")]
pub struct GrantOptions {
    /// Reading a folder
    #[arg(long, value_name = "DIR")]
    read: Vec<String>,
    /// Reading and changing a folder
    #[arg(long, value_name = "DIR")]
    write: Vec<String>,
    /// HTTP requests to [scheme://]host[:port]
    #[arg(long, value_name = "HOST")]
    net: Vec<String>,
    /// Raw TCP connections
    #[arg(long, value_name = "HOST:PORT")]
    tcp: Vec<String>,
    /// A variable of the environment
    #[arg(long, value_name = "VAR")]
    env: Vec<String>,
    /// A durable store
    #[arg(long)]
    store: bool,
    /// Questions to the client's model
    #[arg(long)]
    sampling: bool,
    /// The list of the client's folders
    #[arg(long)]
    roots: bool,
    /// Changing its tools and prompts after load
    #[arg(long)]
    dynamic: bool,
}

impl GrantOptions {
    fn typed(&self) -> impl Iterator<Item = Grant> {
        use PermissionKind::*;
        let lists =
            [(Read, &self.read), (Write, &self.write), (Net, &self.net), (Tcp, &self.tcp), (Env, &self.env)];
        let switches =
            [(Store, self.store), (Sampling, self.sampling), (Roots, self.roots), (Dynamic, self.dynamic)];
        let listed = lists
            .into_iter()
            .flat_map(|(kind, list)| list.iter().map(move |it| Grant { kind, target: Some(it.clone()) }));
        listed.chain(
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(kind, _)| Grant { kind, target: None }),
        )
    }

    pub fn checked(&self, desk: &Desk) -> Result<Vec<Grant>> {
        self.typed().map(|grant| grant.checked(&desk.here)).collect()
    }
}

pub fn summary(name: &str, grants: &[Grant]) -> String {
    let lines: String = grants.iter().map(|grant| screen::wrapped("  ", &screen::action(grant))).collect();
    if lines.is_empty() { format!("`{name}` has no grants.\n") } else { format!("`{name}` may:\n{lines}") }
}

pub fn grant(desk: &Desk, name: &str, options: &GrantOptions) -> Result<Exit> {
    let grants = options.checked(desk)?;
    ensure!(!grants.is_empty(), "say what to grant, as in `corral grant {name} --read DIR`");
    let mut editor = desk.edit()?;
    editor.ensure_has(name)?;
    grants.iter().try_for_each(|grant| editor.grant(name, grant))?;
    let all = editor.grants(name);
    desk.save(editor)?;
    write(summary(name, &all).as_bytes())?;
    if grants.iter().any(|grant| grant.is_folder() || grant.is_network()) {
        consent::warn_of_leaks(&all);
    }
    Ok(Exit::Success)
}

pub fn revoke(desk: &Desk, name: &str, options: &GrantOptions, all: bool) -> Result<Exit> {
    let mut editor = desk.edit()?;
    editor.ensure_has(name)?;
    let had = editor.grants(name);
    let typed = options.typed().map(|grant| grant.anchored(&desk.here)).collect::<Result<Vec<_>>>()?;
    ensure!(
        all || !typed.is_empty(),
        "say what to revoke, or give --all. {}",
        summary(name, &had).trim_end()
    );
    // Succeeding would leave the operator believing that the plugin has lost the access.
    if let Some(absent) = typed.iter().find(|grant| !editor.has_granted(name, grant)) {
        let has: Vec<_> = had.iter().map(Grant::to_string).collect();
        let has = crate::text::listed(has.iter().map(String::as_str));
        bail!("`{name}` has no grant `{absent}`, so nothing was changed. Its grants are: {has}");
    }
    let revoked = if all { &had } else { &typed };
    revoked.iter().try_for_each(|grant| editor.revoke(name, grant))?;
    let left = editor.grants(name);
    desk.save(editor)?;
    write(summary(name, &left).as_bytes()).map(|_| Exit::Success)
}
