//! Undo beside other people's work, and among instances of one name.

use placeguard::headless::Options;
use placeguard::model::{Change, Value};
use placeguard::studio::runtime::{Apply, Fit};

use super::rig::{Rig, Rights, assert_same, both_engines};

const GATE: &str = "local gate = workspace.Map.Gate ";
const DOORS: &str = "local doors = {} for _, it in workspace.Map:GetChildren() do if it.Name == 'Door' then table.insert(doors, it) end end ";

#[test]
fn later_work_is_a_conflict_and_partial_and_force_go_past_it() {
    let rig = Rig::scene(Options::default());
    let receipt = rig.edit(&format!(
        "{GATE} gate.Transparency = 0.5 gate.Reflectance = 0.5 gate.Locked = true"
    ));
    rig.person(&format!("{GATE} gate.Transparency = 1 gate.Locked = false"));
    let state = format!("{GATE} return `{{gate.Transparency}} {{gate.Reflectance}}`");

    let fits = rig.plan(&[&receipt]);
    let now = Some(Value {
        kind: "number".to_owned(),
        ..Value::string("1")
    });
    let why = "Workspace.Map.Gate.Transparency has been changed since".to_owned();
    assert_eq!(
        fits,
        [[
            Fit::Already,
            Fit::Fits,
            Fit::Conflict {
                why,
                now,
                forceable: true,
                later: Vec::new()
            }
        ]]
    );
    rig.conflict(&[&receipt]);

    let partial = rig.apply(
        &[&receipt],
        Apply {
            partial: true,
            force: false,
        },
    );
    assert_eq!(
        (
            partial.done,
            partial.remainder.len(),
            rig.person(&state).as_str()
        ),
        (true, 1, "1 0")
    );
    let forced = rig.apply(
        &[&receipt],
        Apply {
            partial: false,
            force: true,
        },
    );
    assert_eq!(rig.person(&state), "0 0");
    rig.undo(&[&forced.receipt]);
    assert_eq!(rig.person(&state), "1 0");
}

#[test]
fn a_source_conflict_gives_the_text_and_takes_a_merged_one() {
    let rig = Rig::scene(Options::default());
    let mut receipt = rig.edit("game.ServerScriptService.Spawner.Source = 'agent'");
    rig.person("game.ServerScriptService.Spawner.Source = 'person'");
    let applied = rig.apply(&[&receipt], Apply::default());
    let Fit::Conflict { now: Some(now), .. } = &applied.fits[0][0] else {
        panic!("{applied:?}")
    };
    let Change::Set { before, after, .. } = &mut receipt.changes[0] else {
        panic!()
    };
    (*before, *after) = (Value::string("merged"), now.clone());
    rig.undo(&[&receipt]);
    assert_eq!(
        rig.person("return game.ServerScriptService.Spawner.Source"),
        "merged"
    );
}

#[test]
fn a_write_that_the_engine_refuses_leaves_the_whole_undo_undone() {
    let rig = Rig::scene(Options::default());
    let receipt =
        rig.edit("workspace.Coins:Destroy() game.ServerScriptService.Spawner.Source = 'agent'");
    rig.person("Headless.set('source_writes', false)");
    assert!(
        rig.conflict(&[&receipt])
            .contains("Spawner.Source was not restored")
    );
}

#[test]
fn what_someone_has_built_on_is_not_removed() {
    for options in both_engines() {
        for later in [
            "Instance.new('Decal', workspace.Hut.Part)",
            "workspace.Hut.Part.Reflectance = 1e-6",
            "workspace.Hut.Part.CFrame *= CFrame.Angles(0, 0.001, 0)",
            "workspace.Hut:SetAttribute('Mine', true)",
            "workspace.Hut.Part:AddTag('Mine')",
            "workspace.Hut.Script.Source = 'mine'",
            "Headless.draft(workspace.Hut.Script, 'mine')",
            "workspace.Hut.PrimaryPart = workspace.Hut.Part",
            "workspace.Map.Gate.Parent = workspace.Hut",
            "workspace.Hut.Value.Value = workspace.Map",
            "workspace.Hut.WorldPivot = CFrame.new(1, 2, 3)",
        ] {
            let rig = Rig::scene(options.clone());
            let receipt = rig.edit(
                "local hut = Instance.new('Model', workspace) hut.Name = 'Hut'
                 Instance.new('Part', hut) Instance.new('Script', hut)
                 Instance.new('ObjectValue', hut).Value = workspace.Cart",
            );
            rig.person(later);
            assert!(
                rig.conflict(&[&receipt])
                    .contains("has been changed, or added to"),
                "{later}"
            );
        }
    }
}

#[test]
fn steps_that_depend_on_each_other_are_one_undo_also_after_a_restart() {
    for restart in [false, true] {
        let mut rig = Rig::scene(Options::default());
        let before = rig.dump();
        let receipts = [
            "Instance.new('Script', workspace.Map).Name = 'A'",
            "workspace.Map.A.Name = 'B' workspace.Map.Name = 'Level'",
            "workspace.Level.B.Source = 'print(1)' workspace.Level.B.Parent = workspace.Level.Gate",
            "workspace.Level:Destroy()",
        ]
        .map(|code| rig.edit(code));
        let newest_first: Vec<_> = receipts.iter().rev().collect();
        if restart {
            rig.restart();
        }
        let edited = rig.dump();
        let fits = rig.plan(&newest_first);
        assert!(
            fits.iter().flatten().all(|fit| *fit == Fit::Fits),
            "{fits:?}"
        );
        assert_same(&edited, &rig.dump(), "after planning");
        let undo = rig.undo(&newest_first);
        assert_same(&before, &rig.dump(), "after the undo");
        rig.undo(&[&undo]);
        assert_same(&edited, &rig.dump(), "after the redo");
    }
}

#[test]
fn a_removed_model_returns_after_a_restart_with_its_references_and_its_history() {
    for options in both_engines() {
        let mut rig = Rig::scene(options);
        rig.person("Instance.new('ObjectValue', workspace.Map).Value = workspace.Cart.Body");
        let before = rig.dump();
        let older = rig.edit(&format!("{DOORS} doors[1].Panel.Transparency = 1"));
        let removal = rig.edit("workspace.Map:Destroy()");
        rig.restart();
        rig.undo(&[&removal]);
        rig.undo(&[&older]);
        assert_same(&before, &rig.dump(), "after both undos");
    }
}

#[test]
fn what_is_not_archivable_returns_too() {
    let mut rig = Rig::scene(Options::default());
    rig.person("workspace.Map.Gate.Archivable = false");
    let removal = rig.edit("workspace.Map:Destroy()");
    assert_eq!(removal.gaps, [""; 0]);
    rig.restart();
    rig.undo(&[&removal]);
    assert_eq!(
        rig.person("return `{workspace.Map.Gate.Archivable} {workspace.Map.Gate.Lamp}`"),
        "false Lamp"
    );
}

#[test]
fn a_removal_that_was_never_saved_is_not_brought_back_twice() {
    let removal = Rig::scene(Options::default()).edit("workspace.Map:Destroy()");
    let reopened = Rig::scene(Options::default());
    let before = reopened.dump();
    assert_eq!(
        reopened.apply(&[&removal], Apply::default()).fits,
        [[Fit::Already]]
    );
    assert_same(&before, &reopened.dump(), "after the undo");
}

#[test]
fn a_removal_that_was_never_saved_is_not_doubled_once_someone_has_changed_it() {
    let removal = Rig::scene(Options::default()).edit("workspace.Map:Destroy()");
    let reopened = Rig::scene(Options::default());
    reopened.person("workspace.Map:SetAttribute('Mine', true)");
    assert!(
        reopened
            .conflict(&[&removal])
            .contains("may still be there")
    );

    // Something of another class cannot be it.
    reopened.person("workspace.Map:Destroy() Instance.new('Part', workspace).Name = 'Map'");
    let fits = reopened.apply(&[&removal], Apply::default()).fits;
    assert_eq!(fits, [[Fit::Fits]]);
}

#[test]
fn the_right_door_is_found_when_the_doors_have_changed_places() {
    for options in both_engines() {
        for restart in [false, true] {
            let mut rig = Rig::scene(options.clone());
            rig.person(&format!("{DOORS} doors[1].Panel.Transparency = 0.5"));
            let swap = format!("{DOORS} doors[1].Parent = nil doors[1].Parent = workspace.Map");
            let control = Rig::scene(options.clone());
            control.person(&format!("{DOORS} doors[1].Panel.Transparency = 0.5 {swap}"));
            let before = control.dump();
            let edit = rig.edit(&format!("{DOORS} doors[2].Panel.Transparency = 0.5"));
            let rename = rig.edit(&format!("{DOORS} doors[2].Name = 'Back'"));
            rig.undo(&[&rename]);
            rig.person(&swap);
            if restart {
                rig.restart();
            }
            rig.undo(&[&edit]);
            assert_same(&before, &rig.dump(), "after the undo");
        }
    }
}

#[test]
fn a_twin_is_never_taken_for_the_one_that_is_gone() {
    for restart in [false, true] {
        let mut rig = Rig::empty(Options::default());
        rig.person("local f = Instance.new('Folder', workspace) Instance.new('Part', f).Locked = true Instance.new('Part', f)");
        let receipt = rig.edit("workspace.Folder:GetChildren()[2].Locked = true");
        rig.person("workspace.Folder:GetChildren()[2]:Destroy()");
        if restart {
            rig.restart();
        }
        rig.conflict(&[&receipt]);
        assert!(
            !rig.apply(
                &[&receipt],
                Apply {
                    force: true,
                    partial: false
                }
            )
            .done
        );
        assert_eq!(rig.person("return workspace.Folder.Part.Locked"), "true");
    }
}

#[test]
fn siblings_that_come_and_go_do_not_hide_a_target() {
    let mut rig = Rig::scene(Options::default());
    let created = rig.edit("Instance.new('Part', workspace).Reflectance = 0.5");
    let edit = rig.edit("workspace.Coins:GetChildren()[4].Locked = true");
    rig.person("workspace.Coins.Coin:Destroy() Instance.new('Part', workspace)");
    rig.restart();
    rig.undo(&[&edit, &created]);
    assert_eq!(
        rig.person(
            "return `{workspace.Coins:GetChildren()[3].Locked} {workspace.Part.Reflectance}`"
        ),
        "false 0"
    );
}

#[test]
fn undoing_a_scale_leaves_a_part_that_came_later_as_it_is() {
    let rig = Rig::scene(Options::default());
    let receipt = rig.edit("workspace.Map:ScaleTo(3)");
    rig.person("Instance.new('Part', workspace.Map).Size = Vector3.new(1, 2, 3)");
    rig.undo(&[&receipt]);
    assert_eq!(
        rig.person("return `{workspace.Map.Part.Size} / {workspace.Map.Gate.Size}`"),
        "1, 2, 3 / 4, 2, 4"
    );
}

#[test]
fn a_value_that_cannot_come_back_exactly_is_a_gap() {
    let rig = Rig::scene(Options::default());
    rig.person("game.ReplicatedStorage.Round.Value = 2 ^ 60");
    let receipt = rig.edit("game.ReplicatedStorage.Round.Value = 1");
    assert!(
        receipt.gaps[0].starts_with("ReplicatedStorage.Round.Value cannot be restored exactly")
    );
}

#[test]
fn what_comes_back_takes_its_old_place_among_those_of_its_name() {
    let mut rig = Rig::scene(Options::default());
    let order = "local all = '' for _, coin in workspace.Coins:GetChildren() do all ..= coin:GetAttribute('Worth') // 10 end return all";
    let removal =
        "local coins = workspace.Coins:GetChildren() coins[4]:Destroy() coins[1]:Destroy() ";
    rig.run(
        &format!("{removal} coins[2].Parent = workspace"),
        Rights::DryRun,
    );
    assert_eq!(rig.person(order), "12345");
    // This one starts twice, and must mean the same coins both times.
    let receipt = rig.edit(&format!("{removal} require(game.ReplicatedStorage.Tuning)"));
    assert_eq!(rig.person(order), "235");
    rig.restart();
    rig.undo(&[&receipt]);
    assert_eq!(rig.person(order), "12345");
}

#[test]
fn what_was_made_and_then_moved_or_renamed_is_not_passed_over_in_silence() {
    let made = "Instance.new('Part', workspace).Reflectance = 0.5";
    let rig = Rig::scene(Options::default());
    let receipt = rig.edit(made);
    rig.person("workspace.Part.Parent = workspace.Map");
    rig.conflict(&[&receipt]);

    for (later, expected) in [
        ("Name = 'Mine'", "cannot be identified"),
        ("Parent = workspace.Map", "still in the place"),
    ] {
        let mut rig = Rig::scene(Options::default());
        let receipt = rig.edit(made);
        rig.person(&format!("workspace.Part.{later}"));
        rig.restart();
        let applied = rig.apply(&[&receipt], Apply::default());
        assert!(applied.remainder[0].contains(expected), "{applied:?}");
    }
}

#[test]
fn what_has_taken_over_a_name_is_not_taken_for_its_first_bearer() {
    let mut rig = Rig::scene(Options::default());
    let receipt = rig.edit("workspace.Map.Floor.Locked = true");
    rig.person("workspace.Map.Floor.Name = 'Old' local new = Instance.new('Part', workspace.Map) new.Name, new.Locked = 'Floor', true");
    rig.restart();
    rig.conflict(&[&receipt]);
}

#[test]
fn a_part_that_a_waiting_weld_snaps_goes_back_to_where_it_was() {
    let rig = Rig::scene(Options::default());
    rig.person(
        "local spare = Instance.new('Part', game.ReplicatedStorage) spare.Position = Vector3.new(9, 9, 9)
         local weld = Instance.new('Weld', workspace.Map.Gate) weld.Part0, weld.Part1 = workspace.Map.Gate, spare",
    );
    let before = rig.dump();
    let receipt = rig.edit("game.ReplicatedStorage.Part.Parent = workspace");
    assert_eq!(rig.person("return workspace.Part.Position"), "10, 104, 0");
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn looking_around_is_no_conflict() {
    let rig = Rig::scene(Options::default());
    let receipt = rig.edit(
        "Instance.new('Part', workspace) workspace.CurrentCamera.CFrame = CFrame.new(1, 2, 3)",
    );
    rig.person("workspace.CurrentCamera.CFrame = CFrame.new(4, 5, 6)");
    rig.undo(&[&receipt]);
    assert_eq!(
        rig.person(
            "return `{workspace:FindFirstChild('Part')} {workspace.CurrentCamera.CFrame.X}`"
        ),
        "nil 4"
    );
}

#[test]
fn undoing_a_whole_life_at_once_leaves_the_removed_instance_as_it_was() {
    let rig = Rig::empty(Options::default());
    let made = rig.edit("Instance.new('Model', workspace).WorldPivot = CFrame.identity");
    let moved = rig.edit("workspace.Model:PivotTo(CFrame.new(16, 0, 0))");
    let removed = rig.edit("workspace.Model:Destroy()");
    rig.undo(&[&removed, &moved, &made]);
    rig.undo(&[&removed]);
    assert_eq!(rig.person("return workspace.Model.WorldPivot.X"), "16");
}

#[test]
fn a_field_that_is_set_again_and_again_is_one_change_from_its_first_value() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let receipt = rig.edit(&format!(
        "{GATE} for n = 1, 64 do gate.Reflectance = n / 64 if n % 20 == 0 then task.wait() end end"
    ));
    assert_eq!(receipt.changes.len(), 1);
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "an undo");
}
