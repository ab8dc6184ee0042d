//! A classified call, what a mode makes of it, and the words in which it is refused.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::location::Location;
use super::modes::Modes;
use crate::home::Home;
use crate::model::{Call, Class, Decision, Intent, Mode, SYNC_ENTRY, Scope};
use crate::policy::{self, Classification, Policy};
use crate::problem::{Problem, Result};
use crate::text;

pub const NOTHING_CHANGED: &str = "Nothing was changed.";

/// A call that has been classified, and is within the limits and its schema. It allows nothing.
#[derive(Clone)]
pub struct Checked(Arc<Inner>);

struct Inner {
    call: Call,
    classification: Classification,
    /// The same with the rules for a place applied, if there are any and the place is known.
    placed: OnceLock<Classification>,
    /// The rules that it was checked by, and the name that its client was started under.
    policy: Arc<Policy>,
    entry: Option<String>,
    /// These two only word a refusal: where it was last found to go, and whose modes bind it.
    location: Mutex<Location>,
    home: Home,
}

pub(in crate::kernel) enum Verdict {
    /// It can change nothing in this mode. With `ask`, a person must approve it first.
    Read {
        ask: bool,
    },
    Write {
        ask: bool,
    },
    Deny(Box<Refusal>),
}

/// A call that was stopped: what the journal keeps of it, and what its client is told.
pub struct Refusal {
    pub intent: Intent,
    pub message: String,
    /// Whether Edit mode would have let it through.
    pub by_safe_mode: bool,
}

impl Checked {
    pub(super) fn new(
        home: &Home,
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
            location: Mutex::new(Location::Nowhere),
            home: home.clone(),
        }))
    }

    pub fn call(&self) -> &Call {
        &self.0.call
    }

    pub fn classification(&self) -> &Classification {
        self.0.placed.get().unwrap_or(&self.0.classification)
    }

    /// The caller's code, if the call is one that must go through the guard.
    pub fn guarded_code(&self) -> Option<&str> {
        let argument = &self.classification().luau.as_ref()?.code;
        let code = self.call().arguments.get(argument);
        Some(code.and_then(|code| code.as_str()).unwrap_or_default())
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
    pub fn place(&self, location: &Location) -> Result<(), Box<Refusal>> {
        self.0.location.lock().clone_from(location);
        if !self.0.classification.awaits_place() {
            return Ok(());
        }
        let here = self.0.classification.clone().at(location.selector());
        if *self.0.placed.get_or_init(|| here.clone()) == here {
            return Ok(());
        }
        let problem =
            Problem::new("while this call waited, its Studio was closed or replaced by another.");
        Err(self.refuse_by("studio", problem.hint("Send the call again.")))
    }

    /// See [`Classification::unprotected`].
    pub(in crate::kernel) fn unprotected(&self) -> Self {
        let Inner {
            call,
            classification,
            policy,
            entry,
            ..
        } = &*self.0;
        let classification = classification.clone().unprotected();
        Self::new(
            &self.0.home,
            call.clone(),
            classification,
            Arc::clone(policy),
            entry.as_deref(),
        )
    }

    /// Whether `policy` makes the same of this call as the rules that it was checked by.
    pub(super) fn holds_under(&self, policy: &Arc<Policy>) -> bool {
        let by = |policy: &Policy| policy.classify_as(self.call(), self.0.entry.as_deref());
        Arc::ptr_eq(policy, &self.0.policy) || by(policy) == by(&self.0.policy)
    }

    /// Whether it is `sync` looking for changes, which it does for as long as it runs.
    fn is_poll(&self) -> bool {
        self.0.entry.as_deref() == Some(SYNC_ENTRY)
            && (self.call().arguments.get("args")).is_some_and(|args| args.get("poll").is_some())
    }

    pub(in crate::kernel) fn decide(&self, mode: Mode) -> Verdict {
        // A poll is given no right to write, and so needs no record beforehand.
        let mode = if self.is_poll() { Mode::Safe } else { mode };
        let rule = self.classification();
        let ask = match policy::decide(rule, mode) {
            Decision::Deny => return Verdict::Deny(self.denial()),
            decision => decision == Decision::Ask,
        };
        match (rule.class, mode) {
            (Class::Read, _) | (_, Mode::Safe) => Verdict::Read { ask },
            (_, Mode::Edit) => Verdict::Write { ask },
        }
    }

    pub fn intent(&self, decision: Decision) -> Intent {
        let (call, rule) = (self.call(), self.classification());
        let allowed_by = rule.allowed_by.as_ref();
        let allowed_by = allowed_by.filter(|_| decision == Decision::Allow);
        let id = allowed_by.unwrap_or(&rule.rule);
        Intent {
            arguments: call.arguments.clone().into(),
            scope: rule.scope,
            is_poll: self.is_poll(),
            ..Intent::new(&call.client, &call.tool, rule.class, decision, id)
        }
    }

    /// Stops the call under the rule that classified it. The cause reads on from "Blocked: ".
    pub fn refuse(&self, problem: Problem) -> Box<Refusal> {
        self.refuse_by(&self.classification().rule, problem)
    }

    pub fn refuse_by(&self, rule: &str, Problem { mut cause, hint }: Problem) -> Box<Refusal> {
        if !cause.ends_with(['.', '?']) {
            cause.push('.');
        }
        let hint = hint.map(|hint| format!("\n{hint}")).unwrap_or_default();
        Box::new(Refusal {
            message: format!("Blocked: {cause} {NOTHING_CHANGED} (Rule: {rule}){hint}"),
            intent: Intent {
                rule: rule.to_owned(),
                reason: Some(cause),
                ..self.intent(Decision::Deny)
            },
            by_safe_mode: false,
        })
    }

    /// Stops the call for what it would do in Safe mode: `action` reads like "line 3 sets X".
    pub fn refuse_in_safe_mode(&self, action: &str) -> Box<Refusal> {
        let problem = Problem::new(format!("Safe mode is on, and {action}"));
        let mut refusal = self.refuse(problem.hint(self.way_out_of_safe_mode()));
        refusal.by_safe_mode = true;
        refusal
    }

    /// The general mode is no way out for a Studio that has a mode of its own.
    fn way_out_of_safe_mode(&self) -> String {
        let (modes, location) = (
            Modes::in_force(&self.0.home),
            self.0.location.lock().clone(),
        );
        let Some(commands) = modes.lifting(location.selector()) else {
            return "Reading is allowed. To edit, ask the user to switch placeguard to Edit mode, \
                    then send this call again."
                .to_owned();
        };
        let why = match location.window() {
            Some(window) if modes.is_locked(window.into()) => {
                format!("{} is locked to Safe mode", text::place(window))
            }
            Some(window) => format!("{} has a Safe mode of its own", text::place(window)),
            None => {
                "This bridge does not say where a call goes, and some place is kept in Safe mode"
                    .to_owned()
            }
        };
        format!(
            "{why}, whatever the general mode. Reading is allowed. Only the user can lift that, with {commands}."
        )
    }

    fn denial(&self) -> Box<Refusal> {
        let (tool, rule) = (&self.call().tool, self.classification());
        if rule.floor == Decision::Deny {
            let cause = format!("a rule forbids this call of {tool}. {}", rule.reason);
            return self.refuse(Problem::new(cause).hint("Only the user can change the rules."));
        }
        let action = match rule.scope {
            Some(Scope::Place) => "changes the place",
            Some(Scope::Session) => "changes Studio's state",
            Some(Scope::External) => "reaches outside Studio",
            None => "is not known to be read-only",
        };
        self.refuse_in_safe_mode(&format!("{tool} {action}. {}", rule.reason))
    }
}
