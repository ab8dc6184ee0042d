//! Journals that were not made here and now: of release 0.1.0, with gaps, and large ones.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use insta::assert_snapshot;
use placeguard::features::review::{Diff, Search, of_record, render};
use placeguard::features::tasks;
use placeguard::journal::order::Position;
use placeguard::model::{
    BridgeKind, Change, Field, Intent, Outcome, Place, Record, Scope, ScriptPath, Settlement,
    Subtree,
};
use serde_json::json;

use super::OPEN;
use crate::journal::samples::{applied, create, set, store, target, write};
use crate::model::stage::Stage;
use crate::scenarios::rig::repository;
use crate::support::sandbox::{NOW, Sandbox};
use crate::support::studio_files;

pub fn in_place(name: &str, tool: &str) -> Intent {
    let place = Place {
        name: name.to_owned(),
        session: name.to_owned(),
        ..Place::default()
    };
    Intent {
        place: Some(place),
        ..write(tool)
    }
}

fn released(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.take_journal(&repository(&format!("fixtures/formats/0.1.0/{name}")));
    sandbox
}

#[test]
fn the_journals_of_the_first_release_are_read() {
    let sandbox = released("journal.db");
    assert_snapshot!(sandbox.run(&["diff", "7", "--stat"]), @r#"
    Lobby, since record 7 (2026-12-26 08:00:12): 3 tasks, 8 writes

    + Workspace["v1.2"] (Model, 3 instances, no complete copy in the journal)
    - Workspace.Coins.Coin2 (Part)
    ~ ReplicatedStorage.Coin1: moved here from Workspace.Coins
    ~ Workspace.Door: turned 22°; Color: RGB(124, 92, 70) → RGB(26, 51, 77); Material: Wood → Neon; attribute Bytes: nil → (bytes); tag Opens added
    ~ Workspace.Terrain: terrain changed
    ~ Workspace.Baseplate: Transparency: 0 → 0.25
    ~ Workspace.Coins.Last: renamed from Coin3
    ~ ReplicatedStorage.Config +41 −0
    ~ ServerScriptService.CoinService +1 −1

    ! Recorded in part, or cannot be undone exactly: record 18.
    "#);
    assert_snapshot!(sandbox.run(&["log", "Workspace.Baseplate"]), @r#"
    Workspace.Baseplate in Lobby

    ID  WHEN                 CLIENT    CHANGE
    18  2026-12-26 08:00:14  agent     Transparency: 0 → 0.25
    13  2026-12-26 08:00:13  (person)  undo: brought back
    12  2026-12-26 08:00:13  agent     removed (undone by 13)
    "#);
    assert_snapshot!(released("lost.db").run(&["diff", "2026-01-01", "--stat"]), @r#"
    Town, since 2026-01-01 00:00:00: 3 tasks, 3 writes

    + Workspace.Shed (Model, 1 part)
    - Workspace.Coins.Coin2 (Part)
    ~ Workspace.Shed.First: renamed from Coin1; moved here from Workspace.Coins
    ~ ReplicatedStorage.Config +1 −0
    "#);
    assert_snapshot!(released("cloud.db").run(&["diff", "2026-01-01"]), @r#"
    demo.rbxlx, since 2026-01-01 00:00:00: 1 write

    The records add up to no change.

    ! Reached something outside the place: record 6.
    "#);
}

#[test]
fn a_diff_says_what_it_cannot_show_and_keeps_places_apart() {
    let sandbox = Sandbox::new();
    let anchoring = set(
        "Workspace.Door",
        Field::Property("Anchored".into()),
        "boolean",
        "false",
        "true",
    );
    let unguarded = Intent {
        scope: Some(Scope::External),
        ..in_place("Town", "execute_luau")
    };
    let time = NOW.parse().unwrap();
    let records = [
        (in_place("Lobby", "set_property"), applied(vec![anchoring])),
        (
            in_place("Town", "insert_model"),
            applied(vec![create("Workspace.Tree", 12)]),
        ),
        (
            in_place("Town", "execute_luau"),
            Settlement::bare(Outcome::Unknown),
        ),
        (unguarded, Settlement::bare(Outcome::Done)),
    ];
    let records = records.map(|(intent, settlement)| (time, intent, settlement));
    sandbox.journal().log(&records).unwrap();
    assert_snapshot!(sandbox.run(&["diff", "1"]), @r#"
    Town, since record 1 (14:05:00): 3 writes

    + Workspace.Tree (Model, 12 instances, no complete copy in the journal)

    ! Ran with no record of the changes: record 4.
    ! Sent, and the outcome is not known: record 3.

    Lobby, since record 1 (14:05:00): 1 write

    ~ Workspace.Door: Anchored: false → true
    "#);
    assert_snapshot!(sandbox.run(&["diff", "--stat"]), @r#"
    Town, task 2 "Added Workspace.Tree (12 instances)" (14:05:00): 3 writes

    + Workspace.Tree (Model, 12 instances, no complete copy in the journal)

    ! Ran with no record of the changes: record 4.
    ! Sent, and the outcome is not known: record 3.
    "#);
    assert_snapshot!(sandbox.run(&["diff", "1", "--studio", "Lobby"]), @r#"
    Lobby, since record 1 (14:05:00): 1 write

    ~ Workspace.Door: Anchored: false → true
    "#);
}

/// A record that cannot be read shows that it was not.
#[test]
fn a_task_and_a_history_read_only_the_records_that_they_need() {
    let sandbox = Sandbox::new();
    let journal = sandbox.journal();
    for (number, place) in ["Lobby", "Town", "Town", "Lobby"].into_iter().enumerate() {
        let intent = Intent {
            client: format!("client{}", number.div_ceil(2)),
            ..in_place(place, "insert_model")
        };
        store(
            &journal,
            &intent,
            &applied(vec![create(&format!("Workspace.Tree{number}"), 1)]),
        );
    }
    let spoil = "UPDATE entries SET body = '{}' WHERE record = 1";
    sandbox.database().execute(spoil, []).unwrap();
    let task = tasks::find(&journal, 2).unwrap();
    assert_eq!(
        Diff::of_task(&journal, &task, task.end, None)
            .unwrap()
            .entries
            .len(),
        2
    );
    let path = ScriptPath::parse("Workspace.Tree3", BridgeKind::Native).unwrap();
    let search = Search {
        path: &path,
        studio: None,
    };
    assert_eq!(search.recent_history(&journal, 2).unwrap().events.len(), 1);
    assert!(search.history(&journal).is_err());
}

#[test]
#[ignore = "needs the files that Studio saved"]
fn a_place_that_studio_saved_opens_and_an_undo_leaves_no_change() {
    let mut stage = Stage::new(0);
    stage
        .window
        .reopen(&studio_files().join("baseplate-566.rbxl"));
    stage.begin();
    let entries = || {
        let whole = (Position::default(), Position::END);
        let diffs = Diff::between(&stage.journal, whole, None, None);
        diffs.unwrap().remove(0).entries
    };
    let code = "game.Lighting:ClearAllChildren() workspace.SpawnLocation:Destroy()";
    let reply = stage.call(0, "execute_luau", json!({ "code": code }));
    assert!(!reply.is_error, "{}", reply.joined_text());
    assert_snapshot!(render(&entries(), OPEN), @r#"
    - Lighting.Sky (Sky)
    -   MoonTextureContent = Content(rbxassetid://6444320592)
    -   SkyboxBackContent = Content(rbxassetid://6444884337)
    -   SkyboxDownContent = Content(rbxassetid://6444884785)
    -   SkyboxFrontContent = Content(rbxassetid://6444884337)
    -   SkyboxLeftContent = Content(rbxassetid://6444884337)
    -   SkyboxRightContent = Content(rbxassetid://6444884337)
    -   SkyboxUpContent = Content(rbxassetid://6412503613)
    -   SunAngularSize = 11
    -   SunTextureContent = Content(rbxassetid://6196665106)
    - Lighting.SunRays (SunRaysEffect)
    -   Intensity = 0.01
    -   Spread = 0.1
    - Lighting.Atmosphere (Atmosphere)
    -   Color = RGB(199, 199, 199)
    -   Decay = RGB(106, 112, 125)
    -   Density = 0.3
    -   Offset = 0.25
    - Lighting.Bloom (BloomEffect)
    -   Intensity = 1
    -   Threshold = 2
    - Lighting.DepthOfField (DepthOfFieldEffect)
    -   Enabled = false
    -   FarIntensity = 0.1
    -   InFocusRadius = 30
    - Workspace.SpawnLocation (SpawnLocation)
    -   Anchored = true
    -   BottomSurface = Smooth
    -   CFrame = CFrame(0, 0.5, 0)
    -   Duration = 0
    -   Size = Vector3(12, 1, 12)
    -   TopSurface = Smooth
    -     Decal (Decal)
    -       Face = Top
    -       TextureContent = Content(rbxasset://textures/SpawnLocation.png)
    "#);
    stage.call(0, "undo", json!({}));
    assert!(entries().is_empty(), "{}", render(&entries(), OPEN));
}

/// The copies of the other tests come from the headless Studio.
#[test]
#[ignore = "needs the files that Studio saved"]
fn each_model_that_studio_saved_is_read_as_a_copy() {
    let mut pages = BTreeMap::new();
    for file in std::fs::read_dir(studio_files())
        .unwrap()
        .map(|it| it.unwrap().path())
    {
        if file.extension().is_none_or(|it| it != "rbxm") {
            continue;
        }
        let bytes = std::fs::read(&file).unwrap();
        let dom = rbx_binary::from_reader(bytes.as_slice()).unwrap();
        let root = dom.get_by_ref(dom.root().children()[0]).unwrap();
        let count = dom.descendants_of(root.referent()).count();
        let state = json!({ "file": "it", "slot": 1, "data": STANDARD.encode(&bytes) });
        let removal = Change::Remove {
            target: target("Workspace.It", &root.class),
            subtree: Subtree {
                count: count as u64,
                state: state.as_object().unwrap().clone(),
            },
        };
        let entries = of_record(&Record {
            id: 1,
            time: NOW.parse().unwrap(),
            intent: write("delete_object"),
            settlement: applied(vec![removal]),
            undone_by: None,
            partly_undone_by: Vec::new(),
            undo_partly_undone_by: Vec::new(),
        });
        assert_eq!(entries.len(), count, "{file:?}");
        assert!(entries.iter().all(|it| it.complete), "{file:?}");
        pages.insert(file.file_stem().unwrap().to_owned(), render(&entries, OPEN));
    }
    let chosen = [
        "default-inserted-modulescript",
        "ref-child",
        "tags",
        "text-label-with-font",
        "weldconstraint",
    ];
    assert_snapshot!(chosen.map(|name| pages[OsStr::new(name)].as_str()).concat(), @r#"
    - Workspace.It (ModuleScript, 3 lines)
    -   | local module = {}
    -   |
    -   | return module
    - Workspace.It (ObjectValue)
    -   Value = Workspace.It["Ref Target"]
    -     Ref Target (Folder)
    - Workspace.It (Folder)
    -   tag Cool = true
    -   tag My = true
    -   tag Tags = true
    - Workspace.It (TextLabel)
    -   BackgroundColor3 = RGB(255, 255, 255)
    -   BorderColor3 = RGB(27, 42, 53)
    -   FontFace = Font(rbxasset://fonts/families/RobotoMono.json, Bold, Italic)
    -   Size = UDim2(0, 200, 0, 50)
    -   Text = "My Text"
    -   TextColor3 = RGB(0, 0, 0)
    -   TextSize = 14
    - Workspace.It (Folder)
    -     A (Part)
    -       BottomSurface = Smooth
    -       CFrame = CFrame(-6, 0.5000011, -11)
    -       Size = Vector3(4, 1, 2)
    -       TopSurface = Smooth
    -         WeldConstraint (WeldConstraint)
    -           Part0 = Workspace.It.A
    -           Part1 = Workspace.It.B
    -     B (Part)
    -       BottomSurface = Smooth
    -       CFrame = CFrame(-2, 1.5000011, -15)
    -       Size = Vector3(4, 1, 2)
    -       TopSurface = Smooth
    "#);
}
