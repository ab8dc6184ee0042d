//! The self-test in a real Studio: the engine's facts, then a read, an edit and an undo.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::effects::{Edit, Probe};
use crate::config::Geometry;
use crate::features::undo::{self, Undo};
use crate::home::Home;
use crate::kernel::gate::{Modes, Revoked};
use crate::kernel::{Actor, Effect, Kernel, Unsent, WriteTarget, Written};
use crate::model::{Arguments, BridgeKind, Call, Mode, PERSON, SHELL, Undoable, fresh_id};
use crate::policy::StudioSelector;
use crate::problem::{Context, Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::locate::{OpenPlace, ResolvedStudio, list};
use crate::studio::runtime::{Ending, Run};
use crate::studio::{BridgeSpec, Bridges, Launch, Link, SelfTest, Vm};

/// The guarded steps of the test: a table of functions that take a folder's name.
const STEPS: &str = include_str!("../../../plugin/doctor/steps.luau");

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
    /// What Studio does, where placeguard is right either way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
}

pub struct Doctor {
    pub home: Home,
    pub kernel: Arc<Kernel>,
    pub bridges: Arc<Bridges>,
    pub undo: Arc<Undo>,
    pub luau_deadline: Duration,
}

struct Patient<'a> {
    doctor: &'a Doctor,
    attended: bool,
    cancel: &'a CancellationToken,
    vm: Vm,
    target: WriteTarget,
    /// The folder that the edit makes.
    folder: String,
}

impl Doctor {
    pub async fn run(&self, request: Request, cancel: &CancellationToken) -> Result<Report> {
        let attachment = self.bridges.attach(request.bridge).await;
        attachment.await_studio().await;
        let link = &attachment.link;
        let studio = choose(link, request.studio.as_deref()).await?;
        let (modes, selected) = (
            Modes::in_force(&self.home),
            StudioSelector::from(&studio.window),
        );
        if modes.is_locked(selected) {
            return Err(Problem::new(
                "That place is locked to Safe mode, and the test needs to edit it.",
            )
            .hint("Open another place, such as a new baseplate."));
        }
        if !request.attended && modes.mode(selected) == Mode::Safe {
            return Err(
                Problem::new("In Safe mode, only the user can run this test.")
                    .hint("Ask the user to run this command in their own terminal."),
            );
        }
        if request.playtest && !request.attended {
            return Err(Problem::new(
                "A playtest runs the place's scripts, so only the user can run this test.",
            )
            .hint("Ask the user to run this command in their own terminal."));
        }
        let vm = link.vm(studio.window.clone(), link.adapter()?.route_to(EDIT))?;
        let identity = vm.identify().await.context("Cannot reach the place")?;
        let patient = Patient {
            doctor: self,
            attended: request.attended,
            cancel,
            target: WriteTarget::of(&OpenPlace {
                vm: vm.clone(),
                identity: Arc::clone(&identity),
                studio,
            }),
            folder: format!("placeguard-doctor-{:08x}", rand::random::<u32>()),
            vm,
        };
        let facts = patient.probe(SelfTest::Facts).await?;
        let (studio_version, facts) = facts.split_once('\n').unwrap_or((&facts, ""));
        let mut checks = checks_in(facts);
        patient.exercise(&mut checks).await;
        let mut shortfalls = identity.abilities.shortfalls();
        if request.playtest && matches!(link.bridge.spec.launch, Launch::Place { .. }) {
            let known = "The headless Studio has no physics, so the falling-part and pathfinding \
                checks always fail here. There is no need to report them.";
            shortfalls.push(known.to_owned());
        }
        if request.playtest {
            match patient.probe(SelfTest::Playtest).await {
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
    fitting
        .retain(|window| selector.is_none_or(|selector| StudioSelector::from(window).is(selector)));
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
        finding: None,
    });
    result.ok()
}

/// A line is a fact, how Studio differs and what was found, with tabs between.
fn checks_in(lines: &str) -> Vec<Check> {
    let checks = lines.lines().map(|line| {
        let mut cells = line.split('\t');
        let mut next = || (cells.next().filter(|it| !it.is_empty())).map(|it| it.trim().to_owned());
        Check {
            name: next().unwrap_or_default(),
            problem: next(),
            finding: next(),
        }
    });
    checks.collect()
}

impl Patient<'_> {
    async fn write<E: Effect>(&self, code: &str, effect: &mut E) -> Result<Written<E::Reply>> {
        let (kernel, target) = (&self.doctor.kernel, &self.target);
        let (client, actor) = match self.attended {
            true => (PERSON, Actor::Person(target, self.cancel)),
            false => (SHELL, Actor::Unattended(target, self.cancel)),
        };
        let checked = kernel
            .gate
            .check_own(client, None, "run", json!({ "code": code }));
        Box::pin(kernel.write(actor, &checked, effect))
            .await
            .map_err(|unsent| match unsent {
                Unsent::Reads(_) => Revoked::SafeMode.into(),
                Unsent::NeedsPerson => Problem::new(
                    "One of your rules needs approval for edits by `run`, so the test cannot edit.",
                ),
                unsent => unsent.into(),
            })
    }

    async fn probe(&self, part: SelfTest) -> Result<String> {
        let lines = self.write("", &mut Probe(part)).await?.reply?;
        lines.context("Studio's behaviour could not be checked")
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
        let (run, link) = (self.run(step)?, self.vm.link());
        let ran = tokio::time::timeout(link.timeout, self.vm.run_read_only(&run, None)).await;
        Ok(ran
            .map_err(|_| link.silence())?
            .context("It did not run")?
            .ran
            .ending)
    }

    async fn edit(&self) -> Result<i64> {
        let run = self.run("edit")?;
        let Written {
            id,
            settlement: settled,
            reply,
            ..
        } = self.write(&run.code.clone(), &mut Edit(run)).await?;
        let unknown = |why| Problem::new(format!("{why} See `placeguard audit show {id}`."));
        expect(&reply.map_err(unknown)?, "done")?;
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
            attended: self.attended,
            ..undo::Request::default()
        };
        // Its folder must not stay in the place, even if the command has gone.
        match self
            .doctor
            .undo
            .run(&request, &CancellationToken::new())
            .await?
        {
            report if report.status == undo::Status::Undone => self.finds("absent").await,
            report => Err(Problem::new(report.describe(false))),
        }
    }

    fn run(&self, step: &str) -> Result<Run> {
        let code = format!(
            "return (function() {STEPS}\nend)().{step}('{}')",
            self.folder
        );
        let call = Call {
            client: String::new(),
            bridge: BridgeKind::Native,
            tool: "run".to_owned(),
            arguments: Arguments::new(),
        };
        Run::of(
            &call,
            &code,
            &fresh_id(),
            Some(self.target.session()),
            self.doctor.luau_deadline,
            Geometry::Off,
        )
    }
}
