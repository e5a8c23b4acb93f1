//! Reads the times that people and models write.

use crate::zones;
use corral_sdk::{Error, Result};
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

/// The instant that `text` names, with a note if a clock change makes it doubtful.
pub fn moment(text: &str, zone: Option<TimeZone>, now: Timestamp) -> Result<(ZonedDateTime, Option<String>)> {
    let unreadable = || {
        Error::InvalidArgument(format!(
            "{text:?} is not a valid time; write it as 14:30, 2:30pm, 2026-03-08 14:30 \
             or 2026-03-08T14:30:00+01:00"
        ))
    };
    if let Ok(pieces) = Pieces::parse(text) {
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let own_zone = pieces.to_time_zone().map_err(|_| unreadable())?;
        let Some(offset) = pieces.to_numeric_offset() else {
            return place(civil, own_zone.or(zone).map_or_else(zones::local, Ok)?);
        };
        let zone = zone.or(own_zone).unwrap_or(TimeZone::fixed(offset));
        return Ok((ZonedDateTime::new(offset.to_timestamp(civil)?, zone), None));
    }
    let zone = zone.map_or_else(zones::local, Ok)?;
    let dated = text.split_once(' ');
    let dated = dated.and_then(|(date, clock)| Some((date.parse().ok()?, clock)));
    let (date, clock) = dated.unwrap_or((zone.to_datetime(now).date(), text));
    place(date.to_datetime(time_of_day(clock).ok_or_else(unreadable)?), zone)
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = text.replace(' ', "");
    let has_half = text.ends_with(['m', 'M']);
    let formats: &[&str] = if has_half { &["%I:%M:%S%p", "%I:%M%p", "%I%p"] } else { &["%H:%M:%S", "%H:%M"] };
    formats.iter().find_map(|format| Time::strptime(format, &text).ok())
}

fn place(civil: DateTime, zone: TimeZone) -> Result<(ZonedDateTime, Option<String>)> {
    let candidates = zone.into_ambiguous_zoned_datetime(civil);
    let note = match candidates.offset() {
        AmbiguousOffset::Unambiguous { .. } => None,
        AmbiguousOffset::Gap { .. } => {
            Some(format!("A clock change skips {civil}, so it was moved forward by the length of the gap."))
        }
        AmbiguousOffset::Fold { after, .. } => {
            Some(format!("A clock change repeats {civil}. This is the first; for the second, add {after}."))
        }
    };
    Ok((candidates.compatible()?, note))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_is_read_back() {
        let formats = ["%H:%M", "%-H:%M:%S", "%-I:%M%P", "%I:%M %p", "%F %H:%M", "%F %-I:%M %P", "%FT%T%:z"];
        let zone = TimeZone::get("Asia/Kathmandu").unwrap();
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let now = Timestamp::from_second(random.i64(10_000_000..40_000_000) * 60).unwrap();
            let time = ZonedDateTime::new(now, zone.clone());
            let text = time.strftime(formats[random.usize(..formats.len())]).to_string();
            assert_eq!(moment(&text, Some(zone.clone()), now), Ok((time, None)), "{text}");
        }
    }

    #[test]
    fn a_stray_character_is_refused_by_name() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut text = ["14:30", "2:30pm", "2026-03-08 14:30"][random.usize(..3)].to_owned();
            text.insert(random.usize(..=text.len()), ['é', '#', 'x'][random.usize(..3)]);
            let error = moment(&text, Some(TimeZone::UTC), Timestamp::UNIX_EPOCH).unwrap_err();
            assert!(error.to_string().contains(&text));
        }
    }
}
