//! `corral test`: running an author's cases in the real sandbox.

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use rmcp::model::{CallToolResult, ContentBlock, InputResponses, JsonObject, ResourceContents};
use tempfile::TempDir;

use super::cases::{Action, Case, CaseFile, FolderGrant};
use super::expect::{Got, mismatches};
use super::{Project, Workshop};
use crate::config::{Config, Folder, PluginConfig, parse_toml, to_json};
use crate::contract::InputKind;
use crate::error::{Error, ErrorKind};
use crate::gate::{Caller, Gate, Outcome, Request};
use crate::home::Home;
use crate::source::Source;

/// Where the plugin sees a case's files.
const FOLDER: &str = "/work";

/// How one case went.
#[derive(Default)]
pub struct Report {
    pub name: String,
    /// Empty if it passed.
    pub faults: Vec<String>,
    pub printed: String,
    pub fuel: u64,
    pub memory: u64,
}

pub struct Suite {
    file: CaseFile,
    plugin: PluginConfig,
    /// Holds the store, which the cases share.
    state: TempDir,
}

impl Suite {
    /// Reads the project's cases, and keeps those whose name has `filter` in it.
    pub fn read(project: &Project, filter: &str) -> Result<Self> {
        let path = project.folder.join("tests.toml");
        let mut file: CaseFile = parse_toml(&path)?;
        for case in &file.case {
            case.action()?;
            for name in case.files.keys().chain(case.expect.files.keys()) {
                let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
                ensure!(
                    is_inside,
                    "the case {:?} names the file {name:?}; write a path inside {FOLDER}, such as \"a/b.txt\"",
                    case.name
                );
            }
        }
        ensure!(!file.case.is_empty(), "{} has no [[case]]", path.display());
        file.case.retain(|case| case.name.contains(filter));
        ensure!(!file.case.is_empty(), "no case in {} has {filter:?} in its name", path.display());
        let mut plugin = PluginConfig::new(
            &project.name,
            Source::Path(project.component()),
            file.limits.over(Default::default()),
        );
        plugin.prefix.clear();
        let allow = &mut plugin.allow;
        (allow.store, allow.sampling, allow.roots, allow.dynamic) = (true, true, true, true);
        // Canned replies answer every request, so nothing leaves the machine.
        allow.hosts = ["*:*", "http://*:*"]
            .into_iter()
            .filter_map(|any| any.parse::<crate::config::HostPattern>().ok())
            .map(Into::into)
            .collect();
        Ok(Self { file, plugin, state: tempfile::tempdir()? })
    }

    /// Runs the cases in order.
    pub async fn run(
        &self,
        workshop: &Workshop,
        mut on_report: impl FnMut(Report) -> Result<()>,
    ) -> Result<()> {
        for case in &self.file.case {
            on_report(
                self.run_case(case, workshop).await.with_context(|| format!("the case {:?}", case.name))?,
            )?;
        }
        Ok(())
    }

    async fn run_case(&self, case: &Case, workshop: &Workshop) -> Result<Report> {
        let folder = tempfile::tempdir()?;
        super::kit::write(
            folder.path(),
            &case.files.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes().into())).collect(),
        )?;
        let gate = self.gate(case, folder.path(), workshop)?;
        let mut report = Report { name: case.name.clone(), ..Report::default() };
        let can_answer = vec![InputKind::Form, InputKind::Url, InputKind::Sampling, InputKind::Roots];
        let caller = Caller {
            can_answer,
            can_sample_with_tools: true,
            ..Caller::local("corral-test", env!("CARGO_PKG_VERSION"))
        };
        let mut request = Request::new(caller.clone());
        let got = loop {
            let outcome = round(&gate, &request, case.action()?, object(&case.arguments)).await;
            {
                let record = request.activity.record();
                (report.fuel, report.memory) = (report.fuel + record.fuel, report.memory.max(record.memory));
                report.printed.clone_from(&record.printed);
            }
            let questions = match outcome {
                Ok(Outcome::Ask(questions)) => questions,
                Ok(Outcome::Done(got)) => break got,
                Err(error) => break Got { is_error: true, text: error.message, ..Got::default() },
            };
            let answers: InputResponses = object(&case.answers).into_iter().collect();
            if let Some(key) = questions.requests.keys().find(|key| !answers.contains_key(*key)) {
                report.faults.push(format!("it asks the question {key:?}, which `answers` does not have"));
                return Ok(report);
            }
            request = request.answering(questions.state, answers);
        };
        report.faults = mismatches(&case.expect, &got, folder.path());
        for link in &got.links {
            if !is_offered(&gate, &Request::new(caller.clone()), link).await? {
                report
                    .faults
                    .push(format!("it links to {link}, which it neither lists nor has a template for"));
            }
        }
        Ok(report)
    }

    fn gate(&self, case: &Case, folder: &Path, workshop: &Workshop) -> Result<Gate> {
        let mut plugin = self.plugin.clone();
        plugin.settings = object(&self.file.settings).into_iter().chain(object(&case.settings)).collect();
        let granted = Folder {
            path: folder.to_owned(),
            guest_path: FOLDER.into(),
            writable: case.folder == FolderGrant::Write,
        };
        plugin.allow.folders.extend((case.folder != FolderGrant::None).then_some(granted));
        let mut config = Config { canned: Some(case.http.clone()), ..Config::default() };
        config.audit.enabled = false;
        config.memory_budget = config.memory_budget.max(plugin.limits.memory * 2);
        config.add(plugin)?;
        let home = Home { cache: workshop.home.cache.clone(), ..Home::under(self.state.path()) };
        Gate::new(config, &home, workshop.compiler.clone())
    }
}

fn object(table: &toml::Table) -> JsonObject {
    table.iter().map(|(key, value)| (key.clone(), to_json(value.clone()))).collect()
}

async fn round(
    gate: &Gate,
    request: &Request,
    action: Action<'_>,
    arguments: JsonObject,
) -> Result<Outcome<Got>, Error> {
    let of_blocks = |blocks| got(CallToolResult::success(blocks));
    Ok(match action {
        Action::Call(tool) => gate.call_tool(request, &tool.replace('.', "_"), arguments).await?.map(got),
        Action::Read(uri) => gate
            .read_resource(request, uri)
            .await?
            .map(|read| of_blocks(read.contents.into_iter().map(ContentBlock::resource).collect())),
        Action::Prompt(name) => {
            let filled = gate.get_prompt(request, &name.replace('.', "_"), arguments).await?;
            filled
                .map(|prompt| of_blocks(prompt.messages.into_iter().map(|message| message.content).collect()))
        }
    })
}

fn got(result: CallToolResult) -> Got {
    let (mut texts, mut links) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(block) => texts.push(block.text),
            ContentBlock::ResourceLink(link) => links.push(link.uri),
            ContentBlock::Resource(embedded) => {
                if let ResourceContents::TextResourceContents { text, .. } = embedded.resource {
                    texts.push(text);
                }
            }
            _ => {}
        }
    }
    Got {
        is_error: result.is_error == Some(true),
        text: texts.join("\n"),
        structured: result.structured_content,
        links,
    }
}

/// Whether a client could follow a link. It fetches web pages by itself.
async fn is_offered(gate: &Gate, request: &Request, uri: &str) -> Result<bool, Error> {
    if uri.starts_with("https://") || gate.has_template_for(uri).await {
        return Ok(true);
    }
    let mut cursor = None;
    for _ in 0..1000 {
        let page = gate.list_resources(request, cursor.as_deref()).await?;
        let is_listed = page.resources.iter().any(|resource| resource.uri == uri);
        cursor = page.next_cursor;
        if is_listed || cursor.is_none() {
            return Ok(is_listed);
        }
    }
    Err(Error::new(ErrorKind::Failed, "its list of resources does not end"))
}
