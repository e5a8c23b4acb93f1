//! The grants that differ from one user to the next.

use std::path::{Path, PathBuf};

use super::plugin::PluginConfig;
use super::secret::SecretOrigin;
use crate::identity::Identity;

/// In a path, it stands for the user.
pub const USER: &str = "{user}";

fn is_personal(path: &Path) -> bool {
    path.to_string_lossy().contains(USER)
}

impl PluginConfig {
    /// The granted folders that have [`USER`] in them.
    pub fn personal_folders(&self, identity: &Identity) -> impl Iterator<Item = PathBuf> {
        self.allow
            .folders
            .iter()
            .filter(|folder| is_personal(&folder.path))
            .map(|folder| filled(&folder.path, identity))
    }

    /// The secrets' files that have [`USER`] in them.
    pub fn personal_secrets(&self, identity: &Identity) -> impl Iterator<Item = PathBuf> {
        self.secret_files().filter(|file| is_personal(file)).map(|file| filled(file, identity))
    }

    pub fn has_personal_paths(&self) -> bool {
        self.allow
            .folders
            .iter()
            .map(|folder| folder.path.as_path())
            .chain(self.secret_files())
            .any(is_personal)
    }

    /// The files and folders that rules keep from `identity`, as the plugin sees them.
    pub fn withheld_from(&self, identity: &Identity) -> impl Iterator<Item = &PathBuf> {
        self.resource.iter().filter(|rule| !rule.access.admits(identity)).flat_map(|rule| &rule.path)
    }

    /// With what belongs to single users left out.
    pub fn for_nobody(&self) -> Self {
        let mut config = self.clone();
        config.allow.folders.retain(|folder| !is_personal(&folder.path));
        config.secrets.retain(|secret| !secret.origin.file().is_some_and(is_personal));
        config
    }

    pub fn for_user(&self, identity: &Identity) -> Self {
        let mut config = self.clone();
        for folder in &mut config.allow.folders {
            let withheld = self.withheld_from(identity).filter_map(|seen| folder.host_path_of(seen));
            config.allow.withheld.extend(withheld.map(|path| filled(&path, identity)));
            folder.path = filled(&folder.path, identity);
            folder.guest_path = folder.guest_path.replace(USER, &identity.file_name());
        }
        for secret in &mut config.secrets {
            if let SecretOrigin::File(file) = &mut secret.origin {
                *file = filled(file, identity);
            }
        }
        config
    }
}

fn filled(path: &Path, identity: &Identity) -> PathBuf {
    let fill = |name: &std::ffi::OsStr| {
        name.to_str().map_or_else(|| name.to_owned(), |name| name.replace(USER, &identity.file_name()).into())
    };
    path.iter().map(fill).collect()
}
