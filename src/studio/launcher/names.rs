//! A program's name, as a client's configuration gives it.

use crate::problem::Problem;
use crate::studio::BridgeSpec;

/// Replaces each `%NAME%` that the client's environment defines.
pub fn expand(text: &str, spec: &BridgeSpec) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let named = after.split_once('%');
        let known = named.and_then(|(name, after)| Some((spec.variable(name)?, after)));
        let (value, after) = known.unwrap_or(("%", after));
        done.extend([before, value]);
        rest = after;
    }
    done + rest
}

pub(super) fn not_found(program: &str) -> Problem {
    Problem::new(format!("Cannot find the bridge's program `{program}`."))
        .hint("Install it, or give its full path in the client's MCP configuration.")
}
