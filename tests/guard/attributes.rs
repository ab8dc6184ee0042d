//! Attributes that point at instances.

use placeguard::headless::Options;
use placeguard::model::{Change, Receipt};
use placeguard::studio::runtime::{Apply, Ending};

use super::rig::{Rig, Rights, assert_same, bare};

/// The gate points at the second of five coins of one name, and that coin at the gate.
const POINT: &str = "gate:SetAttribute('Key', coins[2]) coins[2]:SetAttribute('Opens', gate)";

fn code(text: &str) -> String {
    format!(
        "local gate, coins = workspace.Map:FindFirstChild('Gate'), workspace.Coins:GetChildren() {text}"
    )
}

fn scene(options: Options) -> Rig {
    let rig = Rig::scene(options);
    rig.person(&code(POINT));
    rig
}

/// After `edit`, an undo gives the place back: at once, from copies, and after a reopening.
#[track_caller]
fn comes_back(edit: &str) -> Receipt {
    let ways = [
        (Options::default(), false),
        (bare(), false),
        (Options::default(), true),
    ];
    let mut receipts = ways.map(|(options, restarts)| {
        let mut rig = scene(options);
        let before = rig.dump();
        rig.run(&code(&format!("{edit} error('x')")), Rights::Edit);
        assert_same(&before, &rig.dump(), "a rollback");
        let receipt = rig.edit(&code(edit));
        let after = rig.dump();
        assert!(before != after && receipt.gaps.is_empty(), "{receipt:?}");
        if restarts {
            rig.restart();
        }
        let undone = rig.undo(&[&receipt]);
        assert_same(&before, &rig.dump(), "an undo");
        rig.undo(&[&undone]);
        assert_same(&after, &rig.dump(), "an undo of the undo");
        Some(receipt)
    });
    receipts[0].take().unwrap()
}

#[test]
fn pointing_at_another_of_the_same_name_is_a_change_between_targets() {
    let receipt = comes_back("gate:SetAttribute('Key', coins[4])");
    let [Change::Set { before, after, .. }] = receipt.changes.as_slice() else {
        panic!("{receipt:?}")
    };
    assert_eq!(
        format!("{before} {after}"),
        "Workspace.Coins.Coin#2 Workspace.Coins.Coin#4"
    );
}

#[test]
fn pointing_at_the_same_instance_or_renaming_it_does_not_change_the_attribute() {
    let rig = scene(Options::default());
    let receipt = rig.edit(&code(
        "gate:SetAttribute('Key', InstanceHandle.new(coins[2])) coins[2].Name = 'Gem'",
    ));
    assert_eq!(receipt.changes.len(), 1, "{receipt:?}");
}

#[test]
fn every_other_value_gives_way_to_the_old_target() {
    for value in [
        "nil",
        "InstanceHandle.new()",
        "'Coin'",
        "Instance.new('Part', workspace)",
    ] {
        comes_back(&format!("gate:SetAttribute('Key', {value})"));
    }
    comes_back("gate:SetAttribute('Speed', gate) gate:SetAttribute('New', InstanceHandle.new())");
}

#[test]
fn what_comes_back_is_pointed_at_again_and_points_again() {
    comes_back("coins[2]:Destroy()");
    comes_back("gate:Destroy()");
    comes_back("gate:Destroy() coins[2]:Destroy()");
    comes_back("gate:SetAttribute('Key', coins[1]) coins[2]:Destroy()");
}

#[test]
fn an_attribute_that_a_person_has_removed_or_repointed_is_left_alone() {
    for (value, expected) in [("nil", "nil"), ("workspace", "Workspace")] {
        let mut rig = scene(Options::default());
        let receipt = rig.edit(&code("coins[2]:Destroy()"));
        rig.restart();
        rig.person(&code(&format!("gate:SetAttribute('Key', {value})")));
        rig.undo(&[&receipt]);
        let now = rig.person(&code("return tostring(gate:GetAttribute('Key'))"));
        assert_eq!(now, expected);
    }
}

#[test]
fn a_later_target_of_the_same_name_is_a_conflict() {
    let rig = scene(Options::default());
    let receipt = rig.edit(&code("gate:SetAttribute('Key', coins[3])"));
    rig.person(&code("gate:SetAttribute('Key', coins[4])"));
    assert_eq!(
        rig.conflict(&[&receipt]),
        r#"Workspace.Map.Gate's attribute "Key" has been changed since."#
    );
    rig.apply(
        &[&receipt],
        Apply {
            force: true,
            partial: false,
        },
    );
    assert_eq!(
        rig.person(&code("return gate:GetAttribute('Key'):Get() == coins[2]")),
        "true"
    );
}

#[test]
fn what_a_person_has_pointed_at_or_pointed_elsewhere_is_not_removed() {
    for (later, why) in [
        (
            "gate:SetAttribute('Home', hut.Door)",
            r#"Gate's attribute "Home" points at it now"#,
        ),
        ("hut:SetAttribute('Out', coins[2])", "has been changed"),
        ("hut:SetAttribute('In', hut)", "has been changed"),
        ("hut:SetAttribute('Out', nil)", "has been changed"),
    ] {
        let rig = scene(Options::default());
        let receipt = rig.edit(&code(
            "local hut = Instance.new('Folder', workspace) hut.Name = 'Hut'
            local door = Instance.new('Part', hut) door.Name = 'Door'
            hut:SetAttribute('In', door) hut:SetAttribute('Out', coins[1])",
        ));
        rig.person(&code(&format!("local hut = workspace.Hut {later}")));
        let conflict = rig.conflict(&[&receipt]);
        assert!(conflict.contains(why), "{later}: {conflict}");
    }
}

#[test]
fn renaming_a_target_outside_what_was_created_does_not_hold_up_the_undo() {
    let rig = scene(Options::default());
    let receipt = rig.edit(&code(
        "Instance.new('Folder', workspace):SetAttribute('Out', gate)",
    ));
    rig.person(&code("gate.Name = 'Portal'"));
    rig.undo(&[&receipt]);
    assert_eq!(
        rig.person("return workspace:FindFirstChild('Folder') == nil"),
        "true"
    );
}

#[test]
fn a_handle_from_the_place_or_from_an_earlier_call_gives_no_way_to_write() {
    let rig = scene(Options::default());
    let before = rig.dump();
    rig.run(
        &code("_G.kept = gate:GetAttribute('Key')"),
        Rights::ReadOnly,
    );
    for handle in [
        "gate:GetAttribute('Key')",
        "gate:GetAttributes().Key",
        "_G.kept",
    ] {
        let ran = rig.run(
            &code(&format!("{handle}:Get().Name = 'Mine'")),
            Rights::ReadOnly,
        );
        let what = "sets Workspace.Coins.Coin#2.Name".to_owned();
        assert_eq!(
            ran.ending,
            Ending::Refused {
                line: Some(1),
                what
            }
        );
    }
    assert_same(&before, &rig.dump(), "Safe mode");
}

#[test]
fn a_question_names_what_a_handle_points_at() {
    let rig = scene(Options::default());
    let publish = "game:GetService('MessagingService'):PublishAsync('a', gate:GetAttribute('Key'))";
    let ending = rig.run(&code(publish), Rights::Edit).ending;
    assert!(
        matches!(&ending, Ending::Needs(need) if need.what.contains("InstanceHandle(Workspace.Coins.Coin#2)")),
        "{ending:?}"
    );
}

#[test]
fn a_studio_without_handles_undoes_attributes_as_before() {
    let rig = Rig::scene(Options {
        instance_attributes: false,
        ..Options::default()
    });
    let before = rig.dump();
    let receipt = rig.edit(&code(
        "assert(not InstanceHandle) gate:SetAttribute('Speed', nil) coins[1]:Destroy()",
    ));
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "an undo");
}
