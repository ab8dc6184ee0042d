//! Guarded Luau through a bridge's own `execute_luau`.

use super::rig::*;

on_both_bridges!(
    safe_mode_reads_and_refuses_with_the_line,
    a_call_is_one_record_or_leaves_nothing,
    a_destroyed_model_returns_after_studio_restarts,
    undo_finds_the_right_one_of_two_doors,
    an_endless_loop_is_stopped_and_rolled_back,
    a_small_guarded_call_is_one_trip_to_studio,
);

fn safe_mode_reads_and_refuses_with_the_line(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    rig.ok(&["safe"]);
    let before = studio.dump();
    let read = succeeded(rig.luau(&mut agent, "return #workspace.Coins:GetChildren()"));
    assert_eq!(rig.value(&read), "3");
    let write = rig.luau(
        &mut agent,
        "local door = workspace.Door\n\ndoor['Anch' .. 'ored'] = false",
    );
    failed(
        &write,
        "Safe mode is on, and line 3 sets Workspace.Door.Anchored",
    );
    studio.is(&before);
}

fn a_call_is_one_record_or_leaves_nothing(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval("for n = 1, 20 do local part = Instance.new('Part'); part.Name = `Old{n}`; part.Parent = workspace end");
    let before = studio.dump();
    let build = "for n = 1, 50 do Instance.new('Part', workspace).Name = `New{n}` end
                 for n = 1, 20 do workspace[`Old{n}`].Color = Color3.new(1, 0, 0) end";
    let first = succeeded(rig.luau(&mut agent, build));
    assert!(
        text(&first).contains("Added 50 parts ("),
        "{}",
        text(&first)
    );
    let built = studio.dump();

    failed(
        &rig.luau(
            &mut agent,
            "workspace.Door:Destroy()\nInstance.new('Folder', workspace)\nerror('halfway')",
        ),
        ":3: halfway",
    );
    studio.is(&built);
    assert_eq!(
        rig.value(&succeeded(
            rig.luau(&mut agent, "return workspace.New7.Name")
        )),
        "New7"
    );
    assert_eq!(rig.applied().len(), 1);
    rig.ok(&["undo"]);
    studio.is(&before);

    let own_recording = "local history = game:GetService('ChangeHistoryService')
        local id = history:TryBeginRecording('mine')
        workspace.Door.Transparency = 0.5
        if id then history:FinishRecording(id, Enum.FinishRecordingOperation.Commit) end";
    succeeded(rig.luau(&mut agent, own_recording));
    assert_eq!(studio.eval("return workspace.Door.Transparency"), "0.5");
}

fn a_destroyed_model_returns_after_studio_restarts(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(
        "local shop = Instance.new('Model', workspace); shop.Name = 'Shop'
         shop:AddTag('Building'); shop:SetAttribute('Price', 0.1)
         local till = Instance.new('Part', shop); till.Name = 'Till'; till:AddTag('Money'); shop.PrimaryPart = till
         Instance.new('ObjectValue', game.ReplicatedStorage).Value = till",
    );
    let before = studio.dump();
    succeeded(rig.luau(&mut agent, "workspace.Shop:Destroy()"));
    let mut studio = rig.reopen(studio, &mut agent, &[]);
    assert_eq!(
        studio.eval("return workspace:FindFirstChild('Shop')"),
        "nil"
    );

    rig.refused(&["undo"], "--yes");
    rig.ok(&["undo", "--yes"]);
    assert_eq!(
        studio.eval("return game.ReplicatedStorage.Value.Value == workspace.Shop.Till"),
        "true"
    );
    studio.is(&before);
}

fn undo_finds_the_right_one_of_two_doors(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(
        "local house = Instance.new('Folder', workspace); house.Name = 'House'
         for n, name in { 'Door', 'Door', 'v1.2' } do
             local model = Instance.new('Model', house); model.Name = name; model:SetAttribute('N', n)
         end",
    );
    let before = studio.dump();
    let edit = "local all = workspace.House:GetChildren(); all[2]:SetAttribute('Open', true); all[3]:SetAttribute('Open', true)";
    let edited = record_id(&succeeded(rig.luau(&mut agent, edit)));
    succeeded(rig.luau(&mut agent, "workspace.House:GetChildren()[2].Name = 'Gate'"));
    rig.ok(&["undo", &edited.to_string()]);
    assert_eq!(studio.eval("return `{workspace.House.Gate:GetAttribute('N')} {workspace.House.Gate:GetAttribute('Open')}`"), "2 nil");
    rig.ok(&["undo"]);
    studio.is(&before);
}

fn an_endless_loop_is_stopped_and_rolled_back(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, "luau_deadline = '1s'").editing();
    let before = studio.dump();
    failed(
        &rig.luau(
            &mut agent,
            "workspace.Door:Destroy()\nwhile true do pcall(function() while true do end end) end",
        ),
        "deadline",
    );
    studio.is(&before);
}

fn a_small_guarded_call_is_one_trip_to_studio(bridge: Bridge) {
    let (rig, _studio, mut agent) = Rig::new(bridge).editing();
    succeeded(rig.luau(&mut agent, "workspace.Door.Transparency = 0.25"));
    for (mode, code) in [
        ("edit", "workspace.Door.Transparency = 0.5"),
        ("safe", "return workspace.Door.Name"),
    ] {
        rig.ok(&[mode]);
        let before = rig.calls_of("execute_luau").len();
        succeeded(rig.luau(&mut agent, code));
        assert_eq!(rig.calls_of("execute_luau").len() - before, 1, "{mode}");
    }
}
