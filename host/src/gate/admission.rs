//! What stands between a valid request and its plugin: rate limits, approval, and the state of
//! earlier rounds.

use std::collections::BTreeMap;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::InputRequests;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::audit::Draft;
use super::rates::{self, Counter};
use super::request::{Request, broke_contract};
use super::{Gate, approval, questions};
use crate::capabilities::{Access, Denial};
use crate::catalog::{Plugin, Viewer};
use crate::config::{Approve, Rate};
use crate::contract::{Answer, Context, InputRequired};
use crate::error::{Error, ErrorKind};

const MOST_ROUNDS: u32 = 16;

/// How one round of a request ends.
pub enum Outcome<T> {
    /// With its result.
    Done(T),
    /// With questions. Make the request again with [`Request::answering`].
    Ask(Questions),
}

impl<T> Outcome<T> {
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(done) => Outcome::Done(change(done)),
            Self::Ask(questions) => Outcome::Ask(questions),
        }
    }
}

/// What the client must answer before a request can go on.
pub struct Questions {
    /// By key.
    pub requests: InputRequests,
    /// Goes back with the answers, once.
    pub state: String,
    /// How long `state` is good for.
    pub lifetime: std::time::Duration,
    pub(super) subject: Box<Subject>,
}

/// What questions are about, for the audit log.
pub(crate) struct Subject {
    pub(super) plugin: String,
    pub(super) method: &'static str,
    pub(super) name: String,
}

/// What is being asked of a plugin.
pub(super) struct Terms<'a> {
    pub plugin: &'a Plugin,
    pub method: &'static str,
    pub name: &'a str,
    pub arguments: &'a Value,
    pub arguments_hash: &'a str,
    pub access: Access,
    /// The plugin's name for the tool, if it is one.
    pub tool: Option<&'a str>,
    /// Only the model's choices need approval: the user picks prompts, and the application resources.
    pub chosen_by_model: bool,
}

impl Terms<'_> {
    fn binding(&self, request: &Request) -> Vec<u8> {
        let (plugin, user) = (self.plugin, &*request.caller.identity.user);
        let parts =
            [user, plugin.name(), &plugin.runner.program.digest, self.method, self.name, self.arguments_hash];
        Value::from(parts.as_slice()).to_string().into_bytes()
    }

    fn needs_approval(&self) -> bool {
        let config = &self.plugin.config;
        let for_tool = self.tool.and_then(|tool| config.tool.get(tool)?.approve);
        self.chosen_by_model
            && match for_tool.unwrap_or(config.approve) {
                Approve::Never => false,
                Approve::Writes => !self.plugin.runner.grants.effects(self.access).is_read_only(),
                Approve::Always => true,
            }
    }

    fn rates(&self, request: &Request) -> Vec<(Counter, Rate)> {
        let config = &self.plugin.config;
        let effects = self.plugin.runner.grants.effects(self.access);
        let for_tool = self.tool.and_then(|name| Some((Some(name), config.tool.get(name)?.rates)));
        let mut limits = Vec::new();
        for (tool, rates) in [(None, config.limits.rates)].into_iter().chain(for_tool) {
            let action_rate = rates.action_rate.filter(|_| effects.changes || effects.network);
            for (key, rate) in [("rate", rates.rate), ("action_rate", action_rate)] {
                let counter = || Counter {
                    user: request.caller.identity.user.clone(),
                    plugin: config.name.clone(),
                    tool: tool.map(Into::into),
                    key,
                };
                limits.extend(rate.map(|rate| (counter(), rate)));
            }
        }
        limits
    }
}

/// What a call has gathered so far. It is sealed between rounds.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    rounds: u32,
    approved: bool,
    awaits_approval: bool,
    asked: Vec<String>,
    answers: BTreeMap<String, Value>,
    /// The plugin's own state, in base64.
    state: Option<String>,
}

impl Progress {
    pub fn context(&self, request: &Request, plugin: &Plugin) -> Context {
        Context {
            answers: self
                .answers
                .iter()
                .map(|(key, value)| Answer { key: key.clone(), value: value.to_string() })
                .collect(),
            state: self.state.as_ref().and_then(|state| BASE64_STANDARD.decode(state).ok()),
            ..request.context(plugin)
        }
    }
}

impl Gate {
    /// Done means that the plugin may run.
    pub(super) async fn admit(
        &self,
        request: &Request,
        terms: &Terms<'_>,
        event: &mut Draft<'_>,
    ) -> Result<Outcome<Progress>, Error> {
        if let Some((key, _)) = request.answers.iter().find(|(_, answer)| !answer.is_object()) {
            let key = crate::text::clipped(key, 100);
            return Err(Error::new(
                ErrorKind::InvalidState,
                format!("The answer to {key:?} in `inputResponses` is not an object."),
            ));
        }
        let mut progress = match &request.state {
            Some(sealed) => Box::pin(self.resume(request, terms, sealed, event)).await?,
            None => {
                self.count(request, terms).await?;
                // Anyone can send these, so they are for the plugin to judge, and approve nothing.
                Progress { answers: request.answers.clone(), ..Progress::default() }
            }
        };
        if progress.approved {
            event.approved();
        } else if terms.needs_approval() {
            progress.awaits_approval = true;
            let question = approval::question(request, terms)?;
            return Box::pin(self.suspend(request, terms, progress, question)).await;
        }
        Ok(Outcome::Done(progress))
    }

    async fn resume(
        &self,
        request: &Request,
        terms: &Terms<'_>,
        sealed: &str,
        event: &mut Draft<'_>,
    ) -> Result<Progress, Error> {
        let mut progress: Progress = self.sealer.open(&terms.binding(request), sealed).await?;
        if std::mem::take(&mut progress.awaits_approval) {
            progress.approved = approval::verdict(request, terms)
                .inspect_err(|_| event.refused("the user did not approve it".into()))?;
        }
        for key in std::mem::take(&mut progress.asked) {
            progress.answers.extend(request.answers.get(&key).map(|answer| (key, answer.clone())));
        }
        Ok(progress)
    }

    async fn count(&self, request: &Request, terms: &Terms<'_>) -> Result<(), Error> {
        let limits = terms.rates(request);
        if limits.is_empty() {
            return Ok(());
        }
        let counted = match self.state.shared() {
            Some(_) => Box::pin(rates::count_in(&self.state, &limits)).await?,
            None => self.rates.count(&limits, Instant::now()),
        };
        counted.map_err(|((counter, rate), wait)| {
            let raised = Rate { calls: rate.calls * 2, ..*rate };
            let mut denial = Denial::limit(counter.key, rate, format_args!("\"{raised}\""));
            if let (Some(tool), Some((table, _))) = (&counter.tool, &mut denial.fix) {
                *table = format!("tool.{}.limits", toml::Value::from(tool.as_str()));
            }
            let message = format!(
                "Not run: {}. Try again in {}.",
                denial.what,
                humantime::format_duration(std::time::Duration::from_secs(wait.as_secs() + 1))
            );
            request.activity.deny(terms.plugin.name(), denial);
            Error::new(ErrorKind::Limit, message)
        })
    }

    /// Ends a round with the plugin's own questions.
    pub(super) async fn ask<T>(
        &self,
        request: &Request,
        terms: &Terms<'_>,
        mut progress: Progress,
        asked: InputRequired,
    ) -> Result<Outcome<T>, Error> {
        let requests = questions::convert(request, terms.plugin, asked.questions)?;
        progress.answers.retain(|key, _| !requests.contains_key(key));
        progress.asked = requests.keys().cloned().collect();
        progress.state = asked.state.map(|state| BASE64_STANDARD.encode(state));
        self.suspend(request, terms, progress, requests).await
    }

    async fn suspend<T>(
        &self,
        request: &Request,
        terms: &Terms<'_>,
        mut progress: Progress,
        requests: InputRequests,
    ) -> Result<Outcome<T>, Error> {
        progress.rounds += 1;
        if progress.rounds > MOST_ROUNDS {
            return Err(broke_contract(
                terms.plugin,
                format!("it still has questions after {MOST_ROUNDS} rounds"),
            ));
        }
        let lifetime = terms.plugin.config.limits.answer_timeout;
        let state = self.sealer.seal(&terms.binding(request), &progress, lifetime).await?;
        let (requests, state) = request.within_limit(terms.plugin, (requests, state))?;
        let subject =
            Subject { plugin: terms.plugin.name().into(), method: terms.method, name: terms.name.into() };
        Ok(Outcome::Ask(Questions { requests, state, lifetime, subject: Box::new(subject) }))
    }
}
