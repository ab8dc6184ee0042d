//! Code that seems only to read is tried as a read, beside others of its kind. It keeps its place in
//! the queue meanwhile, and takes its turn there if it turns out to need one.

use super::call::CallContext;
use super::effect::{Effect, Trial, Tried};
use super::gate::{Gate, Modes, ReadPermit, Verdict};
use super::queue::{Position, Ticket};
use super::settle::Settler;
use super::target::WriteTarget;
use crate::model::{Decision, Intent};

/// Each further try would send a whole burst again for every write that hides in it.
const MOST_TRIES: usize = 2;

/// Whether the call is over. If not, nothing of it has happened.
pub(super) async fn run(
    (gate, settler): (&Gate, &Settler),
    call: &CallContext,
    effect: &mut impl Effect,
    target: &WriteTarget,
    ticket: &Ticket,
) -> bool {
    let Some(operation) = ticket.reader() else {
        return false;
    };
    for _ in 0..MOST_TRIES {
        let next = ticket.reach(Position::Next);
        if call
            .exchange
            .cancel
            .run_until_cancelled(next)
            .await
            .is_none()
        {
            break;
        }
        let after = ticket.ahead().map(|ahead| ahead.last);
        // Whatever has changed while it waited is for the path of a write to deal with.
        let mode = Modes::in_force(&gate.home).mode(target.location.selector());
        if !matches!(call.checked.decide(mode), Verdict::Write { ask: false })
            || !gate.still_holds(&call.checked)
            || settler.has_unsettled(target)
        {
            break;
        }
        let permit = ReadPermit {
            checked: call.checked.clone(),
            record: None,
        };
        let trial = Trial {
            target,
            operation: &operation,
            after: after.as_deref(),
        };
        let tried = Box::pin(effect.try_reading(permit, trial));
        let tried = call
            .excused_until(ticket.reach(Position::Head), tried)
            .await;
        match tried {
            Tried::Read(settlement) => {
                // With a fingerprint, it would hide an earlier run of the call from the next repeat.
                let intent = Intent {
                    place: target.place.clone(),
                    ..call.intent(Decision::Allow)
                };
                settler.journal.log(intent, settlement);
                return true;
            }
            Tried::Behind => {}
            Tried::NeedsTurn => break,
        }
    }
    ticket.stop_sharing();
    false
}
