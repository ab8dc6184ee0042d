//! Guarded code that runs on in a playtest. It is visited from here for as long as its call's
//! lease holds, and ends by itself once the visits stop.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::action::Dm;
use super::failure::{Done, Failure, not_running};
use super::memory::Notes;
use super::stage::Stage;
use crate::events::EventKind;
use crate::kernel::Question;
use crate::kernel::gate::{Lease, Revoked};
use crate::kernel::receipt::{action_at, already_done};
use crate::model::{Arguments, fresh_id};
use crate::problem::Problem;
use crate::rpc::object;
use crate::studio::Vm;
use crate::studio::runtime::{Ending, Fault, Mutation, Need, News, Performance, Summary};

/// In seconds. A program waits ten for its next visit.
const VISIT: f64 = 1.0;
const MOST_LOST_VISITS: usize = 3;
const PAUSE_AFTER_LOSS: Duration = Duration::from_millis(50);

pub struct Program {
    stage: Stage,
    vm: Vm,
    dm: Dm,
    id: String,
    /// A playtest script's name.
    name: Option<String>,
    may_send_input: bool,
    /// Its call has been answered, so nobody can be asked for it.
    pub is_installed: bool,
    noted: usize,
    ended: Option<Summary>,
    /// What it waits for a person to agree to.
    asks: Option<Need>,
    pub notes: Arc<Mutex<Notes>>,
}

pub enum End {
    Finished(Box<Summary>),
    /// Whoever started it has ended it.
    Cancelled,
    /// Its lease has been revoked.
    Barred(Revoked),
    /// It asked for a person, and got no approval.
    Unapproved(Problem),
    /// Its DataModel has ended, or cannot be reached.
    Gone,
}

/// Starts a program, and returns once that has ended or first waits.
pub async fn perform(stage: &Stage, dm: &Dm, performance: Performance) -> Done<Program> {
    let (vm, id) = (stage.vm(dm).await?, fresh_id());
    let may_send_input = stage.may_send_input(dm);
    let mut program = Program {
        stage: stage.clone(),
        vm,
        dm: dm.clone(),
        id,
        name: performance.name.clone(),
        may_send_input,
        is_installed: false,
        noted: 0,
        ended: None,
        asks: None,
        notes: Arc::default(),
    };
    // A test has waited for its playtest since the gate last looked.
    let lease = stage.own_lease()?;
    if let Err(why) = lease.test() {
        return Err(program.bar(why).problem().into());
    }
    let news = program.vm.step(
        lease,
        Mutation::Perform {
            program: program.id.clone(),
            performance,
            may_send_input,
        },
    );
    match news.await {
        Ok(news) => program.hear(news),
        Err(Fault::NotRun(_)) if stage.status().await.is_ok_and(|it| !it.running) => {
            return Err(not_running().into());
        }
        Err(fault) => return Err(fault.into()),
    }
    Ok(program)
}

/// Runs a program whose value is an object of the runtime's making.
pub async fn run_to_end(
    stage: &Stage,
    dm: &Dm,
    performance: Performance,
) -> Done<(Arguments, Summary)> {
    let mut program = perform(stage, dm, performance).await?;
    let end = program.attend(&stage.cancel).await;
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

impl Program {
    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Passes its notes on until it ends, and ends it if `cancel` or the gate says so.
    pub async fn attend(&mut self, cancel: &CancellationToken) -> End {
        let Ok(lease) = self
            .stage
            .own_lease()
            .map(|lease| lease.outlasting(cancel.clone()))
        else {
            return End::Gone;
        };
        let mut lost = 0;
        let why = loop {
            if let Some(summary) = self.ended.take() {
                return End::Finished(Box::new(summary));
            } else if self.may_send_input && !self.stage.may_send_input(&self.dm) {
                break Revoked::RulesChanged;
            } else if let Err(end) = self.consult().await {
                return end;
            } else if self.has_ended() {
                continue;
            }
            let visited = tokio::select! {
                biased;
                why = lease.revoked() => break why,
                visited = self.vm.step::<News>(&lease, self.visit(false)) => visited,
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
                _ => match lease.test() {
                    Ok(()) => return End::Gone,
                    Err(why) => break why,
                },
            }
        };
        // If this does not arrive, it ends for lack of visits.
        if let Ok(news) = self.vm.wind_down(&lease, self.visit(true)).await {
            self.hear(news);
        }
        self.bar(why)
    }

    /// Asks a person for each thing that it waits for, until it waits for none.
    pub async fn consult(&mut self) -> Result<(), End> {
        while let Some(need) = self.asks.take() {
            let (Some(inquirer), Ok(lease)) =
                (&self.stage.inquirer, self.stage.own_lease().cloned())
            else {
                return Err(End::Gone);
            };
            let answer = match self.is_installed {
                true => Err(unasked(&need)),
                false => tokio::select! {
                    answer = async { inquirer.ask(Question::for_pause(&need), &mut None).await } => answer,
                    news = self.keep_paused(&lease) => {
                        self.hear(news.ok_or(End::Gone)?);
                        continue;
                    }
                },
            };
            match answer {
                Ok(permit) => {
                    let news = self.vm.resume_program(permit, self.visit(false)).await;
                    self.hear(news.map_err(|_| End::Gone)?);
                }
                Err(mut why) => {
                    if let Ok(news) = self.vm.wind_down(&lease, self.visit(true)).await {
                        self.hear(news);
                    }
                    let done = self
                        .ended
                        .take()
                        .and_then(|summary| already_done(&summary.gaps));
                    why.cause += " What it had changed in the playtest stays.";
                    why.cause.extend(done.map(|done| format!(" {done}")));
                    return Err(End::Unapproved(why));
                }
            }
        }
        Ok(())
    }

    /// Visits it while it waits for a person. It gives the news that it no longer does, if any comes.
    async fn keep_paused(&self, lease: &Lease) -> Option<News> {
        let mut lost = 0;
        loop {
            tokio::time::sleep(Duration::from_secs_f64(VISIT)).await;
            match self.vm.step::<News>(lease, self.visit(false)).await {
                Ok(news) if news.asks.is_some() => lost = 0,
                Err(Fault::Lost(_)) if lost < MOST_LOST_VISITS => lost += 1,
                // The question ends with the lease, and says why.
                Err(_) if lease.test().is_err() => {}
                news => return news.ok().filter(|news| !news.unknown),
            }
        }
    }

    fn visit(&self, halt: bool) -> Mutation {
        Mutation::Visit {
            program: self.id.clone(),
            after: self.noted,
            wait: VISIT,
            halt,
            approved: false,
        }
    }

    fn bar(&self, why: Revoked) -> End {
        if why == Revoked::Cancelled {
            return End::Cancelled;
        }
        self.stage.record_stop(why.reason());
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
                .playtests
                .events
                .skip(EventKind::Assertion, dropped);
        }
        (self.ended, self.asks) = (news.ended, news.asks);
    }
}

impl End {
    /// Why the program did not come to its value.
    pub fn problem(&self) -> Problem {
        let summary = match self {
            Self::Finished(summary) => summary,
            Self::Cancelled => return Problem::new("The client cancelled the call."),
            Self::Unapproved(problem) => return problem.clone(),
            Self::Barred(why) => return (*why).into(),
            Self::Gone => return Problem::new("The playtest ended, or can no longer be reached."),
        };
        let mut problem = match &summary.ending {
            Ending::Returned(_) => Problem::new(
                "Stopped: another playtest script with the same name replaced it, or it lost \
                 contact with placeguard.",
            ),
            Ending::Failed(error) => Problem::new(error),
            Ending::Refused { line, what } => Problem::new(format!(
                "Blocked: {}, which placeguard does not allow.",
                action_at(*line, what)
            )),
            Ending::Needs(need) | Ending::Paused(need) => unasked(need),
            Ending::Deadline => Problem::new(
                "Stopped: the code ran past its time limit, or ran too long without calling task.wait().",
            ),
        };
        problem
            .cause
            .extend(already_done(&summary.gaps).map(|done| format!(" {done}")));
        problem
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

fn unasked(need: &Need) -> Problem {
    let cause = format!(
        "Blocked: {}. {}",
        action_at(need.line, &need.what),
        need.why
    );
    Problem::new(cause).hint(
        "That needs the user's approval. A playtest script can ask for that only before its first wait.",
    )
}
