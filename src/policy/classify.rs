//! From a call to its class: every rule that matches has its say, and the strictest wins.

use serde::Serialize;

use super::condition::{Fallible, texts_at};
use super::decide::stricter;
use super::demand::Demand;
use super::rule::Rule;
use super::seen::{Seen, quoted};
use super::{Policy, ProtectedPaths, Recording};
use crate::model::{Arguments, Call, Class, Decision, Scope};

/// The rule under which a call is recorded if nobody has classified it.
const UNKNOWN_RULE: &str = "unknown";
/// The rule under which a call is recorded if its code asks to run with no guard.
pub const UNGUARDED_RULE: &str = "unguarded";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Classification {
    pub class: Class,
    /// For Luau, `session` if it runs in a playtest.
    pub scope: Option<Scope>,
    /// The id of the rule that decides.
    pub rule: String,
    pub reason: String,
    /// What a rule demands whatever the mode.
    pub floor: Decision,
    /// Set whenever a matching rule has one, so an external or unknown call may have one too.
    pub recording: Option<Recording>,
    /// The same: an unknown call that holds Luau must still be guarded once it is approved.
    pub luau: Option<LuauArguments>,
    /// The local files that the call reads. Their content binds an approval.
    pub files: Vec<String>,
    /// The URLs that it fetches, the local paths that it writes and the assets that it names.
    #[serde(skip)]
    pub urls: Vec<String>,
    #[serde(skip)]
    pub outputs: Vec<String>,
    #[serde(skip)]
    pub assets: Vec<String>,
    #[serde(skip)]
    pub starts_playtest: bool,
    /// Whether each such call takes an approval of its own.
    #[serde(skip)]
    pub once: bool,
    /// The user's settings, as they were when the call was classified.
    #[serde(skip)]
    pub allowed_hosts: Option<Vec<String>>,
    #[serde(skip)]
    pub ask_before_playing_changed_code: bool,
    /// The id of the user's rule that lifts its ask in Edit mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<String>,
    #[serde(skip)]
    pub fence: ProtectedPaths,
    /// Whether it changes the place in a way that no rule can record.
    #[serde(skip)]
    pub(super) unrecorded: bool,
    /// The rules that [`Self::at`] has yet to apply. Until it has, the call is denied.
    #[serde(skip)]
    pub(super) demands: Vec<Demand>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LuauArguments {
    /// The name of the argument that holds the code.
    pub code: String,
}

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
        found.allowed_hosts.clone_from(&self.settings.hosts);
        found.ask_before_playing_changed_code = self.settings.changed_code_asks;
        found.unrecorded = matching.iter().any(|rule| is_unrecorded(rule));
        if found.luau.is_some() || found.recording.is_some() {
            found.fence.limits.push(self.size.clone());
        }

        // Among the user's own rules the strictest wins, so an allow yields to any that asks.
        let objected = matching
            .iter()
            .any(|rule| rule.user_line.is_some() && rule.objects());
        let demanding = |rule: &&Rule| rule.is_demand() && rule.covers(call.bridge, &call.tool);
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

impl Classification {
    pub(super) fn empty() -> Self {
        Self {
            class: Class::Unknown,
            scope: None,
            rule: UNKNOWN_RULE.to_owned(),
            reason: String::new(),
            floor: Decision::Allow,
            recording: None,
            luau: None,
            files: Vec::new(),
            urls: Vec::new(),
            outputs: Vec::new(),
            assets: Vec::new(),
            starts_playtest: false,
            once: false,
            allowed_hosts: None,
            ask_before_playing_changed_code: false,
            allowed_by: None,
            fence: ProtectedPaths::default(),
            unrecorded: false,
            demands: Vec::new(),
        }
    }

    /// Whether `rule` matches. If it does, takes what it says about recording, Luau and files.
    pub(super) fn gather(&mut self, rule: &Rule, arguments: &Arguments) -> Fallible<bool> {
        if !rule.applies(arguments)? {
            return Ok(false);
        }
        if let Some(template) = &rule.record {
            self.recording = Some(template.fill(arguments)?);
        }
        if let Some(code) = &rule.code {
            if !arguments.get(code).is_some_and(|code| code.is_string()) {
                return Err(format!("`{code}` must be text"));
            }
            self.luau = Some(LuauArguments { code: code.clone() });
        }
        let texts = |paths: &[String]| texts_at(arguments, paths, false);
        let either = texts(&rule.files_or_urls)?.into_iter();
        let (urls, files): (Vec<_>, Vec<_>) = either.partition(|text| text.contains("://"));
        self.files.extend([texts(&rule.files)?, files].concat());
        self.urls.extend([texts(&rule.urls)?, urls].concat());
        self.outputs.extend(texts(&rule.outputs)?);
        self.assets.extend(texts_at(arguments, &rule.assets, true)?);
        self.once |= rule.once;
        self.starts_playtest |= rule.starts_playtest;
        Ok(true)
    }

    fn credit(&mut self, rule: &Rule, call: &Call) {
        self.rule = rule.id(call.bridge, &call.tool);
        self.reason.clone_from(&rule.reason);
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
        Some(format!("No rule knows the tool `{}`.", tool()))
    } else if let Some(unseen) = Seen(rules).first_unseen(&call.arguments) {
        Some(format!("No rule for `{}` has seen {unseen}.", tool()))
    } else if matching.iter().all(|rule| rule.class.is_none()) {
        Some(format!("No rule for `{}` covers these arguments.", tool()))
    } else if any(Class::Luau) && any(Class::Write) {
        // As a plain write its code would go unguarded, and as Luau it would run in Safe mode.
        Some(
            "This call runs Luau, and a rule says that it also writes outside the guard."
                .to_owned(),
        )
    } else {
        None
    }
}
