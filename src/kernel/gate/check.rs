//! Classifies a call, and checks all that does not depend on its Studio.

use serde_json::Value;

use super::checked::{Checked, Refusal, Verdict};
use super::limits::RateLimit;
use super::modes::Modes;
use super::reload::Rules;
use crate::config::{Config, Limits};
use crate::home::Home;
use crate::model::{BridgeKind, Call, Class, Decision, Intent, Mode, Scope, asks_dry_run};
use crate::policy::{Classification, Policy, UNGUARDED_RULE};
use crate::problem::{Problem, Result};
use crate::rpc::{Schema, object};

/// As the first line of any Luau, asks a person to let it run with no guard.
pub const UNGUARDED: &str = "--!unguarded";

pub struct Gate {
    pub(in crate::kernel) home: Home,
    limits: Limits,
    rules: Rules,
}

impl Gate {
    pub fn load(home: &Home, config: &Config) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            limits: config.limits,
            rules: Rules::load(home, config)?,
        })
    }

    /// The rules that are in force now.
    pub fn policy(&self) -> std::sync::Arc<Policy> {
        self.rules.policy()
    }

    /// Records of what has become of the user's file since this was last called.
    pub fn news(&self) -> Vec<Intent> {
        self.rules.news()
    }

    /// Whether the rules still make of a call what they did when it was checked.
    pub fn still_holds(&self, checked: &Checked) -> bool {
        checked.holds_under(&self.policy())
    }

    /// Whether a call could be a write in some Studio now.
    pub fn may_write(&self, checked: &Checked) -> bool {
        checked.classification().class != Class::Read && Modes::in_force(&self.home).any_edit()
    }

    /// The refusal of a call that no Studio would take now, if that can be said without asking any.
    pub fn refusal_anywhere(&self, checked: &Checked) -> Option<Box<Refusal>> {
        match checked.decide(Mode::Safe) {
            Verdict::Deny(refusal) if !checked.awaits_place() && !self.may_write(checked) => {
                Some(refusal)
            }
            _ => None,
        }
    }

    pub fn rate_limit(&self) -> RateLimit {
        RateLimit::new(&self.limits)
    }

    /// For a call of one of our tools that placeguard puts together itself. The rules bind it, and
    /// no schema or rate limit does.
    pub fn check_own(
        &self,
        client: &str,
        entry: Option<&str>,
        tool: &str,
        arguments: Value,
    ) -> Checked {
        let call = Call {
            client: client.to_owned(),
            bridge: BridgeKind::Native,
            tool: tool.to_owned(),
            arguments: object(arguments),
        };
        let policy = self.policy();
        let classification = classify(&policy, &call, entry);
        Checked::new(&self.home, call, classification, policy, entry)
    }

    /// For taking back a call that has been cancelled or rejected, wherever that has landed.
    pub fn check_rollback(&self, client: &str, record: i64) -> Checked {
        let arguments = serde_json::json!({ "ids": [record] });
        self.check_own(client, None, "undo", arguments)
            .unprotected()
    }

    /// `entry` is the name that the client was started under. `schema` is `None` for a tool that
    /// the bridge does not list.
    pub fn check(
        &self,
        call: Call,
        entry: Option<&str>,
        schema: Option<&Schema>,
        rate_limit: &RateLimit,
    ) -> Result<Checked, Box<Refusal>> {
        let policy = self.policy();
        let mut classification = classify(&policy, &call, entry);
        let faults = match schema {
            Some(schema) => schema.faults(&call.arguments),
            None => Err("The bridge does not list this tool.".to_owned()),
        };
        // A rule speaks of the tool that it was written for. Without a schema to hold the
        // arguments to, nothing shows that this call is of that tool.
        if let (Err(reason), false) = (&faults, classification.class == Class::Unknown) {
            classification = reclassified(classification, Class::Unknown, None, "unlisted", reason);
        }
        let checked = Checked::new(&self.home, call, classification, policy, entry);
        if let Err(problem) = rate_limit.spend(&checked.call().arguments, self.limits.nesting) {
            return Err(checked.refuse_by("limits", problem));
        }
        match faults {
            Ok(Some(faults)) => {
                let cause = format!("the arguments do not fit the tool's schema: {faults}.");
                let problem = Problem::new(cause).hint("Correct them, then send the call again.");
                Err(checked.refuse_by("schema", problem))
            }
            _ => Ok(checked),
        }
    }
}

/// The class that the rules give a call, unless its code asks to run with no guard.
pub fn classify(policy: &Policy, call: &Call, entry: Option<&str>) -> Classification {
    let classification = policy.classify_as(call, entry);
    let code = classification
        .luau
        .as_ref()
        .and_then(|luau| call.arguments.get(&luau.code));
    let first_line = code.and_then(|code| code.as_str()?.lines().next());
    // Only the guard can roll a dry run back.
    if asks_dry_run(&call.arguments)
        || classification.class != Class::Luau
        || first_line.map(str::trim) != Some(UNGUARDED)
    {
        return classification;
    }
    let reason = "The code asks to run without the guard: it can do anything that a plugin \
                      can, and nothing that it does can be undone.";
    let (class, scope) = (Class::Write, Some(Scope::External));
    let mut unguarded = reclassified(classification, class, scope, UNGUARDED_RULE, reason);
    unguarded.luau = None;
    unguarded
}

/// Moves a call to a stricter class. What a rule demands of it whatever the mode still holds.
fn reclassified(
    mut found: Classification,
    class: Class,
    scope: Option<Scope>,
    rule: &str,
    reason: &str,
) -> Classification {
    if found.floor != Decision::Deny {
        (found.class, found.scope) = (class, scope);
        (found.rule, found.reason) = (rule.to_owned(), reason.to_owned());
    }
    found
}
