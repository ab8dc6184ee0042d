//! The points at which a write can wait, and how it is held at each.

use std::sync::mpsc::channel;
use std::time::Duration;

use super::rows::{Asks, Sender, Target};
use super::scene::{Flight, Scene, Write};
use crate::cloud::server::Trick;
use crate::scenarios::rig::{text, until};
use crate::support::client::WATCHDOG;

/// Nothing shows that a write has joined a queue or met a lock, but that it asks for nothing more.
/// If it is slower than this, its cell tests an earlier moment, which must end the same way.
const QUIET: Duration = Duration::from_millis(100);

/// Code that keeps its turn until a person makes `Go`.
const AHEAD: &str = "workspace:SetAttribute('Ahead', true) workspace:SetAttribute('Ahead', nil)
    repeat task.wait() until game.CoreGui:FindFirstChild('Go')";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wait {
    Approval,
    /// Behind another write.
    Queue,
    /// For the bridge's last reply before the intent: the pre-state, the plan or the preflight.
    ReadBeforeIntent,
    /// For Open Cloud's reply with the entry's pre-state.
    EntryRead,
    /// The intent waits for a journal that another process has locked.
    LockedJournal,
    /// For the bridge's last reply between the intent and the write.
    ReadAfterIntent,
    /// With its intent on disk, for a bridge that restarts or a plugin that connects anew.
    Reconnection,
    /// After Open Cloud has answered 429.
    RateLimit,
    BetweenPictures,
}

/// How many replies of the bridge a row's write waits for.
#[derive(Default)]
pub struct Reads {
    before_intent: usize,
    before_write: usize,
}

/// Ends a wait.
pub type Release = Box<dyn FnOnce(&mut Scene, &mut Flight)>;

impl Wait {
    pub const ALL: [Self; 9] = [
        Self::Approval,
        Self::Queue,
        Self::ReadBeforeIntent,
        Self::EntryRead,
        Self::LockedJournal,
        Self::ReadAfterIntent,
        Self::Reconnection,
        Self::RateLimit,
        Self::BetweenPictures,
    ];

    pub fn applies(self, scene: &Scene) -> bool {
        let (row, reads) = (scene.row, &scene.reads);
        let in_cloud = matches!(row.target, Target::DataStore | Target::LiveServers);
        let reads_after_intent = reads.before_write > reads.before_intent;
        match self {
            Self::BetweenPictures => row.sender == Sender::Watch,
            // Until then it is a picture like any other.
            _ if row.sender == Sender::Watch => false,
            Self::Approval => row.asks != Asks::Never,
            Self::Queue => row.target == Target::Place || in_cloud,
            Self::ReadBeforeIntent => reads.before_intent > 0,
            Self::EntryRead => row.target == Target::DataStore,
            Self::LockedJournal => true,
            Self::ReadAfterIntent => reads_after_intent,
            Self::Reconnection => reads_after_intent || !(in_cloud || row.target == Target::Model),
            Self::RateLimit => in_cloud,
        }
    }

    pub fn precedes_the_intent(self) -> bool {
        matches!(
            self,
            Self::Approval | Self::Queue | Self::ReadBeforeIntent | Self::EntryRead
        )
    }

    /// Whether the witness may have seen a try by then: a preview, or the request that was turned away.
    pub fn follows_a_try(self) -> bool {
        matches!(self, Self::Approval | Self::RateLimit)
    }

    /// Whether an answer says that placeguard gave up the wait by itself.
    pub fn ran_out(self, said: &str) -> bool {
        let causes = ["is locked by", "no longer connected", "Studio is connected"];
        matches!(self, Self::LockedJournal | Self::Reconnection)
            && causes.iter().any(|cause| said.contains(cause))
    }

    /// Sends a write, and returns once it waits here, or has ended.
    pub fn reach(self, scene: &mut Scene, write: &Write) -> (Flight, Release) {
        match self {
            Self::Approval => approval(scene, write),
            Self::Queue => queue(scene, write),
            Self::ReadBeforeIntent => reply(scene, write, scene.reads.before_intent),
            Self::ReadAfterIntent => reply(scene, write, scene.reads.before_write),
            Self::EntryRead => in_cloud(scene, write, "GET", carried_out),
            Self::LockedJournal => locked_journal(scene, write),
            Self::Reconnection => reconnection(scene, write),
            Self::RateLimit => {
                let is_entry = scene.row.target == Target::DataStore;
                let method = if is_entry { "PATCH" } else { "POST" };
                in_cloud(scene, write, method, Trick::Throttle)
            }
            Self::BetweenPictures => (scene.launch(write), Box::new(|scene, _| scene.light(false))),
        }
    }
}

impl Scene {
    /// Learns the row's [`Reads`], by letting one write through a reply at a time.
    pub fn survey(&mut self) {
        self.reads = Reads::default();
        if self.plugin.is_some() || self.row.sender == Sender::Watch {
            return;
        }
        let write = self.prepare(Wait::ReadBeforeIntent);
        let at_first = self.sent();
        self.rig.order("step", "");
        let mut flight = self.launch(&write);
        while self.await_sign("stepping", &mut flight) && self.sent() == at_first {
            self.reads.before_write += 1;
            if !self.has_pending_record() {
                self.reads.before_intent = self.reads.before_write;
            }
            self.rig.release("stepping");
        }
        self.rig.release("step");
        let answer = self.finish(flight);
        assert!(self.sent() > at_first, "{}: {answer:?}", self.row.name);
    }

    /// Waits until the tap has made this file, and says so, or until the write has ended.
    fn await_sign(&mut self, sign: &str, flight: &mut Flight) -> bool {
        until(sign, || match self.rig.file(sign).exists() {
            true => Some(true),
            false => self.has_ended(flight).then_some(false),
        })
    }

    fn await_quiet(&mut self) {
        loop {
            let messages = self.bridge_received("\n");
            std::thread::sleep(QUIET);
            self.ping();
            if self.bridge_received("\n") == messages {
                return;
            }
        }
    }
}

fn approval(scene: &mut Scene, write: &Write) -> (Flight, Release) {
    let newest = |scene: &Scene| scene.rig.rows(&["approvals", "--json"]).pop();
    let earlier = newest(scene);
    let mut flight = scene.launch(write);
    let request = until("a request waits", || {
        let has_ended = scene.has_ended(&mut flight);
        let request = newest(scene).filter(|request| Some(request) != earlier.as_ref());
        (has_ended || request.is_some()).then_some(request)
    });
    // It has used up the approval that an earlier cell's call was refused with.
    let Some(request) = request else {
        return (flight, Box::new(|_, _| {}));
    };
    let again = write.clone();
    let release = move |scene: &mut Scene, flight: &mut Flight| {
        let (_, is_approved) = scene.rig.run(&["approve", &request["id"].to_string()]);
        until("the call is answered", || {
            scene.has_ended(flight).then_some(())
        });
        // If the approval came too late for it, an agent sends the call again.
        if let Flight::Call(id) = *flight {
            let answer = scene.agent.unread().iter().find(|it| it["id"] == id);
            if is_approved && text(&answer.unwrap()["result"]).contains("Pending") {
                *flight = scene.launch(&again);
            }
        }
    };
    (flight, Box::new(release))
}

fn queue(scene: &mut Scene, write: &Write) -> (Flight, Release) {
    let idle = scene.idle_write("the write ahead");
    let (mut ahead, release): (_, Release) = if scene.row.target != Target::Place {
        in_cloud(scene, &idle, "POST", carried_out)
    } else if scene.plugin.is_some() {
        busy_code(scene)
    } else {
        scene.rig.order("hold-reply", "the write ahead");
        let ahead = scene.launch(&idle);
        scene.rig.await_hold();
        (ahead, Box::new(|scene, _| scene.rig.release("hold-reply")))
    };
    let messages = scene.bridge_received("\n");
    let mut flight = scene.launch(write);
    until("the write has arrived", || {
        let has_asked = scene.plugin.is_some() || scene.bridge_received("\n") > messages;
        (has_asked || scene.has_ended(&mut flight)).then_some(())
    });
    scene.await_quiet();
    let release = move |scene: &mut Scene, _: &mut Flight| {
        release(scene, &mut ahead);
        scene.finish(ahead);
    };
    (flight, Box::new(release))
}

/// The plugin's replies cannot be held one by one, so this write is held by its own code.
fn busy_code(scene: &mut Scene) -> (Flight, Release) {
    scene.studio.eval(
        "shared.isAhead = false
        workspace:GetAttributeChangedSignal('Ahead'):Once(function() shared.isAhead = true end)",
    );
    let ahead = scene.luau(AHEAD);
    let ahead = scene.launch(&ahead);
    until("the write ahead has begun", || {
        (scene.studio.eval("return shared.isAhead") == "true").then_some(())
    });
    let go = "local go = Instance.new('Folder', game.CoreGui) go.Name = 'Go'
        task.wait() task.wait() go:Destroy()";
    (ahead, Box::new(|scene, _| drop(scene.studio.eval(go))))
}

/// Holds the write's `number`th reply from the bridge.
fn reply(scene: &mut Scene, write: &Write, number: usize) -> (Flight, Release) {
    scene.rig.order("step", "");
    let mut flight = scene.launch(write);
    for passed in 1..=number {
        if scene.await_sign("stepping", &mut flight) && passed < number {
            scene.rig.release("stepping");
        }
    }
    (flight, Box::new(|scene, _| scene.rig.release("step")))
}

fn locked_journal(scene: &mut Scene, write: &Write) -> (Flight, Release) {
    let reads = scene.reads.before_intent;
    let held = (reads > 0).then(|| reply(scene, write, reads));
    // The reads that were logged meanwhile would otherwise meet the lock ahead of the intent.
    std::thread::sleep(QUIET);
    let other = scene.rig.sandbox.database();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let flight = match held {
        Some((mut flight, release)) => {
            release(scene, &mut flight);
            flight
        }
        None => scene.launch(write),
    };
    scene.await_quiet();
    (flight, Box::new(|_, _| drop(other)))
}

/// The way to Studio is broken while the intent waits, so that the write has read all that it needs.
fn reconnection(scene: &mut Scene, write: &Write) -> (Flight, Release) {
    let (mut flight, unlock) = locked_journal(scene, write);
    let release: Release = match scene.plugin.clone() {
        Some(tap) => {
            tap.unplug();
            scene.ping();
            Box::new(move |_, _| tap.plug_in())
        }
        None => {
            scene.rig.order("hold-start", "");
            scene.rig.kill_bridge();
            scene.await_sign("starting", &mut flight);
            // Calls do not wait for a bridge that has just crashed before.
            scene.is_spent = true;
            Box::new(|scene, _| scene.rig.release("hold-start"))
        }
    };
    unlock(scene, &mut flight);
    until("its intent is on disk", || {
        (scene.has_pending_record() || scene.has_ended(&mut flight)).then_some(())
    });
    (flight, release)
}

type Pause = Box<dyn FnOnce() + Send>;

fn carried_out(pause: Pause) -> Trick {
    Trick::Race(Box::new(|_| pause()))
}

/// Holds Open Cloud's answer to the next request with this method.
fn in_cloud(
    scene: &mut Scene,
    write: &Write,
    method: &'static str,
    answer: fn(Pause) -> Trick,
) -> (Flight, Release) {
    let ((arrive, arrived), (go, gone)) = (channel(), channel::<()>());
    let pause = move || {
        arrive.send(()).unwrap();
        let _ = gone.recv();
    };
    scene.cloud.trick(method, answer(Box::new(pause)));
    let flight = scene.launch(write);
    arrived.recv_timeout(WATCHDOG).unwrap();
    (flight, Box::new(|_, _| drop(go)))
}
