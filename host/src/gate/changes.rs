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
use crate::catalog::Viewer;
use crate::catalog::uris::{self, Address};
use crate::contract::host::ListKind;
use crate::error::Error;
use crate::identity::{Identity, Proof};
use crate::stamp::Stamp;
use crate::state::{Hearer, State};

const MOST_URIS: usize = 1000;
/// The least time between two batches of notices to one subscriber.
const PAUSE: Duration = Duration::from_millis(20);
/// Files are polled: that needs no watch outside a grant, and works on every file system.
const POLL: Duration = Duration::from_millis(250);
const LISTS: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

pub struct Subscribers {
    all: Mutex<Vec<Weak<Subscriber>>>,
    /// Through it, the subscribers of other replicas hear too.
    state: Weak<State>,
}

impl Subscribers {
    pub fn new(state: &Arc<State>) -> Arc<Self> {
        let subscribers = Arc::new(Self { all: Mutex::default(), state: Arc::downgrade(state) });
        state.shared().inspect(|database| database.listen(subscribers.clone()));
        subscribers
    }

    fn each(&self, mut tell: impl FnMut(&Subscriber)) {
        self.all
            .lock()
            .retain(|subscriber| subscriber.upgrade().inspect(|subscriber| tell(subscriber)).is_some());
    }

    pub fn count(&self) -> usize {
        self.all.lock().iter().filter(|subscriber| subscriber.strong_count() > 0).count()
    }

    pub fn all_lists_changed(&self) {
        self.each(|subscriber| {
            subscriber.watch.lock().lists = [true; 3];
            subscriber.wake.notify_one();
        });
    }

    /// Only the caller hears of it: a plugin must not be a way to signal to another user.
    fn deliver(&self, plugin: &str, user: &str, change: &Change) {
        let address = if let Change::Resource(uri) = change { Address::of(uri) } else { None };
        self.each(|subscriber| {
            if *subscriber.identity.lock().user != *user {
                return;
            }
            let mut watch = subscriber.watch.lock();
            match (change, &address) {
                (Change::List(kind), _) => watch.lists[*kind as usize] = true,
                (_, Some(address)) if watch.uris.contains_key(address) => {
                    watch.announced.insert((address.clone(), Some(plugin.to_owned())));
                }
                _ => return,
            }
            subscriber.wake.notify_one();
        });
    }
}

impl Announcer for Subscribers {
    fn announce(&self, plugin: &str, user: &str, change: &Change) {
        self.deliver(plugin, user, change);
        if let Some(database) = self.state.upgrade().as_deref().and_then(State::shared) {
            database.broadcast(&serde_json::json!([plugin, user, change]).to_string());
        }
    }
}

impl Hearer for Subscribers {
    fn hear(&self, message: Option<&str>) {
        if let Some((plugin, user, change)) =
            message.and_then(|json| serde_json::from_str::<(String, String, Change)>(json).ok())
        {
            return self.deliver(&plugin, &user, &change);
        }
        self.each(|subscriber| {
            let watch = &mut *subscriber.watch.lock();
            watch.announced.extend(watch.uris.keys().map(|address| (address.clone(), None)));
        });
        self.all_lists_changed();
    }
}

/// One client's interest in changes. Dropping it ends that.
pub struct Subscriber {
    /// As of the client's latest request.
    identity: Mutex<Arc<Identity>>,
    watch: Mutex<Watch>,
    wake: Notify,
}

#[derive(Default)]
struct Watch {
    uris: HashMap<Address, Watched>,
    /// Each with the plugin that announced it, which may not be its owner, or None if notices were lost.
    announced: BTreeSet<(Address, Option<String>)>,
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
    /// A session's user comes back with a new token.
    pub fn renew(&self, identity: &Arc<Identity>) {
        if !Arc::ptr_eq(&std::mem::replace(&mut self.identity.lock(), identity.clone()), identity) {
            self.wake.notify_one();
        }
    }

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
    pub(crate) fn subscriber(&self, identity: Arc<Identity>) -> Arc<Subscriber> {
        let subscriber =
            Arc::new(Subscriber { identity: identity.into(), watch: Mutex::default(), wake: Notify::new() });
        let mut all = self.subscribers.all.lock();
        if all.len() == all.capacity() {
            all.retain(|subscriber| subscriber.strong_count() > 0);
        }
        all.push(Arc::downgrade(&subscriber));
        subscriber
    }

    /// Records a subscription, which fails if no plugin owns `uri`.
    pub(crate) async fn check_subscription(&self, request: &Request, uri: &str) -> Result<(), Error> {
        let mut event = self.begin(request, "resources/subscribe", Some(uri))?;
        let owned = self
            .catalog()
            .await
            .owners(request.identity())
            .await
            .find(uri)
            .map(|plugin| event.plugin(plugin));
        event.end(owned)
    }

    /// Waits until something that `subscriber` follows has changed. None means that its credential has
    /// ended; what changes meanwhile waits for a new one.
    pub(crate) async fn next_changes(&self, subscriber: &Subscriber) -> Option<Vec<Change>> {
        loop {
            let expiry = match subscriber.identity.lock().proof {
                Proof::Jwt { expires, .. } => expires.duration_since(SystemTime::now()).ok(),
                _ => None,
            };
            match expiry.into_iter().chain((!subscriber.files().is_empty()).then_some(POLL)).min() {
                Some(longest) => drop(tokio::time::timeout(longest, subscriber.wake.notified()).await),
                None => subscriber.wake.notified().await,
            }
            let identity = subscriber.identity.lock().clone();
            if !self.upholds(&identity) {
                return None;
            }
            let mut changed = self.changed_resources(subscriber, &identity).await;
            tokio::time::sleep(PAUSE).await;
            let lists = std::mem::take(&mut subscriber.watch.lock().lists);
            changed.extend(LISTS.into_iter().filter(|kind| lists[*kind as usize]).map(Change::List));
            if !changed.is_empty() {
                return Some(changed);
            }
        }
    }

    async fn changed_resources(&self, subscriber: &Subscriber, identity: &Arc<Identity>) -> Vec<Change> {
        let announced = std::mem::take(&mut subscriber.watch.lock().announced);
        let files = subscriber.files();
        if announced.is_empty() && files.is_empty() {
            return Vec::new();
        }
        let owners = self.catalog().await.owners(identity).await;
        let owner = |address: &Address| owners.of(&subscriber.watch.lock().uris.get(address)?.uri);
        let by_owner = |(address, plugin): &(Address, Option<String>)| {
            owner(address).is_some_and(|owner| plugin.as_ref().is_none_or(|plugin| owner.name() == plugin))
        };
        let mut changed: BTreeSet<_> =
            announced.into_iter().filter(by_owner).map(|(address, _)| address).collect();

        let files: Vec<_> =
            files.into_iter().filter_map(|file| Some((owner(&file)?.runner.grants.clone(), file))).collect();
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
