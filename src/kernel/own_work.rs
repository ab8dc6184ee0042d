//! A removal loses nothing where it takes only what the same client made, and nobody else has touched.
//!
//! Studio plans an undo of all that the client has done there. That keeps whatever holds someone
//! else's work, so what it would take out of the place is the client's alone.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::call::CallContext;
use super::question::Question;
use super::target::WriteTarget;
use crate::journal::{Filter, Journal, JournalWriter, order};
use crate::model::{Change, Class, Grant, Outcome, SHELL_ENTRY, Subtree, Target};
use crate::problem::Result;
use crate::rpc::object;
use crate::studio::Vm;
use crate::studio::runtime::{Fit, Planned, Query};

/// Older work than this many records counts as anyone's.
const MOST_RECORDS: usize = 1000;
const MOST_PLANS: usize = 4;

/// The grant that makes a question about a removal's size needless. In any doubt there is none.
pub(super) async fn grant(
    journal: &JournalWriter,
    call: &CallContext,
    target: &WriteTarget,
    question: &Question,
) -> Option<Grant> {
    let (total, vm) = (question.removes()?, target.vm.as_ref()?);
    // Where Studio keeps nothing, a path may have come to mean another instance.
    if question.removed.is_empty() || !vm.identity().await.ok()?.abilities.state {
        return None;
    }
    let (own, session) = (Owner::of(call), target.session().to_owned());
    let steps = journal.run(move |journal| own.steps(journal, &session));
    let steps = steps.await.ok().filter(|steps| !steps.is_empty())?;
    let count = count_own(vm, target.session(), steps, &question.removed).await?;
    let grant = Grant::OwnWork { count };
    let limits = &call.checked.classification().protected;
    let left = limits.less(std::slice::from_ref(&grant));
    (count > 0 && !left.stops_removing(total)).then_some(grant)
}

struct Owner {
    client: String,
    bridge: String,
    /// Two windows of one client share its name. A shell connects anew for each call.
    written: Option<BTreeSet<i64>>,
}

impl Owner {
    fn of(call: &CallContext) -> Self {
        let is_shell = call.caller.entry.as_deref() == Some(SHELL_ENTRY);
        Self {
            client: call.checked.call().client.clone(),
            bridge: call.link().bridge.key.clone(),
            written: (!is_shell).then(|| call.caller.written()),
        }
    }

    /// The reversal of each of its writes, the last first. Leaving one out can only make less its own.
    fn steps(&self, journal: &Journal, session: &str) -> Result<Vec<Vec<Change>>> {
        let filter = Filter {
            client: Some(self.client.clone()),
            outcomes: vec![Outcome::Applied, Outcome::Partial],
            limit: Some(MOST_RECORDS),
            ..Filter::default()
        };
        let mut steps = Vec::new();
        for row in order::after(journal, order::Position::default(), &filter)? {
            let is_own = row.bridge.as_ref() == Some(&self.bridge)
                && row.place.is_some_and(|place| place.session == session)
                && self.written.as_ref().is_none_or(|it| it.contains(&row.id));
            // What an undo brings back, or a tool rewrites, is recorded as created, whoever made it.
            if is_own && row.undoes.is_empty() && row.undone_by.is_none() {
                let step = journal.existing(row.id)?.settlement.reversal();
                let rewrites = row.class != Class::Luau
                    && step.iter().any(|it| matches!(it, Change::Create { .. }));
                steps.extend((!rewrites).then_some(step));
            }
        }
        Ok(steps)
    }
}

/// How many instances are in those of `removed` that the steps would take out whole, less as many
/// as they would bring back. What the client has made may be the only copy of what it removed.
async fn count_own(
    vm: &Vm,
    session: &str,
    mut steps: Vec<Vec<Change>>,
    removed: &[(Target, u64)],
) -> Option<u64> {
    let is_move = |change: &&Change| matches!(change, Change::Move { .. });
    for _ in 0..MOST_PLANS {
        let moves = steps.iter().flatten().filter(is_move);
        let moved = Vec::from_iter(moves.map(|change| change.target().clone()));
        let restored = steps.iter().flatten().filter_map(|change| match change {
            Change::Create { target, subtree } => Some((target.clone(), subtree.count)),
            _ => None,
        });
        let restored = Vec::from_iter(restored);
        let counted = removed.iter().chain(&restored).map(|(target, _)| target);
        let asked = moved.iter().chain(counted);
        let gone = gone(vm, session, &mut steps, asked.collect()).await?;
        let is_gone = |target: &Target| target.handle.as_ref().is_some_and(|it| gone.contains(it));
        if moved.iter().all(is_gone) {
            let own = removed.iter().filter(|(target, _)| is_gone(target));
            let others = restored.iter().filter(|(target, _)| !is_gone(target));
            let size = |(_, count): &(Target, u64)| *count;
            return Some(
                own.map(size)
                    .sum::<u64>()
                    .saturating_sub(others.map(size).sum()),
            );
        }
        // Someone else's instance must stay where the client has put it, and so keep what holds it.
        for step in &mut steps {
            step.retain(|change| !is_move(&change) || is_gone(change.target()));
        }
    }
    None
}

/// The handles of the targets that would be out of the place after the steps.
async fn gone(
    vm: &Vm,
    session: &str,
    steps: &mut Vec<Vec<Change>>,
    targets: Vec<&Target>,
) -> Option<HashSet<String>> {
    // One more step that removes each finds that it has been removed already.
    let probe = |&target: &&Target| Change::Remove {
        target: target.clone(),
        subtree: Subtree {
            count: 1,
            state: object(json!({ "digest": "" })),
        },
    };
    steps.push(targets.iter().map(probe).collect());
    let query = Query::Plan {
        session,
        steps: &Vec::from_iter(steps.iter().map(Vec::as_slice)),
        force: false,
        effect: false,
        forwards: &[],
    };
    let planned = vm.query::<Planned>(&query).await;
    steps.pop();
    let fits = planned.ok()?.fits.pop()?;
    let gone = targets.iter().zip(fits).filter(|it| it.1 == Fit::Already);
    Some(gone.filter_map(|(it, _)| it.handle.clone()).collect())
}
