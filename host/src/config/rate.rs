//! How often a user may call.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

const UNITS: [(&str, u64); 4] = [("s", 1), ("min", 60), ("h", 3600), ("day", 86_400)];
const MOST_CALLS: u32 = 1_000_000;

/// At most so many calls in any such period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// How many.
    pub calls: u32,
    /// In what time.
    pub period: Duration,
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|(_, seconds)| self.period == Duration::from_secs(*seconds)) {
            Some((unit, _)) => write!(f, "{}/{unit}", self.calls),
            None => write!(f, "{}/{}", self.calls, humantime::format_duration(self.period)),
        }
    }
}

/// A rate, or `"unlimited"`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct RateOrNone(pub Option<Rate>);

impl TryFrom<String> for RateOrNone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = || {
            let (calls, period) = text.split_once('/')?;
            let period = period.trim();
            // "min" means "1min".
            let period = humantime::parse_duration(period)
                .or_else(|_| humantime::parse_duration(&format!("1{period}")));
            let rate = Rate { calls: calls.trim().parse().ok()?, period: period.ok()? };
            ((1..=MOST_CALLS).contains(&rate.calls) && !rate.period.is_zero()).then_some(rate)
        };
        match parse() {
            None if text != "unlimited" => Err(format!(
                "{text:?} is not a rate; write 1 to {MOST_CALLS} calls and a period, such as \"60/min\" or \"5/10s\", or \"unlimited\""
            )),
            rate => Ok(Self(rate)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    #[test]
    fn a_rate_is_shown_as_it_can_be_written() {
        let mut rng = fastrand::Rng::with_seed(17);
        let mut parsed = 0;
        for _ in 0..5_000 {
            let period = sample(&mut rng, &["s", "min", "h", "day", "10", "0", " ", "/"], 2);
            let text = format!("{}/{period}", sample(&mut rng, &["0", "7", "-", " ", "."], 2));
            if let Ok(RateOrNone(Some(rate))) = RateOrNone::try_from(text.clone()) {
                parsed += 1;
                assert!(rate.calls > 0 && !rate.period.is_zero(), "{text}");
                assert_eq!(RateOrNone::try_from(rate.to_string()).unwrap().0, Some(rate), "{text}");
            }
        }
        assert!(parsed > 100);
    }
}
