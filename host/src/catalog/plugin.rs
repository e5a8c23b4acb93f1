//! One loaded plugin: its program, its grants and what it offers.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use parking_lot::Mutex;

use super::definitions::{self, Definitions, Template, warn};
use super::uris::Prefixes;
use super::views::Views;
use super::{pinning, settings};
use crate::capabilities::{Access, Grants, Shared};
use crate::config::PluginConfig;
use crate::contract::{Context, Description, PermissionKind, PermissionRequest};
use crate::identity::Identity;
use crate::runtime::exports::{self, Export};
use crate::runtime::{Call, Function, Program, Runner, Runtime, Summary};
use crate::source::Fetcher;
use crate::state::Installation;
use crate::text;

/// What a plugin is loaded into.
pub(super) struct Surroundings {
    pub runtime: Arc<Runtime>,
    pub shared: Arc<Shared>,
    pub fetcher: Arc<Fetcher>,
    /// Empty without a config.
    pub config_file: String,
    /// The names of all the configured plugins.
    pub names: Arc<[String]>,
}

/// Whoever a plugin runs for.
pub trait Viewer: Sync {
    fn identity(&self) -> &Arc<Identity>;
    fn context(&self, plugin: &Plugin) -> Context;
    fn call(&self, access: Access) -> Call;
}

pub struct Plugin {
    pub config: Arc<PluginConfig>,
    pub runner: Arc<Runner>,
    pub prefixes: Prefixes,
    pub templates: Vec<Template>,
    /// For a plain component, the function behind each tool.
    pub functions: Vec<Function>,
    /// What it asks for.
    pub permissions: Vec<PermissionRequest>,
    /// Set if it can differ between users. This one then stands for nobody in particular.
    pub(super) views: Option<Views>,
    interfaces: Vec<String>,
    described: Arc<Definitions>,
    /// A dynamic plugin's last lists, as JSON and as checked. They are checked again only when they differ.
    listed: Mutex<Option<(String, Arc<Definitions>)>>,
}

impl Plugin {
    /// `program` stands in for whatever is at the config's source.
    pub(super) async fn load(
        config: Arc<PluginConfig>,
        around: &Arc<Surroundings>,
        program: Option<Arc<Program>>,
    ) -> Result<Self> {
        let program = match program {
            Some(program) => program,
            None => pinning::open(&config, around).await?,
        };
        let summary = program.summary(|| Grants::none(&config, &around.shared)).await?;
        if let Some(why) = missing_export(&summary) {
            bail!(why);
        }
        pinning::check(&config, &program, &summary.description)?;
        summary.left_out.iter().for_each(|why| warn(&config, why));
        check_tables(&config, &summary.description)?;
        let views = Views::if_needed(&config, &summary, around);
        let grants = open_grants(&config.for_nobody(), &summary.description, &program, around)?;
        let runner = Runner::new(program, grants, config.instance);
        let plugin = Self { views, ..Self::assemble(config, summary, runner)? };
        plugin.problems().iter().for_each(|problem| warn(&plugin.config, problem));
        Ok(plugin)
    }

    pub(super) fn assemble(config: Arc<PluginConfig>, summary: Summary, runner: Arc<Runner>) -> Result<Self> {
        let (description, grants) = (summary.description, &runner.grants);
        let prefixes = Prefixes::new(&description.uri_prefixes, grants.folders.guest_paths())
            .map_err(|why| anyhow!(why))?;
        let mut described = Definitions::new(&config, grants, description.tools, description.prompts);
        let mut templates = Vec::new();
        // A plugin for files that has no folder has no URIs, and nothing is wrong with that.
        for template in description.templates.into_iter().filter(|_| !prefixes.is_empty()) {
            match definitions::template(template, &prefixes) {
                Ok(template) => templates.push(template),
                Err(why) => described.problems.push(why),
            }
        }
        Ok(Self {
            described: Arc::new(described),
            listed: Mutex::default(),
            functions: summary.functions,
            permissions: description.permissions,
            interfaces: summary.interfaces,
            views: None,
            runner,
            config,
            prefixes,
            templates,
        })
    }

    pub fn name(&self) -> &str {
        &self.config.name
    }

    /// What is wrong with the parts of it that are left out.
    pub fn problems(&self) -> &[String] {
        &self.described.problems
    }

    /// A grant that it needs, if it has tools and all of them are hidden for want of one.
    pub fn lacks_for_any_tool(&self) -> Option<PermissionKind> {
        self.described.ungranted.values().next().copied().filter(|_| self.described.tools.is_empty())
    }

    pub fn exports<Params, Output>(&self, export: &Export<Params, Output>) -> bool {
        self.interfaces.iter().any(|interface| interface == export.interface)
    }

    /// Its tools and prompts. Only a dynamic plugin runs for this, and only for a viewer.
    pub(super) async fn definitions(&self, viewer: Option<&dyn Viewer>) -> Arc<Definitions> {
        match viewer {
            Some(viewer) if self.config.allow.dynamic && self.exports(&exports::LIST_TOOLS) => {
                Box::pin(self.list(viewer)).await.unwrap_or_else(|error| {
                    let why = self.runner.grants.secrets.mask.text(error.to_string());
                    warn(&self.config, &format!("it did not list its tools and prompts: {why}"));
                    Arc::default()
                })
            }
            _ => self.described.clone(),
        }
    }

    pub(super) fn last_definitions(&self) -> Arc<Definitions> {
        self.listed.lock().as_ref().map_or(&self.described, |(_, listed)| listed).clone()
    }

    async fn list(&self, viewer: &dyn Viewer) -> Result<Arc<Definitions>> {
        let (runner, call) = (&self.runner, || viewer.call(Access::READ_ONLY));
        let tools = runner.call(call(), &exports::LIST_TOOLS, (viewer.context(self),)).await??;
        let prompts = runner.call(call(), &exports::LIST_PROMPTS, (viewer.context(self),)).await??;
        let json = runner.grants.secrets.mask.text(serde_json::to_string(&(tools, prompts))?);
        ensure!(
            json.len() as u64 <= self.config.limits.output,
            "the lists are larger than its `output` limit"
        );
        if let Some((_, same)) = self.listed.lock().as_ref().filter(|(last, _)| *last == json) {
            return Ok(same.clone());
        }
        let (tools, prompts) = serde_json::from_str(&json)?;
        let definitions = Arc::new(Definitions::new(&self.config, &runner.grants, tools, prompts));
        definitions.problems.iter().for_each(|problem| warn(&self.config, problem));
        *self.listed.lock() = Some((json, definitions.clone()));
        Ok(definitions)
    }
}

/// `config` has no `{user}` left in it.
pub(super) fn open_grants(
    config: &PluginConfig,
    description: &Description,
    program: &Program,
    around: &Surroundings,
) -> Result<Grants> {
    let installation = Installation {
        name: config.name.clone(),
        own_name: description.name.clone(),
        source: config.lineage(),
        digest: program.digest.clone(),
        config: around.config_file.clone(),
        names_in_config: around.names.clone(),
    };
    Grants::open(config, &around.shared, settings::resolve(config, &description.settings)?, installation)
}

pub(super) fn missing_export(Summary { description, interfaces, functions, .. }: &Summary) -> Option<String> {
    let needed = [
        ("tools", description.tools.len() > functions.len()),
        ("prompts", !description.prompts.is_empty()),
        ("resources", !description.uri_prefixes.is_empty()),
    ];
    let (missing, _) =
        needed.iter().find(|(name, is_needed)| *is_needed && !interfaces.iter().any(|it| it == name))?;
    Some(format!("it describes {missing}, but does not export `{missing}`"))
}

/// A misspelled table would leave something without the approval, limit or rule that was meant for it.
fn check_tables(config: &PluginConfig, description: &Description) -> Result<()> {
    let tools: Vec<_> = description.tools.iter().map(|tool| tool.name.as_str()).collect();
    let prompts: Vec<_> = description.prompts.iter().map(|prompt| prompt.name.as_str()).collect();
    let tables = config.tool.keys().map(|table| ("tool", table, &tools));
    for (kind, table, names) in tables.chain(config.prompt.keys().map(|table| ("prompt", table, &prompts))) {
        // A dynamic plugin may have it later.
        ensure!(
            config.allow.dynamic || names.contains(&table.as_str()),
            "[plugins.{}.{kind}.{table}] names none of its {kind}s; use one of these, without the prefix: {}",
            config.name,
            text::listed(names.iter().copied()),
        );
    }
    let prefixes = || description.uri_prefixes.iter().map(String::as_str);
    for rule in config.resource.iter().filter(|rule| rule.path.is_none()) {
        ensure!(
            prefixes().any(|prefix| rule.may_match_under(prefix)),
            "the pattern {:?} under `resource` matches none of its URIs, which start with: {}",
            rule.pattern,
            text::listed(prefixes()),
        );
    }
    Ok(())
}
