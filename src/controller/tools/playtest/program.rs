//! Guarded code that runs on in a playtest. It holds a lease, which is renewed from here for as long
//! as the gate would still let it start.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::action::Dm;
use super::session::not_running;
use super::stage::Stage;
use super::{Done, Failure};
use crate::controller::luau::deed;
use crate::events::EventKind;
use crate::gate::TimedApproval;
use crate::model::{Arguments, Intent, Outcome, Settlement, fresh_id};
use crate::problem::Problem;
use crate::rpc::object;
use crate::studio::Vm;
use crate::studio::runtime::{Ending, Fault, Mutation, News, Note, Performance, Summary};

/// In seconds. A lease lasts ten.
const VISIT: f64 = 1.0;
const MOST_LOST_VISITS: usize = 3;
const PAUSE_AFTER_LOSS: Duration = Duration::from_millis(50);
const MOST_REMEMBERED: usize = 1000;

pub struct Program {
    stage: Stage,
    vm: Vm,
    dm: Dm,
    id: String,
    /// A controller's name.
    name: Option<String>,
    may_send_input: bool,
    noted: usize,
    ended: Option<Summary>,
    pub notes: Arc<Mutex<Notes>>,
}

/// What a program has asserted and reached, as far as there is room.
#[derive(Default)]
pub struct Notes {
    /// The latest result of each assertion.
    pub results: BTreeMap<String, bool>,
    pub failures: Vec<Note>,
    pub milestones: Vec<String>,
}

pub enum End {
    Finished(Box<Summary>),
    /// Whoever started it has ended it.
    Cancelled,
    /// The gate has. The reason reads on from "Stopped: ".
    Barred(&'static str),
    /// Its DataModel has ended, or cannot be reached.
    Gone,
}

impl Stage {
    /// Starts a program, and returns once that has ended or first waits.
    pub async fn perform(&self, dm: &Dm, performance: Performance) -> Done<Program> {
        let (vm, id) = (self.vm(dm).await?, fresh_id());
        let may_send_input = self.may_send_input(dm);
        let mut program = Program {
            stage: self.clone(),
            vm,
            dm: dm.clone(),
            id,
            name: performance.name.clone(),
            may_send_input,
            noted: 0,
            ended: None,
            notes: Arc::default(),
        };
        // A test has waited for its playtest since the gate last looked.
        if let Some(why) = program.objection() {
            return Err(program.bar(why).problem().into());
        }
        let news = program.vm.step(
            &self.permit,
            Mutation::Perform {
                program: program.id.clone(),
                performance,
                may_send_input,
            },
        );
        match news.await {
            Ok(news) => program.hear(news),
            Err(Fault::NotRun(_)) if self.status().await.is_ok_and(|it| !it.running) => {
                return Err(not_running().into());
            }
            Err(fault) => return Err(fault.into()),
        }
        Ok(program)
    }

    /// Runs a program whose value is an object of the runtime's making.
    pub async fn run_to_end(
        &self,
        dm: &Dm,
        performance: Performance,
    ) -> Done<(Arguments, Summary)> {
        let mut program = self.perform(dm, performance).await?;
        let end = program.attend(&self.cancel).await;
        if let End::Finished(summary) = &end
            && let Ending::Returned(value) = &summary.ending
            && !summary.halted
        {
            let value = value.as_deref().unwrap_or("{}");
            // One that is too long has been cut.
            let whole = serde_json::from_str(value);
            let body = whole.unwrap_or_else(|_| json!({ "met": true, "value": value }));
            return Ok((object(body), Summary::clone(summary)));
        }
        Err(end.failure())
    }
}

impl Program {
    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Passes its notes on until it ends, and ends it if `cancel` or the gate says so.
    pub async fn attend(&mut self, cancel: &CancellationToken) -> End {
        let mut lost = 0;
        let end = loop {
            if let Some(summary) = self.ended.take() {
                return End::Finished(Box::new(summary));
            } else if let Some(why) = self.objection() {
                break Some(why);
            }
            let visited = tokio::select! {
                biased;
                () = cancel.cancelled() => break None,
                () = self.stage.controller.until_safe(&self.vm.window) => break Some(SAFE_MODE),
                visited = self.visit(false) => visited,
            };
            match visited {
                Ok(news) if !news.unknown => {
                    lost = 0;
                    self.hear(news);
                }
                Err(Fault::Lost(_)) if lost < MOST_LOST_VISITS => {
                    lost += 1;
                    tokio::time::sleep(PAUSE_AFTER_LOSS).await;
                }
                _ => return End::Gone,
            }
        };
        // If this does not arrive, the lease runs out.
        if let Ok(news) = self.visit(true).await {
            self.hear(news);
        }
        end.map_or(End::Cancelled, |why| self.bar(why))
    }

    async fn visit(&self, halt: bool) -> Result<News, Fault> {
        let step = Mutation::Visit {
            program: self.id.clone(),
            after: self.noted,
            wait: VISIT,
            halt,
        };
        self.vm.step(&self.stage.permit, step).await
    }

    fn objection(&self) -> Option<&'static str> {
        self.stage.objection().or_else(|| {
            let lost_input = self.may_send_input && !self.stage.may_send_input(&self.dm);
            lost_input.then_some(NEW_RULES)
        })
    }

    fn bar(&self, why: &'static str) -> End {
        self.stage.record_stop(why);
        End::Barred(why)
    }

    fn hear(&mut self, news: News) {
        self.noted += news.notes.len();
        let dm = self.dm.to_string();
        for note in news.notes {
            let mut data = object(json!(note));
            data.extend((self.name.clone()).map(|name| ("controller".to_owned(), name.into())));
            let (kind, outcome) = match note.ok {
                None => (EventKind::Milestone, ""),
                Some(true) => (EventKind::Assertion, " passed"),
                Some(false) => (EventKind::Assertion, " failed"),
            };
            let message = format!("{}{outcome}", note.name);
            self.stage.emit(kind, &dm, message, Value::Object(data));
            self.notes.lock().add(note);
        }
        if let Some(Summary { dropped, .. }) = news.ended
            && dropped > 0
        {
            self.stage
                .controller
                .events
                .skip(EventKind::Assertion, dropped);
        }
        self.ended = news.ended;
    }
}

const SAFE_MODE: &str = "Safe mode came on.";
const NEW_RULES: &str = "the user's rules changed.";

impl Stage {
    /// Why the gate would no longer let this call through.
    fn objection(&self) -> Option<&'static str> {
        if self.controller.is_safe(&self.edit.window) {
            Some(SAFE_MODE)
        } else if self.controller.gate.check_again(&self.checked).is_err() {
            Some(NEW_RULES)
        } else if !TimedApproval::still_grant(&self.controller.home, self.permit.grants()) {
            Some("a standing approval that it ran under has ended.")
        } else {
            None
        }
    }

    /// For a step that may have waited for another start or stop since the gate last looked.
    pub fn require_leave(&self) -> Done<()> {
        if self.cancel.is_cancelled() {
            return Err(End::Cancelled.failure());
        }
        match self.objection() {
            Some(why) => Err(End::Barred(why).failure()),
            None => Ok(()),
        }
    }

    /// Journals that the gate or the guard has stopped a program, after its call was let through.
    pub fn record_stop(&self, why: &str) {
        let record = self.permit.record().unwrap_or_default();
        let cause = format!("the code of record {record} was stopped: {why}");
        let intent = Intent {
            bridge: Some(self.edit.link().bridge.key.clone()),
            ..self.checked.refuse(Problem::new(cause)).intent
        };
        let refused = Settlement::bare(Outcome::Refused);
        self.controller.ledger.log(intent, refused);
    }
}

impl Notes {
    fn add(&mut self, note: Note) {
        let Some(ok) = note.ok else {
            if self.milestones.len() < MOST_REMEMBERED {
                self.milestones.push(note.name);
            }
            return;
        };
        if self.results.len() < MOST_REMEMBERED || self.results.contains_key(&note.name) {
            self.results.insert(note.name.clone(), ok);
        }
        let is_new = self.failures.iter().all(|other| other.name != note.name);
        if !ok && is_new && self.failures.len() < MOST_REMEMBERED {
            self.failures.push(note);
        }
    }
}

impl End {
    /// Why the program did not come to its value.
    pub fn problem(&self) -> Problem {
        let summary = match self {
            Self::Finished(summary) => summary,
            Self::Cancelled => return Problem::new("The client cancelled the call."),
            Self::Barred(why) => return Problem::new(format!("Stopped: {why}")),
            Self::Gone => return Problem::new("The playtest ended, or can no longer be reached."),
        };
        match &summary.ending {
            Ending::Returned(_) => Problem::new(
                "Stopped: another of its name was installed, or placeguard was out of reach.",
            ),
            Ending::Failed(error) => Problem::new(error),
            Ending::Refused { line, what } => Problem::new(format!(
                "Blocked: {}, which guarded code may not do.",
                deed(*line, what)
            )),
            Ending::Needs(need) => {
                let cause = format!("Blocked: {}. {}", deed(need.line, &need.what), need.why);
                Problem::new(cause).hint(
                    "That takes a person's approval, which a controller can ask for only before its first wait.",
                )
            }
            Ending::Deadline => {
                Problem::new("Stopped: the code ran past its time, or too long without a wait.")
            }
        }
    }

    pub fn failure(self) -> Failure {
        if let Self::Finished(summary) = &self
            && let Ending::Needs(need) = &summary.ending
        {
            return Failure::Needs(Box::new(need.clone()));
        }
        Failure::Certain(self.problem())
    }
}
