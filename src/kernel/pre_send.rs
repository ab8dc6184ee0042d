//! What only a look at Studio shows of a call, and a person must agree to before it is sent.

use futures_util::future::BoxFuture;

use super::call::CallContext;
use super::question::{Offer, Question};
use super::target::WriteTarget;
use crate::model::{Grant, Preflight};
use crate::policy::{Allowance, Cause};
use crate::text;

/// The reason spells out this many. The person sees every grant besides.
const MOST_TOLD: usize = 3;
/// Any more concerns than this share one grant.
const MOST_GRANTS: usize = 50;

pub trait PreSendCheck: Send + Sync {
    /// It only reads, and asks Studio nothing unless the call's rule gives it cause.
    fn run<'a>(&'a self, call: &'a CallContext, target: &'a WriteTarget)
    -> BoxFuture<'a, Concerns>;
}

pub struct Concern {
    /// The same for as long as an approval should hold.
    pub grant: Grant,
    pub sentence: String,
    /// What an approval for a time would cover, if there may be one. It reads like "free assets".
    pub kind: Option<&'static str>,
    /// Set if a person can approve its like in advance.
    pub cause: Option<Cause>,
}

#[derive(Default)]
pub struct Concerns {
    pub all: Vec<Concern>,
    pub preflight: Option<Preflight>,
}

impl Concerns {
    pub(super) async fn of(
        checks: &[Box<dyn PreSendCheck>],
        call: &CallContext,
        target: &WriteTarget,
    ) -> Self {
        let mut found = Self::default();
        for check in checks {
            let Self { all, preflight } = check.run(call, target).await;
            found.all.extend(all);
            found.preflight = found.preflight.or(preflight);
        }
        if found.all.len() > MOST_GRANTS {
            let rest = found.all.split_off(MOST_GRANTS);
            let all: String = rest.iter().map(|one| one.grant.to_string()).collect();
            found.all.push(Concern {
                cause: shared_cause(&rest),
                grant: Grant::Once(format!("and {} more ({})", rest.len(), text::digest(&all))),
                sentence: String::new(),
                kind: None,
            });
        }
        found
    }

    /// Asks for the concerns that `granted` does not cover, if there are any.
    pub(super) fn question(&self, granted: &[Grant]) -> Option<Question> {
        let open = self.open(granted);
        let offer = match open.as_slice() {
            [] => return None,
            [only] => only.kind.map_or(Offer::Nothing, Offer::Assets),
            _ => Offer::Nothing,
        };
        let grants = granted
            .iter()
            .chain(open.iter().map(|concern| &concern.grant));
        let mut question = Question::new(told(&open), grants.cloned().collect(), offer);
        question.allowable = shared_cause(open).and_then(Allowance::answering);
        Some(self.with_preflight(question))
    }

    /// The question of a rule that asks, with the concerns in it, so that a person answers once.
    pub(super) fn first_question(&self, call: &CallContext, granted: &[Grant]) -> Question {
        let open = self.open(granted);
        let mut question = Question::of_rule(&call.checked);
        if !open.is_empty() {
            let reason = format!("{} {}", call.checked.classification().reason, told(&open));
            let grants = open.iter().map(|concern| concern.grant.clone()).collect();
            question = Question::new(reason, grants, Offer::Nothing);
        }
        // The request becomes the call's record, which says what has kept a concern out of it.
        let allowed = granted.iter().filter(|it| Allowance::of(it).is_some());
        question.grants.extend(allowed.cloned());
        self.with_preflight(question)
    }

    fn with_preflight(&self, mut question: Question) -> Question {
        question.preflight = self.preflight.clone().map(Box::new);
        question
    }

    fn open(&self, granted: &[Grant]) -> Vec<&Concern> {
        let covers = |grant: &Grant, concern: &Concern| match grant {
            Grant::Timed { covers, .. } => concern.kind == Some(covers.as_str()),
            Grant::Allowed { .. } => {
                (concern.cause).is_some_and(|it| it.is_allowed_by(std::slice::from_ref(grant)))
            }
            grant => *grant == concern.grant,
        };
        let is_open = |concern: &&Concern| !granted.iter().any(|grant| covers(grant, concern));
        self.all.iter().filter(is_open).collect()
    }
}

fn shared_cause<'a>(concerns: impl IntoIterator<Item = &'a Concern>) -> Option<Cause> {
    let mut causes = concerns.into_iter().map(|concern| concern.cause);
    causes
        .next()?
        .filter(|&first| causes.all(|it| it == Some(first)))
}

fn told(concerns: &[&Concern]) -> String {
    let first = concerns.iter().take(MOST_TOLD);
    let mut sentences = Vec::from_iter(first.map(|concern| concern.sentence.clone()));
    if concerns.len() > MOST_TOLD {
        sentences.push("The request lists the rest.".to_owned());
    }
    sentences.join(" ")
}
