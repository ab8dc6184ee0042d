//! Rojo's projects and Script Sync's folders, taken as they are.

use serde_json::Value;

use super::Project;

const PROJECT: &str = r#"{
  "name": "game",
  "globIgnorePaths": ["**/*.spec.luau"],
  "syncRules": [{ "pattern": "*.boot", "use": "serverScript" }],
  "tree": {
    "$className": "DataModel",
    "HttpService": { "$properties": { "HttpEnabled": true } },
    "Lighting": { "$properties": { "Brightness": 3, "Ambient": [0, 0, 1], "Nonsense": 1 } },
    "ServerScriptService": {
      "Server": { "$path": "src/server", "Licence": { "$path": "LICENCE.luau" } }
    },
    "ReplicatedStorage": {
      "Packages": { "$path": "Packages" },
      "Dev": { "$path": { "optional": "DevPackages" } },
      "Bought": { "$className": "RemoteEvent", "$attributes": { "Rate": 2 } }
    },
    "StarterGui": { "$path": "src/gui" }
  }
}"#;

const FILES: [(&str, &str); 14] = [
    ("LICENCE.luau", "-- MIT"),
    ("src/server/Clear.server.luau", "print('clear')"),
    (
        "src/server/Clear.meta.json",
        r#"{ "properties": { "Disabled": true, "Tags": ["Admin"] } }"#,
    ),
    ("src/server/Clear.spec.luau", "return 'ignored'"),
    ("src/server/Start.boot", "print('boot')"),
    ("src/server/Odd.local.luau", "return 'a module, to Rojo'"),
    ("src/server/Cart.rbxmx", "<roblox/>"),
    ("src/server/README.md", "Words"),
    (
        "src/gui/Hud/init.meta.json",
        r#"{ "className": "ScreenGui", "properties": { "ResetOnSpawn": false } }"#,
    ),
    ("src/gui/Hud/Bar.client.luau", "print('bar')"),
    (
        "Packages/signal/default.project.json",
        r#"{ "name": "Signal", "emitLegacyScripts": false, "tree": { "$path": "lib" } }"#,
    ),
    ("Packages/signal/lib/init.luau", "return 'signal'"),
    ("Packages/signal/lib/Pump.client.luau", "print('pump')"),
    (
        "Packages/signal/test/Not.luau",
        "return 'outside its project'",
    ),
];

const EXPECTED: &str = "\
ReplicatedStorage.Bought RemoteEvent Rate=2
ReplicatedStorage.Config ModuleScript
ReplicatedStorage.Packages Folder
ReplicatedStorage.Packages.Signal ModuleScript
ReplicatedStorage.Packages.Signal.Pump Script Client
ServerScriptService.CoinService Script Legacy
ServerScriptService.Server Folder
ServerScriptService.Server.Clear Script Legacy off #Admin
ServerScriptService.Server.Licence ModuleScript
ServerScriptService.Server.Odd.local ModuleScript
ServerScriptService.Server.Start Script Legacy
StarterGui.Hud ScreenGui
StarterGui.Hud.Bar LocalScript";

fn rojo(saved: impl Fn(&str) -> String) -> Project {
    let project = Project::new();
    project.rig.ok(&["edit"]);
    for (name, text) in FILES.into_iter().chain([("default.project.json", PROJECT)]) {
        let is_json = name.ends_with(".json");
        project.write(
            name,
            if is_json {
                saved(text)
            } else {
                text.to_owned()
            },
        );
    }
    project
}

#[test]
fn a_project_syncs_as_it_is_and_a_pull_then_changes_no_file() {
    let mut project = rojo(str::to_owned);
    let before = project.studio.dump();
    let printed = project.ok(&[]);
    assert_eq!(project.tree(), EXPECTED);
    let values = "return `{game.StarterGui.Hud.ResetOnSpawn} {game.Lighting.Brightness} {game.Lighting.Ambient}`";
    assert_eq!(project.studio.eval(values), "false 3 0, 0, 1");
    let ignored = Vec::from_iter(printed.lines().filter(|line| line.starts_with("ignored ")));
    assert_eq!(ignored.len(), 4, "{printed}");
    for name in ["Cart.rbxmx", "README.md", "HttpService", "Nonsense"] {
        assert!(ignored.iter().any(|line| line.contains(name)), "{printed}");
    }
    assert_eq!(project.ok(&[]), "Nothing to copy.\n");

    // As Rojo would have built them: one from a model, and one from a file that it ignores.
    project.studio.eval(
        "local server = game.ServerScriptService.Server
        local cart = Instance.new('Model', server) cart.Name = 'Cart' Instance.new('Script', cart)
        Instance.new('ModuleScript', server).Name = 'New'",
    );
    assert_eq!(project.ok(&["--pull"]), "pulled src/server/New.luau\n");
    project.studio.eval(
        "local server = game.ServerScriptService.Server server.Cart:Destroy() server.New:Destroy()",
    );
    project.rig.ok(&["undo", "--client", "sync", "--yes"]);
    project.studio.is(&before);
}

#[test]
fn json_as_people_save_it_gives_the_same_place() {
    let mut project = rojo(|json| {
        let open = json.strip_suffix('}').unwrap().trim_end();
        format!("\u{feff}// Ours\n{open}, /* the end */\n}}\n").replace('\n', "\r\n")
    });
    project.ok(&[]);
    assert_eq!(project.tree(), EXPECTED);
}

#[test]
fn what_cannot_be_read_is_named_and_neither_arrives_nor_is_removed() {
    let mut project = rojo(str::to_owned);
    project.write(
        "src/server/Clear.meta.json",
        r#"{ "properties": { "Disabled": tru } }"#,
    );
    project.fails(&[], &["skipped src/server/Clear.meta.json: ", "line 1"]);
    project.write(
        "src/server/Clear.meta.json",
        r#"{ "properties": { "Disabled": "yes" } }"#,
    );
    project.fails(&[], &["Clear.server.luau: Disabled cannot be set"]);
    let tree = project.tree();
    assert!(!tree.contains("Clear"), "{tree}");

    std::fs::rename(project.file("src/server"), project.file("moved")).unwrap();
    project.write(
        "Packages/signal/default.project.json",
        r#"{ "tree": { "$path": "." } }"#,
    );
    project.write(
        "Packages/out.project.json",
        r#"{ "tree": { "$path": "../.." } }"#,
    );
    project.fails(
        &[],
        &[
            "src/server: the project file lists it",
            "includes itself",
            "../.. is outside",
        ],
    );
    project.write(
        "default.project.json",
        "{ \"tree\": { \"$path\": \"src\" } }",
    );
    project.fails(
        &[],
        &["default.project.json cannot be used: it describes a model"],
    );
    project.write("default.project.json", b"\xff\xfe{\0");
    project.fails(
        &[],
        &["default.project.json cannot be used: it is not UTF-8"],
    );
    assert_eq!(project.tree(), tree);
}

#[test]
fn a_value_is_set_when_its_file_changes_and_is_otherwise_the_persons() {
    let mut project = rojo(str::to_owned);
    project.ok(&[]);
    let clear = "game.ServerScriptService.Server.Clear";
    project.studio.eval(&format!("{clear}.Enabled = true"));
    project.write("src/server/Clear.server.luau", "print('later')");
    project.ok(&[]);
    assert!(project.tree().contains("Clear Script Legacy #Admin\n"));
    project.studio.eval(&format!("{clear}.Enabled = false"));
    project.write(
        "src/server/Clear.meta.json",
        r#"{ "attributes": { "At": { "Vector3": [1, 2, 3] } } }"#,
    );
    let line: Value = project.ok(&["--json"]).parse().unwrap();
    assert_eq!(line["event"], "pushed");
    assert_eq!(line["subject"], "src/server/Clear.server.luau");
    assert_eq!(line["record"], project.rig.applied()[0]["id"]);
    assert!(project.tree().contains("Clear Script Legacy At=1, 2, 3\n"));
}

#[test]
fn script_syncs_suffixes_mean_what_they_do_there() {
    let mut project = Project::configured("approval_wait = '0s'");
    project.ok(&["--pull"]);
    project.rig.ok(&["edit"]);
    for suffix in ["local", "legacy", "server", "client"] {
        project.write(
            &format!("StarterGui/{}.{suffix}.luau", suffix.to_uppercase()),
            "return",
        );
    }
    project.ok(&[]);
    let made = "\
StarterGui.CLIENT Script Client
StarterGui.LEGACY Script Legacy
StarterGui.LOCAL LocalScript
StarterGui.SERVER Script Server";
    let tree = project.tree();
    assert!(
        tree.ends_with(made) && tree.contains("CoinService Script Legacy"),
        "{tree}"
    );
    project
        .studio
        .eval("Instance.new('LocalScript', game.StarterGui)");
    assert_eq!(
        project.ok(&["--pull"]),
        "pulled StarterGui/LocalScript.local.luau\n"
    );
    project.write("StarterGui/Tool.plugin.luau", "return");
    project.fails(&[], &["RunContext Plugin", "Run `placeguard approve "]);
}

#[test]
fn respelling_disabled_and_losing_an_optional_folder_change_nothing() {
    let mut project = rojo(str::to_owned);
    project.write("DevPackages/Tool.luau", "return 1");
    project.ok(&[]);
    let tree = project.tree();
    let meta = r#"{ "properties": { "Enabled": false, "Tags": ["Admin"] } }"#;
    project.write("src/server/Clear.meta.json", meta);
    std::fs::remove_dir_all(project.file("DevPackages")).unwrap();
    project.ok(&[]);
    assert_eq!(project.tree(), tree);
}
