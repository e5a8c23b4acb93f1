//! A plugin's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::{component, kit, tree};
use crate::config::{Name, parse_toml};

const MANIFEST: &str = "plugin.toml";

#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    /// TypeScript or JavaScript
    #[value(alias = "ts", alias = "typescript")]
    Js,
    C,
    Go,
}

impl Language {
    pub fn id(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::C => "c",
            Self::Go => "go",
        }
    }

    fn generated(self) -> &'static str {
        match self {
            Self::Rust => "/target/\n",
            Self::Python => "__pycache__/\n",
            Self::Js => "/node_modules/\n",
            Self::C | Self::Go => "",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    name: Name,
    lang: Language,
}

pub struct Project {
    pub folder: PathBuf,
    pub name: String,
    pub language: Language,
}

impl Project {
    /// Starts a project in a folder that is new or empty, and named like the plugin.
    pub fn create(folder: &Path, language: Language) -> Result<Self> {
        let folder = crate::config::resolve_path(&folder.to_string_lossy(), &std::env::current_dir()?)?;
        let typed = folder.file_name().unwrap_or_default().to_string_lossy();
        let words = typed.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.collect::<Vec<_>>().join("-").to_lowercase();
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphabetic()),
            "the folder names the plugin, so its name must start with a letter, unlike {typed:?}",
        );
        let Name(name) = name.try_into().map_err(|why: String| anyhow!(why))?;
        let mut files = kit::template(language, &name)?;
        let manifest = format!("name = \"{name}\"\nlang = \"{}\"\n", language.id());
        files.insert(MANIFEST.into(), manifest.into_bytes().into());
        files.insert(
            ".gitignore".into(),
            format!("/.corral/\n/{name}.wasm\n{}", language.generated()).into_bytes().into(),
        );
        let is_taken = |entry: &std::fs::DirEntry| entry.file_name() != ".git";
        ensure!(
            !folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| is_taken(&entry))),
            "{} is not empty; name a new folder",
            folder.display(),
        );
        kit::write(&folder, &files)?;
        let project = Self { folder, name, language };
        project.refresh_sdk()?;
        Ok(project)
    }

    /// The project at `start`, or in a folder above it.
    pub fn find(start: &Path) -> Result<Self> {
        let start = dunce::canonicalize(start).with_context(|| format!("cannot open {}", start.display()))?;
        let folder = start.ancestors().find(|folder| folder.join(MANIFEST).is_file()).with_context(|| {
            format!(
                "there is no {MANIFEST} in {} or above it; start a plugin with `corral new --lang LANG DIR`",
                start.display()
            )
        })?;
        let Manifest { name: Name(name), lang } = parse_toml(&folder.join(MANIFEST))?;
        Ok(Self { folder: folder.to_owned(), name, language: lang })
    }

    pub fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    pub(super) fn sdk(&self) -> PathBuf {
        self.folder.join(".corral").join("sdk")
    }

    /// For the build's own files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.folder.join(".corral").join("build")
    }

    /// Makes the project's copy of the SDK that of this Corral.
    pub(super) fn refresh_sdk(&self) -> Result<()> {
        let (sdk, mut files) = (self.sdk(), kit::sdk(self.language)?);
        kit::write(&sdk, &files)?;
        if self.language == Language::C {
            files.extend(component::c_bindings(&sdk.join("wit"))?);
            kit::write(&sdk, &files)?;
        }
        for stale in tree::source_files(&sdk)?.iter().filter(|name| !files.contains_key(*name)) {
            std::fs::remove_file(sdk.join(stale))?;
        }
        Ok(())
    }
}
