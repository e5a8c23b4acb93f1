//! Finds time zones in the bundled database.

use corral_sdk::{Error, Result};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{self, TimeZone};

pub fn named_or_local(name: Option<&str>) -> Result<TimeZone> {
    name.map_or_else(local, named)
}

/// The zone with this IANA name or UTC offset.
pub fn named(name: &str) -> Result<TimeZone> {
    let name = name.trim();
    // POSIX reads UTC+2 as two hours behind, which nobody who types it means.
    let offset = name.trim_start_matches("UTC").trim_start_matches("GMT");
    let zone = match offset.split_at_checked(1) {
        Some((sign @ ("+" | "-"), digits)) => {
            let one_digit_hour = digits.split(':').next().is_some_and(|hour| hour.len() == 1);
            let padding = if one_digit_hour { "0" } else { "" };
            DateTimeParser::new().parse_time_zone(format!("{sign}{padding}{digits}"))
        }
        _ => TimeZone::get(name),
    };
    zone.map_err(|_| unknown(name))
}

/// The zone in `TZ` when that variable is granted, else UTC.
pub fn local() -> Result<TimeZone> {
    let value = std::env::var("TZ").unwrap_or_default();
    let name = value.trim_start_matches(':');
    let name = name.split_once("zoneinfo/").map_or(name, |(_, name)| name);
    if name.is_empty() {
        return Ok(TimeZone::UTC);
    }
    let zone = TimeZone::get(name).or_else(|_| TimeZone::posix(name));
    zone.map_err(|_| {
        Error::Failed(format!(
            "the TZ variable holds {value:?}, which names no time zone; \
             give a zone such as Europe/Berlin in the call"
        ))
    })
}

fn unknown(name: &str) -> Error {
    let city = name.rsplit('/').next().unwrap_or(name);
    let city = city.replace(' ', "_").to_lowercase();
    let names = tz::db().available().map(|name| name.to_string());
    let near = names.filter(|name| city.len() > 3 && name.to_lowercase().contains(&city));
    let advice = match near.take(5).collect::<Vec<_>>().join(" or ") {
        near if near.is_empty() => {
            "use an IANA name such as America/New_York, or an offset such as +05:30".to_owned()
        }
        near => format!("try {near}"),
    };
    Error::InvalidArgument(format!("{name:?} is not a time zone; {advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_offset_is_east_positive() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (hours, minutes) = (random.i32(0..15), random.i32(0..60));
            let (sign, factor) = [("+", 1), ("-", -1)][random.usize(..2)];
            let prefix = ["", "UTC", "GMT"][random.usize(..3)];
            let width = random.usize(1..3);
            let name = format!("{prefix}{sign}{hours:0width$}:{minutes:02}");
            let offset = named(&name).unwrap().to_fixed_offset().unwrap();
            assert_eq!(offset.seconds(), factor * (hours * 60 + minutes) * 60, "{name}");
        }
    }
}
