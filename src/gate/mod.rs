//! Decides what a call may do. Nothing reaches a Studio without a [`Permit`] from here.

mod address;
mod limits;
mod modes;
mod permit;
mod reload;
mod schema;
mod standing;
mod workspace;

use serde_json::{Value, json};

pub use address::check_url;
pub use limits::Allowance;
pub use modes::{Modes, Setting};
pub use permit::{Checked, Cleared, Permit, Refusal, Verdict};
pub use schema::{Schema, repair};
pub use standing::{LONGEST_TIMED_APPROVAL, TimedApproval};
pub use workspace::Workspace;

use self::reload::Rules;
use crate::config::{Config, Limits};
use crate::home::Home;
use crate::model::{BridgeKind, Call, Class, Decision, Intent, Mode, Scope, asks_dry_run};
use crate::policy::{Classification, Policy, ProtectedPaths};
pub use crate::policy::{StudioSelector, UNGUARDED_RULE};
use crate::problem::{Problem, Result};
use crate::rpc::object;

/// As the first line of any Luau, asks a person to let it run with no guard.
pub const UNGUARDED: &str = "--!unguarded";

pub struct Gate {
    limits: Limits,
    rules: Rules,
}

impl Gate {
    pub fn load(home: &Home, config: &Config) -> Result<Self> {
        Ok(Self {
            limits: config.limits,
            rules: Rules::load(home, config)?,
        })
    }

    /// The subtrees that are protected in a Studio.
    pub fn zones(&self, aim: StudioSelector) -> ProtectedPaths {
        self.rules.policy().zones(aim)
    }

    /// Records of what has become of the user's file since this was last called.
    pub fn news(&self) -> Vec<Intent> {
        self.rules.news()
    }

    /// Refuses a call for which the rules have changed while it waited.
    pub fn check_again(&self, checked: &Checked) -> Result<(), Box<Refusal>> {
        if checked.holds_under(&self.rules.policy()) {
            return Ok(());
        }
        let problem = Problem::new("the user's rules changed while this call waited.");
        Err(checked.refuse_by("reload", problem.hint("Send the call again.")))
    }

    /// Leave to take a suspicious insert out again. No client asks for that, so neither the mode
    /// nor a rule of the user's stands in its way.
    pub fn clear_hold(&self) -> Result<Cleared> {
        let call = Call {
            client: crate::journal::HOLDER.to_owned(),
            bridge: BridgeKind::Native,
            tool: "undo".to_owned(),
            arguments: Default::default(),
        };
        let policy = self.rules.policy();
        let mut classification = policy.classify_as(&call, None).unfenced();
        classification.floor = Decision::Allow;
        match Checked::new(call, classification, policy, None).decide(Mode::Edit, None) {
            Verdict::Write(cleared) => Ok(cleared),
            _ => Err(Problem::new(
                "A rule classifies `undo` as more than an edit.",
            )),
        }
    }

    pub fn allowance(&self) -> Allowance {
        Allowance::new(&self.limits)
    }

    pub fn classify(&self, call: &Call) -> Classification {
        classify(&self.rules.policy(), call, None)
    }

    /// For a call of one of our tools that placeguard puts together itself. The rules bind it, and
    /// no schema or rate limit does.
    pub fn check_own(&self, client: &str, tool: &str, arguments: Value) -> Result<Checked> {
        let call = Call {
            client: client.to_owned(),
            bridge: BridgeKind::Native,
            tool: tool.to_owned(),
            arguments: object(arguments),
        };
        let checked = self.check_as(call, None, Some(&Schema::new(json!({}))), &self.allowance());
        checked.map_err(|refusal| Problem::new(refusal.message))
    }

    /// As [`Self::check_as`], for a client that was started under no name.
    pub fn check(
        &self,
        call: Call,
        schema: Option<&Schema>,
        allowance: &Allowance,
    ) -> Result<Checked, Box<Refusal>> {
        self.check_as(call, None, schema, allowance)
    }

    /// Classifies a call, and checks all that does not depend on the mode. `schema` is `None` for
    /// a tool that the bridge does not list.
    pub fn check_as(
        &self,
        call: Call,
        entry: Option<&str>,
        schema: Option<&Schema>,
        allowance: &Allowance,
    ) -> Result<Checked, Box<Refusal>> {
        let policy = self.rules.policy();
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
        let checked = Checked::new(call, classification, policy, entry);
        if let Err(problem) = allowance.spend(&checked.call().arguments, self.limits.nesting) {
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
