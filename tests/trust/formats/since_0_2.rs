//! What a journal and the rules can hold since release 0.2.0.

use serde_json::{Value, json};

use super::read;
use crate::assets::held::backdoored;
use crate::assets::publish;
use crate::plugin::rig::{run, value};
use crate::scenarios::rig::{Client, Rig, Studio, failed, pending, record_id, said, succeeded};

const CHECKPOINT: &str = "before-signs";
const PROMPT: &str = "Put up two signs";
const RULE: &str = r#"
[[rule]]
kinds = ["store-reads"]
place = 1818
decision = "allow"
reason = "This experience has only test data."
"#;

pub fn add_rules(rig: &Rig) {
    let rules = read(&rig.sandbox.home.file("rules.toml"));
    rig.sandbox.write("rules.toml", rules + RULE);
    rig.ok(&["protect", "ServerStorage.Vault"]);
    rig.ok(&["protect", "ServerStorage.Maps", "--ask"]);
}

/// As the hook of the client `agent` reports it.
pub fn prompt(rig: &Rig, text: &str) {
    let input = rig.file("prompt.json");
    std::fs::write(&input, json!({ "prompt": text }).to_string()).unwrap();
    let mut hook = rig.command(&["hook", "--as", "agent"]);
    assert!(said(hook.stdin(std::fs::File::open(input).unwrap())).1);
}

/// Of all this, a part of one write stands.
pub fn write(rig: &Rig, studio: &mut Studio, agent: &mut Client) {
    publish(rig, studio, 7, &backdoored(), "nil");
    let insert = "game:GetObjects('rbxassetid://7')[1].Parent = workspace";
    rig.ok(&["approve", &pending(&run(agent, insert))]);
    failed(&run(agent, insert), "Held: ");
    for name in ["Door", "Baseplate"] {
        assert_eq!(value(agent, &format!("return workspace.{name}.Name")), name);
    }
    rig.ok(&["checkpoint", CHECKPOINT]);
    prompt(rig, PROMPT);
    let signs = "S.create('Model', { Name = 'Signs', Parent = game.ServerStorage }, {
        S.create('Part', { Name = 'North' }), S.create('Part', { Name = 'South' }) })";
    let signs = record_id(&succeeded(run(agent, signs))).to_string();
    rig.ok(&[
        "undo",
        &signs,
        "--only",
        "ServerStorage.Signs.South",
        "--yes",
    ]);
    prompt(rig, "Tidy the lobby");
}

pub fn check_history(rig: &Rig) {
    let query = "SELECT sum(count) FROM read_blocks";
    let reads = rig
        .sandbox
        .database()
        .query_row(query, [], |row| row.get(0));
    assert!(reads.is_ok_and(|reads: i64| reads >= 2));

    let checkpoints = rig.rows(&["checkpoint", "--list", "--json"]);
    assert_eq!(checkpoints[0]["name"], CHECKPOINT);
    let tasks = rig.rows(&["log", "--json"]);
    let signs = tasks.iter().find(|it| it["title"] == PROMPT).unwrap();
    assert_eq!(signs["undone"], "partly undone");
    let net = Value::from(rig.rows(&["diff", CHECKPOINT, "--json"])).to_string();
    assert!(
        net.contains("North") && !net.contains("CoinService"),
        "{net}"
    );
}

/// It leaves the place as it was.
pub fn check_rules(agent: &mut Client) {
    let add =
        |name| format!("S.create('Folder', {{ Name = '{name}', Parent = game.ServerStorage }})");
    let read = "return game:GetService('DataStoreService'):GetDataStore('Saves'):GetAsync('a')";
    succeeded(run(agent, read));
    failed(&run(agent, &add("Vault")), "protected paths");
    let asked = run(agent, &add("Maps"));
    failed(&asked, "protected paths");
    pending(&asked);
}

pub fn check_hold(rig: &Rig, studio: &mut Studio) {
    let held = rig.rows(&["held", "--json"]);
    rig.ok(&["release", &held[0]["id"].to_string(), "--yes"]);
    let source = studio.source("workspace.Cart.Seat.Drive");
    assert!(
        source.ends_with("require(script.Parent.Pose.Value)"),
        "{source}"
    );
}
