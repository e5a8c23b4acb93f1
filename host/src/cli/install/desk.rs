//! What every install command works with.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

use super::cache;
use crate::catalog::Inspector;
use crate::cli::args::ConfigFile;
use crate::config::{Config, Editor, Grant};
use crate::home::Home;
use crate::runtime::Compiler;
use crate::source::Fetcher;
use crate::state::State;
use crate::text;
use crate::tls::Trust;

pub struct Desk {
    pub home: Home,
    /// The config, which may not exist yet.
    pub file: PathBuf,
    /// The working folder.
    pub here: PathBuf,
    /// Whether a command that is suggested must name the config too.
    is_named: bool,
    inspector: OnceCell<Inspector>,
}

impl Desk {
    pub fn new(options: &ConfigFile) -> Result<Self> {
        let home = Home::from_env()?;
        Ok(Self {
            file: std::path::absolute(options.named().unwrap_or_else(|| home.default_config()))?,
            here: std::env::current_dir().context("cannot find the current folder")?,
            is_named: options.config.is_some(),
            inspector: OnceCell::new(),
            home,
        })
    }

    /// Where the config's relative paths start.
    pub fn base(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn config(&self) -> Result<Config> {
        if self.file.symlink_metadata().is_ok() { Config::load(&self.file) } else { Ok(Config::default()) }
    }

    pub fn look(&self) -> Result<Editor> {
        Editor::look(&self.file)
    }

    pub fn edit(&self) -> Result<Editor> {
        Editor::open(&self.file)
    }

    pub fn save(&self, editor: Editor) -> Result<()> {
        cache::remember(&self.home, &self.file)?;
        editor.save()
    }

    pub fn fetcher(&self, config: &Config) -> Result<Fetcher> {
        Ok(Fetcher::new(&self.home.cache, Trust::new(&config.ca_files)?))
    }

    pub async fn inspector(&self) -> Result<&Inspector> {
        self.inspector.get_or_try_init(async || Inspector::new(&self.home, Compiler::this_program()?)).await
    }

    pub fn state(&self, config: &Config) -> Result<State> {
        State::open(config, &self.home.state, &Trust::new(&config.ca_files)?)
    }

    /// A command to suggest, which is safe to paste into a shell whatever a plugin put in it.
    pub fn command(&self, words: &[&str]) -> String {
        let file = self.file.to_string_lossy();
        let config = ["--config", &file].into_iter().filter(|_| self.is_named);
        let words: Vec<_> = words.iter().copied().chain(config).map(text::one_line).collect();
        format!("corral {}", shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default())
    }

    /// `verb` is `grant` or `revoke`.
    pub fn grant_command(&self, verb: &str, name: &str, grant: &Grant) -> String {
        let option = format!("--{}", grant.key());
        let placeholder = (!grant.is_switch()).then(|| grant.noun().to_uppercase());
        let words =
            [verb, name, &option].into_iter().chain(grant.target.as_deref().or(placeholder.as_deref()));
        self.command(&words.collect::<Vec<_>>())
    }
}
