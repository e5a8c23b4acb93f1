//! `corral.lock`: what the operator agreed to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::plugin::{PluginConfig, parse_source};
use super::profile::Profile;
use super::syntax::parse_toml_text;
use crate::sha256;
use crate::source::{Signer, Source};
use crate::user_file::UserFile;

const FORMAT_VERSION: u32 = 1;
const HEADER: &str = "# Written by `corral add` and `corral update`. Keep it with the config.\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lock {
    version: Option<u32>,
    pub plugins: BTreeMap<String, Arc<Pin>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// As the config writes it.
    pub source: String,
    /// The source that it was added from, if it has moved since. Its store goes by that.
    pub first_source: Option<String>,
    /// `sha256:` and the component's digest.
    pub digest: String,
    pub signer: Option<Signer>,
    pub definitions: Profile,
}

/// What the lock makes of one configured plugin.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Pinning {
    /// It runs whatever its source holds.
    #[default]
    None,
    /// It runs these bytes alone. With them is the [`Source::lineage`] of its first source.
    To(Arc<Pin>, String),
    /// It does not run, for this reason.
    Refused(String),
}

impl Pin {
    /// In hexadecimal.
    pub fn sha256(&self) -> &str {
        self.digest.trim_start_matches("sha256:")
    }

    pub fn is_of(&self, source: &Source, base: &Path) -> bool {
        parse_source(&self.source, base).is_ok_and(|pinned| pinned == *source)
    }

    pub fn lineage(&self, base: &Path) -> Result<String> {
        parse_source(self.first_source.as_ref().unwrap_or(&self.source), base).map(|source| source.lineage())
    }
}

impl Lock {
    pub fn beside(config: &Path) -> PathBuf {
        config.with_file_name("corral.lock")
    }

    pub fn parse(file: &UserFile) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        let parsed = parse_toml_text::<Self>(&file.text, &file.path).and_then(|lock| {
            match lock.plugins.iter().find(|(_, pin)| sha256::parse(&pin.digest).is_none()) {
                Some((name, _)) => {
                    anyhow::bail!("{}: the digest of `{name}` is not SHA-256", file.path.display())
                }
                None => Ok(lock),
            }
        });
        // A later format may well not parse.
        let version = parsed.as_ref().map_or_else(
            |_| toml::from_str(&file.text).ok().and_then(|it: Versioned| it.version),
            |lock| lock.version,
        );
        let version = version.unwrap_or(FORMAT_VERSION);
        ensure!(
            version == FORMAT_VERSION,
            "`version` of {} is {version}, and this Corral reads version {FORMAT_VERSION}; upgrade Corral",
            file.path.display(),
        );
        parsed.context(
            "the lock is damaged. Restore it, or delete it and run `corral update NAME` for each plugin",
        )
    }

    pub fn to_text(&self) -> Result<String> {
        Ok(format!("{HEADER}{}", toml::to_string(&Self { version: Some(FORMAT_VERSION), ..self.clone() })?))
    }

    /// The entry of one of `plugins`, and its name here. That is another if its table has been renamed.
    pub fn entry(
        &self,
        plugin: &PluginConfig,
        plugins: &[PluginConfig],
        base: &Path,
    ) -> Option<(&String, &Arc<Pin>)> {
        self.plugins.get_key_value(&plugin.name).or_else(|| {
            let is_left_over = |name: &String| plugins.iter().all(|other| other.name != *name);
            self.plugins.iter().find(|(name, pin)| is_left_over(name) && pin.is_of(&plugin.source, base))
        })
    }

    pub(super) fn pinning(
        &self,
        plugin: &PluginConfig,
        plugins: &[PluginConfig],
        base: &Path,
    ) -> Result<Pinning> {
        let refused = |why: &str| Pinning::unreviewed(&plugin.name, why);
        Ok(match (&plugin.source, self.entry(plugin, plugins, base)) {
            (Source::Bundled(_), _) => Pinning::None,
            _ if plugin.is_unpinned => Pinning::None,
            (source, Some((_, pin))) if pin.is_of(source, base) => {
                Pinning::To(pin.clone(), pin.lineage(base)?)
            }
            (_, Some((_, pin))) => {
                refused(&format!("its `source` differs from the lock's, {:?}", pin.source))
            }
            (source, None) if source.is_remote() => refused("it is remote, and has no entry in the lock"),
            (_, None) => plugin.pinning.clone(),
        })
    }
}

impl Pinning {
    pub fn unreviewed(name: &str, why: &str) -> Self {
        Self::Refused(format!("{why}; to review and pin it, run `corral update {name}`"))
    }

    /// What is left of it where signatures are required.
    pub(super) fn if_signed(self, name: &str) -> Self {
        match &self {
            Self::Refused(_) => self,
            Self::To(pin, _) if pin.signer.is_some() => self,
            _ => Self::Refused(format!(
                "the config requires signatures, and it has no pinned signer; give `corral add` or \
                 `corral update {name}` its `--key`, or its `--identity` and `--issuer`"
            )),
        }
    }
}
