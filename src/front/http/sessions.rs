//! The legacy clients' sessions. Few clients end theirs, so the table is bounded and forgets.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::fresh_id;

pub const MOST_SESSIONS: usize = 256;

/// Long, because some clients never start anew once their session is gone.
const IDLE_LIMIT: Duration = Duration::from_secs(12 * 60 * 60);

pub struct Sessions<T> {
    by_id: HashMap<String, Entry<T>>,
}

struct Entry<T> {
    session: Arc<T>,
    used: Instant,
}

impl<T> Entry<T> {
    /// Each open request or stream holds its session.
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.session) == 1
    }
}

impl<T> Sessions<T> {
    pub fn new() -> Self {
        Self {
            by_id: HashMap::new(),
        }
    }

    /// Gives the new session's id. In a full table it takes the place of the one that has been
    /// idle longest, and is refused if none is idle.
    pub fn open(&mut self, session: Arc<T>, now: Instant) -> Option<String> {
        if self.by_id.len() >= MOST_SESSIONS {
            let idle = self.by_id.iter().filter(|(_, entry)| entry.is_idle());
            let oldest = idle.min_by_key(|(_, entry)| entry.used)?.0.clone();
            self.by_id.remove(&oldest);
        }
        let id = fresh_id();
        self.by_id.insert(id.clone(), Entry { session, used: now });
        Some(id)
    }

    pub fn find(&mut self, id: &str, now: Instant) -> Option<Arc<T>> {
        let entry = self.by_id.get_mut(id)?;
        entry.used = now;
        Some(Arc::clone(&entry.session))
    }

    pub fn remove(&mut self, id: &str) {
        self.by_id.remove(id);
    }

    pub fn expire(&mut self, now: Instant) {
        self.by_id.retain(|_, entry| {
            if !entry.is_idle() {
                entry.used = now;
            }
            now.duration_since(entry.used) < IDLE_LIMIT
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_session_expires_and_one_in_use_does_not() {
        let (mut sessions, start) = (Sessions::new(), Instant::now());
        let held = Arc::new(());
        let busy = sessions.open(Arc::clone(&held), start).unwrap();
        let idle = sessions.open(Arc::new(()), start).unwrap();
        let recent = sessions.open(Arc::new(()), start).unwrap();
        sessions.find(&recent, start + IDLE_LIMIT / 2);

        let now = start + IDLE_LIMIT;
        sessions.expire(now);
        let left = [busy, idle, recent].map(|id| sessions.find(&id, now).is_some());
        assert_eq!(left, [true, false, true]);
    }

    #[test]
    fn a_full_table_gives_up_its_oldest_idle_session_and_never_one_in_use() {
        let (mut sessions, start) = (Sessions::new(), Instant::now());
        let (held, now) = (Arc::new(()), start + Duration::from_secs(1));
        for _ in 2..MOST_SESSIONS {
            sessions.open(Arc::clone(&held), start).unwrap();
        }
        let older = sessions.open(Arc::new(()), start).unwrap();
        let newer = sessions.open(Arc::new(()), now).unwrap();

        assert!(sessions.open(Arc::clone(&held), now).is_some());
        assert!(sessions.find(&older, now).is_none());
        assert!(sessions.find(&newer, now).is_some());
        assert!(sessions.open(Arc::clone(&held), now).is_some());
        assert!(sessions.open(held, now).is_none());
    }
}
