//! A call that placeguard repeats by itself is recorded once, for as long as it ends the same way.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::blobs::{self, Hash};
use crate::model::{Intent, Settlement};

/// After a longer pause, it is a new series.
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

/// When each was last made.
#[derive(Default)]
pub(super) struct Polls(HashMap<Hash, Instant>);

impl Polls {
    pub fn is_repeat(&mut self, intent: &Intent, settlement: &Settlement, now: Instant) -> bool {
        let json = intent
            .is_poll
            .then(|| serde_json::to_vec(&(intent, settlement)));
        let Some(Ok(json)) = json else { return false };
        self.0.retain(|_, last| now - *last < LONGEST_PAUSE);
        self.0.insert(blobs::hash(&json), now).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Class, Decision, Outcome};

    #[test]
    fn only_a_poll_that_ends_as_a_recent_one_did_is_a_repeat() {
        let call = Intent::new("sync", "run", Class::Luau, Decision::Allow, "rule");
        let poll = Intent {
            is_poll: true,
            ..call.clone()
        };
        let (mut polls, start) = (Polls::default(), Instant::now());
        for (minute, intent, outcome, is_repeat) in [
            (0, &poll, Outcome::Done, false),
            (4, &poll, Outcome::Done, true),
            (8, &poll, Outcome::Done, true),
            (8, &poll, Outcome::Failed, false),
            (8, &call, Outcome::Done, false),
            (8, &call, Outcome::Done, false),
            (14, &poll, Outcome::Done, false),
        ] {
            let now = start + Duration::from_secs(60 * minute);
            let settlement = Settlement::bare(outcome);
            assert_eq!(polls.is_repeat(intent, &settlement, now), is_repeat);
        }
    }
}
