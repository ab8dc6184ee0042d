//! What a person sees, after real calls to a headless Studio.

use insta::assert_snapshot;
use placeguard::features::undo::Request;
use serde_json::json;

use crate::model::stage::Stage;
use crate::support::sandbox::Sandbox;

const TOWN: &str = "
local function make(class, name, parent)
    local it = Instance.new(class)
    it.Name, it.Parent = name, parent
    return it
end
local scripts = game:GetService('ServerScriptService')
";

const KEY: &str = "sk-live-0123456789abcdefghijklmn";

struct Town {
    stage: Stage,
    sandbox: Sandbox,
}

impl Town {
    fn new() -> Self {
        let mut stage = Stage::new(0);
        stage.begin();
        // Or else a command would take the emptied journal for a lost one.
        std::fs::remove_file(stage.file("journal.last-id")).unwrap();
        let town = Self {
            stage,
            sandbox: Sandbox::new(),
        };
        town.person(
            "local plaza = make('Folder', 'Plaza', workspace)
            for n = 1, 30 do make('Part', `Brick{n}`, plaza) end
            local fountain = make('Model', 'Fountain', plaza)
            for _ = 1, 31 do make('Part', 'Stone', fountain) end
            make('Part', 'Door', workspace)
            make('ObjectValue', 'Goal', workspace).Value = fountain
            make('Script', 'CoinService', scripts).Source = 'local RATE = 1\\nreturn RATE\\n'",
        );
        town
    }

    fn person(&self, code: &str) {
        self.stage.window.raw(format!("{TOWN}{code}"));
    }

    fn agent(&self, agent: usize, code: &str) {
        let reply = (self.stage).call(
            agent,
            "execute_luau",
            json!({ "code": format!("{TOWN}{code}") }),
        );
        assert!(!reply.is_error, "{}", reply.joined_text());
    }

    fn undo(&self) {
        let request = Request {
            attended: true,
            ..Request::default()
        };
        self.stage.undo(&request).unwrap();
    }

    /// The real binary, on the same journal. Times are blanked.
    fn run(&self, args: &[&str]) -> String {
        let mut command = self.sandbox.command(args);
        command
            .env("PLACEGUARD_HOME", self.stage.file(""))
            .env_remove("PLACEGUARD_TEST_NOW");
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let time = regex_lite::Regex::new(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d").unwrap();
        time.replace_all(&text, "HH:MM:SS").into_owned()
    }

    fn build_shop(&self) {
        self.agent(
            0,
            "local shop = make('Folder', 'Shop', scripts)
            make('Script', 'Payout', shop).Source = 'local price = 5\\nprint(price)\\n'
            local price = make('IntValue', 'Price', shop)
            price.Value = 5
            price:SetAttribute('Sale', true)
            make('Part', 'Scaffold', workspace)",
        );
    }
}

#[test]
fn a_diff_is_net_and_like_changes_share_a_line() {
    let town = Town::new();
    town.run(&["checkpoint", "before-shop"]);
    town.build_shop();
    town.agent(
        0,
        "workspace.Plaza.Fountain:Destroy() workspace.Scaffold:Destroy()",
    );
    town.agent(
        0,
        "for _, it in workspace.Plaza:GetChildren() do it.Material = Enum.Material.Marble end
        workspace.Door.Position += Vector3.new(0, 4, 0)
        workspace.Plaza.Brick7.Parent = workspace
        for n = 1, 5 do make('Part', `Coin{n}`, workspace) end",
    );
    for rate in 2..=11 {
        town.agent(
            0,
            &format!("scripts.CoinService.Source = 'local RATE = {rate}\\nreturn RATE\\n'"),
        );
    }
    town.agent(0, "workspace.Door:Destroy()");
    town.undo();
    assert_snapshot!(town.run(&["diff", "before-shop"]), @r#"
    Town, since "before-shop" (HH:MM:SS): 2 tasks, 15 writes

    + ServerScriptService.Shop (Folder, 1 instance not listed)
    +     Payout (Script, 2 lines)
    + Workspace: 5 parts (Coin1, Coin2, Coin3, …)
    - Workspace.Plaza.Fountain (Model, 31 parts)
    ~ Workspace.Goal: Value: Workspace.Plaza.Fountain → nil
    ~ Workspace.Brick7: moved here from Workspace.Plaza; Material: Plastic → Marble
    ~ Workspace.Door: moved 4 studs up
    ~ Workspace.Plaza: 29 parts, Material: Plastic → Marble
    ~ ServerScriptService.CoinService +1 −1
        @@ -1,2 +1,2 @@
        -local RATE = 1
        +local RATE = 11
         return RATE

    To see inside what was added or removed, add --only PATH.
    "#);
    assert_snapshot!(town.run(&["diff", "before-shop", "--only", "ServerScriptService.Shop"]), @r#"
    Town, since "before-shop" (HH:MM:SS): 2 tasks, 15 writes

    + ServerScriptService.Shop (Folder)
    +     Payout (Script, 2 lines)
    +       | local price = 5
    +       | print(price)
    +     Price (IntValue)
    +       Value = 5
    +       attribute Sale = true
    "#);
    assert_snapshot!(town.run(&["diff", "3", "4", "--stat"]), @r#"
    Town, from record 3 (HH:MM:SS) to record 4 (HH:MM:SS): 2 writes

    + Workspace: 5 parts (Coin1, Coin2, Coin3, …)
    - Workspace.Scaffold (Part)
    - Workspace.Plaza.Fountain (Model, 31 parts)
    ~ Workspace.Goal: Value: Workspace.Plaza.Fountain → nil
    ~ Workspace.Brick7: moved here from Workspace.Plaza; Material: Plastic → Marble
    ~ Workspace.Door: moved 4 studs up
    ~ Workspace.Plaza: 29 parts, Material: Plastic → Marble
    "#);
    assert_snapshot!(town.run(&["log"]), @r#"
    TASK  WHEN      CLIENT    PLACE  WRITES  TITLE
    16    HH:MM:SS  (person)  Town   1       Undo: Added Workspace.Door
    2     HH:MM:SS  builder   Town   14      Added Shop (3 instances) and 6 more; removed Fountain (32 instances) and 1 more; moved Brick7; edited CoinService; set 2 values of Brick1 and 30 more, and 4 more writes (partly undone)
          HH:MM:SS                           checkpoint "before-shop"
    To see what one changed: placeguard diff --task N.
    "#);
    let json: serde_json::Value =
        serde_json::from_str(&town.run(&["diff", "before-shop", "--json"])).unwrap();
    let entries = json["entries"].as_array().unwrap();
    assert_eq!(
        entries.iter().filter(|it| it["name"] == "Stone").count(),
        31
    );
}

#[test]
fn a_record_opens_to_children_properties_and_source() {
    let town = Town::new();
    town.build_shop();
    town.agent(0, "scripts.Shop:Destroy()");
    for (id, sign) in [("1", '+'), ("2", '-')] {
        let shown = town.run(&["audit", "show", id]);
        for line in [
            "    Payout (Script, 2 lines)",
            "      | print(price)",
            "      Value = 5",
        ] {
            assert!(shown.contains(&format!("{sign} {line}\n")), "{shown}");
        }
    }
    assert!(
        town.run(&["diff", "--only", "ServerScriptService"])
            .ends_with("No change to ServerScriptService.\n")
    );
}

#[test]
fn a_history_follows_an_instance_through_its_parent_its_names_and_a_reopening() {
    let town = Town::new();
    town.agent(0, "make('Part', 'Vault', make('Model', 'Bank', workspace))");
    town.agent(
        0,
        "workspace.Bank.Vault.Transparency = 0.5 workspace.Plaza.Brick10.Anchored = true",
    );
    town.agent(0, "workspace.Bank.Vault.Name = 'Safe'");
    town.stage.window.save(&town.stage.file("town.rbxl"));
    town.stage.window.reopen(&town.stage.file("town.rbxl"));
    town.agent(
        1,
        "workspace.Bank.Parent = workspace.Plaza workspace.Plaza.Brick1.Anchored = true",
    );
    town.person("workspace.Plaza.Bank.Safe.Transparency = 0.75");
    town.agent(1, "make('Script', 'Alarm', workspace.Plaza.Bank.Safe)");
    town.agent(1, "workspace.Plaza.Bank:Destroy()");
    town.undo();
    let history = town.run(&["log", "Workspace.Bank.Vault"]);
    assert_snapshot!(history, @r"
    Workspace.Plaza.Bank.Safe in Town

    ID  WHEN      CLIENT    CHANGE
    7   HH:MM:SS  (person)  undo: brought back with Workspace.Plaza.Bank
    6   HH:MM:SS  scripter  removed with Workspace.Plaza.Bank (undone by 7)
                            someone changed Transparency of Workspace.Plaza.Bank.Safe outside placeguard
    5   HH:MM:SS  scripter  Added the script Workspace.Plaza.Bank.Safe.Alarm
    4   HH:MM:SS  scripter  moved: Workspace.Bank.Safe → Workspace.Plaza.Bank.Safe
    3   HH:MM:SS  builder   renamed: Workspace.Bank.Vault → Workspace.Bank.Safe
    2   HH:MM:SS  builder   Transparency: 0 → 0.5
    1   HH:MM:SS  builder   created with Workspace.Bank
    ");
    assert_eq!(
        town.run(&["log", "game.Workspace.Plaza.Bank.Safe"]),
        history
    );
    assert_snapshot!(town.run(&["log", "Workspace.Plaza.Brick1"]), @r#"
    Workspace.Plaza.Brick1 in Town

    ID  WHEN      CLIENT    CHANGE
    4   HH:MM:SS  scripter  Anchored: false → true
    "#);
    assert_eq!(town.run(&["log", "vault"]), history);
    assert_snapshot!(town.run(&["log", "Workspace.Vault"]), @r#"
    error: No record mentions Workspace.Vault.
    Did you mean Workspace.Plaza.Bank.Safe?
    "#);
}

#[test]
fn a_history_reaches_back_before_the_first_record_that_names_the_instance() {
    let town = Town::new();
    town.agent(0, "workspace.Plaza.Name = 'Square'");
    town.agent(0, "workspace.Square:Destroy()");
    assert_snapshot!(town.run(&["log", "Workspace.Plaza.Fountain.Stone#2"]), @r#"
    Workspace.Square.Fountain.Stone#2 in Town

    ID  WHEN      CLIENT   CHANGE
    2   HH:MM:SS  builder  removed with Workspace.Square
    1   HH:MM:SS  builder  new path: Workspace.Plaza.Fountain.Stone#2 → Workspace.Square.Fountain.Stone#2
    "#);
}

#[test]
fn show_gives_what_was_there_at_a_point() {
    let town = Town::new();
    town.run(&["checkpoint", "start"]);
    town.build_shop();
    town.agent(
        0,
        "scripts.Shop.Payout.Source = 'print(6)\\n' scripts.CoinService.Source = ''",
    );
    town.agent(0, "scripts.Shop:Destroy() workspace.Door.Transparency = 1");
    let show =
        |path: &str, at| town.run(&["show", &format!("ServerScriptService.{path}"), "--at", at]);
    assert_eq!(
        show("CoinService", "start"),
        "local RATE = 1\nreturn RATE\n"
    );
    assert_eq!(show("Shop.Payout", "2"), "local price = 5\nprint(price)\n");
    assert_eq!(show("Shop.Payout", "3"), "print(6)\n");
    assert_snapshot!(show("Shop", "3"), @r#"
    ServerScriptService.Shop (Folder)
        Payout (Script, 1 line)
          | print(6)
        Price (IntValue)
          Value = 5
          attribute Sale = true
    "#);
    assert_snapshot!(show("Shop", "start") + &show("Shop", "4"), @r#"
    error: There was no ServerScriptService.Shop at that point.
    Run `placeguard log PATH` to see when it existed.
    error: There was no ServerScriptService.Shop at that point.
    Run `placeguard log PATH` to see when it existed.
    "#);
    assert_snapshot!(town.run(&["show", "Workspace.Door", "--at", "start"]), @r#"
    Workspace.Door (Part)
      Transparency = 0
    note: The journal has no copy of it, so this shows only the values that were changed.
    "#);
}

#[test]
fn what_someone_else_did_is_named() {
    let town = Town::new();
    town.agent(
        0,
        "workspace.Door.Transparency = 0.25 workspace.Plaza.Brick1.Anchored = true",
    );
    town.person("workspace.Door.Transparency = 0.5 workspace.Plaza.Brick1.Name = 'Mine'");
    town.agent(
        0,
        "workspace.Door.Transparency = 1 workspace.Plaza.Mine.CanCollide = false",
    );
    assert_snapshot!(town.run(&["diff"]), @r#"
    Town, task 1 "Set Transparency, Anchored and CanCollide of Door and Brick1 in Workspace" (HH:MM:SS): 2 writes

    ~ Workspace.Door: Transparency: 0 → 1; someone changed Transparency outside placeguard
    ~ Workspace.Plaza.Mine: renamed from Brick1; Anchored: false → true; CanCollide: true → false; someone changed this outside placeguard
    "#);
    town.agent(1, "workspace.Door.Transparency = 0.75");
    town.agent(0, "workspace.Door.Transparency = 0");
    assert_snapshot!(town.run(&["diff", "--task", "1", "--only", "Workspace.Door"]), @r#"
    Town, task 1 "Set Transparency, Anchored and CanCollide of Door and Brick1 in Workspace" (HH:MM:SS): 3 writes

    ~ Workspace.Door: someone changed Transparency outside this task

    ! Left out, because others made them: record 3.
    "#);
}

#[test]
fn what_is_made_anew_is_compared_with_what_it_replaces() {
    let town = Town::new();
    town.agent(
        0,
        "local old = workspace.Plaza.Fountain
        local new = old:Clone()
        old:Destroy()
        make('Part', 'Spout', new)
        new.Parent = workspace.Plaza",
    );
    assert_snapshot!(town.run(&["diff"]), @r#"
    Town, task 1 "Added Fountain (33 instances); removed Fountain (32 instances) in Workspace.Plaza" (HH:MM:SS): 1 write

    + Workspace.Plaza.Fountain.Spout (Part)
    ~ Workspace.Goal: Value: Workspace.Plaza.Fountain → nil
    ~ Workspace.Plaza.Fountain: removed and made again

    To see inside what was added or removed, add --only PATH.
    "#);
    town.undo();
    assert_snapshot!(town.run(&["diff", "1"]), @r#"
    Town, since record 1 (HH:MM:SS): 2 tasks, 2 writes

    The records add up to no change.
    "#);
}

#[test]
fn keys_are_masked_and_text_stays_text() {
    let town = Town::new();
    town.agent(
        0,
        &format!(
            "local folder = make('Folder', 'a\\27[2J\\n+ b', workspace.Door)
            make('StringValue', 'ApiKey', folder).Value = '{KEY}'
            make('Script', 'Send', folder).Source = 'local apiKey = \"{KEY}\" -- \\27[31m'
            folder:SetAttribute('Token', '{KEY}')
            workspace.Door:SetAttribute('Token', '{KEY}')"
        ),
    );
    for args in [
        &["diff", "--only", "Workspace"][..],
        &["diff", "--json"],
        &["show", "Workspace.Door"],
        &["show", "Workspace.Door", "--json"],
        &["log", "Workspace.Door"],
        &["log", "Workspace.Door", "--json"],
    ] {
        let shown = town.run(args);
        assert!(shown.contains("Token"), "{shown}");
        assert!(
            !shown.contains(KEY) && !shown.contains('\x1b') && !shown.contains("\n+ b"),
            "{shown}"
        );
    }
}

#[test]
fn a_mistake_gets_a_hint() {
    let town = Town::new();
    let empty = town.run(&["diff"]) + &town.run(&["log"]);
    town.build_shop();
    town.agent(0, "workspace.Scaffold:Destroy()");
    let mistakes = [
        &["diff", "shop"][..],
        &["diff", "2", "2020-01-01"],
        &["diff", "1", "--studio", "Lobby"],
        &["diff", "--only", "Workspace['a"],
        &["log", "Workspace.Nothing"],
        &["diff", "Workspace.Door"],
    ];
    assert_snapshot!(empty + &mistakes.map(|args| town.run(args)).concat(), @r#"
    Nothing was written so far.
    There is no task yet. One starts when an agent changes your place.
    error: There is no checkpoint "shop".
    `placeguard checkpoint --list` lists them. A point can also be a task (task:40), a record (40) or a time (10m, 14:30).
    error: The end, HH:MM:SS, comes before the start, record 2.
    Give the earlier point first.
    Nothing was written to Lobby since record 1 (HH:MM:SS).
    error: `Workspace['a` is not the path of an instance.
    Write it like Workspace.Map.Door, Workspace.Door#2 or 'Workspace["v1.2"]'.
    error: No record mentions Workspace.Nothing.
    placeguard only knows about instances that were changed through it. Start the path with its service, like Workspace.Map.Door.
    error: There is no checkpoint "Workspace.Door".
    To see one instance, run `placeguard diff --only PATH` or `placeguard log PATH`.
    "#);
}

#[test]
fn what_is_only_grouped_is_not_made_anew_and_an_undo_from_outside_is_named() {
    let town = Town::new();
    town.agent(
        0,
        "workspace.Door.Parent = make('Model', 'Group', workspace)",
    );
    let log = town.run(&["log", "Workspace.Group.Door"]);
    assert!(log.contains("moved: ") && !log.contains("anew"), "{log}");
    town.undo();
    town.agent(0, "workspace.Door.Transparency = 0.5");
    let diff = town.run(&["diff"]);
    assert!(
        diff.contains("! Shown here, and undone since: record "),
        "{diff}"
    );
}

#[test]
fn what_a_removal_took_of_another_is_shown() {
    let town = Town::new();
    town.agent(0, "make('Part', 'Lid', make('Folder', 'Box', workspace))");
    town.agent(1, "workspace.Plaza.Fountain.Parent = workspace.Box");
    town.agent(0, "workspace.Box:Destroy()");
    let task = town.run(&["diff", "--task", "1", "--stat"]);
    assert_snapshot!(task.split_once("\n\n").unwrap().1, @r"
    - Workspace.Box.Fountain (Model, 31 parts); someone put this there outside this task

    ! Left out, because others made them: record 2.
    ");
    let whole = town.run(&["diff", "1", "--stat"]);
    assert!(
        whole.contains("\n- Workspace.Plaza.Fountain (Model, 31 parts)\n"),
        "{whole}"
    );
}

#[test]
fn what_happens_to_a_whole_model_is_one_line() {
    let town = Town::new();
    town.person(
        "local village = make('Folder', 'Village', workspace)
        for n = 1, 4 do
            local house = make('Model', `House{n}`, village)
            for x = 1, 4 do make('Part', 'Wall', house).Position = Vector3.new(x * 5, 0, n * 20) end
            make('Part', 'Knob', make('Model', 'Door', house)).Position = Vector3.new(0, 3, n * 20)
            house.WorldPivot = house:GetPivot()
        end",
    );
    town.agent(
        0,
        "local one, two = workspace.Village.House1, workspace.Village.House2
        one:PivotTo(one:GetPivot() + Vector3.new(10, 0, 0))
        two:PivotTo(two:GetPivot() * CFrame.Angles(0, math.rad(45), 0))
        workspace.Village.House3.WorldPivot += Vector3.new(0, 2, 0)
        for _, it in workspace.Village:GetDescendants() do
            if it:IsA('Part') then it.Anchored, it.Material = true, Enum.Material.Brick end
        end
        for n = 1, 27 do workspace.Plaza[`Brick{n}`].Position = Vector3.new(n, 0, 0) end
        for n = 28, 30 do workspace.Plaza[`Brick{n}`].Parent = workspace.Door end
        workspace.Door.Anchored = true",
    );
    let diff = town.run(&["diff"]);
    assert_snapshot!(diff.split_once("\n\n").unwrap().1, @r"
    ~ Workspace.Door: Anchored: false → true
    ~ Workspace.Door: 3 parts (Brick28, Brick29, Brick30), moved here from Workspace.Plaza
    ~ Workspace.Plaza: 27 parts, moved in various ways
    ~ Workspace.Village.House3: pivot moved 2 studs up
    ~ Workspace.Village.House1: 5 parts (Wall, Door), moved 10 studs along X
    ~ Workspace.Village: 20 parts (House1, House2, House3, …), Anchored: false → true; Material: Plastic → Brick
    ~ Workspace.Village.House2: 5 parts (Wall, Door), turned 45°
    ");
    let opened = town.run(&["diff", "--only", "Workspace.Plaza"]);
    assert!(
        opened.contains("Brick27: moved 27 studs along X"),
        "{opened}"
    );
    let mistyped = town.run(&["diff", "--only", "house3"]);
    assert!(
        mistyped.ends_with("Did you mean Workspace.Village.House3?\n"),
        "{mistyped}"
    );
    let several = town.run(&["log", "Knob"]);
    assert!(several.starts_with("error: Several instances"), "{several}");
    let alone = town.run(&["show", "Brick27"]);
    assert!(
        alone.starts_with("Workspace.Plaza.Brick27 (Part)"),
        "{alone}"
    );
}
