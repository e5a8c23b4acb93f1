//! Instances that live on between calls, and give way when the host needs their room.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::poll;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::instance::Instance;

const LONGEST_IDLE: Duration = Duration::from_mins(10);

/// The place of one user's instance. Calls take it in turn.
type Seat = tokio::sync::Mutex<Option<Kept>>;

struct Kept {
    instance: Instance,
    since: Instant,
}

/// One plugin's seats, by user. They go with it, so a change of grants drops every instance.
#[derive(Default)]
pub struct Seats(Arc<Mutex<HashMap<Arc<str>, Arc<Seat>>>>);

impl Seats {
    /// Waits until `user` has no other call running.
    pub async fn take(&self, user: &Arc<str>, idle: &Idle) -> Turn {
        Turn(self.seat(user, idle).lock_owned().await)
    }

    /// The seat of `user`, if it is free at once and empty.
    pub fn try_take_empty(&self, user: &Arc<str>, idle: &Idle) -> Option<Turn> {
        self.seat(user, idle).try_lock_owned().ok().filter(|kept| kept.is_none()).map(Turn)
    }

    /// The instance in the seat of `user`, if one is there at once.
    pub fn try_take_instance(&self, user: &str) -> Option<Instance> {
        Some(self.0.lock().get(user)?.try_lock().ok()?.take()?.instance)
    }

    fn seat(&self, user: &Arc<str>, idle: &Idle) -> Arc<Seat> {
        self.0.lock().entry(user.clone()).or_insert_with(|| self.open_seat(user.clone(), idle)).clone()
    }

    /// Later calls of `user` get a new instance.
    pub fn clear(&self, user: &str) {
        self.0.lock().remove(user);
    }

    fn open_seat(&self, user: Arc<str>, idle: &Idle) -> Arc<Seat> {
        let seat = Arc::new(Seat::default());
        let mut known = idle.seats.lock();
        known.retain(|seat| seat.strong_count() > 0);
        known.push(Arc::downgrade(&seat));
        let seats = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(LONGEST_IDLE / 10).await;
                let Some(seats) = seats.upgrade() else { return };
                let mut seats = seats.lock();
                let is_abandoned = |seat: &Arc<Seat>| {
                    Arc::strong_count(seat) == 1
                        && idle_since(seat).is_none_or(|since| since.elapsed() > LONGEST_IDLE)
                };
                if seats.get(&user).is_none_or(is_abandoned) {
                    seats.remove(&user);
                    return;
                }
            }
        });
        seat
    }
}

/// None if the seat is empty or in use.
fn idle_since(seat: &Seat) -> Option<Instant> {
    Some(seat.try_lock().ok()?.as_ref()?.since)
}

/// One call's hold on a seat. An instance that is taken and not given back is dropped.
pub struct Turn(OwnedMutexGuard<Option<Kept>>);

impl Turn {
    pub fn take_instance(&mut self) -> Option<Instance> {
        self.0.take().map(|kept| kept.instance)
    }

    pub fn give_back(mut self, instance: Instance, idle: &Idle) {
        *self.0 = Some(Kept { instance, since: Instant::now() });
        drop(self);
        if idle.waiting.load(Ordering::SeqCst) > 0 {
            idle.drop_oldest();
        }
    }
}

/// All plugins' seats.
#[derive(Default)]
pub struct Idle {
    seats: Mutex<Vec<Weak<Seat>>>,
    waiting: AtomicUsize,
}

impl Idle {
    /// Waits for `room`, dropping idle instances for as long as that may bring it about.
    pub async fn make<T>(&self, room: impl Future<Output = T>) -> T {
        // Otherwise the scheduler's own pauses would look like a lack of room.
        let mut room = pin!(tokio::task::unconstrained(room));
        if let std::task::Poll::Ready(room) = poll!(&mut room) {
            return room;
        }
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::SeqCst);
            }
        }
        self.waiting.fetch_add(1, Ordering::SeqCst);
        let _waiting = Waiting(&self.waiting);
        while self.drop_oldest() {
            if let std::task::Poll::Ready(room) = poll!(&mut room) {
                return room;
            }
        }
        room.await
    }

    fn drop_oldest(&self) -> bool {
        let seats: Vec<_> = self.seats.lock().iter().filter_map(Weak::upgrade).collect();
        let oldest =
            seats.iter().filter_map(|seat| Some((idle_since(seat)?, seat))).min_by_key(|(since, _)| *since);
        oldest.inspect(|(_, seat)| drop(seat.try_lock().map(|mut seat| seat.take()))).is_some()
    }
}
