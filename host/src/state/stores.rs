//! Plugins' key-value stores.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::State;
use super::sql::Param::{self, Bytes, Int, Text};
use super::sql::{Row, Transaction};

/// What an entry costs beside its key and value, which bounds the number of entries.
const ENTRY_BYTES: i64 = 64;
/// The queries ask for one more, to see whether there is another page.
const KEYS_PER_PAGE: usize = 1000;
/// The subject of writes to the table of stores.
pub(super) const STORES: &str = "stores";

/// What tells one installed plugin from another.
#[derive(Clone)]
pub struct Installation {
    /// The operator's name for it.
    pub name: String,
    /// The name that it gives itself.
    pub own_name: String,
    pub source: String,
    pub digest: String,
    pub config: String,
    /// The names of all the plugins in that config.
    pub names_in_config: Arc<[String]>,
}

#[derive(Debug, thiserror::Error)]
#[error("the store is full")]
pub struct OverQuota;

impl State {
    /// The id of a plugin's store. It follows the plugin through an update, a move or a rename, one
    /// at a time. Another plugin under the same name gets a new one.
    pub fn store_of(&self, plugin: &Installation) -> Result<i64> {
        self.write(STORES, |db| store_of(db, plugin))
    }

    /// Deletes what all users have stored with a plugin of this name and source. False if that is nothing.
    pub fn purge(&self, name: &str, source: &str) -> Result<bool> {
        let purged = self.write(STORES, |db| {
            let mut purged = false;
            for mut row in db.query(
                "DELETE FROM stores WHERE name = $1 AND source = $2 RETURNING id",
                &[Text(name), Text(source)],
            )? {
                let store = row.int()?;
                purged |= has_entries(db, store)?;
                db.query("DELETE FROM entries WHERE store = $1", &[Int(store)])?;
                db.query("DELETE FROM usage WHERE store = $1", &[Int(store)])?;
            }
            Ok(purged)
        })?;
        if let Self::Local(sqlite) = self {
            sqlite.scrub()?;
        }
        Ok(purged)
    }
}

pub(super) fn has_entries(db: &dyn Transaction, store: i64) -> Result<bool> {
    Ok(db.first("SELECT store FROM entries WHERE store = $1 LIMIT 1", &[Int(store)])?.is_some())
}

fn store_of(db: &dyn Transaction, plugin: &Installation) -> Result<i64> {
    let Installation { name, own_name, source, digest, config, names_in_config } = plugin;
    // PostgreSQL's text cannot hold a NUL.
    let own_name = &own_name.replace('\0', "");
    let related = db.query(
        "SELECT id, name, config FROM stores WHERE own_name = $1 AND (source = $2 OR digest = $3)
         ORDER BY source = $2 DESC, id DESC",
        &[Text(own_name), Text(source), Text(digest)],
    )?;
    let related = related
        .into_iter()
        .map(|mut row| Ok((row.int()?, row.text()?, row.text()?)))
        .collect::<Result<Vec<_>>>()?;
    let same = related.iter().find(|(_, old_name, _)| old_name == name);
    let renamed: Vec<_> = related
        .iter()
        .filter(|(_, old_name, was_in)| was_in == config && !names_in_config.contains(old_name))
        .collect();
    ensure!(
        same.is_some() || renamed.len() <= 1,
        "`{name}` could be the new name of several plugins that have stores ({}); put their names \
         back in the config, then rename one at a time",
        crate::text::listed(renamed.iter().map(|(_, old_name, _)| old_name.as_str())),
    );
    let columns = [name, own_name, source, digest, config].map(|text| Text(text));
    let Some((id, ..)) = same.or(renamed.first().copied()) else { return add_store(db, &columns) };
    let update =
        "UPDATE stores SET name = $1, own_name = $2, source = $3, digest = $4, config = $5 WHERE id = $6";
    db.query(update, &[&columns[..], &[Int(*id)]].concat()).map(|_| *id)
}

pub(super) fn add_store(db: &dyn Transaction, columns: &[Param<'_>; 5]) -> Result<i64> {
    let insert = "INSERT INTO stores (name, own_name, source, digest, config) VALUES ($1, $2, $3, $4, $5) RETURNING id";
    db.number(insert, columns)?.context("the new store has no id")
}

/// One bucket of one user's store.
#[derive(Clone)]
pub struct Bucket {
    pub state: Arc<State>,
    pub store: i64,
    pub user: String,
    pub name: String,
    /// For all of the user's buckets together, in bytes.
    pub quota: u64,
}

/// A bucket, within one transaction.
pub struct Entries<'a> {
    bucket: &'a Bucket,
    db: &'a dyn Transaction,
    growth: i64,
}

impl Bucket {
    pub fn read<T>(&self, work: impl FnOnce(&Entries<'_>) -> Result<T>) -> Result<T> {
        self.state.read(|db| work(&Entries { bucket: self, db, growth: 0 }))
    }

    /// Makes all of the changes or none. Fails with [`OverQuota`] only if they add to the store.
    pub fn change<T>(&self, work: impl FnOnce(&mut Entries<'_>) -> Result<T>) -> Result<T> {
        self.state.write(&format!("{} {}", self.store, self.user), |db| {
            let mut entries = Entries { bucket: self, db, growth: 0 };
            let done = work(&mut entries)?;
            if entries.growth != 0 {
                let grow = r#"INSERT INTO usage VALUES ($1, $2, $3)
                    ON CONFLICT (store, "user") DO UPDATE SET bytes = usage.bytes + $3 RETURNING bytes"#;
                let used = db
                    .number(grow, &[Int(self.store), Text(&self.user), Int(entries.growth)])?
                    .unwrap_or_default();
                ensure!(entries.growth < 0 || used.unsigned_abs() <= self.quota, OverQuota);
            }
            Ok(done)
        })
    }
}

macro_rules! in_bucket {
    ($start:literal, $end:literal) => {
        concat!($start, r#" FROM entries WHERE store = $1 AND "user" = $2 AND bucket = $3 AND "#, $end)
    };
}

impl Entries<'_> {
    fn at<'a>(&'a self, key: &'a str) -> [Param<'a>; 4] {
        [Int(self.bucket.store), Text(&self.bucket.user), Text(&self.bucket.name), Text(key)]
    }

    fn cost(&self, key: &str, value_bytes: i64) -> i64 {
        ENTRY_BYTES + (self.bucket.name.len() + key.len()) as i64 + value_bytes
    }

    /// The first row that `sql` gives for each of `keys`.
    fn for_each(&self, sql: &'static str, keys: &[&str]) -> Result<Vec<Option<Row>>> {
        self.db.each(sql, &keys.iter().map(|key| self.at(key).to_vec()).collect::<Vec<_>>())
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.values(&[key])?.pop().flatten())
    }

    pub fn values(&self, keys: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        let rows = self.for_each(in_bucket!("SELECT value", "key = $4"), keys)?;
        rows.into_iter().map(|row| row.map(|mut row| row.bytes()).transpose()).collect()
    }

    /// The sizes of those of `keys` that have a value.
    pub fn sizes(&self, keys: &[&str]) -> Result<Vec<i64>> {
        let rows = self.for_each(in_bucket!("SELECT length(value)", "key = $4"), keys)?;
        rows.into_iter().flatten().map(|mut row| row.int()).collect()
    }

    /// A page of the keys after `cursor`, and the cursor of the next page.
    pub fn keys(&self, cursor: Option<&str>) -> Result<(Vec<String>, Option<String>)> {
        let select = match cursor {
            Some(_) => in_bucket!("SELECT key", "key > $4 ORDER BY key LIMIT 1001"),
            None => in_bucket!("SELECT key", "key >= $4 ORDER BY key LIMIT 1001"),
        };
        let rows = self.db.query(select, &self.at(cursor.unwrap_or_default()))?;
        let has_more = rows.len() > KEYS_PER_PAGE;
        let keys =
            rows.into_iter().take(KEYS_PER_PAGE).map(|mut row| row.text()).collect::<Result<Vec<_>>>()?;
        let next = keys.last().filter(|_| has_more).cloned();
        Ok((keys, next))
    }

    /// Of a key that comes twice, the last value counts.
    pub fn set<'k>(&mut self, pairs: impl IntoIterator<Item = (&'k str, &'k [u8])>) -> Result<()> {
        let pairs = BTreeMap::from_iter(pairs);
        self.delete(&pairs.keys().copied().collect::<Vec<_>>())?;
        let rows: Vec<_> =
            pairs.iter().map(|(key, value)| [&self.at(key)[..], &[Bytes(value)]].concat()).collect();
        self.db.each("INSERT INTO entries VALUES ($1, $2, $3, $4, $5)", &rows)?;
        self.growth += pairs.iter().map(|(key, value)| self.cost(key, value.len() as i64)).sum::<i64>();
        Ok(())
    }

    pub fn delete(&mut self, keys: &[&str]) -> Result<()> {
        let deleted = self.for_each(in_bucket!("DELETE", "key = $4 RETURNING length(value)"), keys)?;
        for (key, mut row) in keys.iter().zip(deleted).filter_map(|(key, row)| Some((key, row?))) {
            self.growth -= self.cost(key, row.int()?);
        }
        Ok(())
    }
}
