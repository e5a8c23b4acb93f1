//! Copying every store from one database to another.

use anyhow::{Result, ensure};

use super::State;
use super::sql::Param::{Bytes, Int, Text};
use super::sql::Transaction;
use super::stores::{STORES, add_store, has_entries};

impl State {
    /// Copies all of them or none, and gives the name and the number of entries of each. Nothing can
    /// write here meanwhile.
    pub fn copy_stores_to(&self, target: &Self) -> Result<Vec<(String, u64)>> {
        self.write(STORES, |from| target.write(STORES, |to| copy_stores(from, to)))
    }
}

fn copy_stores(from: &dyn Transaction, to: &dyn Transaction) -> Result<Vec<(String, u64)>> {
    let mut copied = Vec::new();
    let newest = to.number("SELECT coalesce(max(id), 0) FROM stores", &[])?.unwrap_or_default();
    for mut row in
        from.query("SELECT id, name, own_name, source, digest, config FROM stores ORDER BY id", &[])?
    {
        let (old, columns) = (row.int()?, [row.text()?, row.text()?, row.text()?, row.text()?, row.text()?]);
        if !has_entries(from, old)? {
            continue;
        }
        let (name, columns) = (&columns[0], columns.each_ref().map(|text| Text(text)));
        // A server that has started on the new database has made the store, and remembers its id.
        let same = "SELECT id FROM stores WHERE name = $1 AND own_name = $2 AND (source = $3 OR digest = $4) AND id <= $5";
        let new = match to.number(same, &[&columns[..4], &[Int(newest)]].concat())? {
            Some(made) => made,
            None => add_store(to, &columns)?,
        };
        ensure!(
            !has_entries(to, new)?,
            "the database already has data for `{name}`, so nothing was copied. If that is from an earlier \
             `corral migrate`, all is done; if not, use an empty database",
        );
        copied.push((name.clone(), copy_entries(from, old, to, new)?));
    }
    Ok(copied)
}

fn copy_entries(from: &dyn Transaction, old: i64, to: &dyn Transaction, new: i64) -> Result<u64> {
    to.query("DELETE FROM usage WHERE store = $1", &[Int(new)])?;
    for mut row in from.query(r#"SELECT "user", bytes FROM usage WHERE store = $1"#, &[Int(old)])? {
        to.query("INSERT INTO usage VALUES ($1, $2, $3)", &[Int(new), Text(&row.text()?), Int(row.int()?)])?;
    }
    // One at a time, since a value can be as large as a whole quota.
    let next = r#"SELECT "user", bucket, key, value FROM entries
        WHERE store = $1 AND ("user", bucket, key) > ($2, $3, $4) ORDER BY "user", bucket, key LIMIT 1"#;
    let (mut at, mut count) = (<[String; 3]>::default(), 0);
    while let Some(mut row) = from.first(next, &[Int(old), Text(&at[0]), Text(&at[1]), Text(&at[2])])? {
        at = [row.text()?, row.text()?, row.text()?];
        let entry = [Int(new), Text(&at[0]), Text(&at[1]), Text(&at[2]), Bytes(&row.bytes()?)];
        to.query("INSERT INTO entries VALUES ($1, $2, $3, $4, $5)", &entry)?;
        count += 1;
    }
    Ok(count)
}
