//! A code that a person carries from their terminal to a browser. Only its hash is kept, in memory.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// A new secret, and its hash. blake3's hashes compare in constant time.
pub(super) fn secret() -> (String, blake3::Hash) {
    let secret = hex::encode(rand::random::<[u8; 24]>());
    let hash = blake3::hash(secret.as_bytes());
    (secret, hash)
}

pub(super) struct OneTimeCode {
    lifetime: SignedDuration,
    /// The newest code, and when it was issued. It voids the one before.
    newest: Mutex<Option<(blake3::Hash, Timestamp, Instant)>>,
    pub used: Notify,
}

impl OneTimeCode {
    pub fn lasting(lifetime: SignedDuration) -> Self {
        Self {
            lifetime,
            newest: Mutex::default(),
            used: Notify::new(),
        }
    }

    pub fn issue(&self, issued: Timestamp) -> String {
        let (code, hash) = secret();
        *self.newest.lock() = Some((hash, issued, Instant::now()));
        code
    }

    /// Uses the code up. A wrong one leaves it as it is.
    pub fn redeem(&self, code: &str) -> bool {
        let offered = blake3::hash(code.as_bytes());
        let taken = self.newest.lock().take_if(|(hash, ..)| *hash == offered);
        // The wall clock can be set back, and `Instant` stops while the machine sleeps.
        let fresh = taken.is_some_and(|(_, issued, instant)| {
            let age = Timestamp::now().duration_since(issued).unsigned_abs();
            age.max(instant.elapsed()) <= self.lifetime.unsigned_abs()
        });
        if fresh {
            self.used.notify_one();
        }
        fresh
    }
}
