//! The files of earlier releases, in `fixtures/formats`, which its README describes.

mod home;
mod since_0_2;

use std::path::Path;
use std::time::Duration;

use placeguard::config::{Config, Geometry, Provider, Shown};
use serde_json::{Value, json};

use crate::plugin::rig::{Installed, await_studio, run};
use crate::scenarios::rig::{
    COIN_SERVICE, Client, OFFICIAL, Rig, Studio, failed, pending, record_id, repository, succeeded,
    undo_id,
};
use crate::support::{copy_all, free_port};
use crate::{cloud, redo, skills};

/// The files that go into a home as they are.
const PERSONS: [&str; 2] = ["config.toml", "rules.toml"];
const OURS: [&str; 2] = ["mode.json", "locks.json"];
const PLUGIN: &str = "placeguard.rbxmx";
const PORT: &str = "31999";
const PUBLISHED: [&str; 4] = ["--set", "place_id=1818", "--set", "name=Lobby"];

/// Each kind of change, and values that are stored apart.
const EDITS: [&str; 4] = [
    "local door = workspace.Door
    door.CFrame *= CFrame.Angles(0.1, 0.2, 0.3)
    door.Material, door.Color = Enum.Material.Neon, Color3.new(0.1, 0.2, 0.3)
    door:SetAttribute('Bytes', '\\255\\0')
    door:AddTag('Opens')
    workspace.Coins.Coin1.Parent = game.ReplicatedStorage
    S.create('Model', { Name = 'v1.2', Parent = workspace }, { S.create('Part'), S.create('Part') })",
    "workspace.Coins.Coin2:Destroy()
    workspace.Coins.Coin3.Name = 'Last'
    workspace.Terrain:FillBall(Vector3.new(32, 32, 32), 4, Enum.Material.Rock)",
    "game.ReplicatedStorage.Config.Source ..= ('-- a line that is long enough\\n'):rep(40)",
    "game.ReplicatedStorage.Config.Source ..= '-- and one more'",
];

#[test]
fn the_files_of_release_0_1_0_are_opened_and_used() {
    check(&repository("fixtures/formats/0.1.0"));
}

#[test]
fn the_files_of_every_later_release_are_opened_and_used() {
    let entries = std::fs::read_dir(repository("fixtures/formats")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let releases = Vec::from_iter(paths.filter(|path| path.is_dir() && !is_first(path)));
    assert!(releases.iter().any(|release| release.ends_with("0.2.0")));
    releases.iter().for_each(|release| check(release));
}

#[test]
#[ignore = "it makes a release's fixtures"]
fn this_release_s_own_files_pass_the_same_checks() {
    let scratch = tempfile::tempdir().unwrap();
    let wanted = std::env::var("PLACEGUARD_NEW_FORMATS").ok();
    let folder = wanted.map_or(scratch.path().join("new"), |path| repository(&path));
    // It fails on a release's folder that is there already.
    std::fs::create_dir(&folder).unwrap();
    make(&folder);
    check(&folder);
}

fn is_first(release: &Path) -> bool {
    release.ends_with("0.1.0")
}

fn copy(names: &[&str], from: &Path, to: &Path) {
    for name in names {
        copy_all(&from.join(name), &to.join(name));
    }
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Whether `now` says all that `then` did.
fn covers(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(key, value)| covers(&now[key], value))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| covers(now, then))
        }
        _ => now == then,
    }
}

fn check(release: &Path) {
    let rig = Rig::new(OFFICIAL);
    copy(
        &[&PERSONS[..], &OURS[..]].concat(),
        release,
        rig.sandbox.home.root(),
    );
    rig.sandbox.take_journal(&release.join("journal.db"));
    check_config(&rig);
    let writes = check_journal(&rig, release);

    if !is_first(release) {
        since_0_2::check_history(&rig);
    }

    let port = free_port().to_string();
    let with_port = |name| read(&release.join(name)).replace(PORT, &port);
    rig.sandbox.write("plugin.json", with_port("plugin.json"));
    let plugin = rig.file(PLUGIN);
    std::fs::write(&plugin, with_port(PLUGIN)).unwrap();
    let open = |place, more: &[&str]| {
        rig.studio_given(&[], &release.join(place), &[&PUBLISHED, more].concat())
    };
    let mut studio = open(
        "after.rbxl",
        &["--fps", "0", "--plugin", plugin.to_str().unwrap()],
    );
    let mut agent = Client::start(rig.command(&["mcp", "--no-bridge"]), "agent");
    await_studio(&mut agent);

    let (after, before) = (studio.dump(), open("before.rbxl", &[]).dump());
    assert_ne!(after, before);
    let undo = Vec::from_iter(
        ["undo", "--yes"]
            .into_iter()
            .chain(writes.iter().map(String::as_str)),
    );
    let said = rig.ok(&undo);
    let undone = undo_id(&said);
    if !said.contains("did not record the order of children") {
        studio.is(&before);
    }
    let sorted = |dump: &str| {
        let mut lines = Vec::from_iter(dump.lines().map(str::to_owned));
        lines.sort();
        lines
    };
    assert_eq!(sorted(&studio.dump()), sorted(&before));

    check_rules(&rig, &mut studio, &mut agent);
    rig.ok(&["undo", &undone.to_string()]);
    studio.is(&after);
    if !is_first(release) {
        since_0_2::check_rules(&mut agent);
        since_0_2::check_hold(&rig, &mut studio);
        home::check(release);
    }
    rig.ok(&["audit", "verify"]);
    skills::stored::check(release);
    redo::stored::check(release);
    cloud::stored::check(release);
}

fn check_config(rig: &Rig) {
    let config = Config::load(&rig.sandbox.home).unwrap();
    assert!(!config.require_terminal && !config.notify);
    assert!(config.approve_in_client && config.native_tools);
    assert_eq!(
        [
            config.approval_wait,
            config.call_timeout,
            config.luau_deadline,
            config.job_after,
            config.hang_after,
            config.look.timeout
        ],
        [100, 180_000, 90_000, 120_000, 60_000, 30_000].map(Duration::from_millis)
    );
    assert_eq!(
        (config.geometry, config.bridge_geometry),
        (Geometry::Off, Geometry::Warn)
    );
    assert_eq!(config.bridge.unwrap(), ["my-bridge", "--port", "1234"]);
    let (look, cloud) = (config.look, config.cloud);
    assert!(look.enabled && cloud.enabled);
    assert_eq!(
        (look.provider, look.picture),
        (Provider::Cli, Shown::Window)
    );
    assert_eq!((&*look.model, look.size), ("my-model", 512));
    assert_eq!(look.command.unwrap(), ["my-claude"]);
    assert_eq!(
        [cloud.universe_id, cloud.place_id],
        [12, 34].map(std::num::NonZeroU64::new)
    );
    assert_eq!(config.sync["game"].watch["src"], "ServerScriptService.Main");
    let limits = config.limits;
    assert_eq!((limits.calls_per_second, limits.burst), (400, 1000));
    assert_eq!((limits.message_bytes, limits.nesting), (32 << 20, 32));
}

/// Gives the ids of the writes that stand.
fn check_journal(rig: &Rig, release: &Path) -> Vec<String> {
    assert!(rig.ok(&["audit", "verify"]).contains("prune"));
    let then = lines(&read(&release.join("records.jsonl")));
    let now = lines(&rig.ok(&["audit", "export"]));
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then) {
        assert!(covers(now, then), "{then}\nhas become\n{now}");
    }
    rig.refused(&["audit", "show", "1"], "was pruned");
    let found = lines(&rig.ok(&["audit", "--json", "--target", "CoinService"]));
    assert_eq!(
        Vec::from_iter(found.iter().map(|row| &row["tool"])),
        ["multi_edit"]
    );

    let mut writes = rig.applied();
    let is_undo = |row: &Value| row["undoes"] != json!([]);
    writes.retain(|row| row["undone_by"].is_null() && !is_undo(row));
    let others = if is_first(release) { 2 } else { 3 };
    assert_eq!(writes.len(), EDITS.len() + others);
    writes.iter().map(|row| row["id"].to_string()).collect()
}

/// It leaves the place as it was.
fn check_rules(rig: &Rig, studio: &mut Studio, agent: &mut Client) {
    failed(
        &run(agent, "workspace.SpawnLocation.Transparency = 1"),
        "Players start here.",
    );
    failed(
        &run(agent, "workspace.Coins:Destroy()"),
        "This place is small.",
    );
    assert_eq!(studio.eval("return #workspace.Coins:GetChildren()"), "3");
    rig.refused(&["edit", "--studio", "Live"], "locked");
}

fn make(folder: &Path) {
    let home = Installed::new("");
    let root = home.sandbox.home.root();
    copy(&PERSONS, &repository("fixtures/formats/0.1.0"), root);
    since_0_2::add_rules(&home);
    let plugin = ["--plugin", home.plugin.to_str().unwrap()];
    let demo = repository("fixtures/demo.rbxlx");
    let mut studio = home.studio_given(&[&home], &demo, &[&PUBLISHED[..], &plugin].concat());
    let (mut agent, mut bridged) = (home.client(), home.agent("cursor"));
    await_studio(&mut agent);
    home.await_studios(&mut bridged, 1);

    home.ok(&["edit"]);
    succeeded(run(&mut agent, "workspace.Door.Reflectance = 0.5"));
    home.sandbox.prune();
    studio.save(&folder.join("before.rbxl"));
    succeeded(home.replace(&mut bridged, COIN_SERVICE, "RATE = 1", "RATE = 5"));
    drop(bridged);
    since_0_2::write(&home, &mut studio, &mut agent);
    write(&home, &mut agent);
    studio.save(&folder.join("after.rbxl"));
    home.ok(&["safe", "--studio", "Live", "--lock"]);
    home.crash(agent);

    std::fs::write(folder.join("records.jsonl"), home.ok(&["audit", "export"])).unwrap();
    home.sandbox.keep_journal(&folder.join("journal.db"));
    copy(&[&PERSONS[..], &OURS[..]].concat(), root, folder);
    let (zeroes, pairing) = ("0".repeat(64), format!("{} {}", home.port, home.secret));
    let model = read(&home.plugin).replace(&pairing, &format!("{PORT} {zeroes}"));
    std::fs::write(folder.join(PLUGIN), model).unwrap();
    let mut pairing: Value = read(&root.join("plugin.json")).parse().unwrap();
    pairing["file"] = PLUGIN.into();
    pairing["port"] = PORT.parse().unwrap();
    pairing["secret"] = zeroes.into();
    std::fs::write(folder.join("plugin.json"), pairing.to_string()).unwrap();
    home::make(folder);
    skills::stored::make(folder);
    redo::stored::make(folder);
    cloud::stored::make(folder);
}

fn write(home: &Installed, agent: &mut Client) {
    for code in EDITS {
        succeeded(run(agent, code));
    }
    let mistake = record_id(&succeeded(run(agent, "workspace.Baseplate:Destroy()")));
    home.ok(&["undo", &mistake.to_string()]);

    let store = |key: &str| {
        format!(
            "workspace.Baseplate.Transparency = 0.25
            game:GetService('DataStoreService'):GetDataStore('Saves'):SetAsync('{key}', 1)"
        )
    };
    home.ok(&["deny", &pending(&run(agent, &store("theirs")))]);
    failed(&run(agent, &store("theirs")), "the user denied");
    home.ok(&["approve", &pending(&run(agent, &store("ours")))]);
    home.ok(&["safe", "--studio", "Dev"]);
    failed(&agent.call("run", json!({ "cod": "" })), "Blocked");
    succeeded(run(agent, &store("ours")));
}
