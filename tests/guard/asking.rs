//! What waits for a person, in the place and in a playtest, and what an approval covers.

use placeguard::headless::{DataModel, Options};
use placeguard::model::Grant;
use placeguard::studio::runtime::*;

use super::editing::returned;
use super::rig::{Request, Rig, Rights, assert_same, operation};

#[track_caller]
pub fn need(ran: Ran) -> Need {
    match ran.ending {
        Ending::Needs(need) => need,
        other => panic!("{other:?}"),
    }
}

fn granted(rig: &Rig, code: &str, grants: &[Grant]) -> Ran {
    rig.send(Request {
        grants,
        ..Rig::request(code, Rights::Edit, &operation())
    })
}

#[test]
fn an_external_call_waits_and_its_grant_covers_those_arguments_once() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let set = |key: &str| {
        format!(
            "game:GetService('DataStoreService'):GetDataStore('Saves'):SetAsync('{key}', {{ 1 }})\n"
        )
    };
    let code = format!("workspace.Coins:Destroy()\n{}", set("a"));
    let asked = need(rig.run(&code, Rights::Edit));
    assert_eq!(
        (asked.what.as_str(), asked.line),
        ("calls Saves:SetAsync(\"a\", {[1] = 1})", Some(2))
    );
    let grants = [asked.grant];
    need(granted(&rig, &set("b"), &grants));
    assert!(matches!(
        rig.run(&set("a"), Rights::ReadOnly).ending,
        Ending::Refused { .. }
    ));
    assert_eq!(rig.person("return #Headless.effects()"), "0");
    assert_same(&before, &rig.dump(), "before the approval");

    let twice = granted(&rig, &set("a").repeat(2), &grants);
    assert_eq!(
        (
            rig.person("return #Headless.effects()").as_str(),
            twice.receipt.gaps.len()
        ),
        ("1", 1)
    );
    assert_eq!(need(twice).line, Some(2));
}

#[test]
fn what_is_no_plain_edit_waits_for_a_person() {
    let rig = Rig::scene(Options::default());
    rig.person("local s = Instance.new('Script', workspace) s.Name = 'Tool' s.RunContext = Enum.RunContext.Plugin");
    rig.person("local made = Instance.new('ProceduralModel', workspace) made.Name = 'Made' made.Generator = Instance.new('ModuleScript', made)");
    rig.person("Instance.new('Folder', game:GetService('CoreGui')).Name = 'Theirs'");
    let before = rig.dump();
    for code in [
        "Instance.new('Script').RunContext = Enum.RunContext.Plugin",
        "Instance.new('Script').runContext = 3",
        "workspace.Tool.Source = 'print(1)'",
        "workspace.Tool:Clone().Parent = workspace.Map",
        "workspace.Map.Sandboxed = true",
        "Instance.new('ScreenGui', game:GetService('CoreGui'))",
        "workspace.Map.Parent = game:GetService('CoreGui')",
        "game:GetService('CoreGui'):SetAttribute('A', 1)",
        "workspace.Map.Name = 'Map' game.CoreGui:GetChildren()[1].Name = 'Mine'",
        "for _, it in game:GetDescendants() do if it.Name == 'Theirs' or it.Name == 'Map' then it.Name = 'Mine' end end",
        "settings().Physics.AllowSleep = false",
        "game:GetService('HttpService').HttpEnabled = true",
        "game:GetService('ChangeHistoryService'):Undo()",
        "game:GetService('InsertService'):LoadAsset(1)",
        "require(1)",
        "workspace.Terrain:FillBall(Vector3.new(0, 9000, 0), 9, Enum.Material.Rock) workspace.Terrain:Clear()",
        "workspace.Made.Generator.Source = 'return 1'",
        "workspace.Made:Clone().Parent = workspace",
        "workspace.CurrentCamera = Instance.new('Camera', workspace)",
        "workspace.Terrain:FillBall(Vector3.zero, 9000, Enum.Material.Rock)",
        "game:BindToClose(print)",
    ] {
        let ran = rig.run(&format!("pcall(function() {code} end)"), Rights::Edit);
        assert!(
            matches!(ran.ending, Ending::Needs(_)),
            "{code}: {:?}",
            ran.ending
        );
        assert_same(&before, &rig.dump(), code);
    }
}

#[test]
fn an_approval_of_one_property_of_a_new_instance_covers_no_other_question() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let (sandbox, plugin, link) = (
        "s.Sandboxed = true",
        "s.RunContext = Enum.RunContext.Plugin",
        "s.LinkedSource = 'rbxassetid://1'",
    );
    let program = |steps: &[&str]| {
        let steps = steps.join("\n");
        format!("local s = Instance.new('Script') {steps}\ns.Source = '' s.Parent = workspace")
    };
    for steps in [[sandbox, plugin], [sandbox, link], [plugin, link]] {
        let code = program(&steps);
        let first = need(rig.run(&code, Rights::Edit));
        let second = need(granted(&rig, &code, &[first.grant]));
        assert_eq!((first.line, second.line), (Some(1), Some(2)), "{code}");
        assert_same(&before, &rig.dump(), &code);
    }

    // Its text and its parent are part of the one question.
    let code = program(&[plugin]);
    let asked = need(rig.run(&code, Rights::Edit));
    granted(&rig, &code, &[asked.grant]);
    assert_eq!(
        rig.person("return workspace.Script.RunContext.Name"),
        "Plugin"
    );
}

#[test]
fn a_store_cannot_take_the_name_of_one_that_is_approved() {
    let rig = Rig::scene(Options::default());
    let standing = [Grant::Timed {
        id: 1,
        covers: r#"DataStore:SetAsync on "Test""#.to_owned(),
    }];
    let open = |name: &str| {
        let code = format!("_G.store = game:GetService('DataStoreService'):GetDataStore('{name}')");
        rig.run(&code, Rights::Edit);
    };
    let save = "_G.store:SetAsync('k', 1)";
    open("Live");
    for rename in ["_G.store.Name = 'Test'", "_G.store.name = 'Test'"] {
        let code = format!("workspace.Map.Name = 'Map' {rename} {save}");
        assert!(need(granted(&rig, &code, &standing)).what.contains("Name"));
    }
    assert_eq!(rig.person("return #Headless.effects()"), "0");
    open("Test");
    granted(&rig, save, &standing);
    assert_eq!(rig.person("return #Headless.effects()"), "1");
}

#[test]
fn in_a_playtest_require_gives_the_live_module_and_only_in_edit_mode() {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    rig.game_script("local tuning = require(game.ReplicatedStorage.Tuning) tuning.speed = 99 tuning.root = game");
    let code = "local tuning = require(game.ReplicatedStorage.Tuning) table.insert(tuning.names, 'c') tuning.speed += 1
        local keys = 0 for _ in pairs(tuning) do keys += 1 end for _ in tuning do keys += 1 end
        workspace.Coins:Destroy() return `{tuning.speed} {#tuning.names} {keys} {type(tuning)} {tuning.root == game}`";
    assert!(matches!(
        rig.run(code, Rights::ReadOnly).ending,
        Ending::Refused { .. }
    ));
    let ran = rig.run(code, Rights::Edit);
    assert_eq!(
        (ran.ending, ran.temporary, ran.receipt.changes),
        (returned("100 3 6 table true"), true, vec![])
    );
    rig.game_script(
        "workspace:SetAttribute('Price', require(game.ReplicatedStorage.Shop).price(1))",
    );
    assert_eq!(rig.person("return workspace:GetAttribute('Price')"), "100");

    let outside = "require(game.ReplicatedStorage.Tuning).root:GetService('DataStoreService'):GetDataStore('A'):SetAsync('a', 1)";
    need(rig.run(outside, Rights::Edit));
    need(rig.run(
        "local m = Instance.new('ModuleScript') m.Source = 'return 1' require(m)",
        Rights::Edit,
    ));
    need(rig.run(
        "local m = game.ReplicatedStorage.Vandal m.Source = 'return 1' require(m)",
        Rights::Edit,
    ));
    assert_eq!(rig.person("return #Headless.effects()"), "0");
}

#[test]
fn in_a_playtest_no_new_script_text_comes_in_unasked() {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    let source = "return game.ServerScriptService.Spawner.Source";
    let before = rig.person(source);
    let write = "game.ServerScriptService.Spawner.Source = 'print(1)'";
    for code in [
        write,
        "Instance.new('Script').Source = 'print(1)'",
        "Instance.new('ModuleScript').Source = 'return 1'",
        "game:GetService('ScriptEditorService')
            :UpdateSourceAsync(game.ServerScriptService.Spawner, function() return '' end)",
        "game:GetService('SerializationService'):DeserializeInstancesAsync(buffer.create(1))",
    ] {
        let asked = need(rig.run(code, Rights::Edit));
        assert!(asked.why.contains("placeguard cannot check"), "{code}");
        let dry = rig.run(code, Rights::DryRun).ending;
        assert!(matches!(dry, Ending::Refused { .. }), "{code}: {dry:?}");
    }
    assert_eq!(rig.person(source), before);

    let asked = need(rig.run(write, Rights::Edit));
    granted(&rig, write, &[asked.grant]);
    assert_eq!(rig.person(source), "print(1)");
}

#[test]
fn in_a_playtest_nothing_real_comes_bare_from_the_games_code() {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    rig.game_script(
        "local tuning = require(game.ReplicatedStorage.Tuning)
         function tuning.throw() error(game) end
         function tuning.drive(callback) local step = coroutine.wrap(callback) pcall(step) pcall(step, game) end
         function tuning.catch(callback) return select(2, pcall(callback)) end
         tuning.trap = setmetatable({}, { __index = function() error({ game }) end })",
    );
    for take in [
        "root = select(2, pcall(tuning.throw))",
        "root = select(2, pcall(function() return tuning.trap.x end))[1]",
        "tuning.drive(function() root = coroutine.yield() end)",
        "tuning.catch(function() error(setmetatable({}, { __newindex = function(_, _, it) root = it end })) end).x = game",
    ] {
        let code = format!(
            "local tuning, root = require(game.ReplicatedStorage.Tuning), game {take}
             root:GetService('DataStoreService'):GetDataStore('A'):SetAsync('a', 1)"
        );
        let ending = format!("{:?}", rig.run(&code, Rights::Edit).ending);
        assert!(ending.contains("calls A:SetAsync"), "{take}: {ending}");
    }
    assert_eq!(rig.person("return #Headless.effects()"), "0");
}
