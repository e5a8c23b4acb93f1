//! Progress, logs, change notices, cache hints and completion.

use corral_sdk::{
    CacheHint, CompletionRequest, ListKind, LogLevel, ResourceDefinition, ResourcePage, completion, json,
    list_changed, log, log_as, progress, prompt, resource, resource_list, resource_updated, tool,
};

use crate::deeds::record;

/// Report each of these amounts as progress.
#[tool(read_only, open_world = false)]
fn count(steps: Vec<f64>) -> &'static str {
    for step in &steps {
        progress(*step, steps.last().copied(), Some(&format!("step {step}")));
    }
    "counted"
}

/// Log at every level, so many times.
#[tool(read_only, open_world = false)]
fn chatter(#[default(1)] times: u32) -> &'static str {
    use LogLevel::{Alert, Critical, Debug, Emergency, Error, Info, Notice, Warning};
    for time in 0..times {
        for level in [Debug, Info, Notice, Warning, Error, Critical, Alert] {
            log(level, json!({ "time": time }));
        }
        log_as("siren", Emergency, "fire");
    }
    "chattered"
}

/// Say that these resources changed, whoever owns them.
#[tool(read_only, open_world = false)]
fn announce(uris: Vec<String>) -> &'static str {
    uris.iter().for_each(|uri| resource_updated(uri));
    "announced"
}

/// Say that every list changed.
#[tool(read_only, open_world = false)]
fn relist() -> &'static str {
    [ListKind::Tools, ListKind::Prompts, ListKind::Resources].into_iter().for_each(list_changed);
    "relisted"
}

/// The same for everyone, for a minute.
#[resource(uri = "asker://motto", cache = CacheHint::public(60_000))]
fn motto() -> String {
    "Ask first.".into()
}

/// Any page.
#[resource(uri = "asker://page/{name}")]
fn page(name: &str) -> String {
    format!("Page {name}")
}

#[resource_list]
fn pages() -> ResourcePage {
    let items = vec![ResourceDefinition::new("asker://page/one", "one")];
    ResourcePage { cache: Some(CacheHint::private(5_000)), ..items.into() }
}

/// Ask for an essay.
#[prompt]
fn essay(subject: String, #[default("plain")] tone: &str) -> String {
    format!("Write a {tone} essay on {subject}.")
}

/// More than one reply may hold.
#[completion(prompt = "essay", argument = "subject")]
fn subjects(typed: &str) -> Vec<String> {
    (0..250).map(|number| format!("subject {number}")).filter(|name| name.starts_with(typed)).collect()
}

/// Shows the other arguments that arrived.
#[completion(prompt = "essay", argument = "tone")]
fn tones(request: &CompletionRequest) -> Vec<String> {
    request.filled.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// Tries to write, and shows how that went.
#[completion(template = "asker://page/{name}", argument = "name")]
fn page_names(typed: &str) -> Vec<String> {
    vec![if record(typed).is_ok() { "wrote" } else { "could not write" }.into()]
}
