//! `corral audit`: the audit log as a table.

mod summary;

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use clap::Args;

use super::output::write;
use crate::audit::{self, Event, Follower, Verdict};
use crate::home::Home;
use crate::text;

#[derive(Args)]
pub struct Options {
    /// Only this plugin; here and below, * is a wildcard
    #[arg(long)]
    plugin: Option<String>,
    /// Only this tool, prompt or URI
    #[arg(long)]
    name: Option<String>,
    /// Only this MCP method, such as tools/call
    #[arg(long)]
    method: Option<String>,
    /// Only this user
    #[arg(long)]
    user: Option<String>,
    /// Only this client
    #[arg(long)]
    client: Option<String>,
    /// Only requests that ended so
    #[arg(long)]
    result: Option<Verdict>,
    /// Only the last 2h, say, or from a UTC time such as 2027-01-31T09:00:00
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<String>,
    /// How many of the latest events to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50, conflicts_with = "summary")]
    last: usize,
    /// Keep showing events as they happen
    #[arg(long, short, conflicts_with = "summary")]
    follow: bool,
    /// Show each plugin's calls, denials, latency and fuel
    #[arg(long)]
    summary: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

/// In the log's own form, in which times compare as text.
fn parse_since(typed: &str) -> Result<String, &'static str> {
    let ago = humantime::parse_duration(typed).ok().and_then(|ago| SystemTime::now().checked_sub(ago));
    let at = || {
        [typed.to_owned(), format!("{typed}T00:00:00")]
            .iter()
            .find_map(|time| humantime::parse_rfc3339_weak(time).ok())
    };
    let time = ago
        .or_else(at)
        .ok_or("write a length of time such as 2h, or a UTC time such as 2027-01-31T09:00:00")?;
    Ok(humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string())
}

impl Options {
    fn wants(&self, event: &Event<'_>) -> bool {
        let fits = |pattern: &Option<String>, value: Option<&str>| {
            pattern
                .as_ref()
                .is_none_or(|pattern| value.is_some_and(|value| text::wildcard_matches(pattern, value)))
        };
        fits(&self.plugin, event.plugin.as_deref())
            && fits(&self.name, event.name.as_deref())
            && fits(&self.method, Some(&event.method))
            && fits(&self.user, Some(&event.user_id))
            && fits(&self.client, Some(&event.client_id))
            && self.result.is_none_or(|result| result == event.result)
            && self.since.as_ref().is_none_or(|since| event.time >= *since)
    }

    fn read(&self, file: &mut File, mut on_event: impl FnMut(Event<'_>, &[u8])) -> Result<()> {
        let damaged = audit::read_events(file, |event, line| {
            if self.wants(&event) {
                on_event(event, line);
            }
        })?;
        if damaged > 0 {
            eprintln!("warning: {damaged} damaged lines of the audit log are left out");
        }
        Ok(())
    }

    fn show(&self, event: &Event<'_>, line: &[u8]) -> String {
        if self.json {
            return text::printable_json(String::from_utf8_lossy(line).trim_end().to_owned()) + "\n";
        }
        let result = event.result.name();
        let what = format!("{} {}", event.method, event.name.as_deref().unwrap_or_default());
        let time = event.time.replace('T', " ");
        let (time, plugin) = (time.get(..19).unwrap_or(&time), event.plugin.as_deref().unwrap_or("-"));
        let client = text::clipped(&event.client_id, 17);
        let duration = format!("{:.1}", event.duration_ms);
        let mut shown = row([time, &event.user_id, &client, plugin, result, &duration, &what]);
        let mut notes: Vec<_> = event
            .approved_by
            .iter()
            .filter(|_| event.result != Verdict::Asked)
            .map(|user| format!("approved by {user}"))
            .collect();
        if let [first, rest @ ..] = &event.targets[..] {
            let more = rest.len() as u64 + event.more_targets;
            notes.push(if more == 0 { first.clone() } else { format!("{first}, and {more} more") });
        }
        for denial in &event.denials {
            notes.push(denial.what.clone());
            notes.extend(denial.allow.iter().map(|line| format!("to allow it, write under {line}")));
        }
        notes.extend(
            event.reason.iter().filter(|_| event.denials.is_empty()).map(|reason| reason.replace('_', " ")),
        );
        for note in notes {
            _ = writeln!(shown, "{:21}{}", "", text::one_line(&note));
        }
        shown
    }
}

fn row(cells: [&str; 7]) -> String {
    let [time, user, client, plugin, result, ms, what] = cells.map(text::one_line);
    format!("{time:19}  {user:8}  {client:18}  {plugin:10}  {result:7}  {ms:>8}  {}\n", what.trim_end())
}

pub fn run(options: &Options, home: &Home) -> Result<()> {
    let mut files = audit::files(&home.state)
        .with_context(|| format!("cannot read the audit log in {}", home.state.display()))?;
    if options.summary {
        return summary::summarize(options, files);
    }
    let mut shown = VecDeque::new();
    for file in &mut files {
        let (room, mut older) = (options.last - shown.len(), VecDeque::new());
        options.read(file, |_, line| {
            older.push_back(line.to_vec());
            older.drain(..older.len().saturating_sub(room));
        })?;
        older.append(&mut shown);
        shown = older;
        if shown.len() == options.last {
            break;
        }
    }
    if shown.is_empty() && !options.follow {
        eprintln!("No events in the audit log in {} match.", home.state.display());
        return Ok(());
    }
    let mut text = if options.json {
        String::new()
    } else {
        row(["TIME (UTC)", "USER", "CLIENT", "PLUGIN", "RESULT", "MS", "REQUEST"])
    };
    for line in shown {
        text += &options.show(&serde_json::from_slice(&line)?, &line);
    }
    let mut follower = Follower { folder: home.state.clone(), current: files.into_iter().next() };
    while write(std::mem::take(&mut text).as_bytes())? && options.follow {
        std::thread::sleep(Duration::from_millis(200));
        follower
            .read_new(|event, line| text.extend(options.wants(&event).then(|| options.show(&event, line))))?;
    }
    Ok(())
}
