//! `wasi:keyvalue`, on the plugin's durable store.

use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use wasmtime::component::{HasSelf, Linker, Resource};

use super::Sandbox;
use super::denial::Denial;
use crate::contract::keyvalue::atomics::{self, CasError};
use crate::contract::keyvalue::batch;
use crate::contract::keyvalue::store::{self, Error, KeyResponse};
use crate::state::{Bucket, Entries, Installation, OverQuota, State, Unavailable};
use crate::text;

const LONGEST_KEY: usize = 1024;

/// The outer error is a trap. The inner one is for the guest to handle.
type Reply<T, E = Error> = wasmtime::Result<Result<T, E>>;
type BucketHandle = Resource<store::Bucket>;
type SwapHandle = Resource<atomics::Cas>;

/// A plugin's `store` grant.
pub struct Store {
    state: Arc<State>,
    installation: Installation,
    id: Mutex<Option<i64>>,
}

impl Store {
    pub fn new(state: Arc<State>, installation: Installation) -> Self {
        Self { state, installation, id: Mutex::default() }
    }

    fn id(&self) -> anyhow::Result<i64> {
        let mut id = self.id.lock();
        Ok(match *id {
            Some(id) => id,
            None => *id.insert(self.state.store_of(&self.installation)?),
        })
    }
}

/// A compare-and-swap in progress.
struct Swap {
    bucket: Bucket,
    key: String,
    seen: Option<Arc<[u8]>>,
}

/// The values that an instance's swaps hold in the host's memory.
#[derive(Default)]
pub struct Swaps(Vec<std::sync::Weak<[u8]>>);

pub fn link<T: AsMut<Sandbox> + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    store::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    atomics::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    batch::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

/// The plugin's own mistake, which the operator need not hear of.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(&'static str);

fn checked(key: &str) -> anyhow::Result<&str> {
    ensure!(key.len() <= LONGEST_KEY, Misuse("a key or a bucket's name is longer than 1,024 bytes"));
    Ok(key)
}

impl Sandbox {
    fn bucket(&self, handle: &BucketHandle) -> wasmtime::Result<&Bucket> {
        Ok(self.table.get(&Resource::new_borrow(handle.rep()))?)
    }

    fn store_error(&self, error: anyhow::Error) -> Error {
        let (plugin, limit) = (&self.scope.grants.plugin, self.scope.grants.limits.store);
        if error.is::<OverQuota>() {
            self.scope.deny(Denial::size_limit("store", limit));
        } else if !error.is::<Misuse>() {
            tracing::error!("plugin `{plugin}`: its store failed: {}", text::one_line(&format!("{error:#}")));
            let is_passing = error.is::<Unavailable>();
            return Error::Other(if is_passing {
                Unavailable.to_string()
            } else {
                "the store failed; the host's log says why".into()
            });
        }
        Error::Other(error.to_string())
    }

    fn read_store<T>(
        &self,
        bucket: &Bucket,
        work: impl FnOnce(&Entries<'_>) -> anyhow::Result<T>,
    ) -> Result<T, Error> {
        self.scope.touch(|| "read store".into());
        bucket.read(work).map_err(|error| self.store_error(error))
    }

    fn change_store<T>(
        &self,
        bucket: &Bucket,
        work: impl FnOnce(&mut Entries<'_>) -> anyhow::Result<T>,
    ) -> Result<T, Error> {
        if !self.scope.access().change {
            self.scope.deny(Denial::of("changing the store, because this call is read-only"));
            return Err(Error::AccessDenied);
        }
        self.scope.touch(|| "write store".into());
        bucket.change(work).map_err(|error| self.store_error(error))
    }

    /// Refuses to hold more for a guest than the guest itself could.
    fn check_held(&self, bytes: usize) -> anyhow::Result<()> {
        let limit = self.scope.grants.limits.memory;
        if bytes as u64 > limit {
            self.scope.deny(Denial::size_limit("memory", limit));
            return Err(Misuse("the values do not fit in memory").into());
        }
        Ok(())
    }

    fn begin_swap(&mut self, bucket: Bucket, key: String, seen: Option<Vec<u8>>) -> Reply<SwapHandle> {
        let seen: Option<Arc<[u8]>> = seen.map(Arc::from);
        self.swaps.0.retain(|value| value.strong_count() > 0);
        self.swaps.0.extend(seen.as_ref().map(Arc::downgrade));
        let held = self.swaps.0.iter().filter_map(|value| Some(value.upgrade()?.len())).sum();
        if let Err(error) = self.check_held(held) {
            return Ok(Err(self.store_error(error)));
        }
        Ok(Ok(Resource::new_own(self.table.push(Swap { bucket, key, seen })?.rep())))
    }
}

impl store::Host for Sandbox {
    fn open(&mut self, name: String) -> Reply<BucketHandle> {
        let grants = &self.scope.grants;
        let Some(store) = &grants.store else {
            let denial = Denial::of("using a store, which is not granted").unless_line("store = true".into());
            self.scope.deny(denial);
            return Ok(Err(Error::AccessDenied));
        };
        let id = match checked(&name).and_then(|_| store.id()) {
            Ok(id) => id,
            Err(error) => return Ok(Err(self.store_error(error))),
        };
        let (state, user, quota) = (store.state.clone(), self.user.to_string(), grants.limits.store);
        Ok(Ok(Resource::new_own(self.table.push(Bucket { state, store: id, user, name, quota })?.rep())))
    }
}

impl store::HostBucket for Sandbox {
    fn get(&mut self, bucket: BucketHandle, key: String) -> Reply<Option<Vec<u8>>> {
        Ok(self.read_store(self.bucket(&bucket)?, |entries| entries.get(&key)))
    }

    fn exists(&mut self, bucket: BucketHandle, key: String) -> Reply<bool> {
        Ok(self.read_store(self.bucket(&bucket)?, |entries| Ok(!entries.sizes(&[&key])?.is_empty())))
    }

    fn list_keys(&mut self, bucket: BucketHandle, cursor: Option<String>) -> Reply<KeyResponse> {
        let page = self.read_store(self.bucket(&bucket)?, |entries| entries.keys(cursor.as_deref()));
        Ok(page.map(|(keys, cursor)| KeyResponse { keys, cursor }))
    }

    fn set(&mut self, bucket: BucketHandle, key: String, value: Vec<u8>) -> Reply<()> {
        batch::Host::set_many(self, bucket, vec![(key, value)])
    }

    fn delete(&mut self, bucket: BucketHandle, key: String) -> Reply<()> {
        batch::Host::delete_many(self, bucket, vec![key])
    }

    fn drop(&mut self, bucket: BucketHandle) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Bucket>::new_own(bucket.rep()))?;
        Ok(())
    }
}

/// A larger batch would keep every other plugin from writing for too long.
fn batch_of<'a>(keys: impl ExactSizeIterator<Item = &'a String>) -> anyhow::Result<Vec<&'a str>> {
    ensure!(keys.len() <= 10_000, Misuse("a batch has more than 10,000 keys"));
    Ok(keys.map(String::as_str).collect())
}

impl batch::Host for Sandbox {
    fn get_many(&mut self, bucket: BucketHandle, keys: Vec<String>) -> Reply<Vec<(String, Option<Vec<u8>>)>> {
        Ok(self.read_store(self.bucket(&bucket)?, |entries| {
            let batch = batch_of(keys.iter())?;
            self.check_held(entries.sizes(&batch)?.iter().sum::<i64>() as usize)?;
            let values = entries.values(&batch)?;
            Ok(keys.into_iter().zip(values).collect())
        }))
    }

    fn set_many(&mut self, bucket: BucketHandle, pairs: Vec<(String, Vec<u8>)>) -> Reply<()> {
        Ok(self.change_store(self.bucket(&bucket)?, |entries| {
            batch_of(pairs.iter().map(|(key, _)| key))?
                .into_iter()
                .try_for_each(|key| checked(key).map(drop))?;
            entries.set(pairs.iter().map(|(key, value)| (key.as_str(), value.as_slice())))
        }))
    }

    fn delete_many(&mut self, bucket: BucketHandle, keys: Vec<String>) -> Reply<()> {
        Ok(self.change_store(self.bucket(&bucket)?, |entries| entries.delete(&batch_of(keys.iter())?)))
    }
}

impl atomics::Host for Sandbox {
    fn increment(&mut self, bucket: BucketHandle, key: String, delta: i64) -> Reply<i64> {
        Ok(self.change_store(self.bucket(&bucket)?, |entries| {
            let number = |text: Vec<u8>| String::from_utf8(text).ok()?.parse::<i64>().ok();
            let old = entries
                .get(checked(&key)?)?
                .map_or(Some(0), number)
                .context(Misuse("the value is not a number"))?;
            let sum = old.checked_add(delta).context(Misuse("the sum does not fit in 64 bits"))?;
            entries.set([(&*key, sum.to_string().as_bytes())]).map(|()| sum)
        }))
    }

    fn swap(&mut self, swap: SwapHandle, value: Vec<u8>) -> Reply<(), CasError> {
        let Swap { bucket, key, seen } = self.table.delete(Resource::new_own(swap.rep()))?;
        let changed = self.change_store(&bucket, |entries| match entries.get(&key)? {
            now if now.as_deref() == seen.as_deref() => entries.set([(&*key, &*value)]).map(|()| None),
            now => Ok(Some(now)),
        });
        drop(seen);
        Ok(match changed {
            Ok(None) => Ok(()),
            Ok(Some(now)) => {
                Err(self.begin_swap(bucket, key, now)?.map_or_else(CasError::StoreError, CasError::CasFailed))
            }
            Err(error) => Err(CasError::StoreError(error)),
        })
    }
}

impl atomics::HostCas for Sandbox {
    fn new(&mut self, bucket: BucketHandle, key: String) -> Reply<SwapHandle> {
        let bucket = self.bucket(&bucket)?.clone();
        match self.read_store(&bucket, |entries| entries.get(checked(&key)?)) {
            Ok(seen) => self.begin_swap(bucket, key, seen),
            Err(error) => Ok(Err(error)),
        }
    }

    fn current(&mut self, swap: SwapHandle) -> Reply<Option<Vec<u8>>> {
        let swap: &Swap = self.table.get(&Resource::new_borrow(swap.rep()))?;
        Ok(Ok(swap.seen.as_deref().map(<[u8]>::to_vec)))
    }

    fn drop(&mut self, swap: SwapHandle) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Swap>::new_own(swap.rep()))?;
        Ok(())
    }
}
