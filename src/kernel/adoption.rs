//! What an earlier controller has left open in the journal.

use jiff::SignedDuration;

use super::bridge_job::BridgeJob;
use super::gate::Gate;
use super::pending::PendingWrite;
use super::receipt;
use crate::journal::{self, Filter, Journal, JournalWriter};
use crate::model::{BridgeKind, Call, Outcome, Record};
use crate::policy::{Catalogue, StudioSelector};
use crate::problem::{Problem, Result};
use crate::rpc::object;

const OLDEST_ADOPTED: SignedDuration = SignedDuration::from_hours(24);

/// Marks its writes `unknown`, withdraws its questions, and gives the writes to look into.
pub(super) async fn take_over(gate: &Gate, journal: &JournalWriter) -> Vec<PendingWrite> {
    // With a journal that cannot be read, reads go on and writes are refused.
    let records = journal.run(left_open).await;
    let records = records.inspect_err(|problem| tracing::error!("{problem}"));
    let _ = journal.run(withdraw_paused).await;
    let mut writes = Vec::new();
    for record in records.unwrap_or_default() {
        if record.settlement.outcome == Outcome::Pending {
            let why = Problem::new("placeguard stopped before the reply came.");
            let unknown = receipt::unknown(&why, None);
            let _ = journal.settle(record.id, &unknown).await;
        }
        // With evidence it has been looked into, and that is all there is to know.
        if record.settlement.evidence.is_none() {
            writes.push(adopted(gate, record));
        }
    }
    writes
}

/// Paused code ends with its controller, so nothing waits for these answers.
fn withdraw_paused(journal: &Journal) -> Result<()> {
    let open = journal.open_pauses()?;
    open.iter()
        .try_for_each(|request| journal.withdraw(request.id))
}

fn left_open(journal: &Journal) -> Result<Vec<Record>> {
    let mut rows = journal.list(&Filter {
        outcomes: vec![Outcome::Pending, Outcome::Unknown],
        ..Filter::default()
    })?;
    let recent = journal::now() - OLDEST_ADOPTED;
    rows.retain(|row| row.outcome == Outcome::Pending || row.time > recent);
    rows.iter()
        .filter_map(|row| journal.record(row.id).transpose())
        .collect()
}

/// An earlier controller's write, as today's rules see it.
fn adopted(gate: &Gate, Record { id, intent, .. }: Record) -> PendingWrite {
    let policy = gate.policy();
    let catalogue =
        (intent.bridge.as_deref()).and_then(|key| Catalogue::load(&gate.home, key).ok()?);
    let is_ours = intent.pre_state.is_none() && policy.knows(BridgeKind::Native, &intent.tool);
    let call = Call {
        client: intent.client.clone(),
        bridge: catalogue
            .filter(|_| !is_ours)
            .map_or(BridgeKind::Native, |it| it.kind),
        tool: intent.tool.clone(),
        arguments: object(intent.arguments.clone()),
    };
    let studio = StudioSelector::from(intent.place.as_ref());
    let rule = policy.classify_as(&call, None).at(studio);
    let mut write = PendingWrite::new(id, intent, call.bridge, &rule);
    write.job = BridgeJob::load(&gate.home, write.operation());
    if write.job.is_none() && write.is_generator() {
        write.orphan();
    }
    write
}
