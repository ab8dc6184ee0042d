//! `S`.

use serde_json::json;

use super::Place;
use crate::scenarios::rig::{failed, succeeded};

/// Every function that writes, and an expression that is true once it has.
const WRITES: [(&str, &str); 9] = [
    (
        "S.create('Model', { Name = 'Hut', Parent = 'Workspace.Map' }, { S.create('Folder') })",
        "workspace.Map.Hut.Folder ~= nil",
    ),
    (
        "assert(select(2, S.ensure('ServerStorage.A[\"b.c\"].Score', 'IntValue', { Value = 3 })))
         assert(not select(2, S.ensure('ServerStorage.A')))",
        "game.ServerStorage.A['b.c'].Score.Value == 3 and #game.ServerStorage:GetChildren() == 1",
    ),
    (
        "S.set({ 'Workspace.Map.Door#1', 'Workspace.Map.Door#2' }, { Name = 'Gate', Tags = { 'Shut' } })",
        "#game.CollectionService:GetTagged('Shut') == 2 and not workspace.Map:FindFirstChild('Door')",
    ),
    (
        "S.set(workspace.Floor, { Transparency = 1, Attributes = { Wet = true } })",
        "workspace.Floor.Transparency == 1 and workspace.Floor:GetAttribute('Wet')",
    ),
    (
        "S.edit('ServerScriptService.Spawner', 2, 2)",
        "game.ServerScriptService.Spawner.Source == 'local count = 3\\nprint(count)'",
    ),
    (
        "S.edit('ServerScriptService.Spawner', 1, 0, '-- a\\n-- b')",
        "game.ServerScriptService.Spawner.Source == '-- a\\n-- b\\nlocal count = 3\\nprint(count)'",
    ),
    (
        "S.replace('ServerScriptService.Spawner', '(count)', '(\"%1\")')",
        "game.ServerScriptService.Spawner.Source:sub(-11) == 'print(\"%1\")'",
    ),
    (
        "S.placeOn('Workspace.Pile', 'Workspace.Map.Crate', Vector3.new(1, 0, 0))",
        "workspace.Pile.Log.Position == Vector3.new(1, 4.5, 0)",
    ),
    (
        "local plank = S.create('Part', { Size = Vector3.new(6, 1, 2), CFrame = CFrame.Angles(0, 0, math.pi / 2) })
         S.placeOn(plank, workspace.Floor, Vector3.new(50, 0, 0)).Parent = workspace",
        "(workspace.Part.Position - Vector3.new(50, 3, 0)).Magnitude < 1e-4",
    ),
];

#[test]
fn what_it_writes_is_refused_in_safe_mode_and_undone_in_edit_mode() {
    let mut place = Place::safe("");
    let before = place.saved().dump();
    for (code, _) in WRITES {
        let caught = format!("pcall(function() {code} end)");
        failed(&place.run(&caught), "Safe mode is on, and line");
    }
    assert_eq!(place.saved().dump(), before);

    place.rig.ok(&["edit"]);
    for (code, outcome) in WRITES {
        assert_eq!(place.ran(code)["warnings"], json!(null), "{code}");
        assert_eq!(place.holds(outcome), "true", "{code}");
    }
    let ids: Vec<_> = (place.rig.applied().iter().map(|row| row["id"].clone())).collect();
    succeeded(place.agent.call("undo", json!({ "ids": ids })));
    assert_eq!(place.holds("workspace.Pile.Log.Position"), "-30, 0.5, 0");
    assert_eq!(
        place.holds("#workspace.Map:GetChildren() + #game.ServerStorage:GetChildren()"),
        "4"
    );
    assert_eq!(
        place.holds("game.ServerScriptService.Spawner.Source"),
        "local count = 3\n\t-- TODO: tune\nprint(count)"
    );
}

#[test]
fn it_reads_in_safe_mode() {
    let mut place = Place::safe("");
    for (expression, value) in [
        ("S.find('game.Workspace.Map[\"v1.2\"]').ClassName", "Folder"),
        ("S.get('Door#2', 'workspace.Map').Position.X", "30"),
        ("S.find('Workspace.Nothing.Here') == nil", "true"),
        (
            "S.read('ServerScriptService.Spawner', 2, 9)",
            "\t-- TODO: tune\nprint(count)",
        ),
        (
            "S.overlaps('Workspace.Pile.Log')",
            r#"["Workspace.Pile.CrossLog"]"#,
        ),
        ("S.overlaps('Workspace.Pile')", "[]"),
        ("S.fits(Vector3.one * 4, Vector3.new(4, 2, 0))", "[true,[]]"),
        (
            "S.fits(Vector3.one * 4, CFrame.new(4, 2, 0) * CFrame.Angles(0, 0.5, 0))",
            r#"[false,["Workspace.Map.Crate"]]"#,
        ),
        (
            "S.fits('Workspace.Map.Crate', Vector3.new(1, 2, 0))",
            "[true,[]]",
        ),
        (
            "S.fits('Workspace.Map.Crate', Vector3.new(1, 1, 0))",
            r#"[false,["Workspace.Floor"]]"#,
        ),
    ] {
        assert_eq!(
            place.ran(&format!("return {expression}"))["value"],
            value,
            "{expression}"
        );
    }
}

#[test]
fn a_thing_is_not_its_own_support_and_a_number_does_not_hide_a_name() {
    let mut place = Place::editing("");
    place.ran("for _ = 1, 2 do S.placeOn('Workspace.Pile.CrossLog', 'Workspace.Pile') end");
    assert_eq!(place.holds("workspace.Pile.CrossLog.Position.Y"), "1.5");

    place.ran("S.create('Folder', { Name = 'Door#2', Parent = workspace.Map })");
    let removal = place.run("S.get('Workspace.Map.Door#2'):Destroy()");
    failed(&removal, "matches two children of Workspace.Map");
    assert_eq!(place.holds("#workspace.Map:GetChildren()"), "5");
}

#[test]
fn a_mistake_names_the_callers_line_and_rolls_back() {
    let mut place = Place::editing("");
    for (code, saying) in [
        ("S.get('Workspace.Mop')", "nothing is at Workspace.Mop"),
        (
            "S.find('Workspace.Map.Door')",
            "Workspace.Map has 2 children named",
        ),
        (
            "S.create('Model', { Name = 'Hut', S.create('Part') })",
            "1 is not the name of a property",
        ),
        (
            "S.placeOn('ServerScriptService.Spawner', 'Workspace.Map')",
            "is a Script, not a part or a Model",
        ),
        ("S.find(7)", "7 is not a path"),
        (
            "S.ensure('Workspace.Map', 'Part')",
            "Workspace.Map is a Model, not a Part",
        ),
        ("S.ensure('Wrkspace.Map')", "has no child"),
        (
            "S.set('Workspace.Map', { Colour = 1 })",
            "Colour is not a valid member",
        ),
        (
            "S.set('Workspace.Map')",
            "attempt to iterate over a nil value",
        ),
        (
            "S.edit('ServerScriptService.Spawner', 2, 4, '')",
            "lines 2 to 4 are not a range",
        ),
        (
            "S.replace('ServerScriptService.Spawner', 'count', '')",
            "the script contains that text more",
        ),
        (
            "S.read('Workspace.Map')",
            "Workspace.Map is a Model, not a script",
        ),
    ] {
        let result = place.run(&format!("workspace.Floor.Name = 'Gone'\n{code}"));
        failed(&result, "\"error\":\"code:2: ");
        failed(&result, saying);
    }
    assert_eq!(place.holds("workspace.Floor.Name"), "Floor");
}

#[test]
fn it_has_no_more_rights_than_its_caller() {
    let mut place = Place::editing("approval_wait = '0s'");
    for code in [
        "S.create('Script', { RunContext = Enum.RunContext.Plugin, Parent = workspace })",
        "S.ensure('CoreGui.Mine')",
    ] {
        failed(&place.run(code), "Pending: this call waits for a person");
    }
    assert_eq!(
        place.holds("workspace:FindFirstChildOfClass('Script')"),
        "nil"
    );
    // What it hands out are stand-ins, which are tables.
    let raw = "return pcall(table.isfrozen, S.get('Workspace'))";
    assert_eq!(place.ran(raw)["value"], "[true,false]");
}
