//! The engine moves welded parts, and changes the offsets of their welds, on its own.

use placeguard::headless::Options;

use super::rig::{Rig, Rights, assert_same};

/// `a` and `b` are welded, and `b` is in a model. `c` is welded to nothing.
const SCENE: &str = "
    local model = Instance.new('Model', workspace) model.WorldPivot = CFrame.identity
    local a, b, c = Instance.new('Part', workspace), Instance.new('Part', model), Instance.new('Part', workspace)
    a.Name, b.Name, c.Name, c.Position = 'A', 'B', 'C', Vector3.new(0, 0, 9)
    local weld = Instance.new('Weld', workspace) weld.C0, weld.Part0, weld.Part1 = CFrame.new(4, 0, 0), a, b";
const NAMES: &str = "
    local model, weld = workspace.Model, workspace.Weld
    local a, b, c = game:FindFirstChild('A', true), model.B, workspace.C ";

/// After `setup`, `code` changes the place, and both a rollback and an undo leave it as it was.
#[track_caller]
fn comes_back(setup: &str, code: &str) {
    let rig = Rig::empty(Options::default());
    rig.person(SCENE);
    rig.person(&format!("{NAMES} {setup}"));
    let before = rig.dump();
    let failed = rig.run(&format!("{NAMES} {code} error('x')"), Rights::Edit);
    assert_eq!(failed.receipt.changes, []);
    assert_same(&before, &rig.dump(), "a rollback");
    let receipt = rig.edit(&format!("{NAMES} {code}"));
    assert_ne!(before, rig.dump());
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "an undo");
}

#[test]
fn a_weld_that_was_out_of_true_keeps_its_offsets() {
    comes_back("model:ScaleTo(2)", "a.CFrame = CFrame.new(1, 2, 3)");
}

#[test]
fn a_weld_that_snaps_when_its_part_gets_a_new_parent_is_followed() {
    comes_back("model:ScaleTo(2)", "b.Parent = c");
}

#[test]
fn a_weld_between_anchored_parts_gets_its_offset_back() {
    comes_back(
        "a.Anchored, b.Anchored = true, true",
        "b.Position += Vector3.yAxis",
    );
}

#[test]
fn a_weld_that_is_given_a_part_that_was_just_moved_gets_its_offset_back() {
    comes_back(
        "weld.Part1 = nil",
        "c.CFrame, a.CFrame = CFrame.new(1, 1, 1), CFrame.new(2, 2, 2) weld.Part1 = c c.Position += Vector3.yAxis",
    );
}

#[test]
fn a_part_that_is_placed_and_then_enters_the_workspace_drags_what_waited_for_it() {
    comes_back(
        "a.Parent = game:GetService('ServerStorage')",
        "a.CFrame = CFrame.new(50, 0, 0) a.Parent = workspace",
    );
}
