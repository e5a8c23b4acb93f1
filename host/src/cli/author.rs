//! The commands for plugin authors.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Subcommand;

use super::Exit;
use super::output::write;
use crate::author::{self, Language, Project, Report, Review, Suite, Workshop};
use crate::config::{Limits, PluginConfig};
use crate::home::Home;
use crate::runtime::Compiler;
use crate::source::Source;
use crate::text;

#[derive(Subcommand)]
pub enum Command {
    /// Start a plugin in a new folder
    New {
        /// Its language
        #[arg(long)]
        lang: Language,
        /// The folder, which also names the plugin
        dir: PathBuf,
    },
    /// Build a plugin, installing its language's tools if need be
    Build {
        /// The plugin's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Build again after every change; a running server reloads it
        #[arg(long)]
        watch: bool,
    },
    /// Build a plugin, and run the cases in its tests.toml
    Test {
        /// The plugin's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Run only the cases that have this in their name
        #[arg(long, value_name = "TEXT")]
        only: Option<String>,
        /// Test the component as it was last built
        #[arg(long)]
        no_build: bool,
    },
    /// Review a plugin's design
    Check {
        /// A plugin's folder, a .wasm file or a bundled name
        #[arg(default_value = ".")]
        source: String,
        /// Fail on advice too
        #[arg(long)]
        strict: bool,
        /// Print the review as JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command) -> Result<Exit> {
    let workshop = Workshop { home: Home::from_env()?, compiler: Compiler::this_program()? };
    super::run_to_end(async {
        match command {
            Command::New { lang, dir } => new(&dir, lang),
            Command::Build { dir, watch: true } => author::watch(&Project::find(&dir)?, &workshop).await,
            Command::Build { dir, watch: false } => {
                author::build(&Project::find(&dir)?, &workshop).await.map(|()| Exit::Success)
            }
            Command::Test { dir, only, no_build } => {
                test(&Project::find(&dir)?, &only.unwrap_or_default(), no_build, &workshop).await
            }
            Command::Check { source, strict, json } => check(&source, strict, json, &workshop).await,
        }
    })
}

fn new(folder: &Path, language: Language) -> Result<Exit> {
    let name = Project::create(folder, language)?.name;
    let steps = format!(
        "Started the plugin `{name}` in {}. In that folder:\n\n  corral build    makes {name}.wasm\n  \
         corral test     runs tests.toml\n  corral check    reviews its design\n  corral serve ./{name}.wasm\n",
        folder.display(),
    );
    write(text::printable(&steps).as_bytes()).map(|_| Exit::Success)
}

fn built(project: &Project) -> Result<Source> {
    let component = project.component();
    ensure!(component.is_file(), "{} is not built yet; run `corral build`", component.display());
    Ok(Source::Path(component))
}

async fn test(project: &Project, only: &str, no_build: bool, workshop: &Workshop) -> Result<Exit> {
    let suite = Suite::read(project, only)?;
    if !no_build {
        author::build(project, workshop).await?;
    }
    built(project)?;
    let (mut passed, mut failed) = (0, 0);
    let show = |report: Report| {
        *(if report.faults.is_empty() { &mut passed } else { &mut failed }) += 1;
        write(text::printable(&render_case(&report)).as_bytes()).map(drop)
    };
    suite.run(workshop, show).await?;
    write(format!("\n{passed} passed, {failed} failed\n").as_bytes())?;
    Ok(if failed == 0 { Exit::Success } else { Exit::Failed })
}

fn render_case(Report { name, faults, printed, fuel, memory }: &Report) -> String {
    let verdict = if faults.is_empty() { "ok" } else { "FAIL" };
    let mut shown =
        format!("{verdict:4}  {name:44}  fuel {fuel:>11}  memory {:>9}\n", ByteSize(*memory).to_string());
    let output = (!faults.is_empty() && !printed.is_empty()).then(|| format!("It printed:\n{printed}"));
    shown.extend(
        faults.iter().chain(&output).flat_map(|fault| fault.lines()).map(|line| format!("      {line}\n")),
    );
    shown
}

/// The component that `typed` names, which may be a plugin's folder, and its name.
pub fn source_or_project(typed: &str) -> Result<(Source, String)> {
    if Path::new(typed).is_dir() {
        let project = Project::find(Path::new(typed))?;
        return Ok((built(&project)?, project.name));
    }
    let plugin = PluginConfig::from_source(typed, &std::env::current_dir()?, Limits::default())?;
    ensure!(
        !plugin.source.is_remote(),
        "name a plugin on this machine; to look at {typed}, use `corral inspect`"
    );
    Ok((plugin.source, plugin.name))
}

async fn check(typed: &str, strict: bool, json: bool, workshop: &Workshop) -> Result<Exit> {
    let (source, name) = source_or_project(typed)?;
    let review = author::review(source, &name, workshop).await?;
    let Review { errors, advice } = &review;
    let shown = if json {
        text::printable_json(serde_json::to_string(&review)?) + "\n"
    } else {
        let labelled =
            errors.iter().map(|error| ("error", error)).chain(advice.iter().map(|advice| ("advice", advice)));
        let lines: String =
            labelled.map(|(label, finding)| format!("{label}: {}\n", text::one_line(finding))).collect();
        format!("{lines}errors: {}, advice: {}\n", errors.len(), advice.len())
    };
    write(shown.as_bytes())?;
    Ok(if errors.is_empty() && (!strict || advice.is_empty()) { Exit::Success } else { Exit::Failed })
}
