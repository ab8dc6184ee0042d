//! What a playtest's record lists, and when a playtest waits for a person.

use serde_json::{Value, json};

use crate::scenarios::rig::*;

const THEIRS: &str = r#"Instance.new("Script", game.ServerScriptService).Source = [[
    game:GetService("DataStoreService"):GetDataStore("Players")
    game:GetService("MemoryStoreService"):GetSortedMap("Top")
    game:GetService("MessagingService"):PublishAsync("News", 1)
    game:GetService("HttpService"):GetAsync("https://example.com/" .. "motd")
    local RATE = 1]]"#;
const SCRIPT: &str = "game.ServerScriptService.Script";

struct Desk {
    rig: Rig,
    studio: Studio,
    agent: Client,
}

impl Desk {
    fn new(bridge: Bridge, rules: &str) -> Self {
        let rig = Rig::with_config(bridge, QUICK);
        rig.sandbox.write("rules.toml", rules);
        let (rig, mut studio, agent) = rig.editing();
        studio.eval(THEIRS);
        Self { rig, studio, agent }
    }

    fn edit(&mut self, old: &str, new: &str) {
        succeeded(self.rig.replace(&mut self.agent, SCRIPT, old, new));
    }

    fn luau(&mut self, code: &str) {
        succeeded(self.rig.luau(&mut self.agent, code));
    }

    fn start_call(&self) -> (&'static str, Value) {
        match self.rig.bridge {
            Bridge::Chrrxs => ("solo_playtest", json!({ "action": "start", "mode": "run" })),
            Bridge::Official(_) => ("start_stop_play", json!({ "is_start": true })),
        }
    }

    /// Gives the id of the request, once it is clear that the bridge has heard nothing of it.
    #[track_caller]
    fn waits(&mut self, saying: &str) -> String {
        let (tool, arguments) = self.start_call();
        let sent = self.rig.calls_of(tool).len();
        let id = pending_because(&self.agent.call(tool, arguments), saying);
        assert_eq!(self.rig.calls_of(tool).len(), sent);
        id
    }

    #[track_caller]
    fn plays(&mut self) {
        for starts in [true, false] {
            succeeded(
                self.agent
                    .call("start_stop_play", json!({ "is_start": starts })),
            );
        }
    }

    fn denies(&mut self, saying: &str) {
        let id = self.waits(saying);
        self.rig.ok(&["deny", &id]);
    }
}

on_both_bridges!(a_destination_that_an_agent_has_added_waits_and_the_record_lists_all);

fn a_destination_that_an_agent_has_added_waits_and_the_record_lists_all(bridge: Bridge) {
    let mut desk = Desk::new(bridge, "");
    let wipe = r#"game:GetService("DataStoreService"):GetDataStore("Li" .. "ve")"#;
    desk.edit("local RATE = 1", wipe);
    let id = desk.waits(r#"ServerScriptService.Script, and line 5 now names the DataStore "Live""#);
    let record = desk.rig.record(id.parse().unwrap());
    assert_eq!(record["grants"].as_array().unwrap().len(), 1);
    let listed = record["preflight"]["destinations"]
        .as_array()
        .unwrap()
        .iter();
    let listed = listed.map(|it| format!("{} {} {}", it["line"], it["kind"], it["name"]));
    assert_eq!(
        Vec::from_iter(listed),
        [
            r#"1 "datastore" "Players""#,
            r#"2 "memorystore" "Top""#,
            r#"3 "topic" "News""#,
            r#"4 "url" "https://example.com/motd""#,
            r#"5 "datastore" "Live""#,
        ]
    );
    let shown = desk.rig.ok(&["audit", "show", &id]);
    assert!(shown.contains("5 destinations in 3 scripts"), "{shown}");
}

#[test]
fn only_what_an_agent_has_added_asks_and_only_once() {
    let mut desk = Desk::new(OFFICIAL, "");
    desk.edit("RATE = 1", "RATE = 2");
    desk.studio.eval(&format!(
        "{SCRIPT}.Source ..= ' store:GetDataStore(\"Mine\")'"
    ));
    desk.luau(&format!(
        "{SCRIPT}.Parent = Instance.new('Folder', workspace)"
    ));
    desk.luau("workspace.Folder.Script.Parent = game.ServerScriptService");
    desk.luau("Instance.new('Script', workspace).Source = 'print(1'");
    desk.plays();
    let rows = desk
        .rig
        .ok(&["audit", "--json", "--tool", "start_stop_play"]);
    let start: Value = serde_json::from_str(rows.lines().last().unwrap()).unwrap();
    let preflight = &desk.rig.record(start["id"].as_i64().unwrap())["preflight"];
    assert_eq!(preflight["destinations"].as_array().unwrap().len(), 5);

    desk.edit("\"Top\"", "\"Other\"");
    desk.denies(r#"names the MemoryStore "Other""#);
    desk.rig.ok(&["undo"]);
    desk.plays();

    desk.edit("\"News\"", "\"Bans\"");
    let id = desk.waits(r#"names the topic "Bans""#);
    desk.rig.ok(&["approve", &id]);
    // The approval is of what the person saw.
    desk.edit("example.com", "example.org");
    let id = desk.waits(r#"names the URL "https://example.org/motd""#);
    desk.rig.ok(&["approve", &id]);
    desk.plays();
    desk.edit("RATE = 2", "RATE = 3");
    desk.plays();
}

#[test]
fn an_agents_script_is_followed_through_moves_renames_and_a_reopening() {
    let mut desk = Desk::new(OFFICIAL, "");
    desk.luau(
        "local box = Instance.new('Folder')
        Instance.new('ModuleScript', box).Source = 'return store:GetDataStore(\"Players\")'
        box.Parent = workspace",
    );
    desk.luau("workspace.Folder.Name = 'Box'");
    desk.luau("workspace.Box.ModuleScript.Parent = game.ServerStorage; workspace.Box:Destroy()");
    desk.denies("ServerStorage.ModuleScript, and line 1");
    desk.luau("game.ServerStorage.ModuleScript:Destroy()");

    desk.edit(
        "local RATE = 1",
        "game:GetService('Data' .. 'StoreService')",
    );
    desk.denies("builds a service's name at run time");
    desk.edit(
        "game:GetService('Data' .. 'StoreService')",
        "require(1234567)",
    );
    desk.luau(&format!("{SCRIPT}.Name = 'Renamed'"));
    desk.studio = desk.rig.reopen(desk.studio, &mut desk.agent, &[]);
    desk.denies("Renamed, and line 5 now may run code that cannot be read (require-asset)");
}

#[test]
fn a_rule_makes_any_changed_code_ask_and_two_questions_are_one() {
    let changed = "[playtest]\nchanged_code = 'ask'\n";
    let mut desk = Desk::new(OFFICIAL, changed);
    desk.luau("workspace.Door.Transparency = 1");
    desk.plays();
    desk.edit("RATE = 1", "RATE = 2");
    let id = desk.waits("a rule requires approval before a playtest runs an agent's code");
    desk.rig.ok(&["approve", &id]);
    desk.plays();
    desk.plays();

    let ask = "[[rule]]\ntool = 'start_stop_play'\nwhen.is_start = true\n\
        decision = 'ask'\nreason = 'It is live.'";
    desk.rig
        .sandbox
        .write("rules.toml", format!("{changed}{ask}"));
    desk.edit("RATE = 2", "RATE = 3");
    let id = desk.waits("It is live. An agent changed");
    desk.rig.ok(&["approve", &id]);
    desk.plays();
}
