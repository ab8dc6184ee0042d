//! Limits on how often a client calls and how deeply its arguments nest.

use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota};
use serde_json::Value;

use crate::config::Limits;
use crate::model::Arguments;
use crate::problem::{Problem, Result};

/// One client's share. It belongs to a connection or a token, since a name can be made up.
pub struct RateLimit {
    limiter: DefaultDirectRateLimiter,
    per_second: NonZeroU32,
}

impl RateLimit {
    pub(super) fn new(limits: &Limits) -> Self {
        let at_least_one = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        let per_second = at_least_one(limits.calls_per_second);
        let quota = Quota::per_second(per_second).allow_burst(at_least_one(limits.burst));
        Self {
            limiter: DefaultDirectRateLimiter::direct(quota),
            per_second,
        }
    }

    pub(super) fn spend(&self, arguments: &Arguments, nesting: usize) -> Result<()> {
        if self.limiter.check().is_err() {
            let cause = format!(
                "this client is over its limit of {} calls a second.",
                self.per_second
            );
            return Err(Problem::new(cause).hint("Wait a moment, then send the call again."));
        }
        if arguments.values().any(|value| depth(value) >= nesting) {
            let cause = format!("the arguments nest more than {nesting} levels deep.");
            return Err(Problem::new(cause).hint("Flatten them, then send the call again."));
        }
        Ok(())
    }
}

/// The parser stops at 128 levels, which bounds this recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
