//! `corral cache`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use walkdir::WalkDir;

use super::desk::Desk;
use crate::cli::Exit;
use crate::cli::args::ConfigFile;
use crate::cli::output::write;
use crate::config::Config;
use crate::home::{self, Home};
use crate::sha256;
use crate::source::{self, Fetcher, Source};
use crate::{author, catalog, runtime};

/// Holds the path of each config that a command has edited.
const CONFIGS: &str = "configs";
/// A temporary file that is younger may still be being written.
const ABANDONED: Duration = Duration::from_hours(1);

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    config: ConfigFile,
}

#[derive(Subcommand)]
enum Action {
    /// Delete what no known config uses
    Prune {
        /// Delete the toolchains of `corral build` too
        #[arg(long)]
        all: bool,
    },
}

/// Keeps the plugins of this config from being pruned by a command that uses another.
pub fn remember(home: &Home, config: &Path) -> Result<()> {
    let path = config.to_string_lossy();
    home::create_private(&home.cache.join(CONFIGS).join(sha256::of(path.as_bytes())), path.as_bytes())
}

pub struct Survey {
    pub total: u64,
    pub unused: u64,
    files: Vec<PathBuf>,
}

fn size(path: &Path) -> u64 {
    let files = WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

fn children(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

pub fn survey(desk: &Desk) -> Result<Survey> {
    let cache = &desk.home.cache;
    let remembered =
        children(&cache.join(CONFIGS)).filter_map(|entry| std::fs::read_to_string(entry.path()).ok());
    let configs: HashSet<_> =
        remembered.map(PathBuf::from).chain([desk.file.clone(), desk.home.default_config()]).collect();
    let bundled = source::bundled_names().filter_map(|name| Source::Bundled(name).read().ok());
    let mut used: HashSet<_> = bundled.map(|component| sha256::of(&component)).collect();
    for file in configs.iter().filter(|file| file.exists()) {
        used.extend(catalog::digests(
            &Config::load(file).context("cannot tell what is in use while a config does not load")?,
        ));
    }
    let current = [runtime::folders_in_use()?, vec![Fetcher::FOLDER.into()]].concat();
    let mut files = Vec::new();
    for folder in children(cache) {
        let name = folder.file_name().to_string_lossy().into_owned();
        let is_current = current.contains(&name);
        if !is_current && !runtime::is_cache_folder(&name) {
            continue;
        }
        files.extend(children(&folder.path()).map(|file| file.path()).filter(|file| {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
            if stem.starts_with(".tmp") {
                age() > Some(ABANDONED)
            } else {
                !is_current || !used.contains(&*stem)
            }
        }));
    }
    Ok(Survey { total: size(cache), unused: files.iter().map(|file| size(file)).sum(), files })
}

pub fn run(options: &Options) -> Result<Exit> {
    let desk = Desk::new(&options.config)?;
    let Survey { total, unused, files } = survey(&desk)?;
    let (cache, tools) = (desk.home.cache.display(), desk.home.cache.join(author::TOOLS));
    let shown = match options.action {
        None => format!(
            "{cache} holds {}. Of that, {} is toolchains, and {} is unused and would go with `corral cache prune`.",
            ByteSize(total),
            ByteSize(size(&tools)),
            ByteSize(unused),
        ),
        Some(Action::Prune { all }) => {
            for file in &files {
                std::fs::remove_file(file).with_context(|| format!("cannot delete {}", file.display()))?;
            }
            if all && tools.exists() {
                std::fs::remove_dir_all(&tools)
                    .with_context(|| format!("cannot delete {}", tools.display()))?;
            }
            let left = size(&desk.home.cache);
            format!("Deleted {}. {cache} now holds {}.", ByteSize(total.saturating_sub(left)), ByteSize(left))
        }
    };
    write(super::screen::wrapped("", &shown).as_bytes()).map(|_| Exit::Success)
}
