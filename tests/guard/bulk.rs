//! Edits that are large enough to be recorded over several frames, and in short forms.

use placeguard::headless::Options;
use placeguard::model::Change;
use placeguard::studio::runtime::*;

use super::rig::{Rig, assert_same, replayed};

/// Each of `count` holders has two parts, and is `depth` folders down.
fn town(class: &str, count: usize, depth: usize) -> Rig {
    let rig = Rig::empty(Options::default());
    rig.person(&format!(
        "local lot = workspace
        for _ = 1, {depth} do lot = Instance.new('Folder', lot) end
        lot.Name = 'Lot'
        for index = 1, {count} do
            local holder = Instance.new('{class}', lot)
            for floor = 1, 2 do Instance.new('Part', holder).Position = Vector3.new(index, floor, 0) * 8 end
        end"
    ));
    rig
}

fn for_each_part(body: &str) -> String {
    format!(
        "for _, part in workspace:GetDescendants() do if part.ClassName == 'Part' then {body} end end"
    )
}

const REDDEN: &str = "part.Color = Color3.new(1, 0, 0)";

#[test]
fn an_undo_s_request_does_not_grow_with_the_depth() {
    let length = |depth| {
        let rig = town("Model", 150, depth);
        let (before, receipt) = (rig.dump(), rig.edit(&for_each_part(REDDEN)));
        rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), "the undo");
        rig.line().last_length
    };
    let (shallow, deep) = (length(1), length(20));
    assert!(
        shallow < 300 * 140 && deep < shallow + 2000,
        "{shallow} {deep}"
    );
}

#[test]
fn what_a_person_does_while_a_record_is_made_stays_theirs() {
    let rig = town("Model", 300, 1);
    rig.person(
        "local models, frames = workspace.Lot:GetChildren(), 0
        _G.theirs = {}
        _G.working = game:GetService('RunService').Heartbeat:Connect(function()
            if models[1].Part.Color.G == 0 and frames < 50 then
                frames += 1
                local own, other = models[300 - frames].Part, models[200 - frames].Part
                own.Color, _G.theirs[frames] = Color3.new(0, 0, 1), own
                other.Name, other.Parent = 'Moved', models[frames + 1]
            end
        end)",
    );
    // The wait uses up the first frame's share.
    let receipt = rig.edit(&format!("task.wait(1) {}", for_each_part(REDDEN)));
    let theirs = rig.person("_G.working:Disconnect() return #_G.theirs");
    assert_ne!(theirs, "0");
    assert_eq!(receipt.changes.len(), 600);
    for change in &receipt.changes {
        assert!(matches!(change, Change::Set { after, .. } if *after.text == *"1, 0, 0"));
        assert!(change.target().path.iter().all(|it| it.index > 0));
    }
    let (force, partial) = (false, true);
    let applied = rig.apply(&[&receipt], Apply { force, partial });
    assert_eq!(applied.remainder.len().to_string(), theirs);
    let coloured = for_each_part("count += if part.Color.G == 0 then 1 else 0");
    assert_eq!(
        rig.person(&format!("local count = 0 {coloured} return count")),
        theirs
    );
}

#[test]
fn a_model_that_a_person_takes_out_in_the_next_frame_is_in_the_record_all_the_same() {
    let rig = town("Model", 300, 1);
    rig.person(
        "_G.model = workspace.Lot:GetChildren()[300]
        _G.working = game:GetService('RunService').Heartbeat:Connect(function()
            if _G.model.Part.Color.G == 0 then _G.model.Parent = nil end
        end)",
    );
    let busy = "local began = os.clock() while os.clock() - began < 0.06 do end";
    let before = rig.dump();
    let receipt = rig.edit(&format!("{busy} {}", for_each_part(REDDEN)));
    rig.person("_G.working:Disconnect() _G.model.Parent = workspace.Lot");
    assert_eq!(receipt.changes.len(), 600);
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "the undo");
}

#[test]
fn many_models_of_one_name_are_found_again_after_a_reopening() {
    for edit in [
        REDDEN,
        "part.Transparency = 0.5",
        "part.Position += Vector3.zAxis",
    ] {
        let mut rig = town("Model", 130, 1);
        // Its first part is just as the last model's, so that only the rest tells them apart.
        rig.person(
            "local twin = workspace.Lot:GetChildren()[130]:Clone()
            twin:GetChildren()[2].Reflectance, twin.Parent = 1, workspace.Lot",
        );
        let receipt = rig.edit(&for_each_part(edit));
        let model = |at: usize| {
            receipt.changes[2 * at].target().path[2]
                .mark
                .clone()
                .unwrap()
        };
        assert!(model(120).starts_with('@') && !model(130).starts_with('@'));
        rig.restart();
        // The last model takes its position.
        rig.person("local model = workspace.Lot:GetChildren()[110] model.Parent = nil model.Parent = workspace.Lot");
        let edited = rig.dump();
        let undone = rig.undo(&[&receipt]);
        assert_eq!(undone.changes.len(), 262);
        rig.restart();
        let (session, receipts) = (&rig.session(), [receipt]);
        let records = &replayed(&receipts);
        let replay: Replay = rig.query(Query::Replay { session, records }).unwrap();
        assert!(replay.records[0].fits.iter().all(|it| *it == Fit::Fits));
        rig.undo(&[&undone]);
        assert_same(&edited, &rig.dump(), edit);
    }
}

#[test]
fn a_large_removal_comes_back_itself_unless_it_has_been_changed() {
    for (meanwhile, is_itself) in [("", "true"), ("_G.part.Reflectance = 1", "false")] {
        let rig = town("Folder", 80, 1);
        rig.person("_G.part = workspace.Lot.Folder.Part");
        let (before, receipt) = (rig.dump(), rig.edit("workspace.Lot:Destroy()"));
        let removed = rig.dump();
        rig.person(meanwhile);
        let undone = rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), meanwhile);
        assert_eq!(rig.person("return _G.part:IsDescendantOf(game)"), is_itself);

        rig.person("workspace.Lot.Folder.Part.Locked = true");
        assert!(rig.conflict(&[&undone]).contains("has been changed"));
        rig.person("workspace.Lot.Folder.Part.Locked = false");
        rig.undo(&[&undone]);
        assert_same(&removed, &rig.dump(), meanwhile);
    }
}
