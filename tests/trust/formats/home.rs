//! A release's `home/`: the small files that lie beside a journal, as one sitting leaves them.

use std::path::{Path, PathBuf};

use placeguard::config::Config;
use placeguard::journal::Setback;
use placeguard::kernel::BridgeJob;
use placeguard::kernel::gate::{Modes, TimedApproval};
use placeguard::model::{BridgeKind, Mode};
use placeguard::policy::{Catalogue, Hold, InForce};
use placeguard::studio::BridgeSpec;
use serde_json::{Value, json};

use super::since_0_2::prompt;
use super::{PUBLISHED, copy, covers, read};
use crate::dashboard;
use crate::extension::worker::{Front, ORIGIN};
use crate::plugin::rig::{Installed, await_studio, run};
use crate::scenarios::rig::{
    Client, OFFICIAL, QUICK, Rig, Studio, pending, record_id, repository, succeeded,
};
use crate::support::copy_all;

const HOME: &str = "home";
const PLACE: &str = "home.rbxl";
const PROJECT: &str = "project";
const CLIENT: &str = ".cursor/mcp.json";
const UNWRAPPED: &str = r#"{ "mcpServers": { "roblox": { "command": "StudioMCP" } } }"#;
const PAIRINGS: &str = "extension-pairings.json";
const KEPT: [&str; 15] = [
    "bridge-jobs",
    "bridges",
    "catalogues",
    "clock.json",
    "controllers",
    PAIRINGS,
    "journal.last-id",
    "mode.json",
    "prompts",
    "reviewed.json",
    "rules-in-force.json",
    "rules.toml",
    "setup",
    "standing",
    "sync",
];

const PROMPT: &str = "Build a cart";
const SAVE: &str = "game:GetService('DataStoreService'):GetDataStore('Saves'):SetAsync('a', 1)";
const EXTENSION: [&str; 4] = ["extension", "--port", "0", "--no-bridge"];

/// A Rojo project, with a value and a file that sync keeps notes of.
const FILES: [(&str, &str); 5] = [
    (
        "default.project.json",
        r#"{ "name": "Lobby", "tree": { "$className": "DataModel", "ServerStorage": { "Shop": { "$path": "src" } } } }"#,
    ),
    ("src/Prices.luau", "return 1"),
    ("src/Prices.meta.json", r#"{ "attributes": { "Tax": 5 } }"#),
    ("src/Stock.luau", "return 2"),
    ("src/Greeting.txt", "Hello"),
];

pub fn make(folder: &Path) {
    let rig = Installed::new(QUICK);
    let plugin = ["--plugin", rig.plugin.to_str().unwrap()];
    let demo = repository("fixtures/demo.rbxlx");
    let mut studio = rig.studio_given(&[&rig], &demo, &[&PUBLISHED[..], &plugin].concat());
    put_client(&rig, UNWRAPPED);
    rig.ok(&["setup", "--yes", "--client", "cursor"]);
    // The records of the setup name a temporary folder.
    for name in ["journal.db", "journal.last-id"] {
        std::fs::remove_file(rig.sandbox.home.file(name)).unwrap();
    }
    rig.ok(&["protect", "ServerStorage.Vault"]);
    let (mut agent, mut bridged) = (rig.client(), agent_by_name(&rig));
    await_studio(&mut agent);
    rig.await_studios(&mut bridged, 1);
    rig.ok(&["edit", "--allow", "http", "playtests"]);

    let first = record_id(&succeeded(run(
        &mut agent,
        "workspace.Door.Reflectance = 1",
    )));
    std::fs::create_dir_all(folder.join(PROJECT).join("src")).unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.join(PROJECT).join(name), format!("{text}\n")).unwrap();
    }
    copy(&[PROJECT], folder, &rig.file(""));
    assert!(push(&rig).contains("ignored src/Greeting.txt"));
    studio.save(&folder.join(PLACE));
    let pushed = rig
        .applied()
        .iter()
        .filter_map(|it| it["id"].as_i64())
        .max();
    dashboard::stored::make(&rig, pushed.unwrap(), first);

    rig.ok(&[
        "approve",
        &pending(&run(&mut agent, SAVE)),
        "--for",
        "1h",
        "--yes",
    ]);
    succeeded(run(&mut agent, SAVE));
    let script = json!({ "action": "install", "name": "bot", "code": "return 1", "persist": true });
    succeeded(agent.call("playtest", script));
    Front::start(rig.command(&EXTENSION)).pair();
    prompt(&rig, PROMPT);
    rig.ok(&["edit", "--studio", "Night", "--for", "8h", "--away"]);
    studio.eval("Headless.set('generation_ends', false)");
    let mesh = json!({ "textPrompt": "Cart", "async": true });
    succeeded(bridged.call("generate_mesh", mesh));
    drop(bridged);
    rig.crash(agent);

    let home = folder.join(HOME);
    copy(&KEPT, rig.sandbox.home.root(), &home);
    rig.sandbox.keep_journal(&home.join("journal.db"));
    take_out_secrets_and_paths(&home);
}

fn put_client(rig: &Rig, config: &str) {
    std::fs::create_dir(rig.file(".cursor")).unwrap();
    std::fs::write(rig.file(CLIENT), config).unwrap();
}

/// A client that finds its bridge on the `PATH`, so that the bridge's key rests on no path.
fn agent_by_name(rig: &Rig) -> Client {
    let bridge = rig.bare_bridge();
    let program = Path::new(&bridge[0]);
    let mut command = rig.command(&["mcp", "--as", "cursor", "--"]);
    command.arg(program.file_name().unwrap()).args(&bridge[1..]);
    command.env("PATH", program.parent().unwrap());
    Client::start(command, "cursor-vscode")
}

fn take_out_secrets_and_paths(home: &Path) {
    for file in files_in(&home.join("bridges")) {
        rewrite(&file, |bridge| {
            bridge["folder"] = "/home/me/game".into();
            for (name, value) in bridge["environment"].as_object_mut().unwrap() {
                if !name.starts_with("ROBLOX_") {
                    *value = "/home/me".into();
                }
            }
        });
    }
    rewrite(&files_in(&home.join("setup"))[0], |receipt| {
        let path = regex_lite::Regex::new(r#""/[^"]*""#).unwrap();
        let after = path.replace_all(
            receipt["after"].as_str().unwrap(),
            r#""/home/me/placeguard""#,
        );
        receipt["after"] = json!(after);
        receipt["file"] = format!("/home/me/{CLIENT}").into();
    });
    rewrite(&home.join(PAIRINGS), |pairings| {
        pairings["key"] = zeroes().into();
        let browser = blake3::hash(format!("{ORIGIN}\n{}", zeroes()).as_bytes());
        pairings["browsers"][0] = browser.to_string().into();
    });
}

fn zeroes() -> String {
    "0".repeat(64)
}

/// Its JSON files, in the order of their names.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path());
    let mut all = Vec::from_iter(all.filter(|it| it.extension().is_some_and(|it| it == "json")));
    all.sort();
    all
}

fn rewrite(file: &Path, change: impl FnOnce(&mut Value)) {
    let mut json: Value = read(file).parse().unwrap();
    change(&mut json);
    std::fs::write(file, json.to_string()).unwrap();
}

fn push(rig: &Rig) -> String {
    rig.ok(&[
        "sync",
        "--no-bridge",
        "--once",
        rig.file(PROJECT).to_str().unwrap(),
    ])
}

pub fn check(release: &Path) {
    let rig = Installed::beside(OFFICIAL, QUICK);
    copy_all(&release.join(HOME), rig.sandbox.home.root());
    copy(&[PROJECT], release, &rig.file(""));
    rig.ok(&["audit", "verify"]);
    assert_eq!(dashboard::stored::reviewed(&rig), ["sync"]);
    check_bridge(&rig);
    check_rights(&rig);

    let mut studio = rig.open_place(&release.join(PLACE), &PUBLISHED);
    let mut agent = rig.client();
    await_studio(&mut agent);
    check_sync(&rig, &mut studio);
    let scripts = succeeded(agent.call("playtest", json!({ "action": "list" })));
    assert_eq!(scripts["structuredContent"]["persisted"][0]["name"], "bot");
    Front::start_paired(rig.command(&EXTENSION)).connect(&json!({ "token": zeroes() }));

    rewrite(&files_in(&rig.sandbox.home.file("prompts"))[0], |it| {
        it["prompt"]["time"] = json!(jiff::Timestamp::now());
    });
    succeeded(run(&mut agent, "workspace.Door.Reflectance = 0"));
    assert_eq!(rig.rows(&["log", "--json"])[0]["title"], PROMPT);
    check_receipt(&rig);
}

fn check_receipt(rig: &Rig) {
    rewrite(&files_in(&rig.sandbox.home.file("setup"))[0], |receipt| {
        put_client(rig, receipt["after"].as_str().unwrap());
        receipt["file"] = json!(rig.file(CLIENT));
    });
    assert!(read(&rig.file(CLIENT)).contains("placeguard"));
    rig.ok(&["setup", "--remove", "--yes", "--client", "cursor"]);
    assert_eq!(read(&rig.file(CLIENT)), UNWRAPPED);
}

/// No job outlasts its Studio, so this one can be read and not followed.
fn check_bridge(rig: &Rig) {
    let home = &rig.sandbox.home;
    let begun = rig.rows(&["audit", "--json", "--tool", "generate_mesh"]);
    let begun = rig
        .sandbox
        .journal()
        .existing(begun[0]["id"].as_i64().unwrap());
    let intent = begun.unwrap().intent;
    let job = read(&home.file(&format!("bridge-jobs/{}.json", intent.operation.unwrap())));
    let now = json!(serde_json::from_str::<BridgeJob>(&job).unwrap());
    assert!(covers(&now, &job.parse().unwrap()), "{now}");

    let key = intent.bridge.unwrap();
    let stored: BridgeSpec =
        serde_json::from_str(&read(&home.file(&format!("bridges/{key}.json")))).unwrap();
    assert_eq!(stored.key(), key);
    assert_eq!(
        BridgeSpec::recall(home, &key).unwrap().launch,
        stored.launch
    );
    BridgeSpec::last_used(home).unwrap();
    let catalogue = Catalogue::load(home, &key).unwrap().unwrap();
    assert_eq!(catalogue.kind, BridgeKind::Official);
    assert!(catalogue.named_tools().any(|(name, _)| name == intent.tool));
}

/// What was granted for a time is given longer first. It leaves Edit mode on.
fn check_rights(rig: &Rig) {
    let home = &rig.sandbox.home;
    let (long_ago, far_off) = (json!("2000-01-01T00:00:00Z"), json!("2200-01-01T00:00:00Z"));
    rewrite(&home.file("clock.json"), |it| it["setback"] = 100.into());
    assert!(json!(Setback::of(home)).as_u64() >= Some(100));

    rewrite(&home.file("mode.json"), |it| {
        it["studios"]["night"]["until"] = far_off.clone()
    });
    let modes = Modes::load(home).unwrap();
    let (general, (_, night)) = (modes.general(), modes.studios().next().unwrap());
    assert!(general.allow.has("http") && general.allow.has("playtests") && !general.away);
    assert!(night.mode == Mode::Edit && night.away);

    rewrite(&files_in(&home.file("standing"))[0], |it| {
        (it["since"], it["until"]) = (long_ago, far_off);
    });
    let member = TimedApproval::all(home).remove(0).kind.member.unwrap();
    assert!(member.contains("SetAsync"), "{member}");

    // Only the copy of the rules in force shows that this takes a protection away.
    let rules = read(&home.file("rules.toml"));
    rig.sandbox.write("rules.toml", "# none");
    let hold = InForce::load(home, &Config::default()).unwrap().hold;
    assert!(matches!(hold, Some(Hold::Loosens(_))));
    rig.sandbox.write("rules.toml", rules);
}

fn check_sync(rig: &Rig, studio: &mut Studio) {
    // The files are named for the project's folder, which is another one here.
    let (folder, root) = (
        rig.sandbox.home.file("sync"),
        rig.file(PROJECT).canonicalize().unwrap(),
    );
    let key = json!([root, "default.project.json", "1818"]).to_string();
    let stem = format!("{:.32}", blake3::hash(key.as_bytes()).to_hex().as_str());
    for (file, ending) in files_in(&folder).iter().zip(["json", "notes.json"]) {
        std::fs::rename(file, folder.join(format!("{stem}.{ending}"))).unwrap();
    }
    // So that only the stored notes can tell of it.
    std::fs::remove_file(root.join("src/Greeting.txt")).unwrap();
    std::fs::write(root.join("src/Prices.luau"), "return 3").unwrap();
    studio.eval(
        "local shop = game.ServerStorage.Shop
        shop.Stock.Source = 'return 4'
        shop.Prices:SetAttribute('Tax', 6)",
    );
    // Without them, both scripts would be conflicts.
    push(rig);
    let notes = read(&folder.join(format!("{stem}.notes.json")));
    assert!(notes.contains("src/Greeting.txt"), "{notes}");
    let now = "local shop = game.ServerStorage.Shop
        return `{shop.Prices.Source}, {shop.Stock.Source}, {shop.Prices:GetAttribute('Tax')}`";
    assert_eq!(studio.eval(now), "return 3, return 4, 6");
}
