use insta::assert_snapshot;
use placeguard::model::BridgeKind::{Chrrxs, Generic};
use placeguard::policy::{Catalogue, Policy};
use serde_json::{Value, json};

use crate::policy::{catalogues, verdict};
use crate::support::sandbox::Sandbox;

/// A home whose chrrxs bridge has gained a tool, an argument and two enum values.
fn after_an_update() -> Sandbox {
    let [mut chrrxs, ..] = catalogues();
    let tool = |name, properties: Value| json!({ "name": name, "inputSchema": { "properties": properties } });
    chrrxs
        .tools
        .retain(|tool| tool["name"] != "selection" && tool["name"] != "execute_luau");
    chrrxs.tools.extend([
        tool(
            "selection",
            json!({ "action": { "enum": ["get", "count", "delete"] } }),
        ),
        tool(
            "execute_luau",
            json!({ "timeout": { "description": "Seconds\nto \u{1b}wait." } }),
        ),
        json!({
            "name": "bake",
            "description": "Bakes the lighting.",
            "annotations": { "readOnlyHint": true },
            "inputSchema": { "properties": {
                "quality": { "anyOf": [{ "const": "low" }, { "const": "high" }] },
                "lights": { "items": { "properties": { "path": {} } } },
            } },
        }),
    ]);
    let sandbox = Sandbox::new();
    chrrxs.save(&sandbox.home).unwrap();
    sandbox
}

fn check(sandbox: &Sandbox) -> String {
    let (built_in, _) = Policy::load(&Sandbox::new().home).unwrap().counts();
    sandbox
        .run(&["policy", "check"])
        .replace(&format!(" {built_in} built in"), " N built in")
}

#[test]
fn check_lists_what_is_new_and_what_looks_misspelt() {
    let sandbox = after_an_update();
    sandbox.write(
        "rules.toml",
        "\u{feff}\r\n[[rule]]\r\ntool = 'upload_aset'\r\ndecision = 'deny'\r\nreason = 'No.'\r\n",
    );
    assert_snapshot!(check(&sandbox), @r"
    The config and the rules are valid: N built in, 1 in HOME/rules.toml.
    warning: rules.toml, line 2: no known bridge has a tool `upload_aset`.

    BRIDGE  NEW       NAME                     THE BRIDGE SAYS
    chrrxs  value     selection.action=count
    chrrxs  value     selection.action=delete
    chrrxs  argument  execute_luau.timeout     Seconds to \u{1b}wait.
    chrrxs  tool      bake                     Bakes the lighting.
    To classify these, run `placeguard policy accept`.
    ");
    let report = sandbox.json(&["policy", "--json"]).remove(0);
    assert_eq!(
        (&report["user_rules"], &report["new"][3]["tool"]),
        (&json!(1), &json!("bake"))
    );
}

#[test]
fn check_fails_on_a_broken_file_and_names_the_line() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.toml", "\n\n[[rule]]\ntool = 'a'\nreason = 'No.'\n");
    assert_snapshot!(check(&sandbox), @r"
    error: HOME/rules.toml, line 3: a rule needs a `class` or a `decision`
    [exit 1]
    ");
    sandbox.write("config.toml", "\nnotify = maybe\n");
    assert!(check(&sandbox).starts_with("error: HOME/config.toml, line 2: "));
}

#[test]
fn explain_gives_the_rule_and_both_decisions() {
    let sandbox = Sandbox::new();
    let explain = |tool, arguments| sandbox.run(&["policy", "explain", tool, arguments]);
    assert_snapshot!(explain("set_properties", r#"{"instancePath":"game.Workspace.Door","properties":{"Anchored":true}}"#), @r"
    Tool       set_properties (chrrxs)
    Class      write, place
    Rule       chrrxs.set_properties
    Reason     Sets properties.
    Safe mode  deny
    Edit mode  allow
    Records    Anchored of game.Workspace.Door
    ");
    assert_snapshot!(explain("execute_luau", r#"{"code":"return 1","datamodel_type":"Edit"}"#), @r"
    Tool       execute_luau (official)
    Class      luau
    Rule       official.execute_luau
    Reason     Runs Luau in the place.
    Safe mode  allow, guarded: read-only
    Edit mode  allow, guarded: recorded
    ");
    assert_snapshot!(explain("bake", "{}"), @r"
    Tool       bake (generic)
    Class      unknown
    Rule       unknown
    Reason     placeguard has no rule for the tool `bake`.
    Safe mode  deny
    Edit mode  ask
    ");
    assert_snapshot!(explain("selection", "{action:get}"), @r#"
    error: The arguments are not a JSON object: key must be a string at line 1 column 2
    Write them like '{"action": "get"}'.
    [exit 1]
    "#);
    assert_snapshot!(sandbox.run(&["policy", "explain", "store_image", r#"{"filePath":"a.png"}"#, "--json"]), @r#"{"bridge":"official","tool":"store_image","class":"write","scope":"external","rule":"official.store_image","reason":"Reads a local file.","floor":"allow","recording":null,"luau":null,"files":["a.png"],"safe":"deny","edit":"ask"}"#);
}

#[test]
fn accept_needs_a_person_unless_it_only_denies() {
    let sandbox = after_an_update();
    assert_snapshot!(sandbox.run(&["policy", "accept", "bake", "--as", "read", "--yes"]), @r"
    BRIDGE  NEW   NAME  THE BRIDGE SAYS
    chrrxs  tool  bake  Bakes the lighting.
    error: Classifying a tool is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    ");
    assert_eq!(sandbox.json(&["policy", "accept", "--json"]).len(), 4);
    assert!(!sandbox.home.file("rules.toml").exists());

    sandbox.run(&["policy", "accept", "--as", "deny", "--yes"]);
    let policy = Policy::load(&sandbox.home).unwrap();
    assert_eq!(verdict(&policy, Chrrxs, "bake {}"), "unknown deny deny");
    assert_eq!(
        verdict(&policy, Chrrxs, r#"execute_luau {"code":"","timeout":1}"#),
        "luau deny deny"
    );
    assert_eq!(
        verdict(&policy, Chrrxs, r#"execute_luau {"code":""}"#),
        "luau allow allow"
    );
    assert!(
        sandbox
            .run(&["policy", "accept"])
            .starts_with("Nothing is new")
    );
}

#[test]
fn accept_appends_rules_keeps_comments_and_is_journalled() {
    let sandbox = after_an_update();
    sandbox.write("config.toml", "require_terminal = false");
    sandbox.write("rules.toml", "# Keep me.");
    let accept = |names: &[&str], class| {
        sandbox.run(&[&["policy", "accept", "--yes", "--as", class], names].concat())
    };
    assert_snapshot!(accept(&["selection.action=count", "execute_luau.timeout"], "read"), @r"
    BRIDGE  NEW       NAME                    THE BRIDGE SAYS
    chrrxs  value     selection.action=count
    chrrxs  argument  execute_luau.timeout    Seconds to \u{1b}wait.
    Added 2 rules to HOME/rules.toml.
    ");
    accept(&["selection.action=delete"], "place");
    accept(&["bake"], "session");
    assert!(
        accept(&["export_rbxm"], "read")
            .starts_with("error: `export_rbxm` is not one of the new tools, arguments or values.")
    );

    assert_snapshot!(std::fs::read_to_string(sandbox.home.file("rules.toml")).unwrap(), @r#"
    # Keep me.

    [[rule]]
    bridge = "chrrxs"
    tool = "selection"
    when = { action = "count" }
    class = "read"
    reason = "Classified by the user."
    values = { action = ["count"] }

    [[rule]]
    bridge = "chrrxs"
    tool = "execute_luau"
    when = { timeout = { present = true } }
    class = "read"
    reason = "Classified by the user."
    arguments = ["timeout"]

    [[rule]]
    bridge = "chrrxs"
    tool = "selection"
    when = { action = "delete" }
    class = "write"
    scope = "place"
    reason = "Classified by the user."
    values = { action = ["delete"] }

    [[rule]]
    bridge = "chrrxs"
    tool = "bake"
    class = "write"
    scope = "session"
    reason = "Classified by the user."
    arguments = ["lights", "lights.path"]
    values = { quality = ["low", "high"] }
    "#);
    assert_snapshot!(sandbox.run(&["audit"]), @r"
    ID  WHEN      CLIENT  TOOL           OUTCOME  UNDO  CHANGE
    3   14:05:00  cli     policy accept  done     none  Classified bake as session.
    2   14:05:00  cli     policy accept  done     none  Classified selection.action=delete as place.
    1   14:05:00  cli     policy accept  done     none  Classified selection.action=count as read, execute_luau.timeout as read.
    ");
    let policy = Policy::load(&sandbox.home).unwrap();
    for (call, expected) in [
        (r#"selection {"action":"count"}"#, "read allow allow"),
        (r#"selection {"action":"delete"}"#, "write/place deny ask"),
        (
            r#"execute_luau {"code":"","timeout":1}"#,
            "luau allow allow",
        ),
        (
            r#"bake {"quality":"low","lights":[{"path":"a"}]}"#,
            "write/session deny allow",
        ),
        (r#"bake {"quality":"ultra"}"#, "unknown deny ask"),
    ] {
        assert_eq!(verdict(&policy, Chrrxs, call), expected, "{call}");
    }
}

#[test]
fn a_bridges_names_stay_text_in_the_rule_file() {
    let sandbox = Sandbox::new();
    let name = "a\"\n[[rule]]\ntool='export_rbxm'#";
    let catalogue = Catalogue {
        key: "../../other".to_owned(),
        kind: Generic,
        tools: vec![
            json!({ "name": name, "inputSchema": { "properties": { "x\"]\n": {} } } }),
            json!({ "name": "*" }),
        ],
        greeting: Value::Null,
    };
    catalogue.save(&sandbox.home).unwrap();
    assert_eq!(
        Catalogue::load(&sandbox.home, "../../other").unwrap(),
        Some(catalogue)
    );
    sandbox.write("config.toml", "require_terminal = false\r\n");
    sandbox.write("rules.toml", "# From Windows.\r\n");
    sandbox.run(&["policy", "accept", "--as", "read", "--yes"]);

    let policy = Policy::load(&sandbox.home).unwrap();
    assert_eq!(policy.counts().1, 1);
    assert_eq!(
        verdict(&policy, Generic, &format!(r#"{name} {{"x\"]\n":1}}"#)),
        "read allow allow"
    );
    assert_eq!(
        verdict(&policy, Generic, "export_rbxm {}"),
        "unknown deny ask"
    );
}

#[test]
fn accept_keeps_the_line_endings_of_the_file() {
    let sandbox = after_an_update();
    sandbox.write("rules.toml", "\u{feff}# Keep me.\r\n# And me.");
    sandbox.run(&["policy", "accept", "--as", "deny", "--yes"]);
    let saved = std::fs::read_to_string(sandbox.home.file("rules.toml")).unwrap();
    assert!(
        saved.starts_with("\u{feff}# Keep me.\r\n# And me.\r\n\r\n[["),
        "{saved:?}"
    );
    assert!(
        !saved.replace("\r\n", "").contains(['\r', '\n']),
        "{saved:?}"
    );
}
