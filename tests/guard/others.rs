//! What someone else does while a call waits, also inside what the call has created.

use placeguard::headless::Options;
use placeguard::model::{Change, Receipt};
use placeguard::studio::runtime::Ending;

use super::rig::{Rig, Rights, assert_same, both_engines, operation};

const BUILD: &str = "local model = Instance.new('Model') model.Name = 'Plaza'
    for _, name in { 'Bench', 'Lamp' } do Instance.new('Part', model).Name = name end
    Instance.new('ModuleScript', model) model.Parent = workspace task.wait(1)";

/// The person does `work` half a second from now.
fn meanwhile(options: Options, work: &str) -> Rig {
    let rig = Rig::empty(options);
    rig.person(&format!(
        "Instance.new('Part', workspace).Name = 'Statue' Instance.new('ObjectValue', workspace).Name = 'Pointer'
        task.delay(0.5, function() {work} end)"
    ));
    rig
}

#[test]
fn work_inside_what_a_call_created_outlasts_its_rollback_and_its_undo() {
    for (work, trace) in [
        (
            "workspace.Statue.Parent = workspace.Plaza",
            "workspace.Plaza.Statue",
        ),
        (
            "workspace.Statue.Parent = workspace.Plaza.Lamp",
            "workspace.Plaza.Lamp.Statue",
        ),
        (
            "Instance.new('Decal', workspace.Plaza.Lamp)",
            "workspace.Plaza.Lamp.Decal",
        ),
        (
            "workspace.Plaza.Lamp.Transparency = 1",
            "workspace.Plaza.Lamp.Transparency == 1",
        ),
        (
            "workspace.Plaza.Lamp.Name = 'Light'",
            "workspace.Plaza.Light",
        ),
        (
            "workspace.Plaza.Lamp:AddTag('Mine')",
            "workspace.Plaza.Lamp:HasTag('Mine')",
        ),
        (
            "workspace.Plaza.ModuleScript.Source = 'x'",
            "workspace.Plaza.ModuleScript.Source == 'x'",
        ),
        (
            "workspace.Pointer.Value = workspace.Plaza.Lamp",
            "workspace.Pointer.Value:IsDescendantOf(game)",
        ),
    ] {
        let trace = format!("assert({trace})");
        for options in both_engines() {
            for ending in ["error()", "model.Bench.Anchored = true task.wait() error()"] {
                let rig = meanwhile(options.clone(), work);
                let failed = rig.run(&format!("{BUILD} {ending}"), Rights::Edit);
                assert_eq!(rig.raw(&trace).err(), None, "{work}");
                assert!(
                    !failed.receipt.changes.is_empty() && !failed.receipt.gaps.is_empty(),
                    "{work}"
                );
                assert_eq!(
                    rig.person("return workspace.Plaza:FindFirstChild('Bench')"),
                    ""
                );
            }
            let rig = meanwhile(options, work);
            rig.conflict(&[&rig.edit(BUILD)]);
        }
    }
}

#[test]
fn a_rollback_spares_work_on_a_creation_however_it_came_into_the_place() {
    let drag = "workspace.Statue.Parent = workspace:FindFirstChild('House', true)";
    let house =
        "local model, house = Instance.new('Model'), Instance.new('Folder') house.Name = 'House'";
    for (code, work, trace) in [
        (
            "house.Parent = model model:Clone().House.Parent = workspace",
            drag,
            "workspace.House.Statue",
        ),
        (
            "model.Parent = workspace task.wait() model.Parent = nil house.Parent = model model.Parent = workspace",
            drag,
            "workspace.Model.House.Statue",
        ),
        (
            "workspace.Statue.Parent = house house.Parent = workspace",
            "workspace.Pointer.Value = workspace.House",
            "workspace.Pointer.Value.Parent",
        ),
        (
            "house.Parent = workspace task.wait(1) house.Parent = game.Lighting",
            "workspace.House.Parent = game.ServerStorage",
            "game.Lighting.House",
        ),
    ] {
        let rig = meanwhile(Options::default(), work);
        let failed = rig.run(
            &format!("{house} {code} task.wait(1) error()"),
            Rights::Edit,
        );
        assert_eq!(rig.raw(&format!("assert({trace})")).err(), None, "{code}");
        assert!(
            matches!(failed.receipt.changes[..], [Change::Create { .. }]),
            "{failed:?}"
        );
    }
}

#[test]
fn a_calls_own_later_writes_are_nobody_elses_work() {
    let new = "local function new(class, parent) return Instance.new(class, parent) end";
    for code in [
        "local part = new('Part', workspace) part:AddTag('a') part:SetAttribute('a', 1) task.wait()
        part:RemoveTag('a') part:SetAttribute('a', nil) part:AddTag('b')",
        "local rig = new('Model', workspace) local humanoid = new('Humanoid', rig) new('Part', rig).Name = 'Head' task.wait()
        rig.Name = 'Bob' local hat = new('Accessory') new('Part', hat).Name = 'Handle' humanoid:AddAccessory(hat)",
        "local a, b = new('Part'), new('Part') local weld = new('WeldConstraint', a) weld.Part0, weld.Part1 = a, b
        a.Parent = workspace task.wait() b.Parent = workspace b.CFrame = CFrame.new(0, 50, 0)",
    ] {
        let rig = Rig::empty(Options::default());
        let before = rig.dump();
        let dry = rig.run(&format!("{new} {code} task.wait()"), Rights::DryRun);
        assert!(matches!(dry.ending, Ending::Returned(_)) && dry.receipt.gaps.is_empty(), "{dry:?}");
        assert_same(&before, &rig.dump(), code);
    }
}

#[test]
fn what_a_call_destroys_of_its_own_comes_back_with_the_work_in_it() {
    let work = "workspace.Statue.Parent = workspace.Plaza.Lamp";
    let rig = meanwhile(Options::default(), work);
    rig.run(&format!("{BUILD} model:Destroy() error()"), Rights::Edit);
    rig.person("return workspace.Plaza.Lamp.Statue");

    let mut rig = meanwhile(Options::default(), work);
    let edit = rig.edit(&format!("{BUILD} model:Destroy()"));
    rig.restart();
    rig.undo(&[&edit]);
    rig.person("return workspace.Plaza.Lamp.Statue");
}

#[test]
fn what_a_call_clears_out_of_its_own_model_comes_back_if_it_is_a_persons() {
    for fails in [true, false] {
        let rig = meanwhile(
            Options::default(),
            "workspace.Statue.Parent = workspace.Plaza",
        );
        let code = format!("{BUILD} model:ClearAllChildren() assert(not {fails})");
        let receipt = rig.run(&code, Rights::Edit).receipt;
        if !fails {
            rig.undo(&[&receipt]);
        }
        assert_eq!(rig.person("return workspace.Statue"), "Statue");
    }
}

#[test]
fn a_call_that_works_on_its_own_across_waits_is_rolled_back_and_undone_whole() {
    let code = format!(
        "{BUILD} local weld = Instance.new('WeldConstraint') weld.Part0, weld.Part1, weld.Parent = model.Bench, model.Lamp, model
        task.wait() model.Bench.CFrame += Vector3.yAxis model:PivotTo(CFrame.new(5, 5, 5)) model:SetAttribute('A', 1)
        task.wait() model:ScaleTo(2) model.ModuleScript.Source = 'return 1' model.PrimaryPart = model.Bench
        local sign = Instance.new('Part', model)
        local tween = game:GetService('TweenService'):Create(sign, TweenInfo.new(0.2), {{ Transparency = 1 }})
        tween:Play() tween.Completed:Wait() task.wait()
        model.Lamp.Parent = sign sign:Clone().Parent = model model.Bench:Destroy() task.wait()"
    );
    for options in both_engines() {
        let rig = Rig::empty(options);
        let before = rig.dump();
        let failed = rig.run(&format!("{code} error('x')"), Rights::Edit);
        assert!(
            matches!(&failed.ending, Ending::Failed(why) if why.ends_with(": x")),
            "{failed:?}"
        );
        assert_eq!(failed.receipt, Receipt::default());
        let edit = rig.edit(&code);
        assert_eq!(edit.gaps, [""; 0]);
        rig.undo(&[&edit]);
        assert_same(&before, &rig.dump(), "after the undo");
    }
}

#[test]
fn only_the_persons_line_remains_of_a_script_that_both_have_edited() {
    let first = "local it = workspace.Code it.Source = it.Source:gsub('one', 'ONE') task.wait(1)";
    let second = "it.Source = it.Source:gsub('two', 'TWO')";
    for (mine, expected) in [
        ("it.Source .. 'mine\\n'", "one\ntwo\nmine\n"),
        ("'mine\\n' .. it.Source", "mine\none\ntwo\n"),
        ("it.Source:gsub('two', 'mine\\ntwo')", "one\nmine\ntwo\n"),
    ] {
        for (rest, fails) in [(second, true), ("", true), (second, false)] {
            let rig = meanwhile(
                Options::default(),
                &format!("local it = workspace.Code it.Source = {mine}"),
            );
            rig.person("local it = Instance.new('ModuleScript', workspace) it.Name, it.Source = 'Code', 'one\\ntwo\\n'");
            let ran = rig.run(&format!("{first} {rest} assert(not {fails})"), Rights::Edit);
            assert_eq!(
                (ran.receipt.changes.is_empty(), &ran.receipt.gaps),
                (fails, &vec![])
            );
            if !fails {
                rig.undo(&[&ran.receipt]);
            }
            assert_eq!(rig.person("return workspace.Code.Source"), expected);
        }
    }
}

#[test]
fn a_line_that_both_have_edited_keeps_the_persons_text_and_the_record_says_so() {
    let rig = meanwhile(Options::default(), "workspace.Code.Source ..= ' -- mine'");
    rig.person(
        "local it = Instance.new('ModuleScript', workspace) it.Name, it.Source = 'Code', 'one'",
    );
    let failed = rig.run(
        "workspace.Code.Source = 'ONE' task.wait(1) error()",
        Rights::Edit,
    );
    assert_eq!(rig.person("return workspace.Code.Source"), "ONE -- mine");
    assert!(failed.receipt.gaps[0].contains("was not rolled back"));
}

#[test]
fn what_a_file_leaves_out_is_no_conflict_after_a_reopening() {
    let mut rig = Rig::empty(Options::default());
    let before = rig.dump();
    let edits = [
        "for n = 1, 2 do local folder = Instance.new('Folder', workspace) Instance.new('IntValue', folder).Value = n
            local scratch = Instance.new('Part', folder) scratch.Archivable = false Instance.new('Decal', scratch) end",
        "workspace.Folder.Part.Anchored = true workspace.Folder.Part.Decal.Transparency = 1",
        "local part = Instance.new('Part', workspace) part.Archivable = false",
        "workspace.Part.Parent = workspace.Folder",
        "workspace.Folder.Part.Decal:Destroy()",
    ]
    .map(|code| rig.edit(code));
    rig.restart();
    rig.undo(&Vec::from_iter(edits.iter().rev()));
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn what_a_call_has_kept_out_of_the_file_is_not_said_to_be_back() {
    for code in [
        "workspace.Statue.Archivable = false",
        "workspace.Statue.Parent = workspace.Pointer",
    ] {
        let mut rig = meanwhile(Options::default(), "");
        rig.person("workspace.Pointer.Archivable = false");
        let edit = rig.edit(code);
        rig.restart();
        assert!(rig.conflict(&[&edit]).contains("no longer in the place"));
    }
}

/// A hut with a door and a wall. The person takes it out half a second from now, as Delete and Cut do.
fn hut_goes(options: Options) -> Rig {
    let rig = meanwhile(options, "workspace.Hut.Parent = nil");
    rig.person(
        "local hut = Instance.new('Model', workspace) hut.Name, workspace.Pointer.Value = 'Hut', hut
        for _, name in { 'Door', 'Wall' } do Instance.new('Part', hut).Name = name end",
    );
    rig
}

const HUT_RETURNS: &str = "workspace.Pointer.Value.Parent = workspace";

#[track_caller]
fn assert_taken(receipt: &Receipt, name: &str) {
    let taken = format!("Someone took {name} out of the place");
    assert!(
        matches!(&receipt.gaps[..], [gap] if gap.starts_with(&taken)),
        "{receipt:?}"
    );
}

#[test]
fn a_model_that_is_taken_out_during_a_call_comes_back_with_nothing_unrecorded() {
    for edit in [
        "hut.Door.Transparency = 1",
        "hut:SetAttribute('Price', 5)",
        "Instance.new('Script', hut.Door)",
        "hut.Door:Destroy()",
        "hut.Door.Parent = hut.Wall",
    ] {
        for options in both_engines() {
            let rig = hut_goes(options);
            let before = rig.dump();
            let receipt = rig.edit(&format!(
                "local hut = workspace.Hut workspace.Statue.Anchored = true {edit} task.wait(1)"
            ));
            rig.person(HUT_RETURNS);
            rig.undo(&[&receipt]);
            assert_same(&before, &rig.dump(), edit);
            assert_taken(&receipt, "Hut");
        }
    }
}

#[test]
fn a_rollback_also_reaches_into_a_model_that_was_taken_out() {
    for (ending, rights) in [("error()", Rights::Edit), ("", Rights::DryRun)] {
        let rig = hut_goes(Options::default());
        let before = rig.dump();
        let code = "local hut = workspace.Hut hut.Door.Transparency = 1 hut.Wall.Parent = workspace
            Instance.new('Script', hut) task.wait(1)";
        rig.run(&format!("{code} {ending}"), rights);
        rig.person(HUT_RETURNS);
        assert_same(&before, &rig.dump(), ending);
    }
}

#[test]
fn what_a_call_has_moved_out_of_a_model_that_is_then_taken_out_is_not_its_creation() {
    for home in ["workspace", "Instance.new('Folder', workspace)"] {
        let rig = hut_goes(Options::default());
        let before = rig.dump();
        let receipt = rig.edit(&format!("workspace.Hut.Door.Parent = {home} task.wait(1)"));
        assert_taken(&receipt, "Hut");
        rig.conflict(&[&receipt]);
        rig.person(HUT_RETURNS);
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), home);
    }
}

#[test]
fn a_model_that_is_taken_out_during_a_pause_comes_back_with_nothing_unrecorded() {
    let rig = hut_goes(Options::default());
    let (before, operation) = (rig.dump(), operation());
    let code = "workspace.Hut.Door.Transparency = 1
        game:GetService('DataStoreService'):GetDataStore('Coins'):SetAsync('a', 1)";
    let paused = rig.begin(Rig::request(code, Rights::Edit, &operation));
    assert!(matches!(paused.unwrap().ending, Ending::Paused(_)));
    rig.wait_two_seconds();
    let gaps = rig.approve(&operation).receipt.gaps;
    rig.person(HUT_RETURNS);
    assert_same(&before, &rig.dump(), "once it is back");
    assert!(gaps[0].starts_with("Someone took Hut"), "{gaps:?}");
}

#[test]
fn a_record_says_so_if_someone_takes_out_what_the_call_has_put_somewhere() {
    for (code, work, name) in [
        (BUILD, "workspace.Plaza.Parent = nil", "Plaza"),
        (
            "workspace.Statue.Parent = game.Lighting task.wait(1)",
            "game.Lighting.Statue.Parent = nil",
            "Statue",
        ),
    ] {
        for ending in ["", "error()"] {
            let rig = meanwhile(Options::default(), work);
            let ran = rig.run(&format!("{code} {ending}"), Rights::Edit);
            assert_taken(&ran.receipt, name);
        }
    }
}

#[test]
fn a_calls_own_removals_and_those_of_things_that_it_left_alone_are_no_gap() {
    for code in [
        "workspace.Statue.Anchored = true task.wait(1)",
        "workspace.Statue.Anchored = true task.wait() workspace.Statue:Destroy()",
        "workspace.Statue.Parent = game.Lighting task.wait() game.Lighting:ClearAllChildren()",
        "local part = Instance.new('Part', workspace) task.wait() part.Parent = nil",
        "local part = Instance.new('Part', workspace) task.wait() Instance.new('Decal', part) task.wait() part:Destroy()",
        "local part = Instance.new('Part', workspace) task.wait() Instance.new('Decal', part) task.wait() part:ClearAllChildren()",
        "task.wait() local part = Instance.new('Part', workspace) part:Destroy()",
        "game:GetService('Debris'):AddItem(Instance.new('Part', workspace), 0.1) task.wait(0.3)",
    ] {
        for options in both_engines() {
            let receipt = hut_goes(options).edit(&format!("{code} task.wait()"));
            assert_eq!(receipt.gaps, [""; 0], "{code}");
        }
    }
}

#[test]
fn a_model_that_is_taken_out_while_a_large_record_is_made_keeps_its_changes_in_it() {
    let rig = meanwhile(Options::default(), "");
    rig.person(
        "for _, name in { 'Field', 'Hut' } do local folder = Instance.new('Folder', workspace) folder.Name = name
            for n = 1, if name == 'Hut' then 2 else 3000 do Instance.new('IntValue', folder).Name = n end end
        workspace.Pointer.Value = workspace.Hut",
    );
    let before = rig.dump();
    rig.person(
        "task.spawn(function() repeat task.wait() until workspace.Hut['1'].Value == 1
            task.wait() task.wait() workspace.Hut.Parent = nil end)",
    );
    let receipt = rig.edit(
        "for _, folder in { workspace.Field, workspace.Hut } do
            for _, it in folder:GetChildren() do it.Value = 1 end end",
    );
    rig.wait_two_seconds();
    rig.person(HUT_RETURNS);
    let last = receipt.changes.last().unwrap().target().to_string();
    // Which frame that was depends on the machine.
    if !last.starts_with("Workspace.Hut") {
        assert_taken(&receipt, "Hut");
    }
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}
