//! Plugins' key-value stores.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rusqlite::{OptionalExtension, Transaction, params};

use super::State;

/// What an entry costs beside its key and value, which bounds the number of entries.
const ENTRY_BYTES: i64 = 64;
const KEYS_PER_PAGE: usize = 1000;

/// What tells one installed plugin from another.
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
        let Installation { name, own_name, source, digest, config, names_in_config } = plugin;
        self.write(|db| {
            let mut related = db.prepare(
                "SELECT id, name, config FROM stores WHERE own_name = ?1 AND (source = ?2 OR digest = ?3)
                 ORDER BY source = ?2 DESC, id DESC",
            )?;
            let related = related.query_map([own_name, source, digest], |row| row.try_into())?;
            let related: Vec<(i64, String, String)> = related.collect::<Result<_, _>>()?;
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
            let id = same.or(renamed.first().copied()).map(|(id, ..)| *id);
            db.execute(
                "REPLACE INTO stores (id, name, own_name, source, digest, config) VALUES (?, ?, ?, ?, ?, ?)",
                params![id, name, own_name, source, digest, config],
            )?;
            Ok(db.last_insert_rowid())
        })
    }

    /// Deletes what all users have stored with a plugin of this name and source. False if that is nothing.
    pub fn purge(&self, name: &str, source: &str) -> Result<bool> {
        let purged = self.write(|db| {
            const IDS: &str = "SELECT id FROM stores WHERE name = ?1 AND source = ?2";
            let entries =
                db.execute(&format!("DELETE FROM entries WHERE store IN ({IDS})"), [name, source])?;
            db.execute(&format!("DELETE FROM usage WHERE store IN ({IDS})"), [name, source])?;
            db.execute(&format!("DELETE FROM stores WHERE id IN ({IDS})"), [name, source])?;
            Ok(entries > 0)
        })?;
        // The journal would hold the old pages for a while.
        self.connect()?.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        Ok(purged)
    }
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
    db: &'a Transaction<'a>,
    growth: i64,
}

impl Bucket {
    pub fn read<T>(&self, work: impl FnOnce(&Entries<'_>) -> Result<T>) -> Result<T> {
        self.state.read(|db| work(&Entries { bucket: self, db, growth: 0 }))
    }

    /// Makes all of the changes or none. Fails with [`OverQuota`] only if they add to the store.
    pub fn change<T>(&self, work: impl FnOnce(&mut Entries<'_>) -> Result<T>) -> Result<T> {
        self.state.write(|db| {
            let mut entries = Entries { bucket: self, db, growth: 0 };
            let done = work(&mut entries)?;
            if entries.growth != 0 {
                let used: i64 = db
                    .prepare_cached("INSERT INTO usage VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes = bytes + ?3 RETURNING bytes")?
                    .query_row(params![self.store, self.user, entries.growth], |row| row.get(0))?;
                ensure!(entries.growth < 0 || used.unsigned_abs() <= self.quota, OverQuota);
            }
            Ok(done)
        })
    }
}

macro_rules! in_bucket {
    ($start:literal, $end:literal) => {
        concat!($start, " FROM entries WHERE store = ? AND user = ? AND bucket = ? AND ", $end)
    };
}

impl Entries<'_> {
    fn at<'a>(&'a self, key: &'a str) -> (i64, &'a str, &'a str, &'a str) {
        (self.bucket.store, &self.bucket.user, &self.bucket.name, key)
    }

    fn cost(&self, key: &str, value_bytes: i64) -> i64 {
        ENTRY_BYTES + (self.bucket.name.len() + key.len()) as i64 + value_bytes
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let mut select = self.db.prepare_cached(in_bucket!("SELECT value", "key = ?"))?;
        Ok(select.query_row(self.at(key), |row| row.get(0)).optional()?)
    }

    pub fn size(&self, key: &str) -> Result<Option<i64>> {
        let mut select = self.db.prepare_cached(in_bucket!("SELECT length(value)", "key = ?"))?;
        Ok(select.query_row(self.at(key), |row| row.get(0)).optional()?)
    }

    /// A page of the keys after `cursor`, and the cursor of the next page.
    pub fn keys(&self, cursor: Option<&str>) -> Result<(Vec<String>, Option<String>)> {
        let mut select = self.db.prepare_cached(match cursor {
            Some(_) => in_bucket!("SELECT key", "key > ? ORDER BY key"),
            None => in_bucket!("SELECT key", "key >= ? ORDER BY key"),
        })?;
        let mut rows = select.query_map(self.at(cursor.unwrap_or_default()), |row| row.get(0))?;
        let keys: Vec<String> = rows.by_ref().take(KEYS_PER_PAGE).collect::<Result<_, _>>()?;
        let next = keys.last().filter(|_| keys.len() == KEYS_PER_PAGE && rows.next().is_some()).cloned();
        Ok((keys, next))
    }

    pub fn set(&mut self, key: &str, value: &[u8]) -> Result<()> {
        self.delete(key)?;
        let (store, user, bucket, key) = self.at(key);
        self.db
            .prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?)")?
            .execute((store, user, bucket, key, value))?;
        self.growth += self.cost(key, value.len() as i64);
        Ok(())
    }

    pub fn delete(&mut self, key: &str) -> Result<()> {
        if let Some(size) = self.size(key)? {
            self.db.prepare_cached(in_bucket!("DELETE", "key = ?"))?.execute(self.at(key))?;
            self.growth -= self.cost(key, size);
        }
        Ok(())
    }
}
