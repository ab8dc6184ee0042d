//! Records that build on each other, undos among them, and more than one crash.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{Desk, PUBLISHED};
use crate::guard::random::{BUILDING, CHANGING, check_seeds, program};
use crate::scenarios::rig::*;

on_both_bridges!(a_days_work_comes_back_once, a_bridges_own_edits_come_back);

fn a_days_work_comes_back_once(bridge: Bridge) {
    days_work(Desk::new(Some(bridge), PUBLISHED));
}

#[test]
fn a_days_work_comes_back_once_over_the_plugin() {
    days_work(Desk::new(None, PUBLISHED));
}

fn days_work(mut desk: Desk) {
    let untouched = desk.studio().dump();
    desk.write("Instance.new('Folder', workspace).Name = 'Yard'");
    desk.write("workspace.Door.Transparency = 0.25");
    let (save, saved) = (desk.save(), desk.studio().dump());

    desk.write("workspace.Door.Transparency = 0.5");
    let shed = desk.write(
        "local shed = Instance.new('Model') shed.Name = 'Shed' shed.WorldPivot = CFrame.identity
        Instance.new('Part', shed).Name = 'Wall' Instance.new('Script', shed).Source = 'print(1)'
        shed.Parent = workspace",
    );
    let sign =
        desk.write("Instance.new('ObjectValue', workspace.Yard).Value = workspace.Shed.Wall");
    let colour = desk.write("workspace.Shed.Wall.Color = Color3.new(1, 0, 0)");
    let moved = desk.write("workspace.Shed.Name = 'Barn' workspace.Barn.Parent = workspace.Yard");
    desk.write("Instance.new('Part', workspace).Name = 'Scaffold'");
    desk.write("workspace.Scaffold.Anchored = true");
    desk.write("workspace.Door.Reflectance = 0.5");
    let ground = desk.write(
        "workspace.Terrain:FillBlock(CFrame.new(8, 8, 8), Vector3.new(8, 8, 8), Enum.Material.Grass)",
    );
    desk.home.ok(&["undo", &(ground - 1).to_string()]);
    desk.write("workspace.Scaffold:Destroy()");
    let faded = desk.write("workspace.Door.Transparency = 0.75");
    assert!(!desk.home.ok(&["audit"]).contains("redo"));
    let at_crash = desk.crash_to(save);

    let lacking = [shed, sign, colour, moved, ground, faded];
    desk.lacks(&lacking.map(|id| (id, "redoable")));
    // A plain listing does not wait for a Studio that is slow to answer.
    let table = until("audit names the command", || {
        Some(desk.home.ok(&["audit"])).filter(|table| table.contains("placeguard redo"))
    });
    assert_eq!(table.matches("[lacking]").count(), lacking.len(), "{table}");
    let (_, command) = table.trim_end().rsplit_once(": placeguard ").unwrap();
    let command = Vec::from_iter(command.split(' '));
    let preview = desk.home.ok(&[&command[..], &["--dry-run"]].concat());
    assert!(preview.contains("Workspace.Shed"), "{preview}");
    desk.home.refused(&command, "--yes");
    desk.studio().is(&saved);

    let said = desk.home.ok(&[&command[..], &["--yes"]].concat());
    desk.studio().is(&at_crash);
    desk.has_nothing_to_redo();
    desk.lacks(&[]);

    let redo = number_after(&said, "This redo is record ");
    desk.home.ok(&["undo", &redo.to_string()]);
    desk.studio().is(&saved);
    desk.redo();
    desk.studio().is(&at_crash);
    desk.home.ok(&["undo", &faded.to_string()]);
    assert_eq!(
        desk.studio().eval("return workspace.Door.Transparency"),
        "0.5"
    );
    desk.has_nothing_to_redo();
    desk.home.ok(&["undo", "--since", "10m", "--yes"]);
    desk.studio().is(&untouched);
}

fn a_bridges_own_edits_come_back(bridge: Bridge) {
    let mut desk = Desk::new(Some(bridge), PUBLISHED);
    let (save, untouched) = (desk.save(), desk.studio().dump());
    let (home, agent) = (&desk.home, &mut desk.agent);
    succeeded(home.replace(agent, COIN_SERVICE, "RATE = 1", "RATE = 2"));
    let last = record_id(&succeeded(home.replace(
        agent,
        COIN_SERVICE,
        "RATE = 2",
        "RATE = 3",
    )));
    succeeded(match bridge {
        Bridge::Chrrxs => agent.call(
            "set_properties",
            json!({ "instancePath": "game.Workspace.Door", "properties": { "Name": "Gate" } }),
        ),
        Bridge::Official(_) => home.replace(
            agent,
            "game.ServerScriptService.Shop.Prices",
            "",
            "return 1",
        ),
    });
    let other = desk.latest();
    let at_crash = desk.crash_to(save);
    let sent = |desk: &Desk| {
        desk.home
            .calls_of(desk.home.replace_call("", "", "").0)
            .len()
    };
    let before = sent(&desk);

    desk.lacks(&[(last, "redoable"), (other, "redoable")]);
    desk.redo();
    desk.studio().is(&at_crash);
    assert_eq!(sent(&desk), before, "a call was sent again");
    desk.home.ok(&["undo", "--since", "10m", "--yes"]);
    desk.studio().is(&untouched);
}

#[test]
fn a_second_crash_loses_the_redo_or_keeps_it() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    desk.write("Instance.new('Part', workspace).Name = 'Rock'");
    desk.write("workspace.Door.Transparency = 0.5");
    desk.crash_to(save.clone());
    // The agent goes on, and sets a value that it had set before.
    let later = desk.write("workspace.Door.Transparency = 0.75");
    let redo = desk.redo();
    let moved = desk.write("workspace.Rock.Parent = game.ServerStorage");
    assert_eq!(
        desk.studio().eval("return workspace.Door.Transparency"),
        "0.75"
    );

    let at_crash = desk.crash_to(save);
    desk.lacks(&[later, redo, moved].map(|id| (id, "redoable")));
    desk.redo();
    desk.studio().is(&at_crash);
    let save = desk.save();
    desk.crash_to(save);
    desk.lacks(&[]);
    desk.has_nothing_to_redo();
}

#[test]
fn one_record_or_one_client_is_redone_alone() {
    let mut desk = Desk::new(None, PUBLISHED);
    let save = desk.save();
    desk.write("workspace.Door.Transparency = 0.25");
    let faded = desk.write("workspace.Door.Transparency = 0.5");
    let rock = desk.write("Instance.new('Part', workspace).Name = 'Rock'");
    let undone = desk.write("workspace.Door.Anchored = not workspace.Door.Anchored");
    desk.home.ok(&["undo"]);
    let code = json!({ "code": "workspace.Door.Reflectance = 0.5" });
    let mut other = Client::start(desk.home.command(&["mcp", "--no-bridge"]), "other");
    succeeded(other.call("run", code));
    let at_crash = desk.crash_to(save);
    let state = "return `{workspace.Door.Transparency} {workspace.Door.Reflectance} {workspace:FindFirstChild('Rock')}`";

    desk.home
        .refused(&["redo", &undone.to_string()], "has been undone");
    desk.home
        .refused(&["redo", "9999"], "There is no record 9999");
    desk.home.refused(&["redo", "1"], "cannot be redone");
    let said = desk.home.ok(&["redo", &faded.to_string(), "--yes"]);
    assert!(said.contains("also missing from the place"), "{said}");
    assert_eq!(desk.studio().eval(state), "0.5 0 nil");
    desk.home.ok(&["redo", "--client", "Other", "--yes"]);
    assert_eq!(desk.studio().eval(state), "0.5 0.5 nil");
    desk.lacks(&[(rock, "redoable")]);
    // Even one record is listed first, unless it is named.
    desk.home
        .refused(&["redo"], "There is a question to answer");
    desk.home.ok(&["redo", &rock.to_string()]);
    desk.studio().is(&at_crash);
}

#[test]
fn a_save_that_is_older_than_the_first_look_is_found() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    let first = desk.write("workspace.Door.Reflectance = 0.5");
    for round in 0..50 {
        desk.write(&format!(
            "workspace.Door.Transparency = {}",
            (round + 1) % 2
        ));
    }
    desk.crash_to(save);
    desk.lacks(&[(first, "redoable")]);
}

/// `guard::redo` tries more programs. This one has the journal decide what is undone.
#[test]
fn random_writes_and_undos_come_back_from_the_save_of_any_moment() {
    check_seeds(0..1, |seed| {
        let mut random = StdRng::seed_from_u64(seed);
        let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
        desk.studio().eval(&program(&mut random, &[BUILDING], 20));
        let (mut saves, mut ids) = (Vec::new(), Vec::<i64>::new());
        for _ in 0..8 {
            saves.push(desk.save());
            if !ids.is_empty() && random.random_bool(0.35) {
                let id = ids[ids.len() - 1 - random.random_range(0..ids.len().min(3))];
                desk.home.run(&["undo", &id.to_string()]);
            } else {
                desk.send(&program(&mut random, &[BUILDING, CHANGING], 4));
            }
            ids.push(desk.latest());
        }
        let at_crash = desk.crash_to(saves.swap_remove(random.random_range(0..8)));
        desk.home.ok(&["redo", "--since", "10m", "--yes"]);
        desk.studio().is(&at_crash);
        desk.has_nothing_to_redo();
    });
}
