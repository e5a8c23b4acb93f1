//! One loaded plugin: its program, its grants and what it offers.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::definitions::{self, Definitions, Template, warn};
use super::settings;
use super::uris::Prefixes;
use crate::capabilities::{Grants, Shared};
use crate::config::PluginConfig;
use crate::runtime::{Function, Program, Runner, Runtime};

use crate::state::Installation;

/// What a plugin is loaded into.
pub(super) struct Surroundings {
    pub runtime: Arc<Runtime>,
    pub shared: Shared,
    /// Empty without a config.
    pub config_file: String,
    /// The names of all the configured plugins.
    pub names: Arc<[String]>,
}

pub struct Plugin {
    pub config: Arc<PluginConfig>,
    pub runner: Arc<Runner>,
    pub definitions: Arc<Definitions>,
    pub prefixes: Prefixes,
    pub templates: Vec<Template>,
    /// For a plain component, the function behind each tool.
    pub functions: Vec<Function>,
}

impl Plugin {
    pub(super) async fn load(config: Arc<PluginConfig>, around: &Surroundings) -> Result<Self> {
        let program = Program::open(around.runtime.clone(), &config.source, config.limits).await?;
        let summary = program.summary(|| Grants::none(&config, &around.shared)).await?;
        let description = summary.description;
        let installation = Installation {
            name: config.name.clone(),
            own_name: description.name,
            source: config.source.to_string(),
            digest: program.digest.clone(),
            config: around.config_file.clone(),
            names_in_config: around.names.clone(),
        };
        let settings = settings::resolve(&config, &description.settings)?;
        let grants = Grants::open(&config, &around.shared, settings, installation)?;
        summary.left_out.iter().for_each(|why| warn(&config, why));
        for (interface, is_needed) in [
            ("tools", description.tools.len() > summary.functions.len()),
            ("prompts", !description.prompts.is_empty()),
            ("resources", !description.uri_prefixes.is_empty()),
        ] {
            let is_exported = summary.interfaces.iter().any(|exported| exported == interface);
            ensure!(is_exported || !is_needed, "it describes {interface}, but does not export `{interface}`");
        }
        let prefixes =
            Prefixes::new(&description.uri_prefixes, &grants.folders).map_err(|why| anyhow!(why))?;
        let mut templates = Vec::new();
        // A plugin for files that has no folder has no URIs, and nothing is wrong with that.
        for template in description.templates.into_iter().filter(|_| !prefixes.is_empty()) {
            let name = template.uri_template.clone();
            match definitions::template(template, &prefixes) {
                Ok(template) => templates.push(template),
                Err(why) => warn(&config, &format!("the template `{name}` is left out: {why}")),
            }
        }
        Ok(Self {
            definitions: Arc::new(Definitions::new(&config, &grants, description.tools, description.prompts)),
            runner: Runner::new(program, grants, config.instance),
            functions: summary.functions,
            config,
            prefixes,
            templates,
        })
    }

    pub fn name(&self) -> &str {
        &self.config.name
    }
}
