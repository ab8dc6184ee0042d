//! What is kept of a bridge's command, for the commands that start it with no client.

use std::path::Path;

use placeguard::studio::{BridgeSpec, Launch};
use serde_json::json;

use super::{Machine, connect, double};

const SECRET: &str = "hunter2hunter2";

fn files_holding(text: &str, folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).unwrap();
    let count = |path: &Path| match crate::support::read_unpacked(path) {
        Ok(bytes) => usize::from(String::from_utf8_lossy(&bytes).contains(text)),
        Err(_) if path.is_dir() => files_holding(text, path),
        Err(_) => 0,
    };
    entries.map(|entry| count(&entry.unwrap().path())).sum()
}

#[test]
fn secrets_reach_the_bridge_and_are_not_stored() {
    let machine = Machine::new();
    let arguments = [
        "--open-cloud-key",
        SECRET,
        &format!("--token={SECRET}"),
        "--header",
        &format!("X-Team: {SECRET}"),
        &format!("API_KEY={SECRET}"),
        &format!("https://example.com/mcp?access_token={SECRET}"),
        "--no-auth",
        "--creator-id",
        "plain-argument",
    ];
    let mut command = machine.mcp(&[&[&*double()], &arguments[..]].concat());
    let names = [
        "ROBLOX_OPEN_CLOUD_API_KEY",
        "ROBLOSECURITY",
        "MCP_AUTH",
        "MCP_pass",
        "OTHER",
    ];
    command.envs(names.map(|name| (name, SECRET)));
    let mut client = connect(command);
    let report = machine.start(0).report();
    assert_eq!(report["arguments"], json!(arguments));
    assert_eq!(report["environment"]["ROBLOX_OPEN_CLOUD_API_KEY"], SECRET);
    assert!(!machine.sandbox.run(&["status", "--json"]).contains(SECRET));

    client.close();
    machine.sandbox.await_no_controller();
    let home = machine.sandbox.home.root();
    assert_ne!(files_holding("plain-argument", home), 0);
    assert_eq!(files_holding(SECRET, home), 0);
}

#[test]
fn our_own_keys_reach_no_bridge_and_no_file() {
    let machine = Machine::new();
    let mut command = machine.mcp(&[&double()]);
    command.envs(["PLACEGUARD_CLOUD_KEY", "PLACEGUARD_LOOK_KEY"].map(|name| (name, SECRET)));
    command.env("OTHER", "passed on");
    connect(command).close();
    let report = machine.start(0).report();
    assert_eq!(report["environment"]["OTHER"], "passed on");
    assert!(!report.to_string().contains(SECRET));
    machine.sandbox.await_no_controller();
    assert_eq!(files_holding(SECRET, machine.sandbox.home.root()), 0);
}

#[test]
fn a_stored_bridge_starts_again_on_its_own_port_and_with_the_systems_variables() {
    let machine = Machine::new();
    let mut command = machine.mcp(&[&double()]);
    // Windows takes a name in any case.
    let port = if cfg!(windows) {
        "Roblox_Studio_Port"
    } else {
        "ROBLOX_STUDIO_PORT"
    };
    command.env(port, "1001").env("ROBLOX_STUDIO_NO_AUTH", "1");
    connect(command).close();
    machine.sandbox.await_no_controller();

    let mut call = machine.command(&["call", "history"]);
    call.env("ROBLOX_STUDIO_PORT", "2002")
        .env("ROBLOX_STUDIO_HOST", "elsewhere");
    call.env("FROM_THE_SHELL", "1").output().unwrap();
    let environment = &machine.start(1).report()["environment"];
    assert_eq!(environment["ROBLOX_STUDIO_PORT"], "1001");
    assert_eq!(environment["ROBLOX_STUDIO_NO_AUTH"], "1");
    assert_eq!(environment.get("ROBLOX_STUDIO_HOST"), None);
    assert_eq!(environment["FROM_THE_SHELL"], "1");
    assert_eq!(
        environment["SYSTEMROOT"],
        json!(std::env::var("SystemRoot").ok())
    );
}

#[test]
fn a_stored_bridge_keeps_its_key() {
    let machine = Machine::new();
    let home = &machine.sandbox.home;
    let url = format!("https://user:{SECRET}@example.com/?token={SECRET}&b=1");
    let words = ["bridge", "--key", SECRET, "--secret=abc", &url];
    let mut spec = BridgeSpec::here(Launch::Command(words.map(String::from).into())).unwrap();
    let without_port = spec.key();
    spec.environment
        .insert("ROBLOX_STUDIO_PORT".into(), "1001".into());
    spec.environment
        .insert("ROBLOX_STUDIO_AUTH_TOKEN".into(), SECRET.into());
    assert_ne!(spec.key(), without_port);

    spec.remember(home).unwrap();
    assert_eq!(BridgeSpec::last_used(home).unwrap().key(), spec.key());
}

#[test]
fn commands_that_differ_only_in_a_secret_are_different_bridges() {
    let key = |words: [&str; 2]| {
        let launch = Launch::Command(words.map(String::from).into());
        BridgeSpec::here(launch).unwrap().key()
    };
    for [option, start] in [
        ["--header", "X: "],
        ["-v", "--key="],
        ["-v", "https://a/?token="],
    ] {
        let with = |secret: &str| key([option, &format!("{start}{secret}")]);
        assert_eq!(with(SECRET), with(SECRET));
        assert_ne!(with(SECRET), with("another-secret"), "{start}");
    }
}
