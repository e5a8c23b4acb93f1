//! A plugin as one user has it: with their own folders and secrets, and without the files that rules
//! keep from them. Whatever is routed to a view is that user's by construction.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

use super::definitions::warn;
use super::entry::Loaded;
use super::plugin::{Plugin, Surroundings, open_grants};
use crate::config::PluginConfig;
use crate::home;
use crate::identity::Identity;
use crate::runtime::Summary;
use crate::stamp::Stamp;

/// Each holds its folders open. One that makes way is made again when its user returns.
const MOST_KEPT: usize = 256;

pub struct Views {
    summary: Summary,
    around: Arc<Surroundings>,
    kept: Mutex<HashMap<Key, Kept>>,
}

/// The user, unless all who lack the same files can share a view, and those files.
type Key = (Option<Arc<str>>, Vec<PathBuf>);

struct Kept {
    view: Loaded,
    /// The stamps of the user's secret files, and whether their folders were there.
    seen: (Vec<Option<Stamp>>, bool),
    used: Instant,
}

/// A dynamic plugin's lists may be each user's own too.
fn is_personal(config: &PluginConfig) -> bool {
    config.has_personal_paths() || config.allow.dynamic
}

impl Views {
    pub fn if_needed(config: &PluginConfig, summary: &Summary, around: &Arc<Surroundings>) -> Option<Self> {
        let is_needed = is_personal(config) || config.resource.iter().any(|rule| rule.path.is_some());
        is_needed.then(|| Self { summary: summary.clone(), around: around.clone(), kept: Mutex::default() })
    }

    fn make(&self, base: &Plugin, identity: &Identity) -> Result<Plugin> {
        base.config.personal_folders(identity).try_for_each(|folder| home::make_private_dir(&folder))?;
        // It may be a link that leads out of the place where all users' files are hidden.
        base.config
            .personal_secrets(identity)
            .filter(|file| file.is_symlink())
            .for_each(|file| self.around.shared.own_files.hide(&file));
        let grants = open_grants(
            &base.config.for_user(identity),
            &self.summary.description,
            &base.runner.program,
            &self.around,
        )?;
        Plugin::assemble(base.config.clone(), self.summary.clone(), base.runner.with_grants(grants))
    }
}

impl Plugin {
    /// The error is fit for the user, and the log has the cause.
    pub(super) fn view(self: &Arc<Self>, identity: &Identity) -> Loaded {
        let Some(views) = &self.views else { return Ok(self.clone()) };
        let config = &self.config;
        let key = (
            is_personal(config).then(|| identity.user.clone()),
            config.withheld_from(identity).cloned().collect::<Vec<_>>(),
        );
        if key == (None, Vec::new()) {
            return Ok(self.clone());
        }
        let look = || {
            let stamps = config.personal_secrets(identity).map(|file| Stamp::of(&file)).collect();
            (stamps, config.personal_folders(identity).all(|folder| folder.is_dir()))
        };
        let (seen, mut kept) = (look(), views.kept.lock());
        if let Some(known) = kept.get_mut(&key).filter(|known| known.seen == seen) {
            known.used = Instant::now();
            // A failure may pass, and is tried again without another line in the log.
            if known.view.is_err()
                && let Ok(view) = views.make(self, identity)
            {
                known.view = Ok(Arc::new(view));
            }
            return known.view.clone();
        }
        let view = views.make(self, identity).map(Arc::new).map_err(|why| {
            warn(config, &format!("it is left out for the user {}: {why:#}", identity.user));
            format!("plugin `{}` is not set up for you; ask the operator, whose log says why", config.name)
                .into()
        });
        if kept.len() >= MOST_KEPT
            && let Some(oldest) = kept.iter().min_by_key(|(_, it)| it.used).map(|(key, _)| key.clone())
        {
            kept.remove(&oldest);
        }
        kept.insert(key, Kept { view: view.clone(), seen: (seen.0, look().1), used: Instant::now() });
        view
    }
}
