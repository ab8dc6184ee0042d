//! The user's protected subtrees and thresholds, held to what is in the place afterwards.

use serde_json::{Value, json};

use super::rig::*;

on_both_bridges!(
    a_protected_subtree_holds_against_every_route_in_luau,
    a_bridges_own_tool_is_refused_before_it_is_sent,
    a_subtree_that_asks_lets_the_approved_call_through_once,
    a_big_removal_is_rolled_back_and_asks,
    a_rule_binds_only_the_place_that_it_names,
    a_change_that_no_write_showed_is_caught_before_it_is_kept,
);

pub const PROTECT: &str = "[[rule]]
name = 'money'
subtree = ['ServerScriptService.Purchases', 'workspace.map.shop', 'ServerStorage.Keys.Live']
decision = 'deny'
reason = 'It handles money'
";

const RECEIPTS: &str = "game.ServerScriptService.Purchases.Receipts";

pub const SCENE: &str = "local function new(class, name, parent)
        local made = Instance.new(class) made.Name = name made.Parent = parent return made
    end
    local purchases = new('Folder', 'Purchases', game.ServerScriptService)
    new('ModuleScript', 'Receipts', purchases).Source = 'return 10'
    local map = new('Model', 'Map', workspace)
    local till, cart = new('Part', 'Till', new('Model', 'Shop', map)), new('Part', 'Cart', workspace)
    local weld = new('WeldConstraint', 'Rope', cart) weld.Part0 = cart weld.Part1 = till
    new('Part', 'Tree', map).Anchored = true
    new('ObjectValue', 'Alias', workspace).Value = purchases";

const NAMES: &str =
    "local S = game:GetService('ServerScriptService') local P, M = S.Purchases, workspace.Map";

/// Each is the second line of a call.
const ROUTES: &[&str] = &[
    "P.Receipts.Source = 'return 0'",
    "P.Receipts.source = 'return 0'",
    "workspace.Alias.Value.Receipts.Name = 'X'",
    "game['ServerScript' .. 'Service'][('sesahcruP'):reverse()]['Na' .. 'me'] = 'X'",
    "for _, it in game.Workspace:GetDescendants() do if it:IsA('Part') then it.Transparency = 1 end end",
    "pcall(function() P.Name = 'X' end)",
    "P:SetAttribute('Price', 0)",
    "P:AddTag('Free')",
    "game:GetService('CollectionService'):AddTag(P, 'Free')",
    "game:GetService('ScriptEditorService'):UpdateSourceAsync(P.Receipts, function() return '' end)",
    "game:GetService('TweenService'):Create(M.Shop.Till, TweenInfo.new(0), { Transparency = 1 }):Play()",
    "Instance.new('Script', P)",
    "workspace.Door.Parent = P.Receipts",
    "P.Receipts.Parent = workspace",
    "P:Destroy()",
    "game:GetService('Debris'):AddItem(P, 0) task.wait(0.1)",
    "S:ClearAllChildren()",
    "M:Destroy()",
    "M.Name = 'Old' M.Shop.Till.Transparency = 1 M.Name = 'Map'",
    "M.Parent = game.ReplicatedStorage",
    "M.Archivable = false",
    "M:PivotTo(CFrame.new(9, 9, 9))",
    "M:ScaleTo(2)",
    "workspace.Cart.CFrame = CFrame.new(9, 9, 9)",
    "workspace:BulkMoveTo({ workspace.Cart }, { CFrame.new(9, 9, 9) })",
    "local w = Instance.new('Weld') w.Part0 = workspace.Door w.Part1 = M.Shop.Till w.Parent = workspace",
    "P:Clone().Parent = S",
    "Instance.new('Folder', S).Name = 'Purchases'",
    "S.CoinService.Name = 'Purchases'",
    "workspace.Coins.Name = 'Map'",
    "local k = Instance.new('Folder', game:GetService('ServerStorage')) k.Name = 'Keys' Instance.new('Folder', k).Name = 'Live'",
    "local k = Instance.new('Folder') k.Name = 'Keys' Instance.new('Folder', k).Name = 'Live' k.Parent = game:GetService('ServerStorage')",
];

const BESIDE: &str =
    "M.Tree.Transparency = 1 M:SetAttribute('Season', 'Winter') M.Tree:PivotTo(CFrame.new(1, 2, 3))
    Instance.new('Part', M) workspace.Cart.Color = Color3.new() S.CoinService:Destroy()
    local copy = P:Clone() copy.Receipts.Source = 'return 0' copy.Parent = game.ReplicatedStorage
    Instance.new('Folder', game:GetService('ServerStorage')).Name = 'Keys'";

/// `send` runs Luau as the agent.
pub fn every_route_is_refused(studio: &mut Studio, mut send: impl FnMut(&str) -> Value) {
    studio.eval(&format!("{SCENE} game:GetService('ServerStorage')"));
    studio.eval(
        "for _, it in { 'Debris', 'TweenService', 'CollectionService' } do game:GetService(it) end",
    );
    // A rollback puts what it brings back after its siblings, which a dump would show.
    let before = sorted(&studio.dump());
    for route in ROUTES {
        let said = text(&send(&format!(
            "{NAMES} workspace.Door.Transparency = 1\n{route}"
        )));
        // Debris strikes later, from no line.
        let subject = if route.contains("Debris") {
            ""
        } else {
            "line 2 "
        };
        assert!(
            said.contains(&format!("Blocked: {subject}")) && said.contains("(Rule: user.money)"),
            "{route}: {said}"
        );
        assert_eq!(sorted(&studio.dump()), before, "{route}");
    }
    succeeded(send(&format!("{NAMES}\n{BESIDE}")));
    assert_eq!(studio.eval("return workspace.Map.Tree.Position"), "1, 2, 3");
}

fn sorted(dump: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(dump.lines().map(str::to_owned));
    lines.sort();
    lines
}

fn under(rules: &str, bridge: Bridge) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(bridge, QUICK);
    rig.sandbox.write("rules.toml", rules);
    rig.editing()
}

fn a_protected_subtree_holds_against_every_route_in_luau(bridge: Bridge) {
    let (rig, mut studio, mut agent) = under(PROTECT, bridge);
    every_route_is_refused(&mut studio, |code| rig.luau(&mut agent, code));
    failed(
        &rig.luau(&mut agent, &format!("\n\n{RECEIPTS}.Source = ''")),
        "Blocked: line 3 sets ServerScriptService.Purchases.Receipts.Source, and a rule protects \
         ServerScriptService.Purchases. It handles money. The call was rolled back. (Rule: user.money)",
    );
    let unguarded = format!("--!unguarded\n{RECEIPTS}:Destroy()");
    failed(
        &rig.luau(&mut agent, &unguarded),
        "cannot see what it would change",
    );
    assert_eq!(studio.source(RECEIPTS), "return 10");
}

fn a_change_that_no_write_showed_is_caught_before_it_is_kept(bridge: Bridge) {
    let (rig, mut studio, mut agent) = under(PROTECT, bridge);
    studio.eval(SCENE);
    // A person welds the part to the shop after the call has found it to be loose.
    studio.eval(
        "local box = Instance.new('Part', workspace) box.Name = 'Box'
        box:GetPropertyChangedSignal('CFrame'):Once(function()
            task.wait()
            local glue = Instance.new('WeldConstraint') glue.Name = 'Glue'
            glue.Part0 = box glue.Part1 = workspace.Map.Shop.Till glue.Parent = box
        end)",
    );
    let till = "return workspace.Map.Shop.Till.CFrame";
    let before = studio.eval(till);
    let code = "local box = workspace.Box box.CFrame = CFrame.new(1, 1, 1)
        repeat task.wait() until box:FindFirstChild('Glue') box.CFrame = CFrame.new(9, 9, 9)";
    failed(
        &rig.luau(&mut agent, code),
        "Blocked: the code sets Workspace.Map.Shop.Till.CFrame",
    );
    assert_eq!(studio.eval(till), before);

    let status = rig.await_status("nothing is at that path");
    assert!(
        status.contains("protects ServerStorage.Keys.Live, but nothing")
            && !status.contains("Purchases")
    );
}

fn a_bridges_own_tool_is_refused_before_it_is_sent(bridge: Bridge) {
    let (rig, mut studio, mut agent) = under(PROTECT, bridge);
    studio.eval(SCENE);
    let before = studio.dump();
    let set = |path, properties| {
        let arguments = json!({ "instancePath": path, "properties": properties });
        ("set_properties", arguments)
    };
    let create = |path| {
        let edits = json!([{ "old_string": "", "new_string": "return 0" }]);
        let arguments = json!({ "file_path": path, "datamodel_type": "Edit", "className": "ModuleScript", "edits": edits });
        ("multi_edit", arguments)
    };
    let mut calls = vec![rig.replace_call(RECEIPTS, "10", "0")];
    calls.extend(match bridge {
        Bridge::Chrrxs => vec![
            set("ServerScriptService['Purchases']", json!({ "Name": "X" })),
            set("game.Workspace.Map", json!({ "Name": "X" })),
            set("game.Workspace.Map", json!({ "Parent": "game.Lighting" })),
            set("game.Workspace.Door", json!({ "Parent": "game.Workspace.Map.Shop" })),
            set("game.Workspace.Door", json!({ "Name": "Shop", "Parent": "game.Workspace.Map" })),
            set("game.Workspace.Cart", json!({ "CFrame": { "position": [9, 9, 9] } })),
            ("find_and_replace_in_scripts", json!({ "pattern": "return 10", "replacement": "" })),
            ("import_rbxm", json!({ "source": { "base64": model(&mut studio, "A") }, "parent_path": "game.Workspace.Map.Shop" })),
        ],
        Bridge::Official(_) => vec![
            rig.replace_call("Workspace.Alias.Value.Receipts", "10", "0"),
            create("ServerScriptService.Purchases.Backdoor"),
            create("ServerScriptService.purchases"),
        ],
    });
    for (tool, arguments) in calls {
        let said = text(&agent.call(tool, arguments.clone()));
        assert!(said.contains("(Rule: user.money)"), "{arguments}: {said}");
        assert_eq!(rig.calls_of(tool), [] as [Value; 0]);
    }
    studio.is(&before);
    succeeded(rig.replace(
        &mut agent,
        "game.ReplicatedStorage.Config",
        "return",
        "return ",
    ));
}

/// A model file of one folder, in base64.
fn model(studio: &mut Studio, name: &str) -> String {
    studio.eval(&format!(
        "local folder = Instance.new('Folder') folder.Name = '{name}'
        local file = game:GetService('SerializationService'):SerializeInstancesAsync({{ folder }})
        return buffer.tostring(game:GetService('EncodingService'):Base64Encode(file))"
    ))
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn an_insert_that_lands_on_a_protected_path_is_undone() {
    let (_rig, mut studio, mut agent) = under(PROTECT, Bridge::Chrrxs);
    studio.eval(SCENE);
    let [namesake, other] = ["Shop", "Stall"].map(|name| {
        json!({ "source": { "base64": model(&mut studio, name) }, "parent_path": "game.Workspace.Map" })
    });
    let before = studio.dump();
    failed(
        &agent.call("import_rbxm", namesake),
        "has undone it. (Rule: user.money)",
    );
    studio.is(&before);
    succeeded(agent.call("import_rbxm", other));
    assert_eq!(studio.eval("return workspace.Map.Stall.Name"), "Stall");
}

fn a_subtree_that_asks_lets_the_approved_call_through_once(bridge: Bridge) {
    let (rig, mut studio, mut agent) = under(&PROTECT.replace("deny", "ask"), bridge);
    studio.eval(SCENE);
    let before = studio.dump();
    let code = format!("{RECEIPTS}.Source ..= '0' {RECEIPTS}:AddTag('New')");
    let id = pending_because(&rig.luau(&mut agent, &code), "It handles money.");
    studio.is(&before);
    rig.ok(&["approve", &id]);
    let record = record_id(&succeeded(rig.luau(&mut agent, &code)));
    assert_eq!(rig.record(record)["undoable"], "full");
    pending_because(&rig.luau(&mut agent, &code), "user.money");
    assert_eq!(studio.source(RECEIPTS), "return 100");

    let id = pending_because(&rig.replace(&mut agent, RECEIPTS, "100", "5"), "user.money");
    rig.ok(&["approve", &id]);
    let edit = record_id(&succeeded(rig.replace(&mut agent, RECEIPTS, "100", "5")));
    failed(
        &agent.call("undo", json!({ "ids": [edit] })),
        "(Rule: user.money)",
    );
    assert_eq!(studio.source(RECEIPTS), "return 5");
    rig.ok(&["undo", &edit.to_string(), &record.to_string(), "--yes"]);
    studio.is(&before);
}

fn a_big_removal_is_rolled_back_and_asks(bridge: Bridge) {
    let (rig, mut studio, mut agent) = under("", bridge);
    let fill = |count: u32| {
        format!(
            "local heap = Instance.new('Folder', workspace) heap.Name = 'Heap'
            for _ = 2, {count} do Instance.new('Folder', heap) end"
        )
    };
    let (remove, left) = (
        "workspace.Heap:Destroy()",
        "return workspace:FindFirstChild('Heap') ~= nil",
    );
    studio.eval(&fill(499));
    succeeded(rig.luau(&mut agent, remove));
    studio.eval(&fill(500));
    let before = studio.dump();
    let id = pending_because(&rig.luau(&mut agent, remove), "removes 500 instances");
    studio.is(&before);
    rig.ok(&["approve", &id]);
    succeeded(rig.luau(&mut agent, remove));
    assert_eq!(studio.eval(left), "false");

    let rules = [
        "removes = 501\ndecision = 'ask'",
        "tool = 'execute_luau'\nchanges = 600\ndecision = 'deny'",
        "tool = ['multi_edit', 'edit_script_lines']\nchanges = 1\ndecision = 'ask'",
    ];
    rig.sandbox
        .write("rules.toml", crate::policy::rules(&rules.join(" | ")));
    studio.eval(&fill(500));
    succeeded(rig.luau(&mut agent, remove));
    failed(
        &rig.luau(&mut agent, &fill(600)),
        "changes 600 instances, and a rule forbids 600 or more.",
    );
    assert_eq!(studio.eval(left), "false");
    let (tool, arguments) = rig.replace_call("game.ReplicatedStorage.Config", "return", "return ");
    pending_because(&agent.call(tool, arguments), "changes 1 instance.");
    assert_eq!(rig.calls_of(tool), [] as [Value; 0]);
}

fn a_rule_binds_only_the_place_that_it_names(bridge: Bridge) {
    let rig = Rig::new(bridge);
    let rules = "[[rule]]\nplace = 'LIVE'\ndecision = 'deny'\nreason = 'Players are in it.'";
    rig.sandbox.write("rules.toml", rules);
    let mut agent = rig.agent("agent");
    let mut live = rig.studio(&["name=Live"]);
    let live_id = rig.await_studios(&mut agent, 1).remove(0);
    let mut dev = rig.studio(&["name=Dev"]);
    let ids = rig.await_studios(&mut agent, 2);
    let dev_id = ids.iter().find(|id| **id != live_id).unwrap();
    let mut send = |id: &str, code: &str| {
        let (tool, mut arguments) = rig.luau_call(code);
        arguments[rig.studio_argument()] = id.into();
        agent.call(tool, arguments)
    };
    failed(&send(&live_id, "return 1"), "Players are in it.");
    succeeded(send(dev_id, "return 1"));
    rig.ok(&["edit"]);
    let code = "workspace.Door.Transparency = 1";
    failed(&send(&live_id, code), "Players are in it.");
    succeeded(send(dev_id, code));
    let seen =
        [&mut live, &mut dev].map(|studio| studio.eval("return workspace.Door.Transparency"));
    assert_eq!(seen, ["0", "1"]);

    // A rule that asks has nobody to ask about a person's own undo.
    rig.sandbox.write(
        "rules.toml",
        crate::policy::rules("tool = '*'; decision = 'ask'"),
    );
    rig.ok(&["undo"]);
    assert_eq!(dev.eval("return workspace.Door.Transparency"), "0");
}
