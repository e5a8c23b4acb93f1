//! What lets any process finish a call that another began, exactly once.

use anyhow::{Context, Result};

use super::State;
use super::sql::Param::{Bytes, Int};

impl State {
    /// The key that seals request state. It is made on first use.
    pub fn sealing_key(&self) -> Result<[u8; 32]> {
        let mut fresh = [0; 32];
        getrandom::fill(&mut fresh)?;
        self.write("keys", |db| {
            db.query("INSERT INTO keys VALUES ('sealing', $1) ON CONFLICT DO NOTHING", &[Bytes(&fresh)])?;
            let mut kept = db
                .first("SELECT key FROM keys WHERE purpose = 'sealing'", &[])?
                .context("the key is gone")?;
            Ok(kept.bytes()?[..].try_into()?)
        })
    }

    /// True the first time that it is given `ticket`. Times are Unix milliseconds.
    pub fn redeem(&self, ticket: &[u8], expires: i64, now: i64) -> Result<bool> {
        // The margin covers a clock that is set back, and a ticket that expires as it is checked.
        const DAY: i64 = 86_400_000;
        self.write("tickets", |db| {
            db.query("DELETE FROM redeemed WHERE expires < $1", &[Int(now - DAY)])?;
            let redeem = "INSERT INTO redeemed VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING expires";
            Ok(db.first(redeem, &[Bytes(ticket), Int(expires)])?.is_some())
        })
    }
}
