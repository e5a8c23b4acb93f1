//! The bundled `time` plugin.

mod parse;
mod zones;

use corral_sdk::{PermissionKind, PermissionRequest, Result, plugin, tool};
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::Serialize;

plugin! {
    name = "time",
    title = "Time",
    tools = [now, convert],
    permissions = [
        PermissionRequest::new(PermissionKind::Env, "To use your time zone when none is named.")
            .with_target("TZ"),
    ],
}

/// An instant, as the clocks of one zone show it.
#[derive(Serialize, JsonSchema)]
struct Moment {
    /// The date, time and UTC offset, in RFC 3339 form.
    datetime: String,
    timezone: String,
    /// Such as CEST.
    abbreviation: String,
    weekday: String,
    /// Whether daylight saving time is in force.
    is_dst: bool,
    /// Seconds since 1970-01-01T00:00:00Z.
    unix: i64,
}

impl From<&ZonedDateTime> for Moment {
    fn from(time: &ZonedDateTime) -> Self {
        let zone = time.time_zone();
        let rules = zone.to_offset_info(time.timestamp());
        Self {
            datetime: time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
            timezone: zone.iana_name().unwrap_or(rules.abbreviation()).to_owned(),
            abbreviation: rules.abbreviation().to_owned(),
            weekday: time.strftime("%A").to_string(),
            is_dst: rules.dst().is_dst(),
            unix: time.timestamp().as_second(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Conversion {
    from: Moment,
    to: Moment,
    /// How many hours the target's clocks are ahead. Negative when they are behind.
    hours_ahead: f64,
    /// Present when a clock change skips or repeats the given time.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// Get the current date and time.
#[tool(title = "Current time", read_only, open_world = false)]
fn now(
    /// An IANA name such as Europe/Berlin, or an offset such as +05:30.
    /// Omit it for the user's zone, or UTC when that is unknown.
    timezone: Option<String>,
) -> Result<Moment> {
    let zone = zones::named_or_local(timezone.as_deref())?;
    Ok(Moment::from(&ZonedDateTime::new(Timestamp::now(), zone)))
}

/// Convert a time from one zone to another, by the rules in force on its date.
#[tool(title = "Convert a time", read_only, open_world = false)]
fn convert(
    /// Such as 14:30 or 2:30pm (today), 2026-03-08 14:30, or 2026-03-08T14:30:00Z.
    time: &str,
    /// The zone that the time is in: an IANA name such as America/New_York, or an offset such as
    /// +05:30. Omit it for the time's own offset, else the user's zone, else UTC.
    from: Option<String>,
    /// The zone to convert to. Omit it for the user's zone, or UTC when that is unknown.
    to: Option<String>,
) -> Result<Conversion> {
    let from = from.as_deref().map(zones::named).transpose()?;
    let (source, note) = parse::moment(time.trim(), from, Timestamp::now())?;
    let target = source.with_time_zone(zones::named_or_local(to.as_deref())?);
    let seconds_ahead = target.offset().seconds() - source.offset().seconds();
    Ok(Conversion {
        from: Moment::from(&source),
        to: Moment::from(&target),
        hours_ahead: f64::from(seconds_ahead) / 3600.0,
        note,
    })
}
