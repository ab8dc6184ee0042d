//! A Studio, an agent and the outside, which all the cells of one row share.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::rows::{Asks, Kind, Row, Sender, Target};
use super::waits::{Reads, Wait};
use crate::cloud::server::Server;
use crate::cloud::{KEY, PLACE, UNIVERSE};
use crate::plugin::rig::{Installed, await_studio};
use crate::plugin::tap::Tap;
use crate::scenarios::rig::{
    Client, Studio, record_id, repository, request_id, succeeded, text, until,
};
use crate::support::service::{Service, reply};

/// Counts the engine's own signals, which also show a write that was rolled back.
const WITNESS: &str = "local counts = { edits = 0, camera = 0, added = 0, stored = 0 }
    shared.counts = counts
    for name, signal in {
        edits = workspace.Door.AttributeChanged,
        camera = workspace.CurrentCamera:GetPropertyChangedSignal('CFrame'),
        added = workspace.ChildAdded,
        stored = game:GetService('ServerStorage').ChildAdded,
    } do
        signal:Connect(function() counts[name] += 1 end)
    end";

/// So that no Studio on the desktop of whoever runs the tests is looked at.
const NO_WINDOWS: &str =
    "[[rule]]\nplace = 'Live'\ntool = 'observe'\ndecision = 'deny'\nreason = 'Private.'\n";

/// How many edits a Studio takes with it when it is closed for a redo.
const LOST_AT_ONCE: usize = 6;

#[derive(Clone)]
pub enum Write {
    Call(&'static str, Value),
    Command(Vec<String>),
    /// A watch sends it when the picture changes.
    NextPicture,
}

impl Write {
    pub fn command(words: &[&str]) -> Self {
        Self::Command(words.iter().map(|&word| word.to_owned()).collect())
    }
}

/// A write on its way.
pub enum Flight {
    Call(u64),
    Cancelled,
    Command(Child),
    Watch,
}

pub struct Scene {
    pub row: &'static Row,
    pub agent: Client,
    pub studio: Studio,
    /// Where the row goes by our plugin, and there is no bridge.
    pub plugin: Option<Tap>,
    pub cloud: Server,
    pub model: Service,
    pub reads: Reads,
    /// Whether its shell's commands are taken for a person's.
    pub is_attended: bool,
    /// Whether the next cell needs a new controller.
    pub is_spent: bool,
    /// It holds the bridge's port, so Studio keeps its id while the gated bridge restarts.
    _first_bridge: Client,
    /// `placeguard safe`, once it has been run.
    safe: Option<Child>,
    awaits_approvals: bool,
    lost_edits: Vec<i64>,
    marks: usize,
    pub rig: Installed,
}

fn open_studio(rig: &Installed, kind: Kind) -> Studio {
    let (place, universe) = (format!("place_id={PLACE}"), format!("game_id={UNIVERSE}"));
    // In a published place, the insert that is to be held would wait for a person.
    let switches = match kind {
        Kind::Release => Vec::new(),
        _ => vec![&place, &universe, "test_card=true"],
    };
    let mut studio = match kind == Kind::PluginLuau {
        true => rig.open_in_real_time(&repository("fixtures/demo.rbxlx"), &switches),
        false => rig.studio(&switches),
    };
    studio.eval(WITNESS);
    studio
}

fn connect(rig: &Installed, by_plugin: bool) -> Client {
    match by_plugin {
        true => rig.client(),
        false => rig.agent("agent"),
    }
}

fn spawn(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

impl Scene {
    pub fn open(row: &'static Row) -> Self {
        let (rig, by_plugin) = (Installed::new(""), row.kind == Kind::PluginLuau);
        rig.sandbox.write("cloud.key", KEY);
        rig.sandbox.write("look.key", KEY);
        let words = rig.bare_bridge();
        let mut first_bridge = Command::new(&words[0]);
        first_bridge.args(&words[1..]);
        let answer = json!({ "content": [{ "type": "text", "text": "A card." }] }).to_string();
        let mut scene = Self {
            row,
            _first_bridge: Client::start(first_bridge, "first"),
            plugin: by_plugin.then(|| Tap::new(&rig)),
            studio: open_studio(&rig, row.kind),
            agent: connect(&rig, by_plugin),
            cloud: Server::start(),
            model: Service::start(move |_| reply(200, "", &answer)),
            reads: Reads::default(),
            is_attended: row.sender == Sender::Person,
            is_spent: true,
            safe: None,
            awaits_approvals: false,
            lost_edits: Vec::new(),
            marks: 0,
            rig,
        };
        scene.rig.ok(&["edit"]);
        scene.survey();
        scene
    }

    fn configure(&self, is_attended: bool) {
        let (cloud, model) = (&self.cloud.service.address, &self.model.address);
        let config = format!(
            "require_terminal = {}\nnotify = false\nnative_tools = true\nluau_deadline = '10m'
            approval_wait = '{}'\nlimits.calls_per_second = 1000
            cloud = {{ enabled = true, address = '{cloud}' }}
            look = {{ enabled = true, address = '{model}', size = 64, picture = 'viewport' }}",
            !is_attended,
            if self.awaits_approvals { "2s" } else { "0s" },
        );
        self.rig.sandbox.write("config.toml", config);
    }

    fn rule(&self, decision: &str) -> String {
        let tool = self.row.tool;
        // The status of a watch shows when it has ended.
        let unless = if tool == "look" {
            "unless.action = 'status'"
        } else {
            ""
        };
        format!(
            "[[rule]]\ntool = '{tool}'\n{unless}\ndecision = '{decision}'\nreason = 'The user says so.'\n"
        )
    }

    pub fn add_rule(&self, decision: &str) {
        let rules = std::fs::read_to_string(self.rig.sandbox.home.file("rules.toml")).unwrap();
        self.rig
            .sandbox
            .write("rules.toml", rules + &self.rule(decision));
    }

    /// Takes back what the last cell did, and gives a write that would go through.
    pub fn prepare(&mut self, wait: Wait) -> Write {
        let is_approval = wait == Wait::Approval;
        self.is_spent |= self.awaits_approvals != is_approval;
        self.awaits_approvals = is_approval;
        self.configure(true);
        let mut rules = String::from(if self.row.tool == "observe" {
            NO_WINDOWS
        } else {
            ""
        });
        if self.row.asks == Asks::UnlessARuleAllows && !is_approval {
            rules += &self.rule("allow");
        }
        self.rig.sandbox.write("rules.toml", rules);
        let safe = self
            .safe
            .take()
            .map(|safe| safe.wait_with_output().unwrap());
        if std::mem::take(&mut self.is_spent) {
            // First, or it would start another controller.
            self.agent.close();
            self.rig.sandbox.end_controller();
            self.agent = connect(&self.rig, self.plugin.is_some());
        }
        if safe.is_some() {
            self.rig.ok(&["edit"]);
        }
        if !self.is_playing() {
            await_studio(&mut self.agent);
        }

        self.marks += 1;
        let write = (self.row.prepare)(self);
        match (self.row.asks, &write) {
            (Asks::IfARuleSaysSo, _) if is_approval => self.add_rule("ask"),
            (Asks::Always, Write::Call(tool, arguments)) if !is_approval => {
                let request = request_id(&self.agent.call(tool, arguments.clone()));
                self.rig.ok(&["approve", &request.to_string()]);
            }
            _ => {}
        }
        self.rig.order("received", "");
        write
    }

    pub fn launch(&mut self, write: &Write) -> Flight {
        match write {
            Write::Call(tool, arguments) => {
                Flight::Call(self.agent.send_call(tool, arguments.clone()))
            }
            Write::Command(words) => {
                self.configure(self.is_attended);
                let mut command = self.rig.command(&[]);
                command.args(words);
                Flight::Command(spawn(command))
            }
            Write::NextPicture => Flight::Watch,
        }
    }

    /// Returns once the controller has taken in all that the agent has sent.
    pub fn ping(&mut self) {
        self.agent.request("ping", json!({}));
    }

    pub fn has_ended(&mut self, flight: &mut Flight) -> bool {
        match flight {
            Flight::Call(id) => {
                self.agent.notifications();
                self.agent.unread().iter().any(|it| it["id"] == *id)
            }
            Flight::Cancelled => true,
            Flight::Command(child) => child.try_wait().unwrap().is_some(),
            Flight::Watch => {
                let status = succeeded(self.agent.call("look", json!({ "action": "status" })));
                status["structuredContent"]["watches"] == json!([])
            }
        }
    }

    /// Waits until a write is over, and gives what its sender was told.
    pub fn finish(&mut self, mut flight: Flight) -> Option<(bool, String)> {
        until("the write is over", || {
            self.has_ended(&mut flight).then_some(())
        });
        match flight {
            Flight::Call(id) => {
                let result = self.agent.wait(id);
                Some((result["isError"] != true, text(&result)))
            }
            Flight::Command(child) => {
                let output = child.wait_with_output().unwrap();
                let printed = String::from_utf8([output.stderr, output.stdout].concat());
                Some((output.status.success(), printed.unwrap()))
            }
            // A cancelled call has no answer, so a later write of its queue shows its end.
            Flight::Cancelled => {
                let later = self.idle_write("later");
                let later = self.launch(&later);
                self.finish(later);
                until("no write is under way", || {
                    (!self.has_pending_record()).then_some(())
                });
                None
            }
            Flight::Watch => {
                self.light(true);
                None
            }
        }
    }

    /// Returns once the mode has changed. The command may go on waiting for what the cell holds.
    pub fn begin_safe_mode(&mut self) {
        let file = self.rig.sandbox.home.file("mode.json");
        let editing = std::fs::read(&file).unwrap();
        self.safe = Some(spawn(self.rig.command(&["safe"])));
        until("Safe mode is on", || {
            (std::fs::read(&file).ok().as_ref() != Some(&editing)).then_some(())
        });
    }

    pub fn cancel(&mut self, flight: &mut Flight) {
        if let Flight::Call(id) = *flight {
            self.agent.cancel(id);
            self.ping();
            *flight = Flight::Cancelled;
        } else {
            assert!(self.row.sender == Sender::Watch);
            succeeded(self.agent.call("look", json!({ "action": "stop" })));
        }
    }

    pub fn delete_journal(&mut self) {
        for name in ["journal.db", "journal.db-wal", "journal.db-shm"] {
            std::fs::remove_file(self.rig.sandbox.home.file(name)).unwrap();
        }
        self.lost_edits.clear();
        self.is_spent = true;
    }

    /// Whether an intent is on disk that has no outcome yet.
    pub fn has_pending_record(&mut self) -> bool {
        text(&self.agent.call("history", json!({ "limit": 5 }))).contains("| pending |")
    }

    /// A text that only this cell's write holds.
    pub fn mark(&self) -> String {
        format!("Mark{}x", self.marks)
    }

    pub fn edit(&self) -> String {
        format!("workspace.Door:SetAttribute('{}', true)", self.mark())
    }

    pub fn luau(&self, code: &str) -> Write {
        let (tool, arguments) = match self.plugin {
            Some(_) => ("run", json!({ "code": code })),
            None => self.rig.luau_call(code),
        };
        Write::Call(tool, arguments)
    }

    /// A write of the row's queue that holds this word, and that no witness counts.
    pub fn idle_write(&self, word: &str) -> Write {
        match self.row.target {
            Target::DataStore | Target::LiveServers => {
                let publish = json!({ "action": "publish", "topic": "idle", "value": word });
                Write::Call("cloud", publish)
            }
            _ => Write::Call("run", json!({ "code": format!("return '{word}'") })),
        }
    }

    pub fn record_an_edit(&mut self) -> i64 {
        self.marks += 1;
        let edit = self.edit();
        record_id(&succeeded(self.rig.luau(&mut self.agent, &edit)))
    }

    /// The record of an edit that the place lacks, as its Studio was closed without saving.
    pub fn lost_edit(&mut self) -> i64 {
        if self.lost_edits.is_empty() {
            self.lost_edits = (0..LOST_AT_ONCE).map(|_| self.record_an_edit()).collect();
            self.studio.0.close();
            self.rig.await_studios(&mut self.agent, 0);
            self.studio = open_studio(&self.rig, self.row.kind);
            await_studio(&mut self.agent);
        }
        self.lost_edits.remove(0)
    }

    pub fn is_playing(&mut self) -> bool {
        let is_editing = "return game:GetService('StudioTestService').EditModeActive";
        self.studio.eval(is_editing) == "false"
    }

    pub fn start_playtest(&mut self) {
        if !self.is_playing() {
            self.studio.eval("Headless.play('run')");
        }
        let idle = json!({ "code": "return 1", "dm": "server" });
        until("the playtest answers", || {
            (self.agent.call("run", idle.clone())["isError"] != true).then_some(())
        });
    }

    pub fn stop_playtest(&mut self) {
        if self.is_playing() {
            self.studio.eval("Headless.stop()");
            await_studio(&mut self.agent);
        }
    }

    /// The test card shows it.
    pub fn light(&mut self, is_on: bool) {
        let brightness = if is_on { 2 } else { 0 };
        let code = format!("game:GetService('Lighting').Brightness = {brightness}");
        self.studio.eval(&code);
    }

    pub fn sent(&mut self) -> usize {
        (self.row.sent)(self)
    }

    /// How often the bridge has been sent this text in this cell.
    pub fn bridge_received(&self, text: &str) -> usize {
        let received = std::fs::read(self.rig.file("received")).unwrap();
        memchr::memmem::find_iter(&received, text).count()
    }

    pub fn marks_sent(&self) -> usize {
        match &self.plugin {
            Some(tap) => tap.sent_to_run(&self.mark()),
            None => self.bridge_received(&self.mark()),
        }
    }

    /// One of the counts of [`WITNESS`].
    pub fn signals(&mut self, name: &str) -> usize {
        let count = format!("task.wait() return shared.counts.{name}");
        self.studio.eval(&count).parse().unwrap()
    }
}
