//! An agent that misses its work after the crash, and does it again before the redo.

use super::{Desk, PUBLISHED};
use crate::scenarios::rig::*;

const FADE: &str = "workspace.Door.Transparency = 0.5";
const ROCK: &str = "Instance.new('Part', workspace).Name = 'Rock'";

#[test]
fn what_was_taken_back_before_the_crash_and_done_again_after_it_stays() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    let undone = [
        ROCK,
        "workspace.SpawnLocation:Destroy()",
        "game.ReplicatedStorage.Config.Source ..= '-- more'",
    ];
    for code in undone {
        desk.write(code);
        desk.home.ok(&["undo"]);
    }
    desk.write(FADE);
    desk.write("workspace.Door.Transparency = 0");
    let lost = desk.write("workspace.Door.Reflectance = 0.5");
    desk.crash_to(save);
    for code in undone.into_iter().chain([FADE]) {
        desk.write(code);
    }
    let again = desk.studio().dump();

    desk.lacks(&[(lost, "redoable")]);
    desk.redo();
    desk.studio().eval("workspace.Door.Reflectance = 0");
    desk.studio().is(&again);
}

#[test]
fn a_lost_removal_does_not_take_what_was_made_again() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    desk.write(FADE);
    desk.write(ROCK);
    desk.write("workspace.Rock:Destroy()");
    desk.crash_to(save);
    desk.write(ROCK);
    desk.home
        .refused(&["redo", "--partial", "--yes"], "was made again later");
    let state = "return `{workspace.Door.Transparency} {workspace.Rock}`";
    assert_eq!(desk.studio().eval(state), "0.5 Rock");
}

#[test]
fn what_was_made_again_among_namesakes_and_then_changed_is_not_made_twice() {
    let plant = |gap| {
        format!(
            "for number = 1, 3 do
                local tree = Instance.new('Part', workspace.Coins)
                tree.Name, tree.Position = 'Tree', Vector3.new(number * {gap}, 0, 0)
            end"
        )
    };
    let shine =
        |to| format!("for _, it in workspace.Coins:GetChildren() do it.Reflectance = {to} end");
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    desk.studio().eval(&plant(100));
    let save = desk.save();
    let (fade, lost) = (desk.write(FADE), desk.write(&plant(7)));
    desk.write(&shine(0.25));
    desk.crash_to(save.clone());
    let again = desk.write(&plant(7));
    desk.write(&shine(0.5));

    let lacking = desk.lacking();
    assert_eq!([&lacking[&fade], &lacking[&lost]], ["redoable", "conflict"]);
    let why = format!("record {again} already made an identical one");
    desk.home.refused(&["redo", "--partial", "--yes"], &why);
    let count = "return #workspace.Coins:GetChildren()";
    assert_eq!(desk.studio().eval(count), "9");

    desk.crash_to(save);
    let why = format!("record {lost} already made an identical one");
    desk.home.refused(&["redo", "--partial", "--yes"], &why);
    assert_eq!(desk.studio().eval(count), "9");
}
