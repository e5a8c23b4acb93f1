//! What lets any process finish a call that another began, exactly once.

use anyhow::Result;

use super::State;

impl State {
    /// The key that seals request state. It is made on first use.
    pub fn sealing_key(&self) -> Result<[u8; 32]> {
        let mut fresh = [0; 32];
        getrandom::fill(&mut fresh)?;
        self.write(|db| {
            db.execute("INSERT OR IGNORE INTO keys VALUES ('sealing', ?)", [fresh])?;
            Ok(db.query_row("SELECT key FROM keys WHERE purpose = 'sealing'", [], |row| row.get(0))?)
        })
    }

    /// True the first time that it is given `ticket`. Times are Unix milliseconds.
    pub fn redeem(&self, ticket: &[u8], expires: i64, now: i64) -> Result<bool> {
        // The margin covers a clock that is set back, and a ticket that expires as it is checked.
        const DAY: i64 = 86_400_000;
        self.write(|db| {
            db.execute("DELETE FROM redeemed WHERE expires < ?", [now - DAY])?;
            Ok(db.execute("INSERT OR IGNORE INTO redeemed VALUES (?, ?)", (ticket, expires))? == 1)
        })
    }
}
