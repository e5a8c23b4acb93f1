//! Looking at a component without installing it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::definitions::{self, Definitions};
use super::plugin::missing_export;
use super::uris::Prefixes;
use super::{Catalog, settings};
use crate::capabilities::{Announcer, Change, Grants};
use crate::config::{Config, Limits, PluginConfig};
use crate::contract::Description;
use crate::home::Home;
use crate::runtime::Program;
use crate::source::Source;
use crate::state::State;

pub struct Inspection {
    pub description: Description,
    /// What would keep it, or a part of it, from being served under the prefix `name`.
    pub problems: Vec<String>,
}

struct Nobody;

impl Announcer for Nobody {
    fn announce(&self, _: &str, _: &str, _: &Change) {}
}

/// Runs nothing but `describe`.
pub async fn inspect(source: Source, name: &str, home: &Home, compiler: PathBuf) -> Result<Inspection> {
    let empty =
        Catalog::new(Config::default(), home, compiler, Arc::new(State::new(&home.state)), Arc::new(Nobody))?;
    let config = PluginConfig::new(name, source, Limits::default());
    let no_grants = || Grants::none(&config, &empty.shared);
    let summary =
        Program::open(empty.runtime.clone(), &config.source, config.limits).await?.summary(no_grants).await?;
    let mut problems: Vec<_> = missing_export(&summary).into_iter().chain(summary.left_out).collect();
    let description = summary.description;
    let mut tools = description.tools.clone();
    tools.iter_mut().for_each(|tool| tool.needs.clear());
    let definitions = Definitions::new(&config, &no_grants(), tools, description.prompts.clone());
    // Serving compiles a schema only when it is first used.
    for tool in definitions.tools.values() {
        let schemas = [("input", Some(&tool.input)), ("output", tool.output.as_ref())];
        problems.extend(schemas.into_iter().filter_map(|(kind, schema)| {
            Some(format!("the {kind} schema of the tool `{}` is unusable: {}", tool.name, schema?.flaw()?))
        }));
    }
    problems.extend(definitions.problems);
    problems.extend(description.settings.iter().filter_map(settings::flaw));
    match Prefixes::new(&description.uri_prefixes, ["/"].into_iter()) {
        Ok(prefixes) => problems.extend(
            description.templates.iter().filter_map(|it| definitions::template(it.clone(), &prefixes).err()),
        ),
        Err(why) => problems.push(why),
    }
    Ok(Inspection { description, problems })
}
