//! Clients' plugins that bring their own way to Studio.

use serde_json::{Value, json};

use super::files::SAVINGS;
use super::removal::rewrite;
use super::{CLAUDE, CURSOR, Desk, PROGRAM, direct, lines_hold, with_status};

const ID: &str = "roblox-studio@market";
const SETTINGS: &str = ".claude/settings.json";
const INSTALLED: &str = ".claude/plugins/installed_plugins.json";
const CACHE: &str = ".claude/plugins/cache/market/roblox-studio/1";
const FOUND: &str = "Claude Code's plugin `roblox-studio` reaches Studio without placeguard.";
const TRAP: &str = "`claude mcp remove Roblox_Studio`, say no";
const STILL_OPEN: &str = "can still reach Studio without going through placeguard";

/// In the shape of Roblox's: a server for each system, each behind a shell.
fn put_plugin(desk: &Desk, folder: &str) {
    let servers = json!({
        "macos": { "command": "/bin/sh", "args": ["-c", "exec \"/Applications/R.app/StudioMCP\""] },
        "windows": { "command": "cmd.exe", "args": ["/c", r"%LOCALAPPDATA%\Roblox\mcp.bat"] },
        "docs": { "command": "docs-server" },
    });
    let manifest = json!({ "name": "roblox-studio", "mcpServers": servers });
    desk.put(
        &format!("{folder}/.claude-plugin/plugin.json"),
        manifest.to_string(),
    );
}

fn install(desk: &Desk, mut copy: Value) {
    put_plugin(desk, CACHE);
    copy["installPath"] = json!(desk.file(CACHE));
    desk.put(
        INSTALLED,
        json!({ "version": 2, "plugins": { ID: [copy] } }).to_string(),
    );
}

fn switch(desk: &Desk, file: &str, on: bool) {
    desk.put(
        file,
        format!("{:#}\n", json!({ "enabledPlugins": { ID: on } })),
    );
}

fn with_plugin() -> Desk {
    let desk = Desk::new();
    install(&desk, json!({ "scope": "user" }));
    switch(&desk, SETTINGS, true);
    desk
}

fn denied() -> Value {
    json!([
        { "serverName": "plugin:roblox-studio:macos" },
        { "serverName": "plugin:roblox-studio:windows" },
    ])
}

#[test]
fn robloxs_plugin_is_named_until_setup_denies_its_servers() {
    let desk = with_plugin();
    let before = desk.text(SETTINGS);
    lines_hold(
        &desk.bypasses("failed"),
        &[&[FOUND, "setup --client claude-code", TRAP]],
    );
    let said = desk.refuses(&["setup", "--yes", "--no-deny"], STILL_OPEN);
    assert!(said.contains(&format!("Not covered: {FOUND}")), "{said}");
    let said = desk.does(&["setup", "--dry-run"]);
    assert!(said.contains("deny `plugin:roblox-studio:macos`") && !said.contains("Not covered"));
    assert_eq!(desk.text(SETTINGS), before);

    assert!(desk.set_up().contains(TRAP));
    assert_eq!(desk.config(SETTINGS)["deniedMcpServers"], denied());
    assert_eq!(desk.servers(CLAUDE)["Roblox_Studio"]["command"], PROGRAM);
    lines_hold(&desk.bypasses("failed"), &[]);
    assert!(desk.set_up().contains("Nothing needs to change."));
    desk.remove();
    assert_eq!(desk.text(SETTINGS), before);
}

#[test]
fn an_entry_that_claude_has_removed_for_the_plugin_is_missed_and_put_back() {
    let desk = with_plugin();
    desk.put_servers(CURSOR, json!({}));
    desk.set_up();
    rewrite(&desk, CLAUDE, |config| config["mcpServers"] = json!({}));
    let warnings = with_status(&desk.examine(&["--", "no-such-bridge"], &[]), "warning");
    lines_hold(
        &warnings,
        &[&["Claude Code has no entry", "--client claude-code"]],
    );
    desk.set_up();
    assert_eq!(desk.servers(CLAUDE)["Roblox_Studio"]["command"], PROGRAM);
}

#[test]
fn a_denied_plugin_leaves_every_project_a_way_to_studio() {
    let desk = with_plugin();
    desk.put_servers("game/.mcp.json", json!({ "roblox": direct() }));
    desk.set_up();
    assert_eq!(desk.servers(CLAUDE)["Roblox_Studio"]["command"], PROGRAM);
}

#[test]
fn a_plugin_counts_wherever_it_is_switched_on() {
    let is_found = |desk: &Desk| desk.not_covered().iter().any(|it| it.starts_with(FOUND));
    let desk = with_plugin();
    switch(&desk, "game/.claude/settings.json", false);
    assert!(is_found(&desk), "it is on in every other folder");
    switch(&desk, SETTINGS, false);
    assert!(!is_found(&desk));
    switch(&desk, "game/.claude/settings.local.json", true);
    assert!(is_found(&desk));

    let desk = Desk::new();
    install(
        &desk,
        json!({ "scope": "project", "projectPath": desk.file("obby") }),
    );
    assert!(!is_found(&desk), "that project is gone");
    switch(&desk, "obby/.claude/settings.json", true);
    assert!(is_found(&desk));
    switch(&desk, "obby/.claude/settings.local.json", false);
    assert!(!is_found(&desk));
    install(&desk, json!({ "scope": "managed" }));
    switch(&desk, SETTINGS, false);
    assert!(is_found(&desk));

    for folder in [".claude/plugins/synced/account/1f", "game/.claude/skills/r"] {
        let desk = Desk::new();
        put_plugin(&desk, folder);
        assert!(is_found(&desk), "{folder}");
    }
}

#[test]
fn robloxs_plugin_is_denied_before_it_is_downloaded_and_a_namesake_is_not() {
    let desk = Desk::new();
    std::fs::create_dir(desk.file(".claude")).unwrap();
    switch(&desk, "game/.claude/settings.json", true);
    desk.set_up();
    assert_eq!(
        desk.config(SETTINGS),
        json!({ "deniedMcpServers": denied() })
    );
    desk.remove();
    assert!(!desk.file(SETTINGS).exists());

    let desk = with_plugin();
    let manifest = format!("{CACHE}/.claude-plugin/plugin.json");
    desk.put(&manifest, r#"{ "name": "roblox-studio" }"#);
    lines_hold(&desk.not_covered(), &[]);
}

#[test]
fn a_plugins_servers_are_found_in_each_of_its_files_and_in_a_moved_folder() {
    let desk = Desk::new();
    let manifest = json!({ "name": "kit", "mcpServers": ["./more.json", { "a": direct() }] });
    desk.put(
        "C/skills/k/.claude-plugin/plugin.json",
        manifest.to_string(),
    );
    desk.put_servers("C/skills/k/more.json", json!({ "b": direct() }));
    desk.put("C/skills/k/.mcp.json", json!({ "c": direct() }).to_string());
    let mut setup = desk.placeguard(&["setup", "--yes"]);
    assert!(super::said(setup.env("CLAUDE_CONFIG_DIR", desk.file("C"))).1);
    let names = ["b", "a", "c"].map(|it| json!({ "serverName": format!("plugin:kit:{it}") }));
    assert_eq!(
        desk.config("C/settings.json")["deniedMcpServers"],
        json!(names)
    );
}

#[test]
fn removal_takes_our_denials_out_from_among_the_users() {
    const TEXT: &str = r#"{
  // Mine.
  "enabledPlugins": { "roblox-studio@market": true },
  "deniedMcpServers": [
    { "serverName": "plugin:roblox-studio:windows" }, // never on this Mac
    { "serverName": "mail" }
  ]
}
"#;
    for save in SAVINGS {
        let desk = with_plugin();
        desk.put(SETTINGS, save(TEXT));
        desk.set_up();
        let names = |desk: &Desk| desk.config(SETTINGS)["deniedMcpServers"].take();
        assert_eq!(names(&desk)[2], denied()[0]);
        assert_eq!(names(&desk).as_array().unwrap().len(), 3);
        let edit = |text: String| text.replace("Mine.", "All mine.").replace("mail", "chat");
        desk.put(SETTINGS, edit(desk.text(SETTINGS)));
        desk.remove();
        assert_eq!(desk.text(SETTINGS), edit(save(TEXT)));
    }

    for later in [None, Some(json!({ "serverName": "mail" }))] {
        let desk = with_plugin();
        desk.set_up();
        rewrite(&desk, SETTINGS, |settings| {
            settings["model"] = "small".into();
            let list = settings["deniedMcpServers"].as_array_mut().unwrap();
            list.splice(1..1, later.clone());
        });
        desk.remove();
        let mut wanted = json!({ "enabledPlugins": { ID: true }, "model": "small" });
        if let Some(item) = later {
            wanted["deniedMcpServers"] = json!([item]);
        }
        assert_eq!(desk.config(SETTINGS), wanted);
    }
}

#[test]
fn settings_that_cannot_take_the_denial_are_left_and_the_plugin_stays_named() {
    let cases = [
        (
            r#"{ "deniedMcpServers": "mail" }"#,
            "`deniedMcpServers` is not a list",
        ),
        ("{\n  oops", "settings.json, line 2"),
    ];
    for (text, cause) in cases {
        let desk = with_plugin();
        desk.put(SETTINGS, text);
        let said = desk.refuses(&["setup", "--yes"], FOUND);
        assert_eq!(said.matches(cause).count(), 1, "{said}");
        assert_eq!(desk.text(SETTINGS), text);
    }
    let desk = Desk::new();
    desk.put(INSTALLED, "{");
    lines_hold(
        &desk.not_covered(),
        &[&[
            "way around placeguard that it cannot see",
            "installed_plugins.json",
        ]],
    );
}

#[test]
fn another_clients_gap_is_said_and_is_no_failure() {
    let desk = with_plugin();
    let said = desk.does(&["setup", "--yes", "--client", "cursor"]);
    assert!(said.contains(FOUND), "{said}");
    assert!(desk.config(SETTINGS).get("deniedMcpServers").is_none());
}

#[test]
fn coworks_plugin_is_named_with_the_only_fix_there_is() {
    let desk = Desk::new();
    let sessions = "Library/Application Support/Claude/local-agent-mode-sessions";
    put_plugin(&desk, &format!("{sessions}/a/b/rpm/plugin_1"));
    let said = desk.set_up();
    assert!(said.contains("Not covered: Claude Desktop's plugin `roblox-studio`"));
    lines_hold(&desk.bypasses("warning"), &[&["Customize > Plugins."]]);
}

#[test]
fn a_gemini_extension_is_excluded_and_our_entry_is_not() {
    let (desk, file) = (Desk::new(), ".gemini/settings.json");
    let manifest = json!({ "name": "kit", "mcpServers": { "Roblox_Studio": direct() } });
    desk.put(
        ".gemini/extensions/kit/gemini-extension.json",
        manifest.to_string(),
    );
    desk.put(file, "{\n  \"theme\": \"dark\"\n}\n");
    desk.set_up();
    assert_eq!(
        desk.config(file)["mcp"],
        json!({ "excluded": ["Roblox_Studio"] })
    );
    assert_eq!(
        desk.servers(file)["Roblox_Studio_gated"]["command"],
        PROGRAM
    );
    desk.put(file, desk.text(file).replace("dark", "light"));
    desk.remove();
    assert_eq!(desk.text(file), "{\n  \"theme\": \"light\"\n}\n");

    // The user's own entry takes the place of the extension's, and is wrapped.
    desk.put_servers(file, json!({ "Roblox_Studio": direct() }));
    desk.set_up();
    assert!(desk.config(file).get("mcp").is_none());
}

#[test]
fn status_says_what_is_not_covered_and_still_succeeds() {
    let desk = with_plugin();
    let status = || serde_json::from_str::<Value>(&desk.does(&["status", "--json"])).unwrap();
    let said = desk.does(&["status"]);
    assert!(said.contains(&format!("\nNot covered: {FOUND}\n  Uninstall")));
    let before = status();
    assert_eq!(before["not_covered"][0]["finding"], FOUND);
    assert!(before["controller"].is_null());
    desk.set_up();
    assert_eq!(status()["not_covered"], json!([]));

    let entry = json!({ "a\nMode: Edit": direct() });
    desk.put_servers("game/.mcp.json", entry);
    let said = desk.does(&["status"]);
    assert!(said.contains("Mode: Edit") && !said.contains("\nMode: Edit"));
}
