//! What `run` and `observe` bring back of a person's presses of Studio's own undo and redo.

use jiff::Timestamp;
use serde_json::json;

use crate::journal::JournalWriter;
use crate::model::{Class, Decision, Intent, Outcome, PERSON, Settlement};
use crate::studio::runtime::{Press, Ran};

/// How many of a person's undos one result names. The journal gets them all.
const MOST_PRESSES: usize = 3;

/// Journals the presses that came with a run, and adds them to its warnings.
pub async fn heed(journal: &JournalWriter, ran: &mut Ran) {
    let presses = std::mem::take(&mut ran.report.presses);
    ran.report
        .warnings
        .extend(note_presses(journal, presses).await);
}

/// Gives a sentence for each of the latest. The record that was undone stays as it is: Studio's
/// history leaves out scripts' text, so `undo` may have work left.
pub async fn note_presses(journal: &JournalWriter, presses: Vec<Press>) -> Vec<String> {
    let mut sentences = Vec::new();
    for press in presses {
        let id = press.record;
        let record = journal.run(move |journal| journal.record(id)).await;
        // The step may be of a placeguard with another home, whose ids are its own.
        let Some(record) = (record.ok().flatten())
            .filter(|record| record.intent.operation.as_ref() == Some(&press.operation))
        else {
            continue;
        };
        let (tool, verb) = match press.redo {
            false => ("studio_undo", "undone"),
            true => ("studio_redo", "redone"),
        };
        let sentence = format!("Record {id} was {verb} with Studio's own Undo or Redo.");
        let intent = Intent {
            bridge: record.intent.bridge,
            place: record.intent.place,
            reason: Some(sentence.clone()),
            arguments: json!({ "record": id, "at": Timestamp::from_second(press.time).ok() }),
            ..Intent::new(PERSON, tool, Class::Admin, Decision::Allow, "studio")
        };
        journal.log(intent, Settlement::bare(Outcome::Done));
        sentences.push(sentence);
    }
    sentences.split_off(sentences.len().saturating_sub(MOST_PRESSES))
}
