//! A plugin, and the change to one, laid out for the person who must decide. A plugin's own words
//! are escaped and always indented, so they cannot pass for Corral's.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use serde_json::Value;
use textwrap::{Options, WordSplitter};

use super::candidate::Candidate;
use crate::cli::render::signature;
use crate::config::{Difference, Grant, Pin};
use crate::contract::{PermissionKind, PermissionRequest};
use crate::source::Source;
use crate::text;

const WIDEST: usize = 80;

/// The start of an import's name, and what it lets a plugin try.
const REACH: [(&str, &str); 6] = [
    ("wasi:filesystem/", "files"),
    ("wasi:http/", "HTTP"),
    ("wasi:sockets/", "sockets"),
    ("wasi:keyvalue/", "store"),
    ("wasi:cli/environment", "environment"),
    ("wasi:config/", "settings"),
];

/// A paragraph after `lead`, with later lines under its first word.
pub fn wrapped(lead: &str, words: &str) -> String {
    let columns = console::Term::stdout().size_checked().map_or(WIDEST, |(_, columns)| columns.into());
    let indent = " ".repeat(lead.len());
    let options = Options::new(columns.clamp(40, WIDEST)).initial_indent(lead).subsequent_indent(&indent);
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    textwrap::fill(&text::one_line(&words), options.word_splitter(WordSplitter::NoHyphenation)) + "\n"
}

fn field(label: &str, value: &str) -> String {
    wrapped(&format!("{label:9}"), value)
}

/// Descriptions are shown whole: the model reads all of one, and an instruction can hide at its end.
fn section<'a>(title: &str, items: impl Iterator<Item = (String, Option<&'a str>)>) -> String {
    let item = |(name, about): (String, Option<&str>)| {
        wrapped("  ", &name)
            + &about.filter(|it| !it.trim().is_empty()).map(|it| wrapped("      ", it)).unwrap_or_default()
    };
    let body: String = items.map(item).collect();
    if body.is_empty() { body } else { format!("\n{title}\n{body}") }
}

pub fn plugin(candidate: &Candidate) -> String {
    let description = &candidate.found.description;
    let tools = description.tools.iter().map(|tool| {
        let schema: Value = serde_json::from_str(&tool.input_schema).unwrap_or_default();
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let arguments = schema["properties"].as_object().into_iter().flatten();
        let name = signature(&tool.name, arguments.map(|(name, _)| (name.as_str(), is_required(name))));
        (
            if tool.hints.read_only == Some(true) { name + " [read-only]" } else { name },
            tool.description.as_deref(),
        )
    });
    let prefixes = description.uri_prefixes.iter().map(|prefix| (format!("everything under {prefix}"), None));
    let templates =
        description.templates.iter().map(|it| (it.uri_template.clone(), it.description.as_deref()));
    let prompts = description.prompts.iter().map(|prompt| {
        let arguments = prompt.arguments.iter().map(|it| (it.name.as_str(), it.required));
        (signature(&prompt.name, arguments), prompt.description.as_deref())
    });
    let settings = description.settings.iter().map(|it| {
        (
            format!("{}{}", it.name, if it.required { " [required]" } else { "" }),
            Some(it.description.as_str()),
        )
    });
    let title = match description.name.as_str() {
        "" => "a plain component, whose functions become tools".into(),
        name => format!("{name} {}", description.version),
    };
    let asks = Some(requests("It asks to", description.permissions.iter())).filter(|asks| !asks.is_empty());
    [
        field("Plugin", &title),
        description.summary.as_ref().map(|summary| field("", summary)).unwrap_or_default(),
        facts(candidate),
        section("Tools", tools),
        section("Resources", prefixes.chain(templates)),
        section("Prompts", prompts),
        section("Settings", settings),
        problems(candidate),
        asks.unwrap_or("\nIt asks for no permissions.\n".into()),
    ]
    .concat()
}

fn facts(candidate: &Candidate) -> String {
    let imports = &candidate.found.imports;
    let reach = REACH.iter().filter(|(start, _)| imports.iter().any(|name| name.starts_with(start)));
    let reach = match reach.map(|(_, what)| *what).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "its code uses nothing that can be granted".into(),
        some => format!("its code can use {some}, as far as you grant that"),
    };
    let packages: BTreeSet<_> = imports.iter().filter_map(|name| Some(name.split_once('/')?.0)).collect();
    [
        field("Source", &format!("{} ({})", candidate.source, ByteSize(candidate.size))),
        field("Digest", &format!("sha256:{}", candidate.found.digest)),
        field("Signer", &signer(candidate)),
        field("Imports", &text::listed(packages)),
        field("Reach", &reach),
    ]
    .concat()
}

fn signer(candidate: &Candidate) -> String {
    match (&candidate.signer, candidate.strangers.first()) {
        (Some(signer), _) => format!("{signer}, verified"),
        _ if matches!(candidate.source, Source::Bundled(_)) => "none needed; it ships inside Corral".into(),
        (_, Some(stranger)) => {
            format!(
                "not verified. It is signed by {stranger}; if you expect that, say so with --identity and --issuer"
            )
        }
        _ if candidate.signatures > 0 => {
            "not verified. It has a signature; name its signer with --key".into()
        }
        _ => "none; no signature was found".into(),
    }
}

fn problems(candidate: &Candidate) -> String {
    section("Faults", candidate.found.problems.iter().map(|problem| (problem.clone(), None)))
}

pub fn requests<'a>(title: &str, requests: impl Iterator<Item = &'a PermissionRequest>) -> String {
    section(title, requests.map(|request| (action(&request.into()), Some(request.reason.as_str()))))
}

/// What a grant lets a plugin do, to follow "Let it".
pub fn action(grant: &Grant) -> String {
    let target = match grant.target.as_deref() {
        Some(any)
            if grant.is_network()
                && any.rsplit("://").next().is_some_and(|host| host.split(':').next() == Some("*")) =>
        {
            format!("ANY host ({any})")
        }
        Some(name) if grant.kind == PermissionKind::Env => format!("the variable {name}"),
        Some(target) => target.to_owned(),
        None if grant.kind == PermissionKind::Env => "a variable that you choose".into(),
        None => format!("a {} that you choose", grant.noun()),
    };
    match grant.kind {
        PermissionKind::Read => format!("read the files in {target}"),
        PermissionKind::Write => format!("read and change the files in {target}"),
        PermissionKind::Net => format!("send HTTP requests to {target}"),
        PermissionKind::Tcp => format!("open raw connections to {target}"),
        PermissionKind::Env => format!("see {target}"),
        PermissionKind::Store => "keep data of its own between calls".into(),
        PermissionKind::Secret => format!("use a secret ({})", grant.target.as_deref().unwrap_or("unnamed")),
        PermissionKind::Sampling => "put questions to your client's model".into(),
        PermissionKind::Roots => "learn which folders your client has open".into(),
        PermissionKind::Dynamic => "change its tools and prompts, which the lock then cannot pin".into(),
    }
}

pub fn change(name: &str, old: &Pin, new: &Pin, candidate: &Candidate) -> String {
    let was = [
        (old.source != new.source).then(|| old.source.clone()),
        (old.digest != new.digest).then(|| old.digest.clone()),
        (old.signer != new.signer)
            .then(|| old.signer.as_ref().map_or("unsigned".into(), |it| format!("signed by {it}"))),
    ];
    let was: String = was.into_iter().flatten().map(|was| field("Was", &was)).collect();
    let differences: String = old.definitions.differences(&new.definitions).iter().map(difference).collect();
    let differences =
        if differences.is_empty() { "  None to what it offers or asks for.\n".into() } else { differences };
    format!(
        "{}{}{was}\nChanges\n{differences}{}",
        field("Plugin", name),
        facts(candidate),
        problems(candidate)
    )
}

fn difference(Difference { item, verb, fields }: &Difference<'_>) -> String {
    let mut shown = wrapped("  ", &format!("{item}: {verb}"));
    for (path, old, new) in fields.iter().filter(|_| *verb != "removed") {
        for (lead, value) in [("    - ", old), ("    + ", new)] {
            shown.extend(value.iter().map(|value| wrapped(lead, &format!("{path} = {value}"))));
        }
    }
    shown
}
