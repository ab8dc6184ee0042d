//! What only a look at Studio shows of a call, and a person must agree to: whose assets it uses,
//! and what the scripts that it plays would reach.

use super::approval::Question;
use super::pipeline::CallContext;
use super::write::WriteTarget;
use crate::gate::TimedApproval;
use crate::model::{Grant, Preflight};

/// The reason spells out this many. The person sees every grant besides.
const MOST_TOLD: usize = 3;
/// Any more concerns than this share one grant.
const MOST_GRANTS: usize = 50;

pub(super) struct Concern {
    /// The same for as long as an approval should hold.
    pub grant: Grant,
    pub sentence: String,
    /// What an approval for a time would cover, if there may be one. It reads like "free assets".
    pub kind: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Outlook {
    pub concerns: Vec<Concern>,
    pub preflight: Option<Preflight>,
}

impl Concern {
    fn is_granted(&self, grants: &[Grant]) -> bool {
        let covers = |grant: &Grant| {
            *grant == self.grant
                || self.kind.is_some_and(
                    |kind| matches!(grant, Grant::Timed { covers, .. } if covers == kind),
                )
        };
        grants.iter().any(covers)
    }
}

/// Enough of a hash to bind an approval to a text.
pub(super) fn digest(text: &str) -> String {
    let hash = blake3::hash(text.as_bytes()).to_hex();
    hash.chars().take(16).collect()
}

impl CallContext {
    /// It asks Studio nothing unless the call's rule names assets or starts a playtest.
    pub(super) async fn outlook(&self, site: &WriteTarget) -> Outlook {
        let rule = self.checked.classification();
        let mut outlook = match rule.starts_playtest {
            true => Box::pin(self.preflight(site)).await,
            false => Outlook::default(),
        };
        let concerns = &mut outlook.concerns;
        if !rule.assets.is_empty() {
            concerns.extend(Box::pin(self.ownership(site)).await);
        }
        if concerns.len() > MOST_GRANTS {
            let rest = concerns.split_off(MOST_GRANTS);
            let all: String = rest.iter().map(|one| one.grant.to_string()).collect();
            concerns.push(Concern {
                grant: Grant::Once(format!("and {} more ({})", rest.len(), digest(&all))),
                sentence: String::new(),
                kind: None,
            });
        }
        outlook
    }

    /// The question of a rule that asks, with the concerns in it, so that a person answers once.
    pub(super) async fn first_question(&self, site: &WriteTarget) -> Question {
        let standing = self.standing(site, false);
        let granted = Vec::from_iter(standing.iter().map(TimedApproval::grant));
        let outlook = self.outlook(site).await;
        let open = outlook.open(&granted);
        let question = match open.is_empty() {
            true => self.rule_question(),
            false => {
                let reason = format!("{} {}", self.checked.classification().reason, told(&open));
                Question::for_grants(reason, grants(&[], &open), None)
            }
        };
        question.with_preflight(outlook.preflight.clone())
    }

    /// Asks for the concerns that `granted` does not cover, if there are any.
    pub(super) fn question_of(
        &self,
        site: &WriteTarget,
        outlook: &Outlook,
        granted: &[Grant],
    ) -> Option<Question> {
        let open = outlook.open(granted);
        let kind = match open.as_slice() {
            [] => return None,
            [only] => only.kind.map(|kind| self.asset_kind(site, kind)),
            _ => None,
        };
        let question = Question::for_grants(told(&open), grants(granted, &open), kind);
        Some(question.with_preflight(outlook.preflight.clone()))
    }
}

impl Outlook {
    fn open(&self, granted: &[Grant]) -> Vec<&Concern> {
        let concerns = self.concerns.iter();
        concerns.filter(|one| !one.is_granted(granted)).collect()
    }
}

fn grants(granted: &[Grant], open: &[&Concern]) -> Vec<Grant> {
    let more = open.iter().map(|concern| &concern.grant);
    granted.iter().chain(more).cloned().collect()
}

fn told(concerns: &[&Concern]) -> String {
    let first = concerns.iter().take(MOST_TOLD);
    let mut sentences = Vec::from_iter(first.map(|concern| concern.sentence.clone()));
    if concerns.len() > MOST_TOLD {
        sentences.push("The request lists more.".to_owned());
    }
    sentences.join(" ")
}
