//! `--only`, `--except` and `--also`, as a person and an agent use them. Studio is the judge.

use serde_json::json;

use crate::scenarios::rig::*;

on_both_bridges!(
    one_model_comes_back_and_later_the_others,
    a_part_of_what_was_made_goes,
    a_part_of_an_undo_is_undone,
    a_conflict_names_the_record_in_its_way,
    a_part_of_what_was_made_anew_comes_back,
    an_agent_takes_back_a_part_of_its_own,
    a_name_means_all_that_bear_it_and_a_number_one_line,
    the_rest_finds_its_way_among_twins_and_after_an_ungrouping,
    only_the_references_that_were_warned_of_are_broken,
);

fn write(rig: &Rig, agent: &mut Client, code: &str) -> String {
    record_id(&succeeded(rig.luau(agent, code))).to_string()
}

const PARK: &str = "
local park = Instance.new('Folder', workspace) park.Name = 'Park'
for _, name in { 'Bench', 'Fountain', 'Statue' } do
    local model = Instance.new('Model', park) model.Name = name
    Instance.new('Part', model).Name = 'Base'
    model.WorldPivot, model.PrimaryPart = CFrame.identity, model.Base
end
local view = Instance.new('ObjectValue', park.Bench) view.Name, view.Value = 'View', park.Statue
";

const IN_PARK: &str = "local names = {}
for _, it in workspace.Park:GetChildren() do table.insert(names, it.Name) end
return table.concat(names, ' ')";

fn partly_undone_by(rig: &Rig, id: &str) -> (Option<i64>, Vec<i64>) {
    let record = rig.sandbox.journal().existing(id.parse().unwrap()).unwrap();
    (record.undone_by, record.partly_undone_by)
}

fn one_model_comes_back_and_later_the_others(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(PARK);
    let before = studio.dump();
    let removal = write(&rig, &mut agent, "workspace.Park:Destroy()");
    let gone = studio.dump();
    rig.refused(
        &["undo", "--except", "Workspace.Prak"],
        "change nothing at `Workspace.Prak`",
    );
    rig.refused(
        &["undo", "--only", "bench"],
        "Did you mean Workspace.Park.Bench?",
    );
    studio.is(&gone);

    let said = rig.ok(&["undo", "--only", "Workspace.Park.Bench"]);
    let warning = "Value of Workspace.Park.Bench.View points at Workspace.Park.Statue, which is not being restored";
    assert!(
        said.starts_with("Undid part of record") && said.contains(warning),
        "{said}"
    );
    assert_eq!(studio.eval(IN_PARK), "Bench");
    let first = undo_id(&said);
    assert_eq!(partly_undone_by(&rig, &removal), (None, vec![first]));

    // Work on what has come back is in nobody's way.
    studio.eval("workspace.Park.Bench.Base.Transparency = 0.5");
    rig.ok(&["undo", "--only", "game.Workspace.Park.Statue"]);
    assert_eq!(studio.eval(IN_PARK), "Bench Statue");
    let last = undo_id(&rig.ok(&["undo", &removal]));
    assert_eq!(
        studio.eval("return workspace.Park.Bench.Base.Transparency"),
        "0.5"
    );
    studio.eval("workspace.Park.Bench.Base.Transparency = 0");
    studio.is(&before);
    assert_eq!(partly_undone_by(&rig, &removal), (Some(last), vec![]));
    rig.ok(&["audit", "verify"]);
}

fn a_part_of_what_was_made_goes(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval("game.Lighting.Brightness = 2");
    let before = studio.dump();
    let script =
        "Instance.new('Script', game.ServerScriptService).Source = 'print(workspace.Park.Statue)'";
    let made = write(
        &rig,
        &mut agent,
        &format!("{PARK} {script} game.Lighting.Brightness = 9"),
    );
    let light = undo_id(&rig.ok(&["undo", &made, "--only", "Lighting"]));
    assert_eq!(studio.eval("return game.Lighting.Brightness"), "2");

    studio.eval("workspace.Park.Fountain.Base.Transparency = 0.5");
    let edited = studio.dump();
    rig.refused(
        &["undo", &made, "--only", "Workspace.Park.Fountain"],
        "Transparency: 0 → 0.5",
    );
    studio.is(&edited);
    let except = [
        "--except",
        "Workspace.Park.Fountain",
        "--except",
        "Workspace.Park.Bench",
    ];
    let said = rig.ok(&[&["undo", &made, "--only", "Workspace.Park"], &except[..]].concat());
    for warning in [
        "Workspace.Park is kept, because",
        "Value of Workspace.Park.Bench.View points at Workspace.Park.Statue, which is being removed",
        "may use Workspace.Park.Statue, which is being removed",
    ] {
        assert!(said.contains(warning), "{said}");
    }
    assert_eq!(studio.eval(IN_PARK), "Bench Fountain");

    studio.eval("workspace.Park.Fountain.Base.Transparency = 0");
    let last = undo_id(&rig.ok(&["undo", &made]));
    studio.is(&before);
    // With its first part back, it is no longer all undone.
    rig.ok(&["undo", &light.to_string()]);
    assert_eq!(
        partly_undone_by(&rig, &made),
        (None, vec![undo_id(&said), last])
    );
    rig.ok(&["undo", &made]);
    studio.is(&before);
    rig.ok(&["undo", &last.to_string()]);
    assert_eq!(partly_undone_by(&rig, &made).0, None);
}

fn a_part_of_an_undo_is_undone(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!("{PARK} game.Lighting.Brightness = 2"));
    let before = studio.dump();
    let dim = write(&rig, &mut agent, "game.Lighting.Brightness = 1");
    let code = "workspace.Park.Fountain:Destroy() game.Lighting.Brightness = 9";
    let made = write(&rig, &mut agent, code);
    let undo = undo_id(&rig.ok(&["undo"])).to_string();
    let undone = studio.dump();
    let part = undo_id(&rig.ok(&["undo", &undo, "--only", "Lighting"])).to_string();
    assert_eq!(studio.eval("return game.Lighting.Brightness"), "9");
    let partly = studio.dump();

    let words = format!("{undo}, which was partly undone by {part}");
    for command in [
        &["audit"][..],
        &["audit", "show", &made],
        &["log", "Lighting"],
    ] {
        let said = rig.ok(command);
        assert!(said.contains(&words), "{said}");
    }
    rig.refused(&["undo", &made], &format!("undo {part}."));
    // The write before it must not overwrite what has come back.
    rig.refused(&["undo"], "Brightness");
    studio.is(&partly);

    let again = undo_id(&rig.ok(&["undo", &part])).to_string();
    studio.is(&undone);
    assert!(!rig.ok(&["audit", "show", &made]).contains("partly"));
    rig.ok(&["undo", &again]);
    studio.is(&partly);
    rig.ok(&["undo", "--to", &dim, "--yes"]);
    studio.is(&before);
}

fn a_conflict_names_the_record_in_its_way(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let mut other = rig.agent("other");
    studio.eval("local it = Instance.new('Script', workspace) it.Source = 'a\\nb\\nc\\nd\\ne\\n'");
    let before = studio.dump();
    let edit = |from, to| {
        format!("workspace.Script.Source = workspace.Script.Source:gsub('{from}', '{to}')")
    };
    let shop = write(
        &rig,
        &mut agent,
        &format!("{PARK} {} workspace.Door.Reflectance = 1", edit("a", "A")),
    );
    let unrelated = write(&rig, &mut other, &edit("e", "E"));
    let fix = write(&rig, &mut other, &edit("A", "Z"));
    write(&rig, &mut other, "workspace.Park.Statue.Name = 'Slip'");
    succeeded(other.call("undo", json!({})));
    let rename = write(&rig, &mut other, "workspace.Park.Bench.Base.Name = 'Seat'");

    let later = studio.dump();
    let offer = format!("add --also {fix},{rename}.");
    for words in [
        &offer,
        &format!("changed since (see record {fix})\n"),
        &format!("Record {rename} is later work, by other"),
    ] {
        rig.refused(&["undo", &shop], words);
    }
    studio.is(&later);

    // What fits goes, and the record says that it is half undone.
    rig.refused(&["undo", &shop, "--partial"], "Undid part of");
    assert_eq!(studio.eval("return workspace.Door.Reflectance"), "0");
    assert!(matches!(partly_undone_by(&rig, &shop), (None, parts) if parts.len() == 1));
    rig.ok(&["undo", &shop, "--also", &format!("{fix},{rename}"), "--yes"]);
    assert_eq!(
        studio.eval("return (workspace.Script.Source:gsub('%s', ''))"),
        "abcdE"
    );
    rig.ok(&["undo", &unrelated]);
    studio.is(&before);
}

fn a_part_of_what_was_made_anew_comes_back(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(PARK);
    let before = studio.dump();
    let anew = "workspace.Park:Destroy() local park = Instance.new('Folder', workspace) park.Name = 'Park' Instance.new('Part', park)";
    write(&rig, &mut agent, anew);
    rig.ok(&["undo", "--only", "Workspace.Park.Fountain"]);
    assert_eq!(
        studio.eval(
            "return #workspace.Park:GetChildren() .. workspace.Park.Fountain.PrimaryPart.Name"
        ),
        "2Base"
    );
    rig.ok(&["undo", "--only", "Workspace.Park.Part"]);
    assert_eq!(studio.eval(IN_PARK), "Fountain");
    rig.ok(&["undo"]);
    studio.is(&before);

    // In one call, one child takes the place of another of its name.
    let lamp = "local it = workspace.Park:Clone() it.Bench.Base.Transparency = 0.5 workspace.Park:Destroy() it.Parent = workspace";
    write(&rig, &mut agent, lamp);
    rig.ok(&["undo", "--only", "Workspace.Park.Bench.Base"]);
    studio.is(&before);

    let carried = "local old, new = workspace.Park.Bench, Instance.new('Model') new.Name = 'Bench' old.View.Parent = new
        old:Destroy() new.Parent = workspace.Park workspace.Door.Reflectance = 1";
    let carried = write(&rig, &mut agent, carried);
    rig.ok(&["undo", &carried, "--only", "Workspace.Park.Bench"]);
    studio.eval("workspace.Door.Reflectance = 0");
    studio.is(&before);
}

fn an_agent_takes_back_a_part_of_its_own(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let before = studio.dump();
    let made: i64 = write(&rig, &mut agent, PARK).parse().unwrap();
    let refusal = rig.agent("other").call(
        "undo",
        json!({ "ids": [made], "only": ["Workspace.Park.Bench"] }),
    );
    assert!(text(&refusal).contains("not yours"), "{refusal}");
    succeeded(agent.call(
        "undo",
        json!({ "only": ["Workspace.Park.Bench"], "dry_run": true }),
    ));
    assert_eq!(studio.eval(IN_PARK), "Bench Fountain Statue");
    let none = agent.call("undo", json!({ "only": [] }));
    assert!(text(&none).contains("`only` is empty"), "{none}");
    succeeded(agent.call("undo", json!({ "except": ["Workspace.Park.Statue"] })));
    assert_eq!(studio.eval(IN_PARK), "Statue");
    let others = rig.agent("other").call("undo", json!({ "task": made }));
    assert!(text(&others).contains("nothing to undo"), "{others}");
    succeeded(agent.call("undo", json!({ "task": made })));
    studio.is(&before);
}

fn a_name_means_all_that_bear_it_and_a_number_one_line(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let trees = "local park = Instance.new('Folder', workspace) park.Name = 'Park'
        for _, name in { 'Tree', 'Rock', 'Tree', 'Tree' } do Instance.new('IntValue', park).Name = name end";
    let made = write(&rig, &mut agent, trees);
    let shown = rig.ok(&["diff", "--only", "Workspace.Park.Tree"]);
    assert_eq!(shown.matches("IntValue").count(), 3, "{shown}");
    rig.ok(&["undo", &made, "--except", "Workspace.Park.Tree"]);
    assert_eq!(studio.eval(IN_PARK), "Tree Tree Tree");

    let numbered = "local all = workspace.Park:GetChildren() all[1]:Destroy() all[2].Value, all[3].Value = 2, 3";
    let changed = write(&rig, &mut agent, numbered);
    rig.ok(&["undo", &changed, "--only", "Workspace.Park.Tree#2"]);
    let values =
        "local all = workspace.Park:GetChildren() return `{#all}: {all[1].Value} {all[2].Value}`";
    assert_eq!(studio.eval(values), "2: 2 0");
}

fn the_rest_finds_its_way_among_twins_and_after_an_ungrouping(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    studio.eval(&format!("{PARK} Instance.new('Part', park.Statue).Name = 'Head' for _ = 1, 3 do Instance.new('Folder', park.Fountain) end"));
    let before = studio.dump();
    let ungroup = "local it = workspace.Park.Statue it.Base.Parent, it.Head.Parent = workspace, workspace it:Destroy()";
    write(&rig, &mut agent, ungroup);
    rig.ok(&["undo", "--only", "Workspace.Head"]);
    rig.ok(&["undo"]);
    assert_eq!(
        studio.eval("return workspace.Park.Statue.PrimaryPart.Name"),
        "Base"
    );
    studio.is(&before);

    let clear = "for _, it in workspace.Park.Fountain:GetChildren() do if it:IsA('Folder') then it:Destroy() end end";
    let cleared = write(&rig, &mut agent, clear);
    rig.ok(&[
        "undo",
        &cleared,
        "--only",
        "Workspace.Park.Fountain.Folder#2",
    ]);
    let mut studio = rig.reopen(studio, &mut agent, &[]);
    rig.ok(&["undo", &cleared, "--yes"]);
    assert_eq!(
        studio.eval("return #workspace.Park.Fountain:GetChildren()"),
        "4"
    );
}

fn only_the_references_that_were_warned_of_are_broken(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::new(bridge).editing();
    let made = write(&rig, &mut agent, PARK);
    let mine = "workspace.Park.Bench.View.Value = nil Instance.new('ObjectValue', workspace).Value = workspace.Park.Statue";
    let later = write(&rig, &mut agent, mine);
    let before = studio.dump();
    let undo = ["undo", &made, "--only", "Workspace.Park.Statue"];
    rig.refused(&undo, &format!("points at it now (see record {later})"));
    studio.is(&before);
}
