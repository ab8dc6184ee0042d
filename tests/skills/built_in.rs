//! The eight skills of `plugin/skills`.

use placeguard::features::skills::Store;
use placeguard::headless::{Options, Studio};
use serde_json::{Value, json};

use super::Bench;
use crate::assets::models::{file, inside};
use crate::scenarios::rig::{failed, pending, repository, succeeded, text};
use crate::support::sandbox::Sandbox;

#[test]
fn each_compiles_and_declares_what_it_needs() {
    let sandbox = Sandbox::new();
    let store = Store::of(&sandbox.home);
    let listed = store.list().unwrap();
    let files = std::fs::read_dir(repository("plugin/skills")).unwrap();
    assert_eq!((listed.len(), files.count()), (8, 8));
    for summary in listed {
        let details = store.details(&summary.name.parse().unwrap(), None).unwrap();
        assert_eq!(details.summary.problem, None);
        assert!(details.undeclared.is_empty(), "{:?}", details.needs);
        assert!(!summary.skill.description.is_empty() && !summary.skill.args.is_empty());
    }
}

#[test]
fn those_that_read_work_in_safe_mode() {
    let mut bench = Bench::new();
    bench.studio.eval(
        r#"local storage = game.ReplicatedStorage
        Instance.new("RemoteEvent", storage).Name = "Buy"
        Instance.new("RemoteFunction", storage).Name = "Get Price"
        Instance.new("UnreliableRemoteEvent", storage).Name = "Unused"
        local shop = Instance.new("Script", workspace)
        shop.Name, shop.Disabled = "Shop", true
        shop.Source = [[local remote = game.ReplicatedStorage:WaitForChild("Buy", 5) :: RemoteEvent
            remote.OnServerEvent:Connect(print)
            game.ReplicatedStorage["Get Price"].OnServerInvoke = print
            -- remote:FireAllClients()
            game.ReplicatedStorage.Buy:FireClient(player)
            pick():FireAllClients()]]"#,
    );
    bench.rig.ok(&["safe"]);
    let scripts = bench.value("list_scripts", json!({ "limit": 1 }));
    assert_eq!(
        (&scripts["total"], &scripts["scripts"][1]),
        (&json!(3), &Value::Null)
    );
    assert_eq!(
        bench.value(
            "list_scripts",
            json!({ "root": "Workspace", "text": "pick(" })
        )["scripts"],
        json!([{ "path": "Workspace.Shop", "class": "Script", "lines": 6, "disabled": true }])
    );
    let remote = |name: &str, class: &str, sends: &[&str], listens: &[&str]| json!({ "path": format!("ReplicatedStorage.{name}"), "class": class, "sends": sends, "listens": listens });
    let remotes = [
        remote(
            "Buy",
            "RemoteEvent",
            &["Workspace.Shop:5"],
            &["Workspace.Shop:2"],
        ),
        remote("Get Price", "RemoteFunction", &[], &["Workspace.Shop:3"]),
        remote("Unused", "UnreliableRemoteEvent", &[], &[]),
    ];
    assert_eq!(
        bench.value("remote_map", json!({})),
        json!({ "total": 3, "remotes": remotes, "unmatched": ["Workspace.Shop:6 FireAllClients"] })
    );
}

#[test]
fn those_that_edit_are_undone() {
    let mut bench = Bench::new();
    bench.studio.eval(&format!(
        "workspace.Coins.Coin1:SetAttribute('Old', true) game:GetService('Lighting')
        Headless.asset(7, [[{}]])",
        cart(&bench).display()
    ));
    let before = bench.studio.dump();

    let wanted = json!({ "root": "Workspace.Coins", "set": { "Worth": 5, "Spin": [0, 1, 0] }, "remove": ["Old"] });
    assert_eq!(
        bench.value("bulk_attributes", wanted),
        json!({ "matched": 3, "changed": 3 })
    );
    let read = "local c = workspace.Coins.Coin1 return `{c:GetAttribute('Worth')} {c:GetAttribute('Spin').Y} {c:GetAttribute('Old')}`";
    assert_eq!(bench.studio.eval(read), "5 1 nil");
    failed(
        &bench.run("bulk_attributes", json!({ "set": { "A": 1 } })),
        "at least one of",
    );

    bench.value("lighting_preset", json!({ "preset": "Sunset" }));
    assert_eq!(
        bench.studio.eval("return game.Lighting.TimeOfDay"),
        "17:30:00"
    );
    failed(
        &bench.run("lighting_preset", json!({ "preset": "disco" })),
        "There are dawn, day",
    );

    let cart = json!({ "id": "rbxassetid://7", "position": [10, 20, 30] });
    let request = pending(&bench.run("insert_asset", cart.clone()));
    assert_eq!(bench.studio.effects(), 0);
    bench.rig.ok(&["approve", &request]);
    assert_eq!(
        bench.value("insert_asset", cart),
        json!({ "inserted": ["Workspace.Cart"], "removed_scripts": ["Cart.Wheel.Script"] })
    );
    let read = "return `{#workspace.Cart:GetDescendants()} at {workspace.Cart.Wheel.Position}`";
    assert_eq!(bench.studio.eval(read), "1 at 10, 20, 30");

    for _ in 0..3 {
        succeeded(bench.agent.call("undo", json!({})));
    }
    bench.studio.is(&before);
}

fn cart(bench: &Bench) -> std::path::PathBuf {
    let wheel = inside("Part", "Wheel", &inside("Script", "Script", ""));
    let path = bench.rig.file("cart.rbxmx");
    std::fs::write(&path, file(&inside("Model", "Cart", &wheel))).unwrap();
    path
}

#[test]
fn where_the_engine_lacks_physics_the_place_stays_as_it_was() {
    let mut bench = Bench::new();
    let (before, coins) = (bench.studio.dump(), json!({ "paths": ["Workspace.Coins"] }));
    let request = pending(&bench.run("settle_physics", coins.clone()));
    bench.rig.ok(&["approve", &request]);
    let said = text(&bench.run("settle_physics", coins));
    assert!(
        said.contains("lacks") && said.contains("StepPhysics"),
        "{said}"
    );
    bench.studio.is(&before);
    failed(
        &bench.run("profile_scripts", json!({})),
        "no playtest is running here",
    );
}

/// Runs a skill bare, against the stand-ins of `doubles.luau`. Gives its result and their log.
fn with_doubles(name: &str, args: &str) -> Result<Value, String> {
    let source =
        std::fs::read_to_string(repository(&format!("plugin/skills/{name}.luau"))).unwrap();
    let code = format!(
        "local skill = function(game, workspace, S, args) {source} end
        return (function() {} end)()(skill, {args})",
        include_str!("doubles.luau")
    );
    let studio = Studio::open(&repository("fixtures/demo.rbxlx"), Options::default()).unwrap();
    let said: Value =
        serde_json::from_str(&studio.evaluate(&code).unwrap().value.unwrap()).unwrap();
    match said["error"].as_str() {
        Some(error) => Err(format!("{error} {}", said["log"])),
        None => Ok(said),
    }
}

#[test]
fn those_that_need_real_studio_follow_its_documented_api() {
    let settled = with_doubles(
        "settle_physics",
        "{ paths = { 'Coins', 'Coin1' }, seconds = 2 }",
    )
    .unwrap();
    assert_eq!(settled["log"], json!(["StepPhysics 2 with 3 loose"]));
    assert_eq!(
        settled["result"],
        json!({ "parts": 3, "moved": 3, "farthest": 2, "still_moving": [] })
    );
    assert_eq!(settled["loose_or_new"], 0);
    let fallen = with_doubles("settle_physics", "{ paths = { 'Door' }, drop = 1000 }");
    assert!(fallen.unwrap_err().contains("Door fell out of the world"));

    let switched = with_doubles(
        "device_sim",
        "{ device = 'small phone', orientation = 'Portrait' }",
    )
    .unwrap();
    assert_eq!(
        switched["log"],
        json!(["SetDeviceAsync phone_1", "SetOrientationAsync Portrait"])
    );
    assert_eq!(
        switched["result"],
        json!({ "device": "phone_1", "orientation": "Portrait", "resolution": [640, 360] })
    );
    let listed = with_doubles("device_sim", "{}").unwrap();
    assert_eq!(
        (&listed["log"], &listed["result"]["devices"][0]["name"]),
        (&json!([]), &json!("Small Phone"))
    );
    let wrong = with_doubles("device_sim", "{ device = 'phone_1', orientation = 'Up' }");
    assert!(wrong.unwrap_err().ends_with("LandscapeRight []"));

    let profile = with_doubles("profile_scripts", "{ seconds = 0.01, top = 1 }").unwrap();
    assert_eq!(
        profile["log"],
        json!(["ServerStart", "ServerStop", "ServerRequestData"])
    );
    assert_eq!(profile["result"]["total"], 2);
    assert_eq!(
        profile["result"]["functions"],
        json!([{ "name": "slow", "source": "Workspace.Shop", "line": 9, "ms": 7.5 }])
    );
}
