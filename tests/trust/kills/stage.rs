//! The four processes, the calls that are made through them, and the ways to kill them.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use placeguard::journal::{Filter, Journal};
use placeguard::model::{Outcome, Record};
use serde_json::{Value, json};

use super::plan::{Action, Carrier, Kill, Moment, Victim};
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{
    Bridge, COIN_SERVICE, Client, Studio, record_id, repository, succeeded, until,
};
use crate::support::client::WATCHDOG;

/// A bridge that outlives its controller for a moment can still deliver a call.
const LINGERING: Bridge = Bridge::Official(&["--linger-seconds", "0.05"]);
const CONFIG: &str = "luau_deadline = '10m'\n";

pub struct Stage {
    pub carrier: Carrier,
    /// How many messages cross the tap in each act.
    pub messages: Vec<(Action, usize)>,
    agent: Option<Client>,
    studio: Option<Studio>,
    pub journal: Journal,
    last_save: PathBuf,
    /// How long the last undisturbed write took.
    pace: Duration,
    pub home: Installed,
}

/// A call that has been started.
pub enum Flight {
    Call(u64),
    Shell(Child),
}

impl Stage {
    pub fn new(carrier: Carrier) -> Self {
        let bridge = match carrier {
            Carrier::Chrrxs => Bridge::Chrrxs,
            _ => LINGERING,
        };
        let home = Installed::beside(bridge, CONFIG);
        home.order("one-at-a-time", "");
        home.ok(&["edit"]);
        let mut stage = Self {
            carrier,
            messages: Vec::new(),
            agent: None,
            studio: None,
            journal: home.sandbox.journal(),
            last_save: repository("fixtures/demo.rbxlx"),
            pace: Duration::ZERO,
            home,
        };
        stage.recover();
        for &act in carrier.acts() {
            let count = stage.count_messages(act);
            stage.messages.push((act, count));
        }
        stage
    }

    fn count_messages(&mut self, act: Action) -> usize {
        let earlier = self.write(act == Action::Tool, &format!("Before{act:?}"));
        self.clear_tap();
        let flight = self.start(act, &format!("Counted{act:?}"), earlier, false);
        assert!(self.finish(flight));
        let received = self.home.received();
        2 * received.iter().filter(|it| !it["id"].is_null()).count()
    }

    fn agent(&mut self) -> &mut Client {
        self.agent.as_mut().unwrap()
    }

    pub fn studio(&mut self) -> &mut Studio {
        self.studio.as_mut().unwrap()
    }

    pub fn clear_tap(&self) {
        self.home.order("received", "");
    }

    fn luau_call(&self, code: &str) -> (&'static str, Value) {
        match self.carrier {
            Carrier::Plugin => ("run", json!({ "code": code })),
            _ => self.home.luau_call(code),
        }
    }

    /// Each run of either call puts `mark` into the place once more.
    fn write_call(&self, tool: bool, mark: &str, pauses: bool) -> (&'static str, Value) {
        if tool {
            let marked = format!("RATE = 1 --[[{mark}]]");
            return self.home.replace_call(COIN_SERVICE, "RATE = 1", &marked);
        }
        let pause = "repeat task.wait() until workspace:GetAttribute('Go')";
        self.luau_call(&format!(
            "Instance.new('Folder', workspace).Name = '{mark}'\n{}\n\
             workspace.Door:SetAttribute('Runs', (workspace.Door:GetAttribute('Runs') or 0) + 1)",
            if pauses { pause } else { "" }
        ))
    }

    /// A write that nothing disturbs. It gives the record's id.
    pub fn write(&mut self, tool: bool, mark: &str) -> i64 {
        let (name, arguments) = self.write_call(tool, mark, false);
        let start = Instant::now();
        let result = succeeded(self.agent().call(name, arguments));
        self.pace = start.elapsed();
        record_id(&result)
    }

    /// A write makes `mark`, and an undo takes back the record `earlier`.
    pub fn start(&mut self, act: Action, mark: &str, earlier: i64, pauses: bool) -> Flight {
        let (tool, arguments) = match act {
            Action::Luau | Action::Tool => self.write_call(act == Action::Tool, mark, pauses),
            Action::AgentUndo => ("undo", json!({ "ids": [earlier] })),
            Action::ShellUndo => {
                let mut command = self.home.command(&["undo", &earlier.to_string()]);
                command.stdout(Stdio::null()).stderr(Stdio::null());
                return Flight::Shell(command.spawn().unwrap());
            }
        };
        Flight::Call(self.agent().send_call(tool, arguments))
    }

    fn has_ended(&mut self, flight: &mut Flight) -> bool {
        match flight {
            Flight::Shell(child) => child.try_wait().unwrap().is_some(),
            Flight::Call(id) => {
                self.agent().notifications();
                self.agent().unread().iter().any(|it| it["id"] == *id)
            }
        }
    }

    /// Whether its caller heard that it succeeded.
    pub fn finish(&mut self, flight: Flight) -> bool {
        match (flight, self.agent.as_mut()) {
            (Flight::Shell(mut child), _) => {
                until("the undo ends", || child.try_wait().unwrap()).success()
            }
            (Flight::Call(id), Some(agent)) => agent.wait(id)["isError"] != true,
            (Flight::Call(_), None) => false,
        }
    }

    /// Tells the tap where to stop.
    pub fn arm(&self, kill: &Kill) {
        for stale in ["stopped", "lose"] {
            let _ = std::fs::remove_file(self.home.file(stale));
        }
        let lost = match kill.victim {
            Victim::Bridge => true,
            Victim::Controller => kill.loses_message,
            Victim::Front | Victim::Studio => false,
        };
        if lost {
            self.home.order("lose", "");
        }
        if let Moment::Message(count) = kill.moment {
            self.home
                .order("stop-after", &format!("{count} for kill {}", kill.number));
        }
    }

    /// Waits for the moment, and names the step that the call is at.
    pub fn reach(&mut self, kill: &Kill, flight: &mut Flight, mark: &str) -> String {
        if kill.moment == Moment::Random {
            // An undo takes about twice as many round trips.
            let length = if kill.act.is_undo() { 2.0 } else { 1.0 };
            std::thread::sleep(self.pace.mul_f64(kill.share * length));
            return "random".to_owned();
        }
        let deadline = Instant::now() + WATCHDOG;
        // Not `until`: a record is pending for less time than that pauses.
        while !self.has_ended(flight) {
            if let Some(step) = self.step_at(kill.moment, mark) {
                return step;
            }
            assert!(Instant::now() < deadline, "the moment never came");
            std::thread::sleep(Duration::from_millis(1));
        }
        "answered".to_owned()
    }

    fn step_at(&mut self, moment: Moment, mark: &str) -> Option<String> {
        match moment {
            Moment::Message(_) => {
                let held = std::fs::read(self.home.file("stopped")).ok()?;
                let held: Value = serde_json::from_slice(&held).ok()?;
                let calls = self.home.received();
                let call = calls.iter().rfind(|call| call["id"] == held["id"]);
                let way = if held["method"].is_null() {
                    "reply"
                } else {
                    "call"
                };
                Some(format!("{} {way}", call.map_or("other", purpose)))
            }
            Moment::Intent => {
                let filter = Filter {
                    outcomes: vec![Outcome::Pending],
                    ..Filter::default()
                };
                let pending = self.journal.list(&filter).unwrap();
                pending.first().map(|_| "intent on disk".to_owned())
            }
            Moment::Midway => {
                let look = format!("return workspace:FindFirstChild('{mark}') ~= nil");
                (self.studio().eval(&look) == "true").then(|| "midway".to_owned())
            }
            Moment::Answered | Moment::Random => None,
        }
    }

    pub fn save(&mut self, number: usize) {
        let path = self.home.file(&format!("save-{number}.rbxl"));
        self.studio().save(&path);
        self.last_save = path;
    }

    /// None of these gets a chance to tidy up.
    pub fn kill(&mut self, victim: Victim, flight: &mut Flight) {
        match (victim, flight) {
            (Victim::Front, Flight::Shell(child)) => child.kill().unwrap(),
            (Victim::Front, Flight::Call(_)) => self.agent = None,
            (Victim::Controller, _) => self.home.kill_controller(),
            (Victim::Bridge, _) => self.home.kill_bridge(),
            (Victim::Studio, _) => self.studio = None,
        }
        let _ = std::fs::remove_file(self.home.file("stop-after"));
    }

    /// Starts what a person would start again, and waits until a call gets through the line of
    /// writes, and so until every write before it has.
    pub fn recover(&mut self) {
        let bridged = self.carrier != Carrier::Plugin;
        let mut agent = self.agent.take().unwrap_or_else(|| match bridged {
            true => self.home.agent("agent"),
            false => self.home.client(),
        });
        if self.studio.is_none() {
            if bridged {
                self.home.await_studios(&mut agent, 0);
            }
            self.studio = Some(self.open_studio());
        }
        if bridged {
            self.home.await_studios(&mut agent, 1);
        }
        until("a call gets through", || {
            let (tool, arguments) = self.luau_call(&format!("return {}", rand::random::<u32>()));
            (agent.call(tool, arguments)["isError"] != true).then_some(())
        });
        self.agent = Some(agent);
    }

    /// Published, so that a reopened place is known for the same one.
    fn open_studio(&self) -> Studio {
        let published = ["--set", "place_id=1818"];
        let plugin = ["--fps", "0", "--plugin", self.home.plugin.to_str().unwrap()];
        let (bridges, arguments) = match self.carrier {
            Carrier::Plugin => (Vec::new(), [&published[..], &plugin[..]].concat()),
            _ => (vec![&*self.home], published.to_vec()),
        };
        self.home
            .studio_given(&bridges, &self.last_save, &arguments)
    }

    /// How many messages that could change the place have carried `mark` to the bridge.
    pub fn sends(&self, mark: &str) -> usize {
        let writes = |call: &&Value| ["run", "apply", "tool"].contains(&purpose(call));
        let received = self.home.received();
        let sent = received.iter().filter(writes);
        sent.filter(|call| call.to_string().contains(mark)).count()
    }

    /// The records after `earlier` that are of the call under test.
    pub fn records(&self, earlier: i64, mark: &str) -> Vec<Record> {
        let later = earlier + 1..=self.journal.last_id().unwrap();
        later
            .map(|id| self.journal.record(id).unwrap().unwrap())
            .filter(|record| {
                let intent = &record.intent;
                intent.undoes == [earlier] || intent.arguments.to_string().contains(mark)
            })
            .collect()
    }
}

/// What a message to the bridge is for.
fn purpose(call: &Value) -> &'static str {
    let (tool, arguments) = (&call["params"]["name"], &call["params"]["arguments"]);
    let Some(code) = arguments["code"].as_str() else {
        let lists = tool == "list_roblox_studios" || tool == "get_connected_instances";
        return if lists { "listing" } else { "tool" };
    };
    [
        "identify",
        "capture",
        "read_back",
        "plan",
        "apply",
        "run",
        "receipt",
    ]
    .into_iter()
    .find(|word| {
        ["s5;query", "s8;mutation"]
            .iter()
            .any(|kind| code.contains(&format!("{kind}s{};{word}", word.len())))
    })
    .unwrap_or("other")
}
