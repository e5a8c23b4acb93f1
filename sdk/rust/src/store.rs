//! The plugin's durable store, which needs the `store` grant.

use crate::bindings::contract::keyvalue::atomics::{self, Cas, CasError};
use crate::bindings::contract::keyvalue::{batch, store};
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Values by key, kept for this plugin and the current user. A write that returned is on disk.
///
/// Calls run at once, even in several processes, so change a value that you have read with
/// [`update`](Self::update), [`update_json`](Self::update_json) or [`increment`](Self::increment).
///
/// ```no_run
/// # fn main() -> corral_sdk::Result<()> {
/// let lists = corral_sdk::Bucket::open("lists")?;
/// lists.update_json("shopping", |items: Option<Vec<String>>| {
///     let mut items = items.unwrap_or_default();
///     items.push("tea".into());
///     Ok(items)
/// })?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Bucket(store::Bucket);

/// Some of a bucket's keys, in the order of their bytes.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyPage {
    /// At most 1,000.
    pub keys: Vec<String>,
    /// Pass it to [`Bucket::keys_after`] for more. None ends the list.
    pub next: Option<String>,
}

impl Bucket {
    /// The bucket of this name. Each has keys of its own, and all share the `store` limit.
    pub fn open(name: &str) -> Result<Self> {
        store::open(name).map(Self).map_err(explain)
    }

    /// The value, if there is one.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(key).map_err(explain)
    }

    /// The value, parsed as JSON.
    pub fn get_json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        decode(key, self.get(key)?.as_deref())
    }

    /// Whether there is a value, without reading it.
    pub fn contains(&self, key: &str) -> Result<bool> {
        self.0.exists(key).map_err(explain)
    }

    /// Adds or replaces a value. A key has at most 1,024 bytes.
    pub fn set(&self, key: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.set(key, value.as_ref()).map_err(explain)
    }

    /// Adds or replaces a value, as JSON.
    pub fn set_json<T: Serialize + ?Sized>(&self, key: &str, value: &T) -> Result<()> {
        self.set(key, serde_json::to_vec(value)?)
    }

    /// Removes a value. It is no error if there is none.
    pub fn delete(&self, key: &str) -> Result<()> {
        self.0.delete(key).map_err(explain)
    }

    /// Every key, in the order of their bytes.
    pub fn keys(&self) -> Result<Vec<String>> {
        let KeyPage { mut keys, mut next } = self.keys_after(None)?;
        while let Some(cursor) = next {
            let page = self.keys_after(Some(&cursor))?;
            keys.extend(page.keys);
            next = page.next;
        }
        Ok(keys)
    }

    /// One page of the keys that sort after `cursor`, or of the first ones.
    pub fn keys_after(&self, cursor: Option<&str>) -> Result<KeyPage> {
        let page = self.0.list_keys(cursor).map_err(explain)?;
        Ok(KeyPage { keys: page.keys, next: page.cursor })
    }

    /// Those of the keys that have a value, with it, all read at one moment.
    pub fn get_many(&self, keys: impl IntoIterator<Item: Into<String>>) -> Result<Vec<(String, Vec<u8>)>> {
        let keys: Vec<_> = keys.into_iter().map(Into::into).collect();
        let pairs = batch::get_many(&self.0, &keys).map_err(explain)?;
        Ok(pairs.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }

    /// Like [`get_many`](Self::get_many), with each value parsed as JSON.
    pub fn get_many_json<T: DeserializeOwned>(
        &self,
        keys: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Vec<(String, T)>> {
        let pairs = self.get_many(keys)?.into_iter();
        pairs.map(|(key, bytes)| parse(&key, &bytes).map(|value| (key, value))).collect()
    }

    /// Sets all of the values, or none.
    pub fn set_many<K: Into<String>, V: Into<Vec<u8>>>(
        &self,
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Result<()> {
        let pairs: Vec<_> = pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        batch::set_many(&self.0, &pairs).map_err(explain)
    }

    /// Removes all of the values, or none.
    pub fn delete_many(&self, keys: impl IntoIterator<Item: Into<String>>) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().map(Into::into).collect();
        batch::delete_many(&self.0, &keys).map_err(explain)
    }

    /// Adds to a number that starts at 0, and returns the sum. [`get_json`](Self::get_json) reads it.
    pub fn increment(&self, key: &str, delta: i64) -> Result<i64> {
        atomics::increment(&self.0, key, delta).map_err(explain)
    }

    /// Replaces a value with what `change` makes of it, and returns that.
    ///
    /// `change` runs again whenever another call wrote first, so it must have no other effect.
    /// Nothing is written if it fails, or returns the value as it was.
    pub fn update(
        &self,
        key: &str,
        mut change: impl FnMut(Option<&[u8]>) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let mut read = Cas::new(&self.0, key).map_err(explain)?;
        loop {
            let old = read.current().map_err(explain)?;
            let new = change(old.as_deref())?;
            if old.as_ref() == Some(&new) {
                return Ok(new);
            }
            match atomics::swap(read, &new) {
                Ok(()) => return Ok(new),
                Err(CasError::CasFailed(newer)) => read = newer,
                Err(CasError::StoreError(error)) => return Err(explain(error)),
            }
        }
    }

    /// Like [`update`](Self::update), on a JSON value.
    pub fn update_json<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> Result<T>,
    ) -> Result<T> {
        let mut written = None;
        self.update(key, |old| Ok(serde_json::to_vec(written.insert(change(decode(key, old)?)?))?))?;
        Ok(written.expect("`change` has run"))
    }
}

fn decode<T: DeserializeOwned>(key: &str, bytes: Option<&[u8]>) -> Result<Option<T>> {
    bytes.map(|bytes| parse(key, bytes)).transpose()
}

fn parse<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|error| Error::Failed(format!("the stored value of {key:?} does not fit its type: {error}")))
}

/// The host adds what it refused, and why, to a call that fails.
fn explain(error: store::Error) -> Error {
    Error::Failed(match error {
        store::Error::AccessDenied => "access to the store was denied".into(),
        store::Error::NoSuchStore => "the host has no such bucket".into(),
        store::Error::Other(why) => why,
    })
}
