//! From a call to its class: every rule that matches has its say, and the strictest wins.

use super::Policy;
use super::classification::{Classification, Demand};
use super::decide::stricter;
use super::rule::Rule;
use super::seen::{Seen, quoted};
use crate::model::{BridgeKind, Call, Class, Decision, Scope};

impl Policy {
    /// For a client that was started under no name.
    pub fn classify(&self, call: &Call) -> Classification {
        self.classify_as(call, None).settled()
    }

    /// What a bridge says of its own tools plays no part. `entry` is the name that the client was
    /// started under.
    pub fn classify_as(&self, call: &Call, entry: Option<&str>) -> Classification {
        let rules = self.rules_for(call.bridge, &call.tool);
        let mut matching = Vec::new();
        let mut failure = None;
        let mut found = Classification::empty();
        for &rule in &rules {
            match found.gather(rule, &call.arguments) {
                Ok(false) => continue,
                Ok(true) => {}
                Err(why) => failure = failure.or(Some((rule, why))),
            }
            matching.push(rule);
        }

        // Of equals `max_by_key` takes the last, and the first, a built-in one, should speak.
        let strictest = matching
            .iter()
            .rev()
            .copied()
            .max_by_key(|rule| strictness(rule));
        match (doubt(call, &rules, &matching), strictest) {
            (None, Some(rule)) => {
                found.class = rule.class.unwrap_or(Class::Unknown);
                found.scope = rule.scope;
                found.credit(rule, call);
            }
            (doubt, _) => found.reason = doubt.unwrap_or_default(),
        }

        for &rule in &matching {
            let floor = stricter(found.floor, floor(rule));
            if floor != found.floor {
                found.floor = floor;
                // For an unknown call, what is new matters more than that it cannot be undone.
                if rule.decision.is_some() || found.class != Class::Unknown {
                    found.credit(rule, call);
                }
            }
        }
        // The user has said that one of its arguments does something of its own.
        if (matching.iter())
            .any(|rule| rule.user_line.is_some() && rule.class == Some(Class::Write))
        {
            found.control = None;
        }
        found.allowed_hosts.clone_from(&self.settings.hosts);
        found.ask_before_playing_changed_code = self.settings.changed_code_asks;
        found.unrecorded = matching.iter().any(|rule| is_unrecorded(rule));
        if found.luau.is_some() || found.recording.is_some() {
            found.protected.limits.push(self.size.clone());
        }

        // Among the user's own rules the strictest wins, so an allow yields to any that asks.
        let objected = matching
            .iter()
            .any(|rule| rule.user_line.is_some() && rule.objects());
        // A person sees each URL on this computer, unless `hosts` is there to say which may pass.
        let is_local = !found.local_urls.is_empty() && found.allowed_hosts.is_none();
        found.once |= is_local;
        let objected = objected || is_local;
        // A rule of kinds for one place must not make these calls say where they go.
        let has_kinds = found.class != Class::Read && call.bridge != BridgeKind::Generic;
        let demanding = |rule: &&Rule| {
            rule.is_demand()
                && rule.covers(call.bridge, &call.tool)
                && (has_kinds || rule.kinds.is_empty())
        };
        for rule in self.user_rules().filter(demanding) {
            let Some(demand) = Demand::of(rule, call, entry) else {
                continue;
            };
            match rule.applies(&call.arguments) {
                Ok(true) if !(objected && demand.allows()) => found.demands.push(demand),
                Ok(_) => {}
                Err(why) => failure = failure.or(Some((rule, why))),
            }
        }
        if let Some((rule, why)) = failure {
            found.floor = Decision::Deny;
            found.rule = rule.id(call.bridge, &call.tool);
            found.reason = format!("The rule cannot be applied to this call: {why}.");
        }
        found
    }
}

pub(super) fn strictness(rule: &Rule) -> u8 {
    match (rule.class, rule.scope) {
        (None, _) => 0,
        (Some(Class::Read), _) => 1,
        (Some(Class::Luau), _) => 2,
        (Some(Class::Write), Some(Scope::Session)) => 3,
        (Some(Class::Write), Some(Scope::Place)) => 4,
        (Some(_), _) => 5,
    }
}

fn is_unrecorded(rule: &Rule) -> bool {
    rule.scope == Some(Scope::Place) && rule.record.is_none()
}

/// A rule that knows of a change to the place, but not how to record it, asks even if another
/// rule records some other part of the call.
fn floor(rule: &Rule) -> Decision {
    rule.decision.unwrap_or(if is_unrecorded(rule) {
        Decision::Ask
    } else {
        Decision::Allow
    })
}

/// Why the call is `unknown`, if it is.
fn doubt(call: &Call, rules: &[&Rule], matching: &[&Rule]) -> Option<String> {
    let tool = || quoted(&call.tool);
    let any = |class| matching.iter().any(|rule| rule.class == Some(class));
    if rules.iter().all(|rule| rule.class.is_none()) {
        Some(format!("placeguard has no rule for the tool `{}`.", tool()))
    } else if let Some(unseen) = Seen(rules).first_unseen(&call.arguments) {
        Some(format!("The rules for `{}` do not cover {unseen}.", tool()))
    } else if matching.iter().all(|rule| rule.class.is_none()) {
        Some(format!("No rule for `{}` covers these arguments.", tool()))
    } else if any(Class::Luau) && any(Class::Write) {
        // As a plain write its code would go unguarded, and as Luau it would run in Safe mode.
        Some(
            "This call runs Luau, and a rule says that it also makes changes that placeguard \
             cannot check."
                .to_owned(),
        )
    } else {
        None
    }
}
