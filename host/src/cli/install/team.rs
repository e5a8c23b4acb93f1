//! `corral token` and `corral migrate`.

use anyhow::{Context, Result, anyhow, ensure};
use clap::Subcommand;

use super::desk::Desk;
use crate::cli::Exit;
use crate::cli::output::write;
use crate::config::{Name, Scope};
use crate::state::State;
use crate::{sha256, text};

#[derive(Subcommand)]
pub enum TokenAction {
    /// Make a token and print it. Only its hash is kept
    Add {
        /// The name of its user
        name: String,
        /// A scope that it has
        #[arg(long, value_parser = |name: &str| Scope::try_from(name.to_owned()))]
        scope: Vec<Scope>,
        /// A group that its user is in
        #[arg(long)]
        group: Vec<String>,
    },
    /// Show each token's user, scopes and groups
    List,
    /// Remove a token, and keep its user's data
    Remove { name: String },
}

pub fn token(desk: &Desk, action: TokenAction) -> Result<Exit> {
    let shown = match action {
        TokenAction::Add { name, scope, group } => {
            let Name(name) = name.try_into().map_err(|why: String| anyhow!(why))?;
            let mut secret = [0; 32];
            getrandom::fill(&mut secret)?;
            // The prefix lets a scanner for secrets know it.
            let token = format!("corral_{}", hex::encode(secret));
            let mut editor = desk.edit()?;
            ensure!(
                !editor.has_token(&name),
                "there is already a token named `{name}`; remove it first, or choose another name"
            );
            editor.add_token(&name, &sha256::of(token.as_bytes()), &Scope::names(scope), &group)?;
            desk.save(editor)?;
            eprintln!("This token is not shown again. Its user sends `Authorization: Bearer TOKEN`.");
            token + "\n"
        }
        TokenAction::List => {
            let tokens = desk.config()?.auth.into_iter().flat_map(|auth| auth.tokens.into_values());
            let lines = tokens.map(|it| {
                let [scopes, groups] =
                    [&it.scopes, &it.groups].map(|names| text::listed(names.iter().map(String::as_str)));
                text::one_line(&format!("{}  scopes: {scopes}  groups: {groups}", it.user)).into_owned()
                    + "\n"
            });
            std::collections::BTreeSet::from_iter(lines).into_iter().collect()
        }
        TokenAction::Remove { name } => {
            let mut editor = desk.edit()?;
            ensure!(
                editor.has_token(&name),
                "there is no token named {name:?}; `corral token list` shows them"
            );
            editor.remove_token(&name);
            desk.save(editor)?;
            desk.config()?.auth.and_then(|auth| auth.emptiness()).inspect(|why| eprintln!("warning: {why}"));
            format!("Removed the token {name:?}.\n")
        }
    };
    write(shown.as_bytes()).map(|_| Exit::Success)
}

pub fn migrate(desk: &Desk) -> Result<Exit> {
    let config = desk.config()?;
    ensure!(
        config.database.is_some(),
        "{} has no `database`; write the URL of a PostgreSQL database there",
        desk.file.display()
    );
    let copied = State::local(&desk.home.state)
        .copy_stores_to(&desk.state(&config)?)
        .context("cannot copy the stores")?;
    let lines: String = copied.iter().map(|(name, entries)| format!("{name}: {entries} entries\n")).collect();
    let folder = desk.home.state.display();
    write(
        format!("{lines}Stores copied: {}. The state.db in {folder} is left as it was.\n", copied.len())
            .as_bytes(),
    )
    .map(|_| Exit::Success)
}
