//! A suspicious insert leaves the place, and only a person brings it back.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::models::{binary, cart, file, inside, item, script};
use super::publish;
use crate::scenarios::rig::*;

/// The id is beside the code, and the code is in a module.
pub fn backdoored() -> String {
    let pose = item(
        "NumberPose",
        "Pose",
        r#"<double name="Value">1234567</double>"#,
        "",
    );
    let code = "-- Keeps the cart upright\nreturn require(script.Parent.Pose.Value)";
    let seat = inside(
        "Part",
        "Seat",
        &(pose + &script("ModuleScript", "Drive", code)),
    );
    file(&inside("Model", "Cart", &seat))
}

fn insert(rig: &Rig, studio: &mut Studio, agent: &mut Client, xml: &str) -> Value {
    // chrrxs strips the scripts from what its `insert_asset` loads.
    if rig.bridge == Bridge::Chrrxs {
        let source = json!({ "base64": BASE64_STANDARD.encode(binary(xml)) });
        let arguments = json!({ "source": source, "parent_path": "game.Workspace" });
        return agent.call("import_rbxm", arguments);
    }
    publish(rig, studio, 7, xml, "nil");
    agent.call("insert_asset", json!({ "assetId": "7" }))
}

/// Has the agent insert a backdoor, and gives the id of its hold.
pub fn hold_one(rig: &Rig, studio: &mut Studio, agent: &mut Client) -> i64 {
    let result = insert(rig, studio, agent, &backdoored());
    hold_of(&result).parse().unwrap()
}

#[track_caller]
fn hold_of(result: &Value) -> String {
    failed(result, "Held: ");
    number_after(&text(result), "placeguard held ").to_string()
}

on_both_bridges!(
    a_suspicious_insert_is_held_until_a_person_releases_it,
    what_guarded_luau_loads_is_scanned_and_what_it_writes_is_not,
);

fn a_suspicious_insert_is_held_until_a_person_releases_it(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let clean = succeeded(insert(&rig, &mut studio, &mut agent, &cart("print(1)")));
    assert!(text(&clean).contains("it contains 1 script."), "{clean}");
    let before = studio.dump();

    let result = insert(&rig, &mut studio, &mut agent, &backdoored());
    let id = hold_of(&result);
    studio.is(&before);
    let shown = rig.ok(&["held", &id]);
    for part in [
        "require-unproven at Workspace.Cart.Seat.Drive:2",
        "stored-id",
        "2 | return require(",
    ] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
    assert!(
        rig.ok(&["status"])
            .contains("Held for you: 1 suspicious insert")
    );

    let ids = json!({ "ids": [id.parse::<i64>().unwrap()] });
    failed(&agent.call("undo", ids), "only the user can release it");
    rig.sandbox.write("config.toml", "notify = false");
    rig.refused(&["undo", &id], "only the user can release it");
    rig.refused(&["release", &id, "--yes"], "for a person to do");
    rig.refused(&["discard", &id], "for a person to do");
    rig.sandbox.write("config.toml", "require_terminal = false");
    rig.refused(
        &["undo", "--client", "(placeguard)", "--yes"],
        "nothing to undo",
    );
    studio.is(&before);

    // The journal alone has it now.
    let mut studio = rig.reopen(studio, &mut agent, &[]);
    rig.ok(&["safe"]);
    assert!(rig.ok(&["release", &id, "--yes"]).contains("Released"));
    let drive = "for _, it in workspace:GetDescendants() do
        if it:IsA('ModuleScript') then return it.Source .. it.Parent.Pose.Value end end";
    assert!(studio.eval(drive).ends_with("Pose.Value)1234567"));
    assert_eq!(rig.ok(&["held", "--json"]), "");
    rig.refused(&["release", &id, "--yes"], "not a held insert");
}

fn what_guarded_luau_loads_is_scanned_and_what_it_writes_is_not(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    publish(&rig, &mut studio, 7, &backdoored(), "nil");
    let before = studio.dump();
    let load = "workspace.Door.Transparency = 0.5
        game:GetObjects('rbxassetid://7')[1]:Clone().Parent = game.ServerStorage";
    rig.ok(&[
        "approve",
        &pending_because(&rig.luau(&mut agent, load), "GetObjects"),
    ]);
    hold_of(&rig.luau(&mut agent, load));
    studio.is(&before);

    let bytes: String = (binary(&backdoored()).iter().map(|byte| format!("\\{byte}"))).collect();
    let keep = format!(
        "_G.cart = game:GetService('SerializationService')
            :DeserializeInstancesAsync(buffer.fromstring('{bytes}'))[1]"
    );
    succeeded(rig.luau(&mut agent, &keep));
    hold_of(&rig.luau(&mut agent, "_G.cart.Parent = workspace; _G.cart = nil"));
    studio.is(&before);

    let own = "Instance.new('Script', workspace).Source = 'loadstring(\"\")'";
    succeeded(rig.luau(&mut agent, own));
    assert_eq!(rig.ok(&["held", "--json"]).lines().count(), 2);
}

#[test]
fn an_insert_whose_reply_comes_late_is_held_too_and_no_rule_prevents_it() {
    let rig = Rig::new(OFFICIAL);
    let rule = "[[rule]]\ntool = 'undo'\ndecision = 'deny'\nreason = 'No.'";
    rig.sandbox.write("rules.toml", rule);
    let (rig, mut studio, mut agent) = rig.editing();
    publish(&rig, &mut studio, 7, &backdoored(), "nil");
    let before = studio.dump();
    rig.order("hold-reply", "insert_asset");
    let call = agent.send_call("insert_asset", json!({ "assetId": "7" }));
    rig.await_hold();
    agent.cancel(call);
    until("it is in doubt", || {
        let rows = rig.ok(&["audit", "--json", "--tool", "insert_asset"]);
        rows.contains(r#""unknown""#).then_some(())
    });
    rig.ok(&["safe"]);
    rig.release("hold-reply");
    let held: Value = until("it is held", || {
        serde_json::from_str(&rig.ok(&["held", "--json"])).ok()
    });
    rig.await_outcome(held["id"].as_i64().unwrap(), "applied");
    studio.is(&before);

    let prune = ["audit", "prune", "--max-size", "1KB", "--dry-run", "--json"];
    let kept = || serde_json::from_str::<Value>(&rig.ok(&prune)).unwrap()["kept"].take();
    assert_eq!(kept(), json!([held["insert"], held["id"]]));
    rig.ok(&["discard", &held["insert"].to_string()]);
    assert_eq!(
        (rig.ok(&["held", "--json"]), kept()),
        (String::new(), json!([]))
    );
}

#[test]
fn in_robloxs_sandbox_the_user_is_not_known_and_a_backdoor_is_still_held() {
    let rig = Rig::with_config(Bridge::Official(&["--sandbox"]), QUICK);
    let (rig, mut studio, mut agent) = rig.editing();
    let before = studio.dump();
    let asked = insert(&rig, &mut studio, &mut agent, &backdoored());
    rig.ok(&["approve", &pending_because(&asked, "restricted")]);
    hold_one(&rig, &mut studio, &mut agent);
    studio.is(&before);
}
