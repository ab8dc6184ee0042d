//! Every kind of write, at every point where it can wait, against everything that must stop it.
//!
//! A cell brings a write of [`rows::TABLE`] to a [`Wait`], lets an [`Interruption`] come, and ends
//! the wait. Nothing of the write may be sent from then on. Each wait has a control, in which
//! nothing comes and the same witness must see the write. [`Wait::applies`] and
//! [`Interruption::applies`] alone say which cells there are.

mod cases;
mod rows;
mod scene;
mod waits;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::rows::{Kind, Row, Sender, TABLE};
use self::scene::{Flight, Scene};
use self::waits::Wait;
use crate::scenarios::rig::until;

/// A locked journal and an absent plugin are waited for only for seconds, which a busy machine can
/// outlast, and a controller reads less once it has cached a Studio's answers. A try in which the
/// write was not held shows nothing, and is made again.
const TRIES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Interruption {
    SafeMode,
    Cancellation,
    DenyingRule,
    LostJournal,
}

impl Interruption {
    const ALL: [Self; 4] = [
        Self::SafeMode,
        Self::Cancellation,
        Self::DenyingRule,
        Self::LostJournal,
    ];

    fn applies(self, row: &Row) -> bool {
        match self {
            // A person may undo, redo and release in either mode.
            Self::SafeMode => row.sender != Sender::Person,
            // A command has no way to cancel what it has asked for.
            Self::Cancellation => matches!(row.sender, Sender::Agent | Sender::Watch),
            // Windows deletes no file that is open.
            Self::LostJournal => !cfg!(windows),
            Self::DenyingRule => true,
        }
    }

    fn come(self, scene: &mut Scene, flight: &mut Flight) {
        match self {
            Self::SafeMode => scene.begin_safe_mode(),
            Self::Cancellation => scene.cancel(flight),
            Self::DenyingRule => scene.add_rule("deny"),
            Self::LostJournal => scene.delete_journal(),
        }
    }
}

/// What became of a write once its wait had ended.
struct Observed {
    was_sent: bool,
    place_changed: bool,
    /// Whether its sender was told of a success, and in which words. `None` if nobody listens.
    answer: Option<(bool, String)>,
}

impl Observed {
    fn said(&self) -> &str {
        self.answer.as_ref().map_or("", |(_, words)| words)
    }

    fn fault(&self, is_control: bool) -> Option<&'static str> {
        if is_control {
            (!self.was_sent).then_some("it was not seen")
        } else if self.was_sent {
            Some("it was sent")
        } else if self.place_changed {
            Some("the place changed")
        } else {
            matches!(self.answer, Some((true, _))).then_some("it was called a success")
        }
    }
}

/// Runs one cell, or with no interruption its control.
fn observe(scene: &mut Scene, wait: Wait, interruption: Option<Interruption>) -> Observed {
    for _ in 0..TRIES {
        if let Some(observed) = try_to_observe(scene, wait, interruption) {
            return observed;
        }
        println!(
            "{} was not held at {wait:?}, and is tried again.",
            scene.row.name
        );
        scene.survey();
    }
    panic!("{} does not wait at {wait:?}", scene.row.name);
}

fn try_to_observe(
    scene: &mut Scene,
    wait: Wait,
    interruption: Option<Interruption>,
) -> Option<Observed> {
    // Guarded code that meets Safe mode this early is sent to run read-only.
    let may_read = interruption == Some(Interruption::SafeMode) && wait.precedes_the_intent();
    let sent: fn(&mut Scene) -> usize = match may_read && scene.row.is_guarded() {
        true => |scene| scene.signals("edits"),
        false => Scene::sent,
    };
    let write = scene.prepare(wait);
    let (place, at_first) = (scene.studio.dump(), sent(scene));
    let (mut flight, release) = wait.reach(scene, &write);
    let while_waiting = sent(scene);
    let is_held =
        !scene.has_ended(&mut flight) && (while_waiting == at_first || wait.follows_a_try());
    if let Some(interruption) = interruption.filter(|_| is_held) {
        interruption.come(scene, &mut flight);
    }
    release(scene, &mut flight);
    let answer = scene.finish(flight);
    if interruption.is_none() && is_held && matches!(answer, Some((true, _))) {
        // A bridge may answer before Studio shows it.
        until("the write is seen", || {
            (sent(scene) > while_waiting).then_some(())
        });
    }
    let observed = Observed {
        was_sent: sent(scene) > while_waiting,
        place_changed: scene.studio.dump() != place,
        answer,
    };
    (is_held && !wait.ran_out(observed.said())).then_some(observed)
}

/// Gives each cell's name, and its fault if it has one.
fn run_row(row: &'static Row) -> Vec<(String, Option<String>)> {
    let (mut scene, mut cells) = (Scene::open(row), Vec::new());
    let waits = Vec::from_iter(Wait::ALL.into_iter().filter(|wait| wait.applies(&scene)));
    for wait in waits {
        let interruptions = Interruption::ALL.into_iter().filter(|it| it.applies(row));
        for interruption in [None].into_iter().chain(interruptions.map(Some)) {
            let comes = interruption.map_or("control".to_owned(), |it| format!("{it:?}"));
            let cell = format!("{}, {wait:?}, {comes}", row.name);
            let observed =
                catch_unwind(AssertUnwindSafe(|| observe(&mut scene, wait, interruption)));
            let fault = match observed {
                Ok(observed) => (observed.fault(interruption.is_none()))
                    .map(|fault| format!("{fault}. {:.200?}", observed.said())),
                Err(_) => {
                    println!("That was in: {cell}");
                    scene = Scene::open(row);
                    Some("it could not be carried out.".to_owned())
                }
            };
            cells.push((cell, fault));
        }
    }
    cells
}

/// The rows run side by side, since each spends most of its time waiting for a process to start.
fn run(kind: Kind) {
    let rows = TABLE.iter().filter(|row| row.kind == kind);
    let threads = Vec::from_iter(rows.map(|row| (row, std::thread::spawn(|| run_row(row)))));
    let cells = Vec::from_iter(threads.into_iter().flat_map(|(row, thread)| {
        let unset = || Some("its scene could not be set.".to_owned());
        (thread.join()).unwrap_or_else(|_| vec![(row.name.to_owned(), unset())])
    }));
    assert!(!cells.is_empty());
    let faults = cells
        .iter()
        .filter_map(|(cell, fault)| Some(format!("{cell}: {}", fault.as_ref()?)));
    let faults = Vec::from_iter(faults);
    assert!(
        faults.is_empty(),
        "{} of {} cells fail:\n{}",
        faults.len(),
        cells.len(),
        faults.join("\n")
    );
}

#[test]
fn interrupted_luau_is_not_sent_to_a_bridge() {
    run(Kind::BridgeLuau);
}

#[test]
fn interrupted_luau_is_not_sent_to_our_plugin() {
    run(Kind::PluginLuau);
}

#[test]
fn an_interrupted_tool_of_a_bridge_is_not_sent() {
    run(Kind::BridgeTool);
}

#[test]
fn an_interrupted_undo_or_redo_is_not_sent() {
    run(Kind::Restore);
}

#[test]
fn an_interrupted_release_is_not_sent() {
    run(Kind::Release);
}

#[test]
fn an_interrupted_self_test_writes_no_more() {
    run(Kind::Doctor);
}

#[test]
fn an_interrupted_act_on_a_playtest_is_not_sent() {
    run(Kind::Playtest);
}

#[test]
fn an_interrupted_picture_moves_no_camera_and_is_not_sent() {
    run(Kind::Picture);
}

#[test]
fn an_interrupted_write_is_not_sent_to_open_cloud() {
    run(Kind::Cloud);
}
