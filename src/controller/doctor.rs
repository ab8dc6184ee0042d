//! The self-test in a real Studio: the engine's facts, then a read, an edit and an undo.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::aim::{ResolvedStudio, aim_at, list};
use super::doubt::PendingWrite;
use super::queue::line_of;
use super::{Controller, PERSON, SHELL, luau, undo};
use crate::config::Geometry;
use crate::gate::{Checked, Modes, Permit, Verdict};
use crate::model::{
    BridgeKind, Decision, EvidenceSource, Intent, Mode, Outcome, Place, Settlement, Undoable,
    fresh_id,
};
use crate::problem::{Context, Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Ending, Fault, Ran};
use crate::studio::{BridgeSpec, Exchange, Extras, Launch, Link, Vm};

/// The guarded steps of the test: a table of functions that take a folder's name.
const STEPS: &str = include_str!("../../plugin/doctor/steps.luau");

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub bridge: BridgeSpec,
    pub studio: Option<String>,
    /// Whether a person is known to be the one asking.
    pub attended: bool,
    /// Whether to start a playtest too.
    #[serde(default)]
    pub playtest: bool,
}

/// It names no place, path or person, so that it can be posted as it is.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub studio_version: String,
    pub bridge: Option<BridgeKind>,
    pub by_plugin: bool,
    pub checks: Vec<Check>,
    pub shortfalls: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// `None` if it passed.
    pub problem: Option<String>,
}

struct Patient<'a> {
    controller: &'a Arc<Controller>,
    client: &'static str,
    vm: Vm,
    place: Place,
    /// The folder that the edit makes.
    folder: String,
}

impl Controller {
    pub async fn doctor(self: &Arc<Self>, request: Request) -> Result<Report> {
        let attachment = self.attach(request.bridge).await;
        attachment.await_studio().await;
        let link = &attachment.link;
        let destination = choose(link, request.studio.as_deref()).await?;
        let (modes, aim) = (Modes::in_force(&self.home), aim_at(&destination.window));
        if modes.is_locked(aim) {
            return Err(
                Problem::new("That place is locked to Safe mode, and the test edits it.")
                    .hint("Open another place, such as a new baseplate."),
            );
        }
        if !request.attended && modes.mode(aim) == Mode::Safe {
            return Err(Problem::new(
                "In Safe mode the test is for a person to run, and stdin is not a terminal.",
            )
            .hint("Ask the user to run this command in their own terminal."));
        }
        if request.playtest && !request.attended {
            return Err(Problem::new(
                "A playtest runs the place's scripts, so this test is for a person to run, and stdin is not a terminal.",
            )
            .hint("Ask the user to run this command in their own terminal."));
        }
        let vm = link.vm(destination.window.clone(), link.adapter()?.route_to(EDIT))?;
        let identity = vm.identify().await.context("Cannot reach the place")?;
        let patient = Patient {
            controller: self,
            client: if request.attended { PERSON } else { SHELL },
            place: destination.place(&vm, Some(&identity.place)),
            folder: format!("placeguard-doctor-{:08x}", rand::random::<u32>()),
            vm,
        };
        let facts = patient.probe(json!({}), |permit| patient.vm.check_facts(permit));
        let facts = facts.await?;
        let (studio_version, facts) = facts.split_once('\n').unwrap_or((&facts, ""));
        let mut checks = checks_in(facts);
        patient.exercise(&mut checks).await;
        let mut shortfalls = identity.abilities.shortfalls();
        if request.playtest && matches!(link.bridge.spec.launch, Launch::Place { .. }) {
            let known = "The headless Studio has no physics: the fall and the path always fail here, and need no report.";
            shortfalls.push(known.to_owned());
        }
        if request.playtest {
            let play = |permit| Box::pin(patient.vm.check_playtest(permit));
            match patient.probe(json!({ "playtest": true }), play).await {
                Ok(facts) => checks.extend(checks_in(&facts)),
                Err(problem) => drop(note::<()>(&mut checks, "A playtest starts", Err(problem))),
            }
        }
        Ok(Report {
            studio_version: studio_version.to_owned(),
            bridge: (!link.is_plugin()).then(|| link.kind()),
            by_plugin: patient.vm.takes_plugin().await,
            checks,
            shortfalls,
        })
    }
}

async fn choose(link: &Link, selector: Option<&str>) -> Result<ResolvedStudio> {
    let windows = link.windows().await?;
    let mut fitting = windows.clone();
    fitting.retain(|window| selector.is_none_or(|selector| aim_at(window).is(selector)));
    match (fitting.as_slice(), windows.is_empty()) {
        ([only], _) => Ok(ResolvedStudio::among(only.clone(), &windows)),
        (_, true) => Err(Problem::new(format!(
            "No Studio is connected to {}.",
            link.bridge.spec.label()
        ))
        .hint("Open a place in Studio, then try again.")),
        _ => Err(
            Problem::new(format!("Which Studio? These are open:{}", list(&windows)))
                .hint("Name one: placeguard doctor --studio ID"),
        ),
    }
}

fn expect(found: &Ending, wanted: &str) -> Result<()> {
    match found {
        Ending::Returned(Some(value)) if value == wanted => Ok(()),
        other => Err(Problem::new(format!("expected {wanted}, found {other:?}"))),
    }
}

/// Adds a check, and gives its value if it passed.
fn note<T>(checks: &mut Vec<Check>, name: &str, result: Result<T>) -> Option<T> {
    checks.push(Check {
        name: name.to_owned(),
        problem: result.as_ref().err().map(|problem| problem.cause.clone()),
    });
    result.ok()
}

/// A line is a fact, a tab, and how Studio differs, if it does.
fn checks_in(lines: &str) -> Vec<Check> {
    let checks = lines.lines().map(|line| {
        let (name, problem) = line.split_once('\t').unwrap_or((line, ""));
        Check {
            name: name.to_owned(),
            problem: (!problem.is_empty()).then(|| problem.trim().to_owned()),
        }
    });
    checks.collect()
}

impl Patient<'_> {
    /// Records a part of the test that runs our own bare chunks, and gives what they report.
    async fn probe<F: Future<Output = Result<String, Fault>>>(
        &self,
        arguments: serde_json::Value,
        work: impl FnOnce(Permit) -> F,
    ) -> Result<String> {
        let controller = self.controller;
        let _turn = controller.queues.join(line_of(&self.place))?.turn().await;
        let checked = self.check("")?;
        let intent = Intent {
            tool: "doctor".to_owned(),
            arguments,
            operation: None,
            ..self.intent(&checked)
        };
        let (id, permit) = self.record(&checked, &intent).await?;
        let lines = work(permit).await;
        let outcome = match &lines {
            Ok(_) => Outcome::Done,
            Err(_) => Outcome::Failed,
        };
        controller
            .ledger
            .settle(id, &Settlement::bare(outcome))
            .await?;
        lines.context("The engine's facts could not be checked")
    }

    async fn exercise(&self, checks: &mut Vec<Check>) {
        note(
            checks,
            "Guarded code reads the place",
            self.finds("absent").await,
        );
        let refused = async {
            match self.read_only("edit").await? {
                Ending::Refused { .. } => self.finds("absent").await,
                other => Err(Problem::new(format!("it ended as {other:?}"))),
            }
        };
        note(checks, "Read-only code is refused an edit", refused.await);
        let Some(id) = note(checks, "An edit is recorded in full", self.edit().await) else {
            return;
        };
        note(
            checks,
            "The edit is in the place",
            self.finds("present").await,
        );
        note(checks, "An undo takes it back", self.undo(id).await);
    }

    async fn finds(&self, wanted: &str) -> Result<()> {
        expect(&self.read_only("look").await?, wanted)
    }

    async fn read_only(&self, step: &str) -> Result<Ending> {
        let Verdict::Read(permit) = self.check(&self.code(step))?.decide(Mode::Safe, None) else {
            return Err(Problem::new("A rule of yours does not let `run` read."));
        };
        let operation = fresh_id();
        let ran = self.run(permit, &operation).await;
        Ok(ran.context("It did not run")?.ending)
    }

    async fn edit(&self) -> Result<i64> {
        let controller = self.controller;
        let _turn = controller.queues.join(line_of(&self.place))?.turn().await;
        let checked = self.check(&self.code("edit"))?;
        let intent = self.intent(&checked);
        let operation = intent.operation.clone().unwrap_or_default();
        let (id, permit) = self.record(&checked, &intent).await?;
        let doubt = PendingWrite::new(id, intent, None, Vec::new());
        let ran = match self.run(permit, &operation).await {
            Ok(ran) => ran,
            Err(fault) => {
                let problem = Problem::new(format!("{fault} See `placeguard audit show {id}`."));
                controller.suspend(doubt, &problem).await;
                return Err(problem);
            }
        };
        let settlement = luau::settlement(&doubt.intent, &ran);
        let settled = controller
            .conclude(&self.vm, &doubt, settlement, EvidenceSource::Receipt, false)
            .await;
        expect(&ran.ending, "done")?;
        match settled.undoable {
            Undoable::Full => Ok(id),
            _ => Err(Problem::new(format!(
                "{} To take it back: placeguard undo {id}",
                settled.gaps.join(" ")
            ))),
        }
    }

    async fn undo(&self, id: i64) -> Result<()> {
        let request = undo::Request {
            ids: vec![id],
            attended: self.client == PERSON,
            ..undo::Request::default()
        };
        match self.controller.undo(&request).await? {
            report if report.status == undo::Status::Undone => self.finds("absent").await,
            report => Err(Problem::new(report.describe(false))),
        }
    }

    fn code(&self, step: &str) -> String {
        format!(
            "return (function() {STEPS}\nend)().{step}('{}')",
            self.folder
        )
    }

    fn check(&self, code: &str) -> Result<Checked> {
        let gate = &self.controller.gate;
        let checked = gate.check_own(self.client, "run", json!({ "code": code }))?;
        let placed = checked.place(aim_at(&self.vm.window));
        placed.map_err(|refusal| Problem::new(refusal.message))?;
        Ok(checked)
    }

    fn intent(&self, checked: &Checked) -> Intent {
        Intent {
            bridge: Some(self.vm.link().bridge.key.clone()),
            place: Some(self.place.clone()),
            operation: Some(fresh_id()),
            ..checked.intent(Decision::Allow)
        }
    }

    async fn record(&self, checked: &Checked, intent: &Intent) -> Result<(i64, Permit)> {
        let Verdict::Write(cleared) = checked.decide(Mode::Edit, None) else {
            return Err(Problem::new(
                "A rule of yours does not let `run` edit unasked.",
            ));
        };
        self.controller.ledger.begin(cleared, intent).await
    }

    async fn run(&self, permit: Permit, operation: &str) -> Result<Ran, Fault> {
        let config = &self.controller.config;
        let (exchange, _events) = Exchange::new(Extras::default());
        let session = Some(self.place.session.as_str());
        let run = self.vm.run(
            permit,
            session,
            operation,
            config.luau_deadline,
            Geometry::Off,
            &exchange,
        );
        let silence = |_| Fault::Lost(self.vm.link().silence());
        let guarded = tokio::time::timeout(config.call_timeout, run).await;
        Ok(guarded.map_err(silence)??.ran)
    }
}
