//! One kill, and what must hold after it. The place is judged by the engine's own dump.

use placeguard::model::{Outcome, Record};

use super::plan::{Action, Carrier, Kill, Moment, Victim};
use super::stage::Stage;
use crate::scenarios::rig::until;

/// The call under test, and the place around it.
struct Round<'a> {
    kill: &'a Kill,
    /// The text that the call adds to the place, or that the undo takes from it.
    mark: String,
    /// An undisturbed write just before the call, which is what an undo takes back.
    earlier: i64,
    before_earlier: String,
    before: String,
}

/// Gives the step at which the victim died, and the outcome that the journal came to.
pub fn round(stage: &mut Stage, kill: &Kill) -> (String, String) {
    let round = Round::prepare(stage, kill);
    let pauses = kill.moment == Moment::Midway;
    stage.clear_tap();
    stage.arm(kill);
    let mut flight = stage.start(kill.act, &round.mark, round.earlier, pauses);
    let step = stage.reach(kill, &mut flight, &round.mark);

    let studio_dies = kill.victim == Victim::Studio;
    let last_seen = (studio_dies && kill.moment.stands_still()).then(|| stage.studio().dump());
    if studio_dies && kill.saved {
        stage.save(kill.number);
    }
    stage.kill(kill.victim, &mut flight);
    if pauses && !studio_dies {
        stage.studio().eval("workspace:SetAttribute('Go', true)");
    }
    let heard_success = stage.finish(flight);
    stage.recover();

    let (record, after) = round.await_last_word(stage);
    let outcome = record.as_ref().map(|record| record.settlement.outcome);
    // A bridge's own reply passes through, also when Studio dies before the read-back.
    let unread = studio_dies && kill.act == Action::Tool && outcome == Some(Outcome::Unknown);
    let borne_out = unread || outcome == Some(Outcome::Applied);
    assert!(!heard_success || borne_out, "{record:#?}");
    round.check_record(stage, record.as_ref());
    match studio_dies {
        true => round.check_reopened(outcome, last_seen.as_deref(), &after),
        false => round.check_surviving(stage, record.as_ref(), &after),
    }
    assert_eq!(stage.journal.verify(None).unwrap().damage, None);

    if kill.victim == Victim::Bridge {
        // A new controller has forgotten the crashes, and so does not pause before a restart.
        stage.home.kill_controller();
        stage.recover();
    }
    (
        step,
        outcome.map_or("no record".to_owned(), |it| it.to_string()),
    )
}

impl<'a> Round<'a> {
    fn prepare(stage: &mut Stage, kill: &'a Kill) -> Self {
        let [first, second] = ["Earlier", "Killed"].map(|word| format!("{word}{}x", kill.number));
        let by_tool = kill.act == Action::Tool || (kill.act.is_undo() && kill.undoes_tool);
        let before_earlier = stage.studio().dump();
        let earlier = stage.write(by_tool, &first);
        Self {
            kill,
            mark: if kill.act.is_undo() { first } else { second },
            earlier,
            before_earlier,
            before: stage.studio().dump(),
        }
    }

    /// Waits until the call's record is settled or has been looked into, and gives it with the
    /// place as it was at that time. A call that was stopped before its send does not count.
    fn await_last_word(&self, stage: &mut Stage) -> (Option<Record>, String) {
        let is_open = |record: &Record| match record.settlement.outcome {
            Outcome::Pending => true,
            Outcome::Unknown => record.settlement.evidence.is_none(),
            _ => false,
        };
        let (mut records, dump) = until("the record is settled", || {
            let records = stage.records(self.earlier, &self.mark);
            if records.iter().any(is_open) {
                std::thread::sleep(std::time::Duration::from_millis(100));
                return None;
            }
            if self.kill.moment == Moment::Midway {
                stage.studio().eval("workspace:SetAttribute('Go', nil)");
            }
            let dump = stage.studio().dump();
            (records == stage.records(self.earlier, &self.mark)).then_some((records, dump))
        });
        records.retain(|record| {
            !matches!(
                record.settlement.outcome,
                Outcome::Refused | Outcome::Cancelled
            )
        });
        assert!(records.len() <= 1, "{records:#?}");
        (records.pop(), dump)
    }

    /// It was sent at most once, only with a record, and the record claims nothing but its change.
    fn check_record(&self, stage: &Stage, record: Option<&Record>) {
        let applied = record.filter(|record| record.settlement.outcome == Outcome::Applied);
        if let Some(record) = applied {
            let changes = serde_json::to_string(&record.settlement.changes).unwrap();
            assert!(
                changes.contains(&self.mark),
                "it is not this call's: {record:#?}"
            );
        }
        if stage.carrier != Carrier::Plugin {
            let sends = stage.sends(&self.mark);
            // An undo whose caller has gone may be recorded and sent after we have looked.
            let now = stage.records(self.earlier, &self.mark);
            assert!(sends <= now.len().min(1), "sent {sends} times: {now:#?}");
            assert!(applied.is_none() || sends == 1, "applied, and never sent");
        }
    }

    /// With Studio alive there is no excuse for `unknown`, and an undo must restore it exactly.
    fn check_surviving(&self, stage: &mut Stage, record: Option<&Record>, after: &str) {
        let outcome = record.map(|record| record.settlement.outcome);
        let ran = after != self.before;
        let truthful = match ran {
            true => outcome == Some(Outcome::Applied),
            false => matches!(outcome, None | Some(Outcome::Unchanged)),
        };
        let change = diffy::create_patch(&self.before, after);
        assert!(truthful, "{record:#?}\n{change}");

        if self.kill.act.is_undo() {
            if !ran {
                // As a person would. An undo whose caller was killed may yet get there first.
                let (said, succeeded) = stage.home.run(&["undo", &self.earlier.to_string()]);
                assert!(succeeded || said.contains("undone already"), "{said}");
            }
            stage.studio().is(&self.before_earlier);
        } else if let Some(record) = record.filter(|_| ran) {
            assert_eq!(after.matches(&self.mark).count(), 1, "{change}");
            stage.home.ok(&["undo", &record.id.to_string()]);
            stage.studio().is(&self.before);
        }
    }

    /// The place is back as it was last saved. `last_seen` is the old Studio, just before its end.
    fn check_reopened(&self, outcome: Option<Outcome>, last_seen: Option<&str>, after: &str) {
        let marks = after.matches(&self.mark).count();
        let shows = match self.kill.act.is_undo() {
            true => self.kill.saved && marks == 0,
            false => marks > 0,
        };
        let ran = last_seen.map(|dump| dump != self.before);
        let truthful = match outcome {
            Some(Outcome::Unknown) => true,
            Some(Outcome::Applied) => ran != Some(false),
            Some(Outcome::Unchanged) => !shows,
            None => !shows && ran != Some(true),
            Some(_) => false,
        };
        assert!(
            marks <= 1 && truthful,
            "{outcome:?}; ran: {ran:?}; marks: {marks}"
        );
    }
}
