//! The views of `observe`.

use serde_json::{Value, json};

use super::{Place, lines};
use crate::scenarios::rig::{Client, failed, succeeded, text};

#[test]
fn each_view_describes_the_place_and_changes_nothing() {
    let mut place = Place::safe("");
    let before = place.saved().dump();
    let views = [
        json!({ "what": "tree", "path": "workspace.Map" }),
        json!({ "what": "tree", "path": "Workspace", "depth": 1, "from": 3, "limit": 2, "tag": "x", "name": "" }),
        json!({ "what": "props", "path": "Workspace.Map.Crate" }),
        json!({ "what": "props", "path": "Workspace.Map[\"Door\"]#2", "names": ["Position", "Parent"] }),
        json!({ "what": "find", "name": "OO", "class": "BasePart" }),
        json!({ "what": "find", "tag": "Breakable" }),
        json!({ "what": "script", "path": "ServerScriptService.Spawner", "from": 2 }),
        json!({ "what": "grep", "text": "COUNT" }),
        json!({ "what": "stats", "path": "Workspace.Map" }),
        json!({ "what": "geometry", "path": "Workspace.Pile" }),
        json!({ "what": "selection" }),
    ];
    let seen = views.map(|arguments| place.observe(arguments).to_string());
    insta::assert_snapshot!(seen.join("\n"), @r#"
    {"total":4,"rows":["Crate (Part)","Door#1 (Part)","Door#2 (Part)","[\"v1.2\"] (Folder)"]}
    {"ignored":["tag"],"next":5,"rows":["Floor (Part)","Map (Model) +4"]}
    {"class":"Part","total":5,"rows":["Anchored = true","CFrame = CFrame(0, 2, 0)","Size = Vector3(4, 4, 4)","attribute Loot = 2.5","tag Breakable"]}
    {"class":"Part","total":2,"rows":["Position = Vector3(30, 4, 0)","Parent = Workspace.Map"]}
    {"total":3,"rows":["Workspace.Floor (Part)","Workspace.Map.Door#1 (Part)","Workspace.Map.Door#2 (Part)"]}
    {"total":1,"rows":["Workspace.Map.Crate (Part)"]}
    {"total":3,"rows":["2: \t-- TODO: tune","3: print(count)"]}
    {"total":2,"rows":["ServerScriptService.Spawner:1: local count = 3","ServerScriptService.Spawner:3: print(count)"]}
    {"instances":5,"parts":3,"scripts":0,"total":3,"unanchored":0,"rows":["Part: 3","Folder: 1","Model: 1"]}
    {"max":"-27, 1.5, 3","min":"-33, 0, -3","parts":2,"size":"6, 1.5, 6","total":1,"rows":["Workspace.Pile.Log intersects Workspace.Pile.CrossLog by 0.5 studs."]}
    {"total":0,"rows":[]}
    "#);
    let status = place.observe(json!({ "what": "status" }));
    assert_eq!(status["data_model"], "edit");
    let none = place.observe(json!({ "what": "find", "class": "Constraint" }));
    assert_eq!(none["total"], 0);
    assert!(lines(&status["rows"]).contains(&"ServerScriptService +1"));
    assert_eq!(place.saved().dump(), before);
}

/// Every row, and how many pages they took.
fn all_pages(place: &mut Place, mut arguments: Value, most_bytes: usize) -> (Vec<String>, usize) {
    let (mut rows, mut pages) = (Vec::new(), 0);
    loop {
        let page = text(&succeeded(place.agent.call("observe", arguments.clone())));
        assert!(page.len() < most_bytes, "{} bytes", page.len());
        let page: Value = serde_json::from_str(&page).unwrap();
        rows.extend(lines(&page["rows"]).into_iter().map(str::to_owned));
        pages += 1;
        match page.get("next") {
            Some(next) => arguments["from"] = next.clone(),
            None => return (rows, pages),
        }
    }
}

#[test]
fn pages_are_small_and_together_hold_every_row_once() {
    let mut place = Place::editing("geometry = 'off'");
    let cursor = place.observe(json!({ "what": "diff" }))["cursor"].take();
    place.ran(
        "local lines = {}
         for n = 1, 600 do
             S.create('Part', { Name = `\"é\\1{n}`, Position = Vector3.new(n * 3, 50, 0), Parent = workspace.Map })
             lines[n] = `\\tprint(\"{n}\")`
         end
         lines[7] ..= string.rep('é', 9000)
         game.ServerScriptService.Spawner.Source = table.concat(lines, '\\n')",
    );
    for (arguments, count) in [
        (json!({ "what": "tree", "path": "Workspace.Map" }), 604),
        (json!({ "what": "find", "name": "é" }), 600),
        (
            json!({ "what": "script", "path": "ServerScriptService.Spawner" }),
            600,
        ),
        (json!({ "what": "grep", "text": "print" }), 600),
        (json!({ "what": "diff", "cursor": cursor }), 601),
        (json!({ "what": "geometry", "path": "Workspace.Map" }), 599),
    ] {
        let (rows, pages) = all_pages(&mut place, arguments.clone(), 8000);
        let distinct: std::collections::HashSet<_> = rows.iter().collect();
        assert!(pages > 1, "{arguments}");
        assert_eq!((rows.len(), distinct.len()), (count, count), "{arguments}");
        let mut whole = arguments;
        whole["max_bytes"] = json!(90_000);
        assert_eq!(all_pages(&mut place, whole, 90_000), (rows, 1));
    }
}

#[test]
fn every_path_that_is_shown_leads_back_to_its_instance() {
    let mut place = Place::editing("");
    place.ran(
        "for number, name in { 'A', 'a.b', 'A', 'B#2', 'A', '', 'x\\ny', '\"', 'a.b' } do
             S.create('IntValue', { Name = name, Value = number, Parent = 'ServerStorage' })
         end",
    );
    let found = place.observe(json!({ "what": "find", "class": "IntValue" }));
    assert_eq!(found["total"], 9);
    for (number, row) in (1..).zip(lines(&found["rows"])) {
        let path = row.strip_suffix(" (IntValue)").unwrap();
        let seen = place.observe(json!({ "what": "props", "path": path }));
        assert_eq!(seen["rows"], json!([format!("Value = {number}")]), "{path}");
        let get = json!({ "code": "return S.get(args.path).Value", "args": { "path": path } });
        let got = succeeded(place.agent.call("run", get));
        assert_eq!(got["structuredContent"]["value"], number.to_string());
    }
}

#[test]
fn a_diff_names_each_kind_of_change_since_its_cursor() {
    let mut place = Place::editing("");
    let diff = |place: &mut Place, cursor: &Value| {
        place.observe(json!({ "what": "diff", "cursor": cursor }))
    };
    let first = place.observe(json!({ "what": "diff" }))["cursor"].take();
    let in_pile =
        place.observe(json!({ "what": "diff", "path": "Workspace.Pile" }))["cursor"].take();
    place.ran(
        "local crate = workspace.Map.Crate
         S.set(crate, { Anchored = false, Transparency = 0.3, Attributes = { Loot = 3 }, Tags = { 'Heavy' } })
         crate:RemoveTag('Breakable')
         workspace.Map['v1.2']:Destroy()
         S.set('Workspace.Map.Door#2', { Name = 'Gate', Parent = workspace })
         S.ensure('Workspace.A.B.C')
         S.edit('ServerScriptService.Spawner', 2, 2, 'a()\\nb()')
         workspace.Floor.Reflectance = 1 workspace.Floor.Reflectance = 0",
    );
    let seen = diff(&mut place, &first);
    insta::assert_snapshot!(lines(&seen["rows"]).join("\n"), @r#"
    - Workspace.Map["v1.2"] (Folder)
    + Workspace.A (Folder) +2
    ~ Workspace.Map.Crate tag Breakable removed
    ~ Workspace.Map.Crate tag Heavy added
    ~ Workspace.Map.Crate attribute Loot: 2.5 -> 3
    ~ Workspace.Map.Crate Anchored: true -> false
    ~ Workspace.Map.Crate Transparency: 0 -> 0.3
    ~ Workspace.Gate Name: "Door" -> "Gate"
    ~ Workspace.Gate Parent: Workspace.Map -> Workspace
    ~ ServerScriptService.Spawner Source, from line 2: -1 +2 lines
    "#);
    assert_eq!(diff(&mut place, &seen["cursor"])["total"], 0);
    assert_eq!(diff(&mut place, &in_pile)["total"], 0);
    assert_eq!(diff(&mut place, &first)["rows"], seen["rows"]);
}

#[test]
fn a_diff_follows_instances_through_a_place_of_many_thousands() {
    let mut place = Place::safe("approval_wait = '0s'");
    let studio = place.saved();
    let build = "for row = 1, 90 do
            local folder = Instance.new('Folder', game.ServerStorage)
            folder.Name = `F{row}`
            for column = 1, 99 do Instance.new('IntValue', folder).Name = `V{column}` end
        end";
    studio.evaluate(build).unwrap();
    studio.save(&place.rig.file("large.rbxl")).unwrap();
    let mut command = place.rig.command(&["mcp", "--place"]);
    command.arg(place.rig.file("large.rbxl"));
    place.agent = Client::start(command, "agent");
    place.rig.ok(&["edit"]);

    let mut first = place.observe(json!({ "what": "diff", "path": "ServerStorage" }));
    assert_eq!(first["instances"], 9001);
    place.ran(
        "local storage = game.ServerStorage
         storage.F90.V99.Parent = storage.F1.V1
         storage.F1.V2.Parent = storage.F90.V1
         storage.F89.V5.Value = 7
         storage.F82:Destroy()",
    );
    let seen = place.observe(json!({ "what": "diff", "cursor": first["cursor"].take() }));
    insta::assert_snapshot!(lines(&seen["rows"]).join("\n"), @r"
    - ServerStorage.F82 (Folder) +99
    ~ ServerStorage.F1.V1.V99 Parent: ServerStorage.F90 -> ServerStorage.F1.V1
    ~ ServerStorage.F90.V1.V2 Parent: ServerStorage.F1 -> ServerStorage.F90.V1
    ~ ServerStorage.F89.V5 Value: 0 -> 7
    ");
}

#[test]
fn logs_come_newest_first_and_a_cursor_gives_only_later_ones() {
    let mut place = Place::safe("");
    let mut logs = |code: &str, arguments: Value| {
        place.ran(code);
        let seen = place.observe(arguments);
        let rows = lines(&seen["rows"]);
        let untimed: Vec<_> = rows
            .iter()
            .map(|row| row.split_once(' ').unwrap().1)
            .collect();
        (untimed.join("|"), seen["cursor"].clone())
    };
    let (rows, cursor) = logs(
        "print('One') warn('two\\nlines')",
        json!({ "what": "logs" }),
    );
    assert_eq!(rows, "[warning] two\\nlines|One");
    let later = json!({ "what": "logs", "cursor": cursor });
    assert_eq!(logs("print('three')", later).0, "three");
    assert_eq!(
        logs("return", json!({ "what": "logs", "level": "warning" })).0,
        "[warning] two\\nlines"
    );
    assert_eq!(
        logs("return", json!({ "what": "logs", "level": "error" })).0,
        ""
    );
    assert_eq!(
        logs("return", json!({ "what": "logs", "text": "oNE" })).0,
        "One"
    );
}

#[test]
fn a_mistake_is_named() {
    let mut place = Place::safe("");
    for (arguments, saying) in [
        (json!({ "what": "all" }), "do not fit the tool's schema"),
        (
            json!({ "what": "props", "path": "Workspace.Map.Door" }),
            "2 children named \"Door\"",
        ),
        (
            json!({ "what": "props", "path": "Workspace.Mop" }),
            "no child named \"Mop\"",
        ),
        (
            json!({ "what": "script", "path": "Workspace.Map" }),
            "not a script",
        ),
        (
            json!({ "what": "tree", "path": "PluginGuiService" }),
            "not of the place",
        ),
        (
            json!({ "what": "find", "class": "part" }),
            "no class named \"part\"",
        ),
        (json!({ "what": "grep" }), "grep needs `text`"),
        (
            json!({ "what": "diff", "cursor": "1/1" }),
            "`cursor` is unknown or too old",
        ),
        (
            json!({ "what": "logs", "cursor": "abc" }),
            "did not come from `logs`",
        ),
        (json!({ "what": "logs", "dm": "server" }), "No playtest"),
    ] {
        failed(&place.agent.call("observe", arguments), saying);
    }
}

#[test]
fn an_attribute_that_points_at_an_instance_is_shown_by_its_path() {
    let mut place = Place::editing("");
    let point =
        |door| format!("workspace.Floor:SetAttribute('Exit', S.get('Workspace.Map.Door#{door}'))");
    place.ran(&point(1));
    let cursor = place.observe(json!({ "what": "diff" }))["cursor"].take();
    place.ran(&point(2));
    let seen = place.observe(json!({ "what": "diff", "cursor": cursor }));
    assert_eq!(
        lines(&seen["rows"]),
        ["~ Workspace.Floor attribute Exit: Workspace.Map.Door#1 -> Workspace.Map.Door#2"]
    );
    let seen = place.observe(json!({ "what": "props", "path": "Workspace.Floor" }));
    assert!(
        lines(&seen["rows"]).contains(&"attribute Exit = Workspace.Map.Door#2"),
        "{seen}"
    );
}
