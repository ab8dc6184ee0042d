//! What a client has made, and nobody has touched, does not count towards the size of a removal.

use super::*;

const CLEAR: &str = "workspace.Map:Destroy()";

/// 607 instances, over several calls that also rename, regroup and remove some.
fn built(bridge: Bridge) -> Desk {
    let mut desk = Desk::new(bridge, &[]);
    desk.runs("Instance.new('Model', workspace).Name = 'Draft'");
    for stage in ["A", "B", "C"] {
        desk.runs(&format!(
            "local stage = Instance.new('Folder') stage.Name = '{stage}'
            for n = 1, 201 do Instance.new('IntValue', stage).Name = `V{{n}}` end
            stage.Parent = workspace.Draft"
        ));
    }
    desk.runs("workspace.Draft.Name = 'Map' workspace.Map.A.V1.Value = 5");
    desk.runs("workspace.Map.B.V2:Destroy() Instance.new('Folder', workspace).Name = 'Extra'");
    desk.runs("workspace.Extra.Parent = workspace.Map.C");
    desk
}

on_both_bridges!(its_own_work_goes_without_a_question_and_comes_back_by_an_undo);

fn its_own_work_goes_without_a_question_and_comes_back_by_an_undo(bridge: Bridge) {
    let mut desk = built(bridge);
    let before = desk.studio.dump();
    for (code, count) in [(CLEAR, 607), ("workspace.Map:ClearAllChildren()", 606)] {
        let id = record_id(&desk.runs(code));
        let left = "return workspace:FindFirstChild('V1', true)";
        assert_eq!(desk.studio.eval(left), "nil");
        let grant = format!("{count} of the removed instances are its own untouched work");
        assert_eq!(desk.rig.record(id)["grants"], json!([grant]));
        assert_eq!(desk.rig.record(id)["decision"], "allow");
        desk.rig.ok(&["undo", &id.to_string()]);
        desk.studio.is(&before);
    }
    assert_eq!(questions(&desk.rig), [""; 0]);
}

#[test]
fn what_anyone_else_has_changed_or_added_makes_it_ask() {
    let mut desk = built(OFFICIAL);
    for (touch, revert) in [
        ("Map.B.V9.Value = 1", "Map.B.V9.Value = 0"),
        ("Map.A.V1.Value = 6", "Map.A.V1.Value = 5"),
        (
            "Map.C.Extra:AddTag('Mine')",
            "Map.C.Extra:RemoveTag('Mine')",
        ),
        (
            "Door:Clone().Parent = workspace.Map.A",
            "Map.A.Door:Destroy()",
        ),
    ] {
        desk.studio.eval(&format!("workspace.{touch}"));
        let before = desk.studio.dump();
        desk.asks(CLEAR, "That is a big removal.");
        desk.studio.is(&before);
        desk.studio.eval(&format!("workspace.{revert}"));
    }

    // Not even a client of the same name may, or may do it to another's.
    let mut other = desk.rig.agent("agent");
    let id = pending_because(
        &desk.rig.luau(&mut other, "workspace.Map.Parent = nil"),
        "big removal",
    );
    desk.rig.ok(&["deny", &id]);
    succeeded(desk.rig.luau(&mut other, "workspace.Map.C.V7.Value = 1"));
    desk.asks(CLEAR, "removes 607 instances");
    desk.studio.eval("workspace.Map.C.V7.Value = 0");
    desk.runs(CLEAR);
}

#[test]
fn a_persons_work_is_not_its_own_for_having_been_moved_or_brought_back() {
    let mut desk = Desk::new(OFFICIAL, &[]);
    desk.studio.eval(
        "local town = Instance.new('Folder', workspace) town.Name = 'Town'
        for _ = 1, 500 do Instance.new('Folder', town) end",
    );
    desk.runs("Instance.new('Folder', workspace).Name = 'Map'");
    desk.runs("workspace.Town.Parent = workspace.Map");
    let id = pending_because(&desk.luau(CLEAR), "removes 502 instances");
    desk.rig.ok(&["approve", &id]);
    let removal = record_id(&desk.runs(CLEAR));
    succeeded(desk.agent.call("undo", json!({ "ids": [removal] })));
    desk.asks(CLEAR, "removes 502 instances");
}

#[test]
fn a_copy_is_not_its_own_where_it_has_removed_the_original() {
    for regroup in [
        "old:Clone().Parent = workspace.Map old:Destroy()",
        "old.Parent = nil _G.old = old",
    ] {
        let mut desk = Desk::new(OFFICIAL, &[]);
        desk.runs("Instance.new('Folder', workspace).Name = 'Map'");
        for _ in 0..3 {
            desk.studio.eval(
                "local town = Instance.new('Folder', workspace) town.Name = 'Town'
                for _ = 1, 200 do Instance.new('Folder', town) end",
            );
            desk.runs(&format!("local old = workspace.Town {regroup}"));
            desk.runs("if _G.old then _G.old.Parent = workspace.Map end");
        }
        desk.asks(CLEAR, "removes 604 instances");
    }
}

#[test]
fn the_rest_of_a_removal_counts_as_before_and_a_denial_still_binds() {
    let mut desk = built(OFFICIAL);
    desk.studio.eval(
        "local town = Instance.new('Folder', workspace) town.Name = 'Town'
        for _ = 1, 499 do Instance.new('Folder', town) end",
    );
    let both = format!("{CLEAR} workspace.Town:Destroy()");
    desk.asks(&both, "removes 1107 instances");
    desk.studio.eval("workspace.Town.Folder:Destroy()");

    let rules = crate::policy::rules("removes = 600; decision = 'deny'");
    desk.rig.sandbox.write("rules.toml", rules);
    failed(&desk.luau(CLEAR), "a rule forbids 600 or more");
    desk.rig.sandbox.write("rules.toml", "");
    desk.runs(&both);
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_bridges_tool_may_remove_its_clients_own_work_too() {
    let mut desk = built(Bridge::Chrrxs);
    let remove = json!({ "instancePath": "game.Workspace.Map", "properties": { "Parent": "" } });
    desk.studio.eval("workspace.Map.B.V9.Value = 1");
    let id = pending_because(&desk.agent.call("set_properties", remove.clone()), "607");
    desk.rig.ok(&["deny", &id]);
    assert_eq!(desk.rig.calls_of("set_properties").len(), 0);
    desk.studio.eval("workspace.Map.B.V9.Value = 0");
    desk.agent.call("set_properties", remove);
    assert_eq!(desk.rig.calls_of("set_properties").len(), 1);
}
