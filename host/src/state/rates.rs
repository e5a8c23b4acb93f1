//! Counting calls for all replicas together.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::sql::Param::{Int, Text};
use super::{State, unix_ms};
use crate::config::Rate;

impl State {
    /// Counts a call against all of `limits`, or against none: then it gives the index of one that is
    /// used up, and for how long. Calls that share a counter must give the same `subject`.
    pub fn count_call(&self, subject: &str, limits: &[(String, Rate)]) -> Result<Option<(usize, Duration)>> {
        self.write(subject, |db| {
            let (now, mut numbers) = (unix_ms(SystemTime::now()), Vec::new());
            for (index, (counter, rate)) in limits.iter().enumerate() {
                let last = "SELECT number FROM calls WHERE counter = $1 ORDER BY number DESC LIMIT 1";
                let number = db.number(last, &[Text(counter)])?.unwrap_or_default() + 1;
                let oldest = [Text(counter), Int(number - i64::from(rate.calls))];
                let oldest =
                    db.number("SELECT time FROM calls WHERE counter = $1 AND number = $2", &oldest)?;
                match oldest.map(|time| time + rate.period.as_millis() as i64 - now) {
                    Some(wait @ 1..) => return Ok(Some((index, Duration::from_millis(wait.unsigned_abs())))),
                    _ => numbers.push(number),
                }
            }
            for ((counter, rate), number) in limits.iter().zip(numbers) {
                let call = [Text(counter), Int(number), Int(now), Int(now + rate.period.as_millis() as i64)];
                db.query("INSERT INTO calls VALUES ($1, $2, $3, $4)", &call)?;
            }
            Ok(None)
        })
    }
}
