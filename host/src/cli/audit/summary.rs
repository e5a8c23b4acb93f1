//! `corral audit --summary`.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::Result;

use super::Options;
use crate::audit::Verdict;
use crate::cli::output::write;
use crate::text;

#[derive(Default)]
struct Totals {
    durations: Vec<f64>,
    denied: u64,
    errors: u64,
    timeouts: u64,
    fuel: u64,
}

pub fn summarize(options: &Options, files: Vec<File>) -> Result<()> {
    let mut plugins = BTreeMap::<String, Totals>::new();
    for mut file in files {
        options.read(&mut file, |event, _| {
            let Some(plugin) = event.plugin else { return };
            let totals = plugins.entry(plugin).or_default();
            totals.fuel = totals.fuel.saturating_add(event.fuel);
            // A call that asks has a later event for its end.
            totals.durations.extend((event.result != Verdict::Asked).then_some(event.duration_ms));
            totals.denied += u64::from(event.result == Verdict::Denied);
            totals.errors += u64::from(event.result == Verdict::Error);
            totals.timeouts += u64::from(event.result == Verdict::Timeout);
        })?;
    }
    let row = |cells: [&dyn std::fmt::Display; 8]| {
        let [plugin, calls, denied, errors, timeouts, median, p99, fuel] = cells;
        format!(
            "{plugin:14}  {calls:>7}  {denied:>6}  {errors:>6}  {timeouts:>8}  {median:>9}  {p99:>8}  {fuel:>13}\n"
        )
    };
    let mut text = String::new();
    if !options.json {
        text +=
            &row([&"PLUGIN", &"CALLS", &"DENIED", &"ERRORS", &"TIMEOUTS", &"MEDIAN MS", &"P99 MS", &"FUEL"]);
    }
    for (plugin, Totals { mut durations, denied, errors, timeouts, fuel }) in plugins {
        durations.sort_by(f64::total_cmp);
        let calls = durations.len();
        let [median, p99] = [50, 99].map(|percent| {
            durations.get((calls * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
        });
        text += &if options.json {
            let totals = serde_json::json!({
                "plugin": plugin, "calls": calls, "denied": denied, "errors": errors, "timeouts": timeouts,
                "median_ms": median, "p99_ms": p99, "fuel": fuel,
            });
            format!("{totals}\n")
        } else {
            row([
                &text::one_line(&plugin),
                &calls,
                &denied,
                &errors,
                &timeouts,
                &format!("{median:.2}"),
                &format!("{p99:.2}"),
                &fuel,
            ])
        };
    }
    write(text.as_bytes()).map(drop)
}
