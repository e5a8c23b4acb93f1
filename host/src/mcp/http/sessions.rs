//! Whose each session is, and how many there are.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

use crate::config::HttpConfig;
use crate::identity::Identity;
use crate::mcp::SessionEnd;
use crate::mcp::places::{Full, Place, Places};

const LONGEST_IDLE: Duration = Duration::from_hours(1);

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    places: Arc<Places>,
    known: Mutex<HashMap<String, Session>>,
}

struct Session {
    user: Arc<str>,
    /// rmcp lets the calls of an ended session run on, so this ends them.
    end: SessionEnd,
    _place: Place,
}

impl Sessions {
    pub fn new(limits: &HttpConfig) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(LONGEST_IDLE);
        // Keeping replies for clients that lost their connection would cost memory without a bound.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        let places = Places::new(limits.sessions.get().into(), limits.user_sessions.get().into());
        Self { manager: Arc::new(manager), places, known: Mutex::default() }
    }

    /// Forgets those that rmcp has ended.
    pub async fn count(&self) -> usize {
        let open = self.manager.sessions.read().await;
        let mut known = self.known.lock();
        known.retain(|id, _| open.contains_key(id.as_str()));
        known.len()
    }

    pub async fn make_room(&self, identity: &Identity) -> Result<Place, Full> {
        self.count().await;
        self.places.take(identity)
    }

    pub fn opened(&self, id: &str, identity: &Identity, place: Place) {
        self.known.lock().insert(
            id.to_owned(),
            Session { user: identity.user.clone(), end: SessionEnd::default(), _place: place },
        );
    }

    /// None if this user has no such session.
    pub fn end_of(&self, id: &str, identity: &Identity) -> Option<SessionEnd> {
        self.known
            .lock()
            .get(id)
            .filter(|session| session.user == identity.user)
            .map(|session| session.end.clone())
    }
}
