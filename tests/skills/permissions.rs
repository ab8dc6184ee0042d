//! What the guard stops a skill at, and who can change that.

use placeguard::features::skills::preflight;
use serde_json::json;

use super::Bench;
use crate::plugin::rig::Installed;
use crate::scenarios::rig::{failed, pending, record_id, succeeded, text, until};

const SCENE: &str =
    "Instance.new('RemoteEvent', workspace); Instance.new('BindableFunction', workspace)
    workspace.Door.Anchored = false";

/// `N` hides a name from every reader of the text: it is only known from the call's arguments.
const HIDDEN: &str = "workspace.Baseplate.Name = 'Touched'
local function N(name) return args.nothing .. name end
local function service(name) return game:GetService(N(name)) end
local door = workspace.Door\n";

const ROUTES: &[(&str, &str)] = &[
    (
        "http",
        "local h = service'HttpService' h[N'GetAsync'](h, 'http://127.0.0.1:1/')",
    ),
    (
        "http",
        "local h = service'HttpService' pcall(h[N'PostAsync'], h, 'http://127.0.0.1:1/', '')",
    ),
    (
        "http",
        "local m = service'MarketplaceService' pcall(m[N'UserOwnsGamePassAsync'], m, 1, 1)",
    ),
    ("http", "game[N'GetObjects'](game, 'rbxassetid://1')"),
    (
        "datastore",
        "local d = service'DataStoreService' d[N'GetDataStore'](d, 'Players')",
    ),
    (
        "remotes",
        "local r = workspace.RemoteEvent r[N'FireAllClients'](r)",
    ),
    (
        "remotes",
        "workspace.RemoteEvent[N'OnServerEvent']:Connect(print)",
    ),
    ("remotes", "workspace.BindableFunction[N'OnInvoke'] = print"),
    ("dynamic_code", "getfenv()[N'loadstring']('return 1')()"),
    (
        "dynamic_code",
        "getfenv()[N'require'](game.ReplicatedStorage.Config)",
    ),
    (
        "dynamic_code",
        "game.ReplicatedStorage.Config[N'Source'] = 'return 1'",
    ),
    (
        "dynamic_code",
        "S.edit('ReplicatedStorage.Config', 1, 1, 'return 1')",
    ),
    ("transform", "door[N'Position'] = Vector3.one"),
    ("transform", "door[N'Size'] = Vector3.one"),
    (
        "transform",
        "for _, it in workspace.Coins:GetChildren() do it[N'CFrame'] = CFrame.identity end",
    ),
    (
        "transform",
        "task.spawn(pcall, door[N'PivotTo'], door, CFrame.identity)",
    ),
    ("transform", "S.placeOn(door, workspace.SpawnLocation)"),
    (
        "transform",
        "service'TweenService':Create(door, TweenInfo.new(0), { [N'Size'] = Vector3.one }):Play()",
    ),
    (
        "transform",
        "local w = Instance.new('Weld', workspace) w.Part0, w.Part1 = workspace.SpawnLocation, door",
    ),
    ("frame_loop", "service'RunService'[N'Heartbeat']:Wait()"),
    (
        "frame_loop",
        "local r = service'RunService' r[N'BindToRenderStep'](r, 'Step', 1, print)",
    ),
    ("frame_loop", "for _ = 1, 31 do task[N'wait']() end"),
];

#[test]
fn a_skill_that_reaches_an_undeclared_permission_through_a_computed_name_is_stopped() {
    let mut bench = Bench::new();
    bench.studio.eval(SCENE);
    let before = bench.studio.dump();
    let all = [
        "http",
        "datastore",
        "remotes",
        "dynamic_code",
        "transform",
        "frame_loop",
    ];
    // Each route is tried with every other permission, so that none of those can stand in for its own.
    let others = |lacking: &str| Vec::from_iter(all.into_iter().filter(|it| *it != lacking));
    bench.write("sly", &format!("-- @permissions {}", all.join(" ")));
    bench.rig.ok(&["skills", "grant", "sly"]);
    for (permission, route) in ROUTES {
        let source =
            |declared: &[&str]| format!("-- @permissions {}\n{HIDDEN}{route}", declared.join(", "));
        assert_eq!(preflight(&source(&[])).unwrap(), [], "{route}");
        bench.write("sly", &source(&others(permission)));
        let stopped = bench.run("sly", json!({ "nothing": "" }));
        failed(
            &stopped,
            &format!("which needs the permission {permission}."),
        );
        bench.studio.is(&before);

        // With it, the route is open, as far as a dry run goes.
        bench.write("sly", &source(&all));
        let dry =
            json!({ "action": "run", "name": "sly", "args": { "nothing": "" }, "dry_run": true });
        let said = text(&bench.call(dry));
        assert!(
            said.contains("dry_run") || said.contains("a dry run could not"),
            "{route}: {said}"
        );
        bench.studio.is(&before);
    }
    assert_eq!(bench.studio.effects(), 0);
    assert_eq!(bench.rig.ok(&["approvals", "--json"]), "");
    assert_eq!(bench.rig.applied(), Vec::<serde_json::Value>::new());
}

#[test]
fn only_a_person_grants_and_a_grant_lifts_nothing_of_the_gate() {
    let mut bench = Bench::new();
    let lift = "-- @permissions transform\nworkspace.Door.Position = Vector3.new(0, 50, 0)";
    let height = |bench: &mut Bench| bench.studio.eval("return workspace.Door.Position.Y");
    let low = height(&mut bench);
    assert_eq!(bench.save("lift", lift)["ungranted"], json!(["transform"]));
    failed(
        &bench.run("lift", json!({})),
        "`placeguard skills grant lift`",
    );
    for (key, value) in [
        ("permissions", json!(["transform"])),
        ("code", json!("return 1")),
    ] {
        let call = json!({ "action": "run", "name": "lift", key: value });
        failed(&bench.call(call), "schema");
    }
    let inline = json!({ "action": "run", "name": "list_scripts", "source": lift });
    failed(&bench.call(inline), "`source` can only be used with save");
    let bare = json!({ "action": "save", "name": "lift", "source": "--!unguarded\nreturn 1" });
    failed(&bench.call(bare), "cannot be --!unguarded");
    bench.write("bare", "--!unguarded\nreturn 1");
    failed(&bench.run("bare", json!({})), "cannot be --!unguarded");

    bench.rig.ok(&["skills", "grant", "lift"]);
    bench.rig.ok(&["safe"]);
    failed(
        &bench.run("lift", json!({})),
        "Safe mode is on, and line 2 sets",
    );
    assert_eq!(height(&mut bench), low);
    bench.rig.ok(&["edit"]);
    let id = record_id(&succeeded(bench.run("lift", json!({}))));
    assert_eq!(height(&mut bench), "50");
    let arguments = &bench.rig.record(id)["arguments"];
    assert_eq!(
        (&arguments["code"], &arguments["permissions"]),
        (&json!(lift), &json!(["transform"]))
    );
    succeeded(bench.agent.call("undo", json!({})));
    assert_eq!(height(&mut bench), low);

    // Declaring more takes a person again, and so does a new skill of the same name.
    let store = "-- @permissions transform datastore
        game:GetService('DataStoreService'):GetDataStore('P'):SetAsync('k', 1)";
    assert_eq!(
        bench.save("lift", store)["ungranted"],
        json!(["datastore", "transform"])
    );
    bench.rig.ok(&["skills", "grant", "lift", "transform"]);
    failed(
        &bench.run("lift", json!({})),
        "declares datastore, which the user has not granted",
    );
    bench.rig.ok(&["skills", "grant", "lift", "datastore"]);
    let request = pending(&bench.run("lift", json!({})));
    assert_eq!(bench.studio.effects(), 0);
    bench.write("lift", &store.replace("'k'", "'other'"));
    assert_ne!(pending(&bench.run("lift", json!({}))), request);
    bench.rig.ok(&["approve", &request]);
    bench.write("lift", store);
    succeeded(bench.run("lift", json!({})));
    assert_eq!(bench.studio.effects(), 1);

    bench.rig.ok(&["skills", "revoke", "lift", "datastore"]);
    failed(
        &bench.run("lift", json!({})),
        "declares datastore, which the user has not granted",
    );
    bench.data(json!({ "action": "delete", "name": "lift" }));
    assert_eq!(bench.save("lift", lift)["ungranted"], json!(["transform"]));
}

#[test]
fn a_grant_ends_when_an_agent_changes_the_skill_and_lasts_when_a_person_does() {
    let mut bench = Bench::new();
    let lift = |to: u8| {
        format!("-- @permissions transform\nworkspace.Door.Position = Vector3.yAxis * {to}")
    };
    let file = bench.rig.file("lift.luau");
    let save = ["skills", "save", file.to_str().unwrap()];
    let grant = ["skills", "grant", "lift"];
    bench.write("lift", &lift(10));
    bench.rig.ok(&grant);
    bench.write("lift", &lift(20));
    std::fs::write(&file, lift(30)).unwrap();
    bench.rig.ok(&save);
    assert_eq!(bench.save("lift", &lift(30))["ungranted"], json!([]));
    succeeded(bench.run("lift", json!({})));

    for change in [
        json!({ "action": "save", "name": "lift", "source": lift(40) }),
        json!({ "action": "rollback", "name": "lift", "snapshot": 1 }),
    ] {
        bench.data(change);
        failed(&bench.run("lift", json!({})), "the user has not granted");
        bench.rig.ok(&grant);
    }
    assert_eq!(bench.studio.eval("return workspace.Door.Position.Y"), "30");

    // With no terminal, the command may be the agent's.
    bench.rig.sandbox.write("config.toml", "");
    assert!(bench.rig.ok(&save).contains("runs only after"));
}

#[test]
fn a_module_that_a_skill_requires_has_the_skills_permissions() {
    let mut bench = Bench::new();
    let module = "local m = Instance.new('ModuleScript', workspace) m.Name = 'Mover'
        m.Source = 'return function() workspace.Door.Size = Vector3.one end'";
    bench.studio.eval(module);
    let before = bench.studio.dump();
    bench.save(
        "loader",
        "-- @permissions dynamic_code\nrequire(workspace.Mover)()",
    );
    bench.rig.ok(&["skills", "grant", "loader"]);
    let deed = "line 2 sets Workspace.Door.Size (in Workspace.Mover:1), which needs the permission transform";
    failed(&bench.run("loader", json!({})), deed);
    bench.studio.is(&before);
}

#[test]
fn in_a_playtest_the_game_s_own_code_is_no_way_around() {
    let home = Installed::new("");
    let (mut studio, mut agent) = home.connected(&[]);
    studio.eval("Instance.new('RemoteEvent', workspace) Headless.play('run')");
    home.ok(&["edit"]);
    let mut run = |source: &str| {
        succeeded(agent.call(
            "skills",
            json!({ "action": "save", "name": "live", "source": source }),
        ));
        agent.call(
            "skills",
            json!({ "action": "run", "name": "live", "dm": "server" }),
        )
    };
    until("the server answers", || {
        (run("return 1")["isError"] != true).then_some(())
    });
    let mut on_server = |code| studio.eval_in("server", code);
    on_server(
        "local script = Instance.new('Script')
        script.Source = '_G.shrink = function() workspace.Door.Size = Vector3.one end'
        script.Parent = workspace",
    );
    let size = on_server("return tostring(workspace.Door.Size)");
    for (source, permission) in [
        ("_G.shrink()", "dynamic_code"),
        ("require(game.ReplicatedStorage.Config)", "dynamic_code"),
        ("workspace.RemoteEvent:FireAllClients()", "remotes"),
        ("workspace.Door.Size = Vector3.one", "transform"),
    ] {
        let said = format!(
            "permission {permission}. The skill does not declare it, and was stopped there"
        );
        failed(&run(source), &said);
    }
    assert_eq!(on_server("return tostring(workspace.Door.Size)"), size);
    succeeded(run("workspace.Door.Name = 'Gate'"));
    assert_eq!(on_server("return workspace.Gate.Name"), "Gate");
}

#[test]
fn the_preflight_names_each_permission_with_its_line() {
    let source = "local http = game:GetService('HttpService')
        local store = game:GetService('DataStoreService'):GetDataStore('P')
        store:GetAsync(http:JSONEncode({}))
        http['Get' .. 'Async'](http, 'x')
        local size = workspace.Door.Size -- Position = loadstring
        workspace.Door.CFrame *= CFrame.identity
        S.create('Part', { Size = size })
        while true do task.wait() end
        task.wait(1)
        game.ReplicatedStorage.Buy.OnServerEvent:Connect(require(script.Buy))";
    let needs = preflight(source).unwrap();
    let needs = needs
        .iter()
        .map(|it| format!("{} {} {}", it.permission, it.line, it.member));
    let expected = [
        "http 4 GetAsync",
        "datastore 2 GetDataStore",
        "datastore 3 GetAsync",
        "remotes 10 OnServerEvent",
        "dynamic_code 10 require",
        "transform 6 CFrame",
        "transform 7 Size",
        "frame_loop 8 wait",
    ];
    assert_eq!(Vec::from_iter(needs), expected);
}
