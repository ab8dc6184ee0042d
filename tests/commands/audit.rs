use std::io::{BufRead, BufReader};
use std::process::Stdio;

use insta::assert_snapshot;
use placeguard::journal::{SET_ASIDE, now};
use placeguard::model::{
    Change, Class, Decision, Field, Intent, Outcome, Place, Settlement, Undoable,
};
use serde_json::json;

use crate::journal::samples::{applied, create, edit, read, set, target, upload, write};
use crate::support::sandbox::Sandbox;

const KEY: &str = "k3yk3yk3yk3yk3y";

fn afternoon() -> Sandbox {
    let script = |rate| format!("local API_KEY = \"{KEY}\"\nlocal RATE = {rate}\nreturn RATE\n");
    let rate = edit("ServerScriptService.CoinService", &script(1), &script(5));
    let editing = Intent {
        arguments: json!({ "instancePath": "game.ServerScriptService.CoinService", "source": script(5) }),
        place: Some(Place {
            name: "Lobby".to_owned(),
            place_id: 1818,
            data_model: "edit".to_owned(),
            ..Place::default()
        }),
        operation: Some("op-1".to_owned()),
        pre_state: Some(json!({ "source": script(1) })),
        ..write("set_script_source")
    };
    let mut shop = create("Workspace.Map.Shop", 12);
    // Its ancestors are the door's.
    if let Change::Create { target: own, .. } = &mut shop {
        own.path.splice(..2, target("Workspace.Map", "Part").path);
    }
    let building = Settlement {
        outcome: Outcome::Partial,
        undoable: Undoable::Partial,
        gaps: vec!["Workspace.Map.Door.Secret cannot be read.".to_owned()],
        error: Some("Line 3: \u{1b}[2Jboom".to_owned()),
        ..applied(vec![
            shop,
            set(
                "Workspace.Map.Door",
                Field::Property("Size".into()),
                "Vector3",
                "1, 2, 3",
                "4, 5, 6",
            ),
            set(
                "Workspace.Map.Door",
                Field::Attribute("Sign".into()),
                "string",
                "",
                "\u{202e}nepo",
            ),
        ])
    };
    let refused = Intent {
        client: "evil\u{1b}]0;x\u{7}".to_owned(),
        decision: Decision::Deny,
        reason: Some("Safe mode is on.".to_owned()),
        ..write("set_properties")
    };
    let reading = Intent {
        arguments: json!({ "instancePath": "game.Workspace.Map" }),
        ..read("get_attributes")
    };
    let at = |time: &str| format!("2026-{time}Z").parse().unwrap();
    let sandbox = Sandbox::new();
    let records = [
        (
            at("11-30T09:00:00"),
            refused,
            Settlement::bare(Outcome::Refused),
        ),
        (
            at("12-01T14:01:00"),
            reading,
            Settlement::bare(Outcome::Done),
        ),
        (at("12-01T14:02:00"), editing, applied(vec![rate.clone()])),
        (
            at("12-01T14:03:00"),
            Intent {
                class: Class::Luau,
                ..write("execute_luau")
            },
            building,
        ),
        (
            at("12-01T14:04:00"),
            Intent {
                undoes: vec![3],
                ..write("undo")
            },
            applied(vec![rate.reversed()]),
        ),
    ];
    sandbox.journal().log(&records).unwrap();
    sandbox
}

fn ids(sandbox: &Sandbox, args: &[&str]) -> Vec<i64> {
    sandbox
        .json(args)
        .iter()
        .map(|line| line["id"].as_i64().unwrap())
        .collect()
}

#[test]
fn the_table_leaves_reads_out_until_asked() {
    let sandbox = afternoon();
    assert_snapshot!(sandbox.run(&["audit"]), @r"
    ID  WHEN                 CLIENT               TOOL               OUTCOME  UNDO     CHANGE
    5   14:04:00             claude-code          undo               applied  full     undoes 3: Edited ServerScriptService.CoinService +1 −1
    4   14:03:00             claude-code          execute_luau       partial  partial  Added Shop (12 instances); set Size and attribute Sign of Door in Workspace.Map
    3   14:02:00             claude-code          set_script_source  applied  full     Edited ServerScriptService.CoinService +1 −1 (undone by 5)
    1   2026-11-30 09:00:00  evil\u{1b}]0;x\u{7}  set_properties     refused  none     Safe mode is on.
    ");
    assert_snapshot!(sandbox.run(&["audit", "--all", "--before", "4", "--limit", "2"]), @r"
    ID  WHEN      CLIENT       TOOL               OUTCOME  UNDO  CHANGE
    3   14:02:00  claude-code  set_script_source  applied  full  Edited ServerScriptService.CoinService +1 −1 (undone by 5)
    2   14:01:00  cursor       get_attributes     done     none  game.Workspace.Map
    For older records, add --before 2.
    ");
    assert_eq!(
        sandbox.run(&["audit", "--client", "cursor"]),
        "The only records are of calls that read. To list them, add --all.\n"
    );
    assert_eq!(
        sandbox.run(&["audit", "--tool", "other"]),
        "No record matches.\n"
    );
    assert_eq!(Sandbox::new().run(&["audit"]), "The journal is empty.\n");
}

#[test]
fn a_waiting_call_names_the_command_that_approves_it() {
    let sandbox = Sandbox::new();
    sandbox.journal().ask(&upload("a")).unwrap();
    assert!(
        sandbox
            .run(&["audit"])
            .ends_with("waiting  none  Uploads a local file to Roblox; placeguard approve 1\n")
    );
}

#[test]
fn json_lists_every_record_that_the_filters_pick() {
    let sandbox = afternoon();
    assert_snapshot!(sandbox.run(&["audit", "--json", "--limit", "1"]), @r#"{"id":5,"time":"2026-12-01T14:04:00Z","client":"claude-code","tool":"undo","class":"write","scope":"place","decision":"allow","outcome":"applied","undoable":"full","summary":"Edited ServerScriptService.CoinService +1 −1","undoes":[3],"undone_by":null,"place":null,"bridge":null}"#);
    assert_eq!(ids(&sandbox, &["audit", "--json"]), [5, 4, 3, 2, 1]);
    assert_eq!(
        ids(&sandbox, &["audit", "--json", "--target", "coinservice"]),
        [5, 3]
    );
    assert_eq!(ids(&sandbox, &["audit", "--json", "--class", "Luau"]), [4]);
    for since in [
        "2m",
        "2M",
        "120 seconds",
        "14:03",
        "2026-12-01 14:03",
        "2026-12-01T15:03:00+01:00",
    ] {
        assert_eq!(
            ids(&sandbox, &["audit", "--json", "--since", since]),
            [5, 4],
            "{since}"
        );
    }
    assert_eq!(
        ids(&sandbox, &["audit", "--json", "--since", "2026-12-01"]),
        [5, 4, 3, 2]
    );
    assert_snapshot!(sandbox.run(&["audit", "--since", "01/12/2026"]), @r#"
    error: `01/12/2026` is not a time.
    Write it like 10m, 2h, 3d, 14:30, 2026-12-01 or "2026-12-01 14:30".
    [exit 1]
    "#);
}

#[test]
fn show_gives_every_part_of_a_record() {
    let sandbox = afternoon();
    assert_snapshot!(sandbox.run(&["audit", "show", "3"]), @r#"
    Record     3
    Client     claude-code
    Tool       set_script_source
    Place      Lobby (place 1818), edit DataModel
    When       applied 14:02:00
    Outcome    applied
    Undo       full; undone by record 5

    Changes
      ~ ServerScriptService.CoinService +1 −1
          @@ -1,3 +1,3 @@
           local API_KEY = "[masked]"
          -local RATE = 1
          +local RATE = 5
           return RATE

    Arguments
      instancePath: "game.ServerScriptService.CoinService"
      source:
        | local API_KEY = "[masked]"
        | local RATE = 5
        | return RATE

    Details
      Class      write, place
      Decision   allow, by rule chrrxs.set_script_source
      Known from read-back
      Operation  op-1
      Before     {"source":"local API_KEY = \"[masked]\"\nlocal RATE = 1\nreturn RATE\n"}
    "#);
    assert_snapshot!(sandbox.run(&["audit", "show", "4"]), @r#"
    Record     4
    Client     claude-code
    Tool       execute_luau
    When       partial 14:03:00
    Outcome    partial
    Undo       partial; to take it back: placeguard undo 4

    Error
      Line 3: \u{1b}[2Jboom

    Changes
      + Workspace.Map.Shop (Model, 12 instances, no complete copy in the journal)
      ~ Workspace.Map.Door: Size: Vector3(1, 2, 3) → Vector3(4, 5, 6); attribute Sign: "" → "\u{202e}nepo"

    Not covered by an undo
      Workspace.Map.Door.Secret cannot be read.

    Details
      Class      luau, place
      Decision   allow, by rule chrrxs.execute_luau
      Known from read-back
    "#);
    assert_snapshot!(sandbox.run(&["audit", "show", "9"]), @r"
    error: There is no record 9.
    `placeguard audit` lists the records.
    [exit 1]
    ");
}

#[test]
fn a_diff_is_coloured_when_colour_is_wanted() {
    let output = afternoon()
        .command(&["audit", "show", "3"])
        .env("CLICOLOR_FORCE", "1")
        .output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(
        text.contains("\u{1b}[32m+local RATE = 5\u{1b}[0m"),
        "{text}"
    );
}

#[test]
fn export_is_whole_records_oldest_first_masked_while_the_journal_stays_exact() {
    let sandbox = afternoon();
    assert_eq!(ids(&sandbox, &["audit", "export"]), [1, 2, 3, 4, 5]);
    assert_eq!(
        ids(
            &sandbox,
            &["audit", "--since", "1h", "export", "--class", "write"]
        ),
        [3, 5]
    );
    let exported = sandbox.run(&["audit", "export", "--json"]);
    for hidden in [KEY, "cGFja2Vk", "\u{1b}", "\u{202e}"] {
        assert!(!exported.contains(hidden), "{hidden:?}");
    }
    assert!(exported.contains(&sandbox.run(&["audit", "show", "4", "--json"])));

    let [edit, undo] =
        ["3", "5"].map(|id| sandbox.json(&["audit", "show", id, "--json"]).remove(0));
    assert_eq!(edit["compensation"], undo["changes"]);
    assert!(
        sandbox
            .journal()
            .record(3)
            .unwrap()
            .unwrap()
            .intent
            .arguments
            .to_string()
            .contains(KEY)
    );
}

#[test]
fn an_expected_head_reveals_a_cut_tail() {
    let sandbox = afternoon();
    let head = sandbox.json(&["audit", "verify", "--json"]).remove(0)["head"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        sandbox.run(&["audit", "verify"]),
        format!("The journal is intact: 5 records.\nHead: {head}\n")
    );
    sandbox.journal().ask(&upload("a")).unwrap();
    assert!(
        sandbox
            .run(&["audit", "verify", "--expect", &head])
            .starts_with("The journal is intact: 6")
    );

    let cut = "DELETE FROM entries WHERE record >= 5; DELETE FROM records WHERE id >= 5;
        DELETE FROM changed WHERE rowid >= 5; DELETE FROM undos";
    sandbox.database().execute_batch(cut).unwrap();
    assert!(
        sandbox
            .run(&["audit", "verify"])
            .starts_with("The journal is intact: 4")
    );
    assert_snapshot!(sandbox.run(&["audit", "verify", "--expect", &head]), @r"
    The expected hash is not in the chain: the journal was cut short, rewritten or replaced.
    [exit 1]
    ");
    assert_snapshot!(sandbox.run(&["audit", "verify", "--expect", "abc"]), @r#"
    error: --expect takes a hash of 64 hex digits.
    `placeguard audit verify` prints one as "Head".
    [exit 1]
    "#);
}

#[test]
fn verify_fails_and_names_an_altered_record() {
    let sandbox = afternoon();
    let forgery = "UPDATE entries SET body = replace(body, 'claude-code', 'nobody')";
    sandbox.database().execute_batch(forgery).unwrap();
    assert_eq!(
        sandbox.run(&["audit", "verify"]),
        format!("Record 3 was altered (entry 3).\nThe journal is damaged. {SET_ASIDE}\n[exit 1]\n")
    );
    let report = sandbox.json(&["audit", "verify", "--json"]).remove(0);
    assert_eq!(
        (&report["intact"], &report["damage"]["record"]),
        (&json!(false), &json!(3))
    );
}

#[test]
fn long_output_is_complete_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let record = (
        now(),
        read("get_place_info"),
        Settlement::bare(Outcome::Done),
    );
    sandbox.journal().log(&vec![record; 5_003]).unwrap();
    assert!(
        ids(&sandbox, &["audit", "--json", "--limit", "5002"])
            .into_iter()
            .eq((2..=5_003).rev())
    );

    for args in [
        &["audit", "--json"][..],
        &["audit", "export"],
        &["audit", "--all", "--limit", "9999"],
    ] {
        let mut child = sandbox
            .command(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
