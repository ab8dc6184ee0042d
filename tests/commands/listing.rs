//! Finding records with `audit`: by an instance, by either name of a client, and by place.

use serde_json::{Value, json};

use crate::journal::samples::upload;
use crate::scenarios::rig::*;
use crate::support::sandbox::Sandbox;

fn ids(rig: &Rig, filters: &[&str]) -> Vec<i64> {
    let rows = rig.rows(&[&["audit", "--json"], filters].concat());
    rows.iter().map(|row| row["id"].as_i64().unwrap()).collect()
}

#[test]
fn a_target_is_found_inside_its_parent_and_under_its_other_name() {
    let (rig, _studio, mut agent) = Rig::new(OFFICIAL).editing();
    let [built, faded, ten, one, renamed, removed] = [
        "local bank = Instance.new('Model') bank.Name = 'Bank'
        for _, name in { 'Vault', 'Brick1', 'Brick10' } do Instance.new('Part', bank).Name = name end
        bank.Parent = workspace",
        "workspace.Bank.Vault.Transparency = 0.5",
        "workspace.Bank.Brick10.Anchored = true",
        "workspace.Bank.Brick1.Anchored = true",
        "workspace.Bank.Vault.Name = 'Safe'",
        "workspace.Bank:Destroy()",
    ]
    .map(|code| record_id(&succeeded(rig.luau(&mut agent, code))));

    for vault in ["Vault", "vault", "Safe", "game.Workspace.Bank.Vault"] {
        assert_eq!(
            ids(&rig, &["--target", vault]),
            [removed, renamed, faded, built],
            "{vault}"
        );
    }
    assert_eq!(
        ids(&rig, &["--target", "Brick1"]),
        [removed, one, ten, built]
    );
    assert_eq!(
        ids(&rig, &["--target", "Brick1", "--exact"]),
        [removed, one, built]
    );
    assert_eq!(ids(&rig, &["--target", "rick"]), [one, ten]);
    let older = [
        "--target",
        "Vault",
        "--before",
        &removed.to_string(),
        "--limit",
        "2",
    ];
    assert_eq!(ids(&rig, &older), [renamed, faded]);
    assert_eq!(
        ids(&rig, &["--target", "Vault", "--client", "other"]),
        [0; 0]
    );
    assert_eq!(
        ids(&rig, &["--exact", "export", "--target", "Brick10"]),
        [built, ten, removed]
    );
    rig.refused(
        &["audit", "--target", "Brick", "--exact"],
        "No record mentions Brick",
    );
    rig.refused(&["audit", "--exact"], "goes with --target");
}

#[test]
fn either_name_of_a_client_finds_it() {
    let (rig, _studio, _agent) = Rig::new(OFFICIAL).editing();
    let [mut cursor, mut twin] = ["cursor", "twin"].map(|entry| {
        let mut command = rig.command(&["mcp", "--as", entry, "--"]);
        command.args(rig.tapped_bridge());
        Client::start(command, "cursor-vscode")
    });
    let own = record_id(&succeeded(
        rig.luau(&mut cursor, "workspace.Door.Name = 'Gate'"),
    ));
    let other = record_id(&succeeded(
        rig.luau(&mut twin, "workspace.Gate.Name = 'Hatch'"),
    ));
    rig.ok(&["safe"]);
    failed(
        &rig.luau(&mut cursor, "workspace.Hatch:Destroy()"),
        "Safe mode is on",
    );
    let refused = until("the refusal is listed", || {
        let newest = rig.rows(&["audit", "--json", "--limit", "1"]).remove(0);
        newest["id"]
            .as_i64()
            .filter(|_| newest["outcome"] == "refused")
    });
    let of = |name| ids(&rig, &["--client", name, "--tool", "execute_luau"]);
    assert_eq!(of("Cursor"), [refused, own]);
    assert_eq!(of("cursor-vscode"), [refused, other, own]);
    assert_eq!(of("curs"), [0; 0]);
}

#[test]
fn rows_name_their_place_and_one_place_can_be_chosen() {
    // Neither is published, and each has a bridge of its own.
    let (first, mut second) = (Rig::new(OFFICIAL), Rig::new(OFFICIAL));
    second.sandbox.home = first.sandbox.home.clone();
    let (first, mut dev, mut one) = first.editing_with(&["name=Dev"]);
    let (second, mut live, mut other) = second.editing_with(&["name=Live"]);
    let fade = "workspace.Door.Transparency = 0.5";
    let before = dev.dump();
    let in_dev = record_id(&succeeded(first.luau(&mut one, fade)));
    assert!(!first.ok(&["audit"]).contains("PLACE"));
    succeeded(second.luau(&mut other, fade));
    let table = first.ok(&["audit", "--limit", "2"]);
    let places = table
        .lines()
        .take(3)
        .map(|line| line.split_whitespace().nth(3).unwrap());
    assert_eq!(Vec::from_iter(places), ["PLACE", "Live", "Dev"]);
    assert_eq!(
        ids(&first, &["--studio", "dev", "--class", "luau"]),
        [in_dev]
    );

    let faded = live.dump();
    let said = first.refused(&["undo", "--since", "1h", "--yes"], "several places");
    assert!(
        said.contains(r#"Dev: --studio "Dev""#) && !said.contains("not open"),
        "{said}"
    );
    first.ok(&["undo", "--since", "1h", "--yes", "--studio", "Dev"]);
    dev.is(&before);
    live.is(&faded);
}

#[test]
fn requests_are_listed_by_place() {
    let sandbox = Sandbox::new();
    for name in ["Dev", "Live"] {
        let mut request = upload(name);
        request.place.get_or_insert_default().name = name.to_owned();
        sandbox.journal().ask(&request).unwrap();
    }
    let listed = sandbox.json(&["approvals", "--json", "--studio", "live"]);
    assert_eq!(
        Value::from_iter(listed.iter().map(|it| it["id"].clone())),
        json!([2])
    );
}

#[test]
fn a_record_shows_its_label_and_like_changes_on_one_line_before_the_rest() {
    let rig = Rig::with_config(OFFICIAL, "native_tools = true");
    let (rig, mut studio, mut agent) = rig.editing();
    studio.eval("for n = 1, 30 do Instance.new('Part', workspace.Coins).Name = `Tile{n}` end");
    let code = "for n = 1, 30 do workspace.Coins[`Tile{n}`].Material = 'Marble' end";
    let paved = agent.call(
        "run",
        json!({ "code": code, "undo_label": "Pave the plaza" }),
    );
    let shown = rig.ok(&["audit", "show", &record_id(&succeeded(paved)).to_string()]);
    let (first, _) = shown.split_once("\nArguments\n").unwrap();
    assert!(
        first.contains("Label      Pave the plaza\n")
            && first
                .ends_with("Changes\n  ~ Workspace.Coins: 30 parts, Material: Plastic → Marble\n")
            && !first.contains("Operation"),
        "{shown}"
    );
    let row = r#"Set Material of 30 parts (Tile1, Tile2, Tile3, …) in Workspace.Coins, labelled "Pave the plaza""#;
    assert!(rig.ok(&["audit"]).contains(row));
}

#[test]
fn held_inserts_are_listed_by_place() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing_with(&["name=Dev"]);
    crate::assets::held::hold_one(&rig, &mut studio, &mut agent);
    let listed = |place| rig.rows(&["held", "--json", "--studio", place]).len();
    assert_eq!([listed("dev"), listed("live")], [1, 0]);
}
