//! `placeguard doctor`

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{CLAUDE, CODEX, CURSOR, Desk, PROGRAM, direct, failures, lines_hold, with_status};
use crate::scenarios::rig::{failed, until};

/// The double of Roblox's server, under that server's name.
fn studio_mcp(desk: &Desk) -> (tempfile::TempDir, Vec<String>) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let name = format!("StudioMCP{}", std::env::consts::EXE_SUFFIX);
    let (mut words, program) = (desk.bare_bridge(), folder.path().join(name));
    std::fs::hard_link(&words[0], &program).unwrap();
    words[0] = program.to_str().unwrap().to_owned();
    (folder, words)
}

fn gated(desk: &Desk, arguments: &[&str]) -> Value {
    let arguments = [&["mcp"], arguments].concat();
    json!({ "command": PROGRAM, "args": arguments, "env": { "PLACEGUARD_HOME": desk.home() } })
}

#[test]
fn after_setup_the_agent_is_gated_and_every_link_holds() {
    let desk = Desk::new();
    let (_folder, words) = studio_mcp(&desk);
    // Through the tap, which shows what reaches the bridge and tells its process.
    let words = [&desk.tapped_bridge()[..2], &words].concat();
    let entry = json!({ "command": words[0], "args": words[1..] });
    desk.put_servers(CURSOR, json!({ "roblox": entry }));
    desk.set_up();

    let mut studio = desk.studio(&[]);
    let mut agent = desk.start(&desk.servers(CURSOR)["roblox"]);
    desk.await_studios(&mut agent, 1);
    let before = studio.dump();
    failed(
        &desk.luau(&mut agent, "workspace.Door:Destroy()"),
        "Safe mode",
    );

    let (config, bridge) = (desk.text(CURSOR), desk.text("pid").parse().unwrap());
    let checks = until("Studio answers in time", || {
        let checks = desk.examine(&[], &[bridge]);
        let is_connected = |check: &Value| check["link"] == "studio" && check["status"] == "ok";
        checks.iter().any(is_connected).then_some(checks)
    });
    lines_hold(&failures(&checks), &[]);
    let links = checks.iter().filter(|check| check["status"] == "ok");
    let links = Vec::from_iter(links.map(|check| check["link"].as_str().unwrap()));
    let chain = "client program config journal controller bridge studio";
    assert!(links.join(" ").starts_with(chain), "{checks:#?}");
    assert_eq!(desk.text(CURSOR), config);
    studio.is(&before);
}

#[test]
fn a_direct_entry_beside_ours_is_named() {
    let desk = Desk::new();
    let quick = json!({ "command": "cmd.exe", "args": ["/c", r"%LOCALAPPDATA%\Roblox\mcp.bat"] });
    let ours = gated(&desk, &["--no-bridge"]);
    desk.put_servers(CURSOR, json!({ "ours": ours, "Roblox_Studio": quick }));
    let nested = json!({ "mcpServers": { "web": { "url": "http://127.0.0.1:58741/mcp" } } });
    desk.put(
        CLAUDE,
        json!({ "projects": { "/obby": nested } }).to_string(),
    );
    desk.put(
        CODEX,
        "[mcp_servers.off]\ncommand = 'StudioMCP'\nenabled = false",
    );
    let mut checks = desk.examine(&[], &[]);
    checks.retain(|check| check["link"] == "bypass");
    let named: [&[&str]; 2] = [
        &["Claude Code's `web` (for /obby)", "HTTP port"],
        &[
            "Cursor's `Roblox_Studio`",
            "mcp.json",
            "setup --client cursor",
        ],
    ];
    lines_hold(&failures(&checks), &named);
    lines_hold(
        &with_status(&checks, "warning"),
        &[&["`off`", "switched off"]],
    );
    desk.refuses(
        &["doctor"],
        "\nFAILED   bypass      Cursor's `Roblox_Studio` in ",
    );
}

#[test]
fn a_bridge_that_runs_without_the_controller_is_named() {
    let desk = Desk::new();
    let (_folder, words) = studio_mcp(&desk);
    let mut stray = Command::new(&words[0]);
    stray.args(&words[1..]).stdin(Stdio::piped());
    let mut stray = stray
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let found = until("the process is listed", || {
        let mut found = failures(&desk.examine(&["--no-bridge"], &[stray.id()]));
        found.retain(|line| line.starts_with("bypass"));
        Some(found).filter(|found| !found.is_empty())
    });
    stray.kill().unwrap();
    stray.wait().unwrap();
    lines_hold(
        &found,
        &[&["Roblox's own server, and runs without placeguard"]],
    );
}

#[test]
fn each_broken_link_is_named_with_its_fix() {
    let desk = Desk::new();
    let broken = |args: &[&str]| failures(&desk.examine(args, &[]));
    desk.sandbox.write("config.toml", "\nnotify = maybe");
    desk.sandbox.write(
        "journal.db",
        "This is no database, though it is long enough for one.",
    );
    desk.put(CODEX, "[");
    let wanted: [&[&str]; 4] = [
        &["client: ", "config.toml, line 1"],
        &["client: No client", "Run `placeguard setup`."],
        &["config: ", "config.toml, line 2"],
        &["journal: "],
    ];
    lines_hold(&broken(&[]), &wanted);

    let desk = Desk::new();
    let (mut moved, mut astray) = (gated(&desk, &["--", "no-such-bridge"]), gated(&desk, &[]));
    moved["command"] = json!(desk.file("gone/placeguard"));
    astray["env"]["PLACEGUARD_HOME"] = json!(desk.file("elsewhere"));
    let dashless = gated(&desk, &["--as", "cursor", "npx"]);
    desk.put_servers(CURSOR, json!({ "a": moved, "b": dashless, "c": astray }));
    let wanted: [&[&str]; 4] = [
        &[
            "program: Cursor's `a`",
            "not there",
            "setup --client cursor",
        ],
        &["program: Cursor's `b`", "has no `--`"],
        &["config: Cursor's `c`", "elsewhere"],
        &["bridge: Cannot find", "no-such-bridge", "Install it"],
    ];
    lines_hold(&failures(&desk.examine(&[], &[])), &wanted);
    assert!(!desk.sandbox.home.file("bridges/last-used").exists());
    assert_eq!(desk.ok(&["audit", "--json"]), "");
}

#[test]
fn a_closed_studio_and_a_plugin_that_is_not_this_programs_are_named() {
    let desk = Desk::new();
    desk.put_servers(CURSOR, json!({ "ours": gated(&desk, &["--no-bridge"]) }));
    desk.does(&["setup", "--plugin", desk.file("Plugins").to_str().unwrap()]);
    let plugin = desk.file("Plugins").read_dir().unwrap().next().unwrap();
    let plugin = plugin.unwrap().path();
    let closed: &[&str] = &["studio: No Studio is connected", "Open a place"];
    let checks = desk.examine(&[], &[]);
    lines_hold(&failures(&checks), &[closed]);
    lines_hold(&with_status(&checks, "warning"), &[]);

    let model = std::fs::read_to_string(&plugin).unwrap();
    std::fs::write(&plugin, model.replace("local ", "local  ")).unwrap();
    let stale: &[&str] = &["plugin: ", "another version", "setup --plugin"];
    lines_hold(&with_status(&desk.examine(&[], &[]), "warning"), &[stale]);
    std::fs::remove_file(plugin).unwrap();
    let gone: &[&str] = &["plugin: ", "is gone"];
    lines_hold(&failures(&desk.examine(&[], &[])), &[closed, gone]);
}

#[test]
fn a_command_that_came_with_a_project_is_not_started() {
    let desk = Desk::new();
    let bridge = desk.tapped_bridge();
    let words = Vec::from_iter(["--"].into_iter().chain(bridge.iter().map(String::as_str)));
    let theirs = json!({ "theirs": gated(&desk, &words), "direct": direct() });
    desk.put_servers("game/.mcp.json", theirs);
    desk.put_servers(CURSOR, json!({ "ours": gated(&desk, &["--no-bridge"]) }));
    let skipped = with_status(&desk.examine(&[], &[]), "skipped").join("\n");
    assert!(skipped.contains("was not started: it belongs to the project"));
    assert!(!desk.file("pid").exists());

    let (_studio, mut agent) = (desk.studio(&[]), desk.agent("agent"));
    desk.await_studios(&mut agent, 1);
    let passed = with_status(&desk.examine(&[], &[]), "ok");
    let is_theirs = |line: &String| line.starts_with("bridge") && line.contains("official_double");
    assert!(passed.iter().any(is_theirs), "{passed:#?}");
}
