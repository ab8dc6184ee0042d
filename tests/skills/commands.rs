//! `placeguard skills`

use insta::assert_snapshot;

use super::stored::with_store_of;
use crate::scenarios::rig::{OFFICIAL, Rig, repository};
use crate::support::sandbox::Sandbox;

#[test]
fn the_list_names_what_is_wrong_with_each_file_and_hides_none() {
    let sandbox = with_store_of(&repository("fixtures/formats/0.1.0"));
    sandbox.write(
        "skills/Fetch.LUA",
        "\u{feff}-- @description \x1b[2JFetches.\r\n-- @permissions http\r\n",
    );
    sandbox.write("skills/my tool.luau", "return 1");
    sandbox.write("skills/typo.luau", "-- @permissions htp");
    sandbox.write("skills/notes.txt", "");
    assert_snapshot!(sandbox.run(&["skills"]).lines().take(7).collect::<Vec<_>>().join("\n"), @r#"
    NAME             STATE          PERMISSIONS      DESCRIPTION
    fetch            needs a grant  http             \u{1b}[2JFetches.
    old_fog          deleted
    raise            ready          transform        Raises a part.
    typo             unusable                        line 1: "htp" is not a permission. The permissions are http, datastore, remotes, dynamic_code, transform, frame_loop.
    my tool.luau     unusable                        "my tool" cannot be a skill's name. Use up to 64 letters, digits, `_` and `-`, such as count_parts. Rename the file.
    bulk_attributes  built in                        Sets or removes attributes on every instance that fits all t…
    "#);
    assert_snapshot!(sandbox.run(&["skills", "show", "raise"]).replace('\\', "/"), @r"
    Name       raise
    About      Raises a part.
    Argument   path  The part
    Argument   studs  Default 1
    Declares   transform
    Needs      transform: Position, line 8
    File       HOME/skills/raise.luau

    SNAPSHOT  WHEN      BY           WHAT
    2         14:04:40  (file)       edit
    1         14:03:11  claude-code  save

    --!strict
    -- @description Raises a part.
    -- @permissions transform
    -- @arg path  The part
    -- @arg studs  Default 1

    local part = S.get(args.path)
    part.Position += Vector3.new(0, args.studs or 1, 0)
    return part.Position.Y
    ");
    sandbox.write("skills/typo.luau", b"\xff\xfe-\0");
    assert!(
        sandbox
            .run(&["skills", "show", "typo"])
            .contains("is not UTF-8 text")
    );
}

#[test]
fn code_that_is_shown_masked_is_named() {
    let sandbox = Sandbox::new();
    let file = sandbox.home.file("a.luau").display().to_string();
    sandbox.write("a.luau", "print(1)\nlocal Bearer workspace.Door.Parent=nil");
    let checked = sandbox.run(&["skills", "check", &file]);
    assert!(checked.contains("line 2 is shaped like a key"), "{checked}");
    sandbox.write("a.luau", "print('Bearer workspace.Door.Parent=nil')");
    assert!(!sandbox.run(&["skills", "check", &file]).contains("key"));
}

#[test]
fn a_grant_needs_a_terminal_and_is_journalled() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "");
    sandbox.write(
        "spin.luau",
        "-- @permissions frame_loop\nworkspace.Door.Size = Vector3.one",
    );
    let file = sandbox.home.file("spin.luau").display().to_string();
    assert_snapshot!(sandbox.run(&["skills", "check", &file]), @r"
    Declares   frame_loop
    Needs      transform: Size, line 2
    Undeclared transform
    [exit 1]
    ");
    assert_snapshot!(sandbox.run(&["skills", "save", &file]), @r"
    Saved spin: snapshot 1.
    It seems to need transform, which it does not declare. See `placeguard skills show spin`.
    It declares frame_loop, and runs only after `placeguard skills grant spin`.
    ");
    assert_snapshot!(sandbox.run(&["skills", "grant", "spin", "--yes"]), @r"
    error: Granting a permission is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    ");
    assert!(!sandbox.home.file("skills/grants.json").exists());

    sandbox.write("config.toml", "require_terminal = false");
    assert!(
        sandbox
            .run(&["skills", "grant", "spin", "http"])
            .contains("does not declare http")
    );
    assert_snapshot!(sandbox.run(&["skills", "grant", "spin"]), @r"
    Name       spin
    Declares   frame_loop
    Needs      transform: Size, line 2
    Undeclared transform
    Ungranted  frame_loop

    spin, until an agent changes it, could then:
      run on every frame (frame_loop)
    spin is granted frame_loop.
    It seems to need transform, which it does not declare. See `placeguard skills show spin`.
    ");
    let record = &sandbox.json(&["audit", "--json", "--tool", "skills grant"])[0];
    assert_eq!(
        (&record["client"], &record["outcome"]),
        (&"(person)".into(), &"done".into())
    );

    sandbox.write("skills/grants.json", "{");
    let listed = sandbox.json(&["skills", "--json"]);
    assert!(
        listed[0]["problem"]
            .as_str()
            .unwrap()
            .contains("grants.json is damaged")
    );
}

#[test]
fn a_person_runs_a_skill_through_the_gate() {
    let rig = Rig::new(OFFICIAL);
    let place = repository("fixtures/demo.rbxlx").display().to_string();
    let night = [
        "skills",
        "run",
        "lighting_preset",
        r#"{"preset":"night"}"#,
        "--place",
        &place,
    ];
    rig.refused(&night, "Safe mode is on");
    rig.ok(&["edit"]);
    assert!(
        rig.ok(&[&night[..], &["--dry-run"]].concat())
            .contains("Lighting")
    );
    assert!(rig.applied().is_empty());
    rig.ok(&night);
    assert_eq!(rig.applied()[0]["tool"], "skills");
}
