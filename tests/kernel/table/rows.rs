//! The kinds of write, and for each a witness that is none of placeguard's code.

use serde_json::json;

use super::scene::{Scene, Write};
use crate::assets::held::hold_one;
use crate::scenarios::rig::{COIN_SERVICE, succeeded};

/// The rows of a kind share a test.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    BridgeLuau,
    PluginLuau,
    BridgeTool,
    Restore,
    Release,
    Doctor,
    Playtest,
    Picture,
    Cloud,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    Agent,
    /// A command with no person at it.
    Shell,
    /// A command that a person runs.
    Person,
    /// A watch, whose call has been answered.
    Watch,
}

/// When a write waits for a person.
#[derive(Clone, Copy, PartialEq)]
pub enum Asks {
    /// Where a rule asks, it is refused.
    Never,
    IfARuleSaysSo,
    UnlessARuleAllows,
    Always,
}

/// What a write changes, which decides the queue that it waits in.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Place,
    /// The place, after an earlier write of the same command, which would be the one to queue.
    PlaceAgain,
    /// A playtest or the camera. It has no queue.
    Session,
    DataStore,
    LiveServers,
    /// The model that `look` asks. It has no queue.
    Model,
}

pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    /// The tool whose rules bind it.
    pub tool: &'static str,
    pub sender: Sender,
    pub asks: Asks,
    pub target: Target,
    /// Sets the scene for one more such write, and gives that.
    pub prepare: fn(&mut Scene) -> Write,
    /// A count that rises when the write is sent.
    pub sent: fn(&mut Scene) -> usize,
}

impl Row {
    pub fn is_guarded(&self) -> bool {
        matches!(self.kind, Kind::BridgeLuau | Kind::PluginLuau) && self.asks != Asks::Always
    }
}

pub const GUARDED_BY_BRIDGE: Row = Row {
    name: "guarded Luau by a bridge",
    kind: Kind::BridgeLuau,
    tool: "execute_luau",
    sender: Sender::Agent,
    asks: Asks::IfARuleSaysSo,
    target: Target::Place,
    prepare: |scene| scene.luau(&scene.edit()),
    // The plugin is sent a chunk only once, however often it runs.
    sent: |scene| scene.marks_sent() + scene.signals("edits"),
};

pub const GUARDED_BY_PLUGIN: Row = Row {
    name: "guarded Luau by our plugin",
    kind: Kind::PluginLuau,
    tool: "run",
    ..GUARDED_BY_BRIDGE
};

const UNGUARDED_BY_BRIDGE: Row = Row {
    name: "unguarded Luau by a bridge",
    asks: Asks::Always,
    prepare: |scene| scene.luau(&format!("--!unguarded\n{}", scene.edit())),
    ..GUARDED_BY_BRIDGE
};

const UNGUARDED_BY_PLUGIN: Row = Row {
    name: "unguarded Luau by our plugin",
    kind: Kind::PluginLuau,
    tool: "run",
    ..UNGUARDED_BY_BRIDGE
};

const RECORDED_TOOL: Row = Row {
    name: "a bridge's script edit",
    kind: Kind::BridgeTool,
    tool: "multi_edit",
    sender: Sender::Agent,
    asks: Asks::IfARuleSaysSo,
    target: Target::Place,
    prepare: |scene| {
        let new = format!("--[[{}]] RATE = 1", scene.mark());
        let (tool, arguments) = scene.rig.replace_call(COIN_SERVICE, "RATE = 1", &new);
        Write::Call(tool, arguments)
    },
    sent: |scene| scene.bridge_received(r#""name":"multi_edit""#),
};

const UNRECORDED_TOOL: Row = Row {
    name: "a bridge's start of a playtest",
    tool: "start_stop_play",
    prepare: |scene| {
        scene.stop_playtest();
        Write::Call("start_stop_play", json!({ "is_start": true }))
    },
    sent: |scene| scene.bridge_received(r#""name":"start_stop_play""#),
    ..RECORDED_TOOL
};

pub const AGENTS_UNDO: Row = Row {
    name: "an agent's undo",
    kind: Kind::Restore,
    tool: "undo",
    sender: Sender::Agent,
    asks: Asks::Never,
    target: Target::Place,
    prepare: |scene| Write::Call("undo", json!({ "ids": [scene.record_an_edit()] })),
    sent: |scene| scene.signals("edits"),
};

pub const SHELLS_UNDO: Row = Row {
    name: "a shell's undo",
    sender: Sender::Shell,
    prepare: |scene| Write::command(&["undo", &scene.record_an_edit().to_string()]),
    ..AGENTS_UNDO
};

pub const SHELLS_REDO: Row = Row {
    name: "a shell's redo",
    prepare: |scene| Write::command(&["redo", &scene.lost_edit().to_string(), "--yes"]),
    ..SHELLS_UNDO
};

pub const RELEASE: Row = Row {
    name: "a held insert's release",
    kind: Kind::Release,
    sender: Sender::Person,
    prepare: |scene| {
        scene
            .studio
            .eval("while workspace:FindFirstChild('Cart') do workspace.Cart:Destroy() end");
        let hold = hold_one(&scene.rig, &mut scene.studio, &mut scene.agent);
        Write::command(&["release", &hold.to_string(), "--yes"])
    },
    sent: |scene| scene.signals("added"),
    ..AGENTS_UNDO
};

const DOCTORS_FACTS: Row = Row {
    name: "doctor's scratch objects",
    kind: Kind::Doctor,
    tool: "run",
    sender: Sender::Shell,
    asks: Asks::Never,
    target: Target::Place,
    prepare: |_| Write::command(&["doctor", "--studio"]),
    sent: |scene| scene.signals("added"),
};

const DOCTORS_EDIT: Row = Row {
    name: "doctor's edit",
    target: Target::PlaceAgain,
    sent: |scene| scene.signals("stored"),
    ..DOCTORS_FACTS
};

const PLAYTEST_START: Row = Row {
    name: "our start of a playtest",
    kind: Kind::Playtest,
    tool: "playtest",
    sender: Sender::Agent,
    asks: Asks::IfARuleSaysSo,
    target: Target::Place,
    prepare: |scene| {
        scene.stop_playtest();
        Write::Call("playtest", json!({ "action": "start", "mode": "run" }))
    },
    // Studio shows it some frames later.
    sent: |scene| scene.bridge_received("s8;mutations5;start"),
};

const PLAYTEST_SCRIPT: Row = Row {
    name: "a playtest script's install",
    target: Target::Session,
    prepare: |scene| {
        scene.start_playtest();
        let code = format!("{} ctx.done()", scene.edit());
        let install = json!({ "action": "install", "name": "bot", "code": code });
        Write::Call("playtest", install)
    },
    sent: |scene| scene.marks_sent(),
    ..PLAYTEST_START
};

const FRAMED_SCREENSHOT: Row = Row {
    name: "a framed screenshot",
    kind: Kind::Picture,
    tool: "observe",
    sender: Sender::Agent,
    asks: Asks::IfARuleSaysSo,
    target: Target::Session,
    prepare: |_| {
        let framed = json!({ "what": "screenshot", "max_size": 64, "frame": "Workspace.Door" });
        Write::Call("observe", framed)
    },
    sent: |scene| scene.signals("camera"),
};

const LOOK: Row = Row {
    name: "look's picture",
    tool: "look",
    asks: Asks::UnlessARuleAllows,
    target: Target::Model,
    prepare: |scene| Write::Call("look", json!({ "question": scene.mark() })),
    sent: |scene| scene.model.received().len(),
    ..FRAMED_SCREENSHOT
};

const WATCH: Row = Row {
    name: "a watch's next picture",
    sender: Sender::Watch,
    prepare: |scene| {
        scene.light(true);
        let watch = json!({
            "action": "watch", "question": scene.mark(), "every": 0.1, "seconds": 3600, "calls": 2,
        });
        succeeded(scene.agent.call("look", watch));
        Write::NextPicture
    },
    ..LOOK
};

const CLOUD_ENTRY: Row = Row {
    name: "a DataStore's entry",
    kind: Kind::Cloud,
    tool: "cloud",
    sender: Sender::Agent,
    asks: Asks::UnlessARuleAllows,
    target: Target::DataStore,
    prepare: |scene| {
        let key = scene.mark();
        scene.cloud.state().put(&key, "1");
        let set = json!({ "action": "set", "store": "Players", "key": key, "value": "2" });
        Write::Call("cloud", set)
    },
    sent: |scene| {
        let writes = scene.cloud.writes().into_iter();
        let marked = |text: &str| text.contains(&scene.mark());
        writes
            .filter(|it| marked(&it.line) || marked(&String::from_utf8_lossy(&it.body)))
            .count()
    },
};

const CLOUD_MESSAGE: Row = Row {
    name: "a message to the live servers",
    target: Target::LiveServers,
    prepare: |scene| {
        let publish = json!({ "action": "publish", "topic": "news", "value": scene.mark() });
        Write::Call("cloud", publish)
    },
    ..CLOUD_ENTRY
};

pub const TABLE: &[Row] = &[
    GUARDED_BY_BRIDGE,
    UNGUARDED_BY_BRIDGE,
    GUARDED_BY_PLUGIN,
    UNGUARDED_BY_PLUGIN,
    RECORDED_TOOL,
    UNRECORDED_TOOL,
    AGENTS_UNDO,
    SHELLS_UNDO,
    SHELLS_REDO,
    RELEASE,
    DOCTORS_FACTS,
    DOCTORS_EDIT,
    PLAYTEST_START,
    PLAYTEST_SCRIPT,
    FRAMED_SCREENSHOT,
    LOOK,
    WATCH,
    CLOUD_ENTRY,
    CLOUD_MESSAGE,
];
