//! After a reopening, an undo tells alike siblings apart by their order and their references.

use placeguard::headless::Options;
use placeguard::studio::runtime::Apply;

use super::rig::{Rig, assert_same, both_engines};

/// `all()` lists the values named "Twin", and `add` makes one more.
const PRELUDE: &str = "
    local function all() local list = {} for _, it in workspace:GetChildren() do if it.Name == 'Twin' then table.insert(list, it) end end return list end
    local function add(class) local it = Instance.new(class or 'ObjectValue') it.Name, it.Parent = 'Twin', workspace return it end ";

fn code(text: &str) -> String {
    format!("{PRELUDE} {text}")
}

/// After `setup`, each of `calls` is a record. One undo after a reopening takes all of them back.
#[track_caller]
fn all_come_back(setup: &str, calls: &[&str]) {
    for options in both_engines() {
        let mut rig = Rig::empty(options);
        rig.person(&code(setup));
        let before = rig.dump();
        let receipts: Vec<_> = calls.iter().map(|call| rig.edit(&code(call))).collect();
        rig.restart();
        rig.undo(&receipts.iter().rev().collect::<Vec<_>>());
        assert_same(&before, &rig.dump(), "an undo of all");
    }
}

#[test]
fn a_twin_that_returns_is_not_taken_for_the_one_that_stayed() {
    all_come_back("", &["add() add() add('Folder')", "all()[1]:Destroy()"]);
}

#[test]
fn a_twin_that_moves_back_is_not_taken_for_the_one_that_stayed() {
    let calls = [
        "add() add() add('Folder')",
        "all()[1].Parent = workspace.Terrain",
    ];
    all_come_back("", &calls);
}

#[test]
fn twins_are_told_apart_by_what_they_point_at() {
    all_come_back(
        "add().Value = workspace.Terrain add()",
        &["local it = all()[2] it.Value = it"],
    );
}

#[test]
fn twins_that_nothing_points_at_are_found_in_any_order() {
    all_come_back(
        "add('Folder')",
        &[
            "add() add()",
            "all()[1].Name = 'Other'",
            "workspace.Other:Destroy()",
        ],
    );
}

#[test]
fn what_moves_back_takes_its_old_place_among_its_name() {
    let rig = Rig::empty(Options::default());
    rig.person(&code("add('Folder') add()"));
    let receipt = rig.edit(&code("all()[1].Parent = workspace.Terrain"));
    rig.undo(&[&receipt]);
    assert_eq!(rig.person("return workspace.Twin.ClassName"), "Folder");
}

#[test]
fn the_original_is_not_removed_for_a_copy_that_was_worked_on() {
    let mut rig = Rig::empty(Options::default());
    rig.person(&code("add()"));
    let receipt = rig.edit(&code("all()[1]:Clone().Parent = workspace"));
    rig.person(&code("all()[2]:AddTag('Mine')"));
    rig.restart();
    assert!(rig.conflict(&[&receipt]).contains("cannot be identified"));
}

#[test]
fn a_creation_that_someone_has_since_pointed_at_is_a_conflict() {
    for reopens in [false, true] {
        let mut rig = Rig::empty(Options::default());
        rig.person(&code("add().Name = 'Own' add().Name = 'Theirs'"));
        let receipt = rig.edit(&code(
            "workspace.Own.Value = Instance.new('Part', add('Folder'))",
        ));
        rig.person("workspace.Theirs.Value = workspace.Twin.Part");
        let later = rig.dump();
        if reopens {
            rig.restart();
        }
        assert_eq!(
            rig.conflict(&[&receipt]),
            "Workspace.Twin is in use: Workspace.Theirs.Value points at it now."
        );
        let force = Apply {
            force: true,
            partial: false,
        };
        let forced = rig.apply(&[&receipt], force);
        assert_eq!(rig.person(&code("return #all()")), "0");
        let redone = rig.undo(&[&forced.receipt]);
        assert_same(&later, &rig.dump(), "the undo of a forced undo");
        // Both references came back with it, and are no later work on that.
        rig.undo(&[&redone]);
    }
}

/// Past its first hundred, a record knows parts by their place, size and colour.
#[test]
fn each_of_many_parts_is_found_again_or_is_a_conflict() {
    let grid = "for n = 1, 150 do add('Part').Position = Vector3.new(n, -0, 0) end
        local last = all()[150] last:Clone().Parent = workspace last:AddTag('Lower')";
    let fade = "for n, it in all() do it.Transparency = n / 256 end";
    let shift = "all()[1]:Destroy() for _, it in all() do it.Position += Vector3.yAxis end";
    all_come_back(grid, &[fade, shift]);

    let mut rig = Rig::empty(Options::default());
    rig.person(&code(grid));
    let receipt = rig.edit(&code(fade));
    let mark = receipt.changes[139].target().path[1].mark.as_ref();
    assert!(mark.unwrap().starts_with('@'), "{mark:?}");
    rig.person(&code("all()[140].Size = Vector3.one"));
    rig.restart();
    assert!(
        rig.conflict(&[&receipt])
            .contains("#140 cannot be identified")
    );
}
