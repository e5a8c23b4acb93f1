//! Telling subscribers what has changed. Notices that a subscriber has not taken yet are merged, so a
//! slow one costs no more than its subscriptions and holds nobody up.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Gate;
use super::request::Request;
use crate::capabilities::{Announcer, Change};
use crate::catalog::uris::{self, Address};
use crate::contract::host::ListKind;
use crate::error::Error;
use crate::stamp::Stamp;

const MOST_URIS: usize = 1000;
/// The least time between two batches of notices to one subscriber.
const PAUSE: Duration = Duration::from_millis(20);
/// Files are polled: that needs no watch outside a grant, and works on every file system.
const POLL: Duration = Duration::from_millis(250);
const LISTS: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

#[derive(Default)]
pub struct Subscribers(Mutex<Vec<Weak<Subscriber>>>);

impl Subscribers {
    fn each(&self, mut tell: impl FnMut(&Subscriber)) {
        self.0
            .lock()
            .retain(|subscriber| subscriber.upgrade().inspect(|subscriber| tell(subscriber)).is_some());
    }

    pub fn all_lists_changed(&self) {
        self.each(|subscriber| {
            subscriber.watch.lock().lists = [true; 3];
            subscriber.wake.notify_one();
        });
    }
}

impl Announcer for Subscribers {
    /// Only the caller hears of it: a plugin must not be a way to signal to another user.
    fn announce(&self, plugin: &str, user: &str, change: &Change) {
        let address = if let Change::Resource(uri) = change { Address::of(uri) } else { None };
        self.each(|subscriber| {
            if *subscriber.user != *user {
                return;
            }
            let mut watch = subscriber.watch.lock();
            match (change, &address) {
                (Change::List(kind), _) => watch.lists[*kind as usize] = true,
                (_, Some(address)) if watch.uris.contains_key(address) => {
                    watch.announced.insert((address.clone(), plugin.to_owned()));
                }
                _ => return,
            }
            subscriber.wake.notify_one();
        });
    }
}

/// One client's interest in changes. Dropping it ends that.
pub struct Subscriber {
    user: Arc<str>,
    watch: Mutex<Watch>,
    wake: Notify,
}

#[derive(Default)]
struct Watch {
    uris: HashMap<Address, Watched>,
    /// Each with the plugin that announced it, which may not be its owner.
    announced: BTreeSet<(Address, String)>,
    lists: [bool; 3],
}

struct Watched {
    /// As the client wrote it.
    uri: String,
    since: SystemTime,
    /// None until the file has been looked at.
    seen: Option<Option<Stamp>>,
}

impl Subscriber {
    pub fn add(&self, uri: &str) -> Result<(), Error> {
        uris::check(uri).map_err(Error::invalid)?;
        let address =
            Address::of(uri).ok_or_else(|| Error::not_found("That URI names no file on this machine."))?;
        let uris = &mut self.watch.lock().uris;
        if uris.len() == MOST_URIS && !uris.contains_key(&address) {
            return Err(Error::invalid(format!(
                "A client can subscribe to {MOST_URIS} resources. Unsubscribe from some."
            )));
        }
        // The clock that stamps files runs up to a tick behind.
        let since = SystemTime::now() - Duration::from_millis(10);
        uris.entry(address).or_insert(Watched { uri: uri.to_owned(), since, seen: None });
        self.wake.notify_one();
        Ok(())
    }

    pub fn remove(&self, uri: &str) {
        Address::of(uri).and_then(|address| self.watch.lock().uris.remove(&address));
    }

    fn files(&self) -> Vec<Address> {
        self.watch.lock().uris.keys().filter(|address| address.path().is_some()).cloned().collect()
    }
}

impl Gate {
    /// A subscriber to every list, and to no resource yet.
    pub(crate) fn subscriber(&self, user: Arc<str>) -> Arc<Subscriber> {
        let subscriber = Arc::new(Subscriber { user, watch: Mutex::default(), wake: Notify::new() });
        let mut all = self.subscribers.0.lock();
        if all.len() == all.capacity() {
            all.retain(|subscriber| subscriber.strong_count() > 0);
        }
        all.push(Arc::downgrade(&subscriber));
        subscriber
    }

    /// Records a subscription, which fails if no plugin owns `uri`.
    pub(crate) async fn check_subscription(&self, request: &Request, uri: &str) -> Result<(), Error> {
        let mut event = self.begin(request, "resources/subscribe", Some(uri))?;
        let owned = self.catalog().await.owners().await.find(uri).map(|plugin| event.plugin(plugin));
        event.end(owned)
    }

    /// Waits until something that `subscriber` follows has changed.
    pub(crate) async fn next_changes(&self, subscriber: &Subscriber) -> Vec<Change> {
        loop {
            if subscriber.files().is_empty() {
                subscriber.wake.notified().await;
            } else {
                _ = tokio::time::timeout(POLL, subscriber.wake.notified()).await;
            }
            let mut changed = self.changed_resources(subscriber).await;
            tokio::time::sleep(PAUSE).await;
            let lists = std::mem::take(&mut subscriber.watch.lock().lists);
            changed.extend(LISTS.into_iter().filter(|kind| lists[*kind as usize]).map(Change::List));
            if !changed.is_empty() {
                return changed;
            }
        }
    }

    async fn changed_resources(&self, subscriber: &Subscriber) -> Vec<Change> {
        let announced = std::mem::take(&mut subscriber.watch.lock().announced);
        let files = subscriber.files();
        if announced.is_empty() && files.is_empty() {
            return Vec::new();
        }
        let catalog = self.catalog().await;
        let owners = catalog.owners().await;
        let by_owner = |(address, plugin): &(Address, String)| {
            owners.of(address).is_some_and(|owner| owner.name() == plugin)
        };
        let mut changed: BTreeSet<_> =
            announced.into_iter().filter(by_owner).map(|(address, _)| address).collect();

        let files: Vec<_> = files
            .into_iter()
            .filter_map(|file| Some((owners.of(&file)?.runner.grants.clone(), file)))
            .collect();
        let look = move || {
            let stamped = files
                .into_iter()
                .map(|(grants, file)| (file.path().and_then(|path| grants.folders.stamp(path)), file));
            stamped.collect::<Vec<_>>()
        };
        let stamps = tokio::task::spawn_blocking(look).await.unwrap_or_default();
        let mut watch = subscriber.watch.lock();
        for (stamp, file) in stamps {
            let Some(watched) = watch.uris.get_mut(&file) else { continue };
            let is_new = || {
                stamp
                    .and_then(|stamp| stamp.modified)
                    .is_some_and(|time| (watched.since..=SystemTime::now()).contains(&time))
            };
            if watched.seen.map_or_else(is_new, |seen| seen != stamp) {
                changed.insert(file);
            }
            watched.seen = Some(stamp);
        }
        changed
            .iter()
            .filter_map(|address| Some(Change::Resource(watch.uris.get(address)?.uri.clone())))
            .collect()
    }
}
