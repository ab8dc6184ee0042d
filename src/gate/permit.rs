//! The path from a checked call to a permit. Each step yields the value that the next requires,
//! and none can be made outside this file.

use std::sync::{Arc, OnceLock};

use super::{StudioSelector, TimedApproval};
use crate::journal::{Journal, Recorded};
use crate::model::{Call, Class, Decision, Grant, Intent, Mode, Record, Scope};
use crate::policy::{self, Classification, Policy, ProtectedPaths};
use crate::problem::{Problem, Result};

/// A call that has been classified, and is within the limits and its schema.
#[derive(Clone)]
pub struct Checked(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    call: Call,
    classification: Classification,
    /// The same with the rules for a place applied, if there are any and the place is known.
    placed: OnceLock<Classification>,
    /// The rules that it was checked by, and the name that its client was started under.
    policy: Arc<Policy>,
    entry: Option<String>,
}

pub enum Verdict {
    /// It changes nothing, so it needs no record beforehand.
    Read(Permit),
    Write(Cleared),
    /// A person must approve it first.
    Ask,
    Deny(Box<Refusal>),
}

/// A write that may go ahead once its intent is on disk.
pub struct Cleared {
    checked: Checked,
    mode: Mode,
    approval: Option<i64>,
    grants: Vec<Grant>,
    dry_run: bool,
}

/// Leave to send one call, once. It holds the very arguments that were checked.
pub struct Permit {
    checked: Checked,
    mode: Mode,
    recorded: Option<Recorded>,
    grants: Vec<Grant>,
    dry_run: bool,
}

/// A call that was stopped: what the journal keeps of it, and what its client is told.
pub struct Refusal {
    pub intent: Intent,
    pub message: String,
}

impl Checked {
    pub(super) fn new(
        call: Call,
        classification: Classification,
        policy: Arc<Policy>,
        entry: Option<&str>,
    ) -> Self {
        Self(Arc::new(Inner {
            call,
            classification: classification.settled(),
            placed: OnceLock::new(),
            policy,
            entry: entry.map(str::to_owned),
        }))
    }

    pub fn call(&self) -> &Call {
        &self.0.call
    }

    pub fn classification(&self) -> &Classification {
        self.0.placed.get().unwrap_or(&self.0.classification)
    }

    /// While this holds, the call is denied: [`Self::place`] must come first.
    pub fn awaits_place(&self) -> bool {
        self.classification().awaits_place()
    }

    /// If so, the call must see nothing of any Studio but the one that it was checked for.
    pub fn bars_a_place(&self) -> bool {
        self.0.classification.bars_a_place()
    }

    /// Applies the rules that go by place. A call cannot move to a place that has others.
    pub fn place(&self, aim: StudioSelector) -> Result<(), Box<Refusal>> {
        if !self.0.classification.awaits_place() {
            return Ok(());
        }
        let here = self.0.classification.clone().at(aim);
        if *self.0.placed.get_or_init(|| here.clone()) == here {
            return Ok(());
        }
        let problem = Problem::new("the Studio that this call was checked for is no longer open.");
        Err(self.refuse_by("studio", problem.hint("Send the call again.")))
    }

    /// See [`Classification::unfenced`].
    #[must_use]
    pub fn unfenced(&self) -> Self {
        let Inner {
            call,
            classification,
            policy,
            entry,
            ..
        } = Inner::clone(&self.0);
        Self::new(call, classification.unfenced(), policy, entry.as_deref())
    }

    /// Whether `policy` makes the same of this call as the rules that it was checked by.
    pub(super) fn holds_under(&self, policy: &Arc<Policy>) -> bool {
        let by = |policy: &Policy| policy.classify_as(self.call(), self.0.entry.as_deref());
        Arc::ptr_eq(policy, &self.0.policy) || by(policy) == by(&self.0.policy)
    }

    /// `approval` is a record that a person has approved. The journal checks it again, and uses it
    /// up, in [`Cleared::record`].
    pub fn decide(&self, mode: Mode, approval: Option<&Record>) -> Verdict {
        let class = self.classification().class;
        let reads = class == Class::Read || (class == Class::Luau && mode == Mode::Safe);
        match (policy::decide(self.classification(), mode), approval) {
            (Decision::Deny, _) => Verdict::Deny(self.denial()),
            (Decision::Ask, None) => Verdict::Ask,
            (Decision::Allow, _) if reads => Verdict::Read(Permit {
                checked: self.clone(),
                mode: Mode::Safe,
                recorded: None,
                dry_run: false,
                grants: Vec::new(),
            }),
            (Decision::Allow | Decision::Ask, _) => Verdict::Write(Cleared {
                checked: self.clone(),
                mode,
                approval: approval.map(|record| record.id),
                dry_run: false,
                grants: approval
                    .map(|record| record.intent.grants.clone())
                    .unwrap_or_default(),
            }),
        }
    }

    /// As [`Self::decide`], with the standing approvals of this call's kind. They lift no denial.
    pub fn decide_under(
        &self,
        mode: Mode,
        approval: Option<&Record>,
        standing: &[TimedApproval],
    ) -> Verdict {
        let mut cleared = match self.decide(mode, approval) {
            Verdict::Write(cleared) => cleared,
            Verdict::Ask if standing.iter().any(TimedApproval::answers_a_rule) => {
                self.cleared(mode, false)
            }
            other => return other,
        };
        // Those that the request names may have ended since.
        cleared.grants.retain(|grant| !grant.is_timed());
        cleared
            .grants
            .extend(standing.iter().map(TimedApproval::grant));
        Verdict::Write(cleared)
    }

    /// Leave to try Luau for which a rule asks, and to roll it back. It has no grants, and the
    /// guard stops a dry run before anything that it could not take back.
    pub fn dry_run(&self, mode: Mode) -> Option<Cleared> {
        let rule = self.classification();
        let is_guarded = rule.class == Class::Luau && rule.luau.is_some();
        let asks = matches!(self.decide(mode, None), Verdict::Ask);
        (is_guarded && asks && mode == Mode::Edit).then(|| self.cleared(mode, true))
    }

    fn cleared(&self, mode: Mode, dry_run: bool) -> Cleared {
        Cleared {
            checked: self.clone(),
            mode,
            approval: None,
            grants: Vec::new(),
            dry_run,
        }
    }

    pub fn intent(&self, decision: Decision) -> Intent {
        let (call, rule) = (self.call(), self.classification());
        let allowed_by = rule
            .allowed_by
            .as_ref()
            .filter(|_| decision == Decision::Allow);
        let id = allowed_by.unwrap_or(&rule.rule);
        Intent {
            arguments: call.arguments.clone().into(),
            scope: rule.scope,
            ..Intent::new(&call.client, &call.tool, rule.class, decision, id)
        }
    }

    /// Stops the call under the rule that classified it. The cause reads on from "Blocked: ".
    pub fn refuse(&self, problem: Problem) -> Box<Refusal> {
        self.refuse_by(&self.classification().rule, problem)
    }

    pub fn refuse_by(&self, rule: &str, problem: Problem) -> Box<Refusal> {
        let stop = if problem.cause.ends_with(['.', '?']) {
            ""
        } else {
            "."
        };
        let cause = format!("{}{stop}", problem.cause);
        let hint = problem
            .hint
            .map(|hint| format!("\n{hint}"))
            .unwrap_or_default();
        Box::new(Refusal {
            message: format!("Blocked: {cause} Nothing was changed. (Rule: {rule}){hint}"),
            intent: Intent {
                rule: rule.to_owned(),
                reason: Some(cause),
                ..self.intent(Decision::Deny)
            },
        })
    }

    /// Stops the call for what it would do in Safe mode: `deed` reads like "line 3 sets X".
    pub fn refuse_in_safe_mode(&self, deed: &str) -> Box<Refusal> {
        self.refuse(Problem::new(format!("Safe mode is on, and {deed}")).hint(
            "Reading is allowed. To edit, ask the user to switch placeguard to Edit mode, \
             then send this call again.",
        ))
    }

    fn denial(&self) -> Box<Refusal> {
        let (tool, rule) = (&self.call().tool, self.classification());
        if rule.floor == Decision::Deny {
            let cause = format!("a rule forbids this call of {tool}. {}", rule.reason);
            return self.refuse(Problem::new(cause).hint("Only the user can change the rules."));
        }
        let deed = match rule.scope {
            Some(Scope::Place) => "changes the place",
            Some(Scope::Session) => "changes Studio's state",
            Some(Scope::External) => "reaches outside Studio",
            None => "is not known to be read-only",
        };
        self.refuse_in_safe_mode(&format!("{tool} {deed}. {}", rule.reason))
    }
}

impl Cleared {
    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    /// The protected subtrees and thresholds that no person has let this call past.
    pub fn fence(&self) -> ProtectedPaths {
        self.checked.classification().fence.less(&self.grants)
    }

    pub fn is_approved(&self) -> bool {
        self.approval.is_some()
    }

    /// Puts the intent on disk, which is the only way to a write's permit.
    pub fn record(self, journal: &Journal, intent: &Intent) -> Result<Permit> {
        let recorded = match self.approval {
            None => journal.begin(intent)?,
            Some(id) => journal.begin_approved(id, intent)?.ok_or_else(|| {
                Problem::new(format!(
                    "approval {id} has been used, withdrawn or has expired."
                ))
                .hint("Send the call again to ask anew.")
            })?,
        };
        Ok(Permit {
            checked: self.checked,
            mode: self.mode,
            recorded: Some(recorded),
            grants: self.grants,
            dry_run: self.dry_run,
        })
    }
}

impl Permit {
    pub fn call(&self) -> &Call {
        self.checked.call()
    }

    /// The caller's code, if the call is one that must go through the guard.
    pub fn guarded_code(&self) -> Option<&str> {
        let argument = &self.checked.classification().luau.as_ref()?.code;
        let code = self
            .call()
            .arguments
            .get(argument)
            .and_then(|code| code.as_str());
        Some(code.unwrap_or_default())
    }

    pub fn record(&self) -> Option<i64> {
        self.recorded.as_ref().map(Recorded::id)
    }

    pub fn may_edit(&self) -> bool {
        self.mode == Mode::Edit && self.recorded.is_some()
    }

    /// As [`Cleared::fence`]. A call that may change nothing needs none.
    pub fn fence(&self) -> Option<ProtectedPaths> {
        let fence = &self.checked.classification().fence;
        self.may_edit().then(|| fence.less(&self.grants))
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// The engine members that a person has let this call use.
    pub fn grants(&self) -> &[Grant] {
        if self.may_edit() { &self.grants } else { &[] }
    }
}
