//! How many of something are in use, by all users and by each.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::identity::Identity;

pub struct Places {
    pub most: usize,
    /// The operator, who is the only user when there, may have them all.
    pub most_each: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    all: usize,
    by_user: HashMap<Arc<str>, usize>,
}

#[derive(Clone, Copy)]
pub enum Full {
    ForAll,
    ForUser,
}

/// Dropping it gives it back.
pub struct Place(Arc<Places>, Option<Arc<str>>);

impl Places {
    pub fn new(most: usize, most_each: usize) -> Arc<Self> {
        Arc::new(Self { most, most_each, taken: Mutex::default() })
    }

    pub fn taken(&self) -> usize {
        self.taken.lock().all
    }

    pub fn take(self: &Arc<Self>, identity: &Identity) -> Result<Place, Full> {
        let user = (!identity.is_operator()).then(|| identity.user.clone());
        let mut taken = self.taken.lock();
        if user
            .as_ref()
            .and_then(|user| taken.by_user.get(user))
            .is_some_and(|count| *count >= self.most_each)
        {
            return Err(Full::ForUser);
        }
        if taken.all >= self.most {
            return Err(Full::ForAll);
        }
        taken.all += 1;
        user.iter().for_each(|user| *taken.by_user.entry(user.clone()).or_default() += 1);
        Ok(Place(self.clone(), user))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.0.taken.lock();
        taken.all -= 1;
        if let Some((user, count)) =
            self.1.as_ref().and_then(|user| taken.by_user.remove_entry(user)).filter(|(_, count)| *count > 1)
        {
            taken.by_user.insert(user, count - 1);
        }
    }
}
