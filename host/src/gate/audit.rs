//! The audit event of one request. It is written when it is dropped, so a cancelled request has one too.

use std::borrow::Cow;
use std::time::{Instant, SystemTime};

use rmcp::model::{ContentBlock, ResourceContents};
use serde_json::Value;

use super::Gate;
use super::admission::{Outcome, Questions};
use super::request::Request;
use crate::audit::{self, Event, Log, Refusal, Verdict};
use crate::catalog::Plugin;
use crate::error::{Error, ErrorKind};
use crate::telemetry::{Metrics, Span};
use crate::{sha256, text};

const MOST_RESOURCES: usize = 500;

pub struct Draft<'a> {
    log: Option<&'a Log>,
    metrics: Option<&'a Metrics>,
    span: Option<Span>,
    request: &'a Request,
    method: &'static str,
    start: Instant,
    event: Event<'a>,
}

impl Gate {
    /// Fails while the log cannot be written: nothing runs unrecorded.
    pub(super) fn begin<'a>(
        &'a self,
        request: &'a Request,
        method: &'static str,
        name: Option<&'a str>,
    ) -> Result<Draft<'a>, Error> {
        if self.log.as_ref().is_some_and(|log| !log.has_room()) {
            return Err(Error::failed(
                "Corral cannot write its audit log, and takes no requests until it can. Tell the user.",
            ));
        }
        let event = Event {
            version: audit::VERSION,
            time: String::new(),
            client_id: Cow::from(&request.caller.client),
            client_version: Cow::from(&request.caller.client_version),
            user_id: Cow::from(&*request.caller.identity.user),
            plugin: None,
            method: method.into(),
            name: name.map(|name| text::clipped(name, 2048)),
            arguments_hash: None,
            arguments: None,
            approved_by: None,
            targets: Vec::new(),
            more_targets: 0,
            resources: Vec::new(),
            denials: Vec::new(),
            result: Verdict::Error,
            reason: Some("cancelled".into()),
            duration_ms: 0.0,
            fuel: 0,
        };
        let span = self.traces.as_ref().map(|traces| traces.start(method, &request.trace));
        if span.is_some() {
            request.activity.record().span.clone_from(&span);
        }
        Ok(Draft {
            log: self.log.as_deref(),
            metrics: self.metrics.get(),
            span,
            method,
            request,
            start: Instant::now(),
            event,
        })
    }

    /// Waits for `answers`, and records it if they never come: no later round would.
    pub(crate) async fn await_answers<T>(
        &self,
        request: &Request,
        questions: &Questions,
        answers: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let (subject, waiting) = (
            &questions.subject,
            Request { trace: request.trace.clone(), ..Request::new(request.caller.clone()) },
        );
        let mut event = self.begin(&waiting, subject.method, Some(&subject.name))?;
        event.event.plugin = Some(subject.plugin.clone());
        let answers = answers.await;
        if answers.is_ok() {
            (event.log, event.metrics) = (None, None);
        }
        event.end(answers)
    }

    /// Records that a client has introduced itself with `method`.
    pub(crate) fn greet(&self, request: &Request, method: &'static str) -> Result<(), Error> {
        self.begin(request, method, None)?.end(Ok(()))
    }
}

impl Draft<'_> {
    pub fn plugin(&mut self, plugin: &Plugin) {
        self.event.plugin = Some(plugin.name().to_owned());
    }

    /// Records the hash of `json`, and returns it.
    pub fn hash_arguments(&mut self, json: &str) -> String {
        self.event.arguments_hash.insert(sha256::of(json.as_bytes())).clone()
    }

    pub fn show_arguments(&mut self, arguments: &Value) {
        let shown = |(name, value): (&String, &Value)| {
            let value = value.as_str().map_or_else(|| value.to_string().into(), Cow::from);
            (text::clipped(name, 100).into_owned(), Value::from(text::clipped(&value, 1024)))
        };
        self.event.arguments =
            Some(arguments.as_object().into_iter().flatten().take(64).map(shown).collect());
    }

    pub fn approved(&mut self) {
        self.event.approved_by = Some(self.event.user_id.clone());
    }

    pub fn refused(&mut self, what: String) {
        self.event.denials.push(Refusal { what, allow: None });
    }

    pub fn resources<'u>(&mut self, uris: impl Iterator<Item = &'u str>) {
        let uris = uris.take(MOST_RESOURCES - self.event.resources.len());
        self.event.resources.extend(uris.map(|uri| text::clipped(uri, 512).into_owned()));
    }

    pub fn resources_in<'b>(&mut self, blocks: impl Iterator<Item = &'b ContentBlock>) {
        self.resources(blocks.filter_map(|block| match block {
            ContentBlock::ResourceLink(link) => Some(link.uri.as_str()),
            ContentBlock::Resource(embedded) => uri_of(&embedded.resource),
            _ => None,
        }));
    }

    pub fn end<T>(mut self, result: Result<T, Error>) -> Result<T, Error> {
        self.conclude(result.as_ref().err().map(|error| error.kind));
        result
    }

    pub fn end_round<T>(
        mut self,
        result: Result<Outcome<T>, Error>,
        failure: impl FnOnce(&T) -> Option<ErrorKind>,
    ) -> Result<Outcome<T>, Error> {
        match &result {
            Ok(Outcome::Ask(_)) => (self.event.result, self.event.reason) = (Verdict::Asked, None),
            Ok(Outcome::Done(done)) => self.conclude(failure(done)),
            Err(error) => self.conclude(Some(error.kind)),
        }
        result
    }

    fn conclude(&mut self, failure: Option<ErrorKind>) {
        let (result, reason) = match failure {
            None => (Verdict::Success, None),
            Some(ErrorKind::Timeout) => (Verdict::Timeout, None),
            Some(ErrorKind::Denied) => (Verdict::Denied, None),
            Some(ErrorKind::Limit) => (Verdict::Denied, Some("limit")),
            Some(ErrorKind::NotFound) => (Verdict::Error, Some("not_found")),
            Some(ErrorKind::InvalidArgument) => (Verdict::Error, Some("invalid_argument")),
            Some(ErrorKind::InvalidState) => (Verdict::Denied, Some("invalid_state")),
            Some(ErrorKind::MissingCapability(_)) => (Verdict::Error, Some("missing_capability")),
            Some(ErrorKind::Failed) => (Verdict::Error, Some("failed")),
        };
        (self.event.result, self.event.reason) = (result, reason.map(Cow::from));
    }
}

pub fn uri_of(contents: &ResourceContents) -> Option<&str> {
    match contents {
        ResourceContents::TextResourceContents { uri, .. }
        | ResourceContents::BlobResourceContents { uri, .. } => Some(uri),
        _ => None,
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.log.is_none() && self.metrics.is_none() && self.span.is_none() {
            return;
        }
        let (event, mut record) = (&mut self.event, self.request.activity.record());
        event.time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        event.duration_ms = self.start.elapsed().as_micros() as f64 / 1000.0;
        event.targets = std::mem::take(&mut record.targets);
        (event.more_targets, event.fuel) = (record.more_targets, record.fuel);
        event.denials.extend(
            record.denials.iter().map(|(plugin, denial)| Refusal {
                what: denial.what.clone(),
                allow: denial.allowed_by(plugin),
            }),
        );
        record.span = None;
        self.log.inspect(|log| log.record(event));
        // Any other name is whatever the client made up.
        let is_offered = event.plugin.is_some() && matches!(self.method, "tools/call" | "prompts/get");
        let name = event.name.as_deref().filter(|_| is_offered);
        self.metrics.inspect(|metrics| metrics.record(self.method, name, event, self.start.elapsed()));
        self.span.take().inspect(|span| span.end(name, event));
    }
}
