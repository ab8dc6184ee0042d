//! Rules that allow, and rules that go by client, place, subtree or size.

use placeguard::kernel::gate;
use placeguard::model::{BridgeKind::Chrrxs, Grant};
use placeguard::model::{Call, Mode};
use placeguard::policy::StudioSelector;
use placeguard::policy::{Classification, decide};

use super::{policy, rules};

const UPLOAD: &str = r#"upload_asset {"filePath":"a"}"#;
const LUAU: &str = r#"execute_luau {"code":""}"#;
const UNGUARDED: &str = r#"execute_luau {"code":"--!unguarded"}"#;
const DEV: StudioSelector = StudioSelector::Studio {
    id: "a1",
    name: "Dev.rbxl",
    place_id: 77,
};

/// For the client that was started as `ci`, and calls itself `Cursor`.
fn classified(bodies: &str, call: &str, aim: StudioSelector) -> Classification {
    let (tool, arguments) = call.split_once(' ').unwrap();
    let call = Call {
        client: "Cursor".to_owned(),
        bridge: Chrrxs,
        tool: tool.to_owned(),
        arguments: serde_json::from_str(arguments).unwrap(),
    };
    gate::classify(&policy(&rules(bodies)).unwrap(), &call, Some("ci")).at(aim)
}

fn decisions(bodies: &str, call: &str, aim: StudioSelector) -> String {
    let found = classified(bodies, call, aim);
    format!(
        "{} {}",
        decide(&found, Mode::Safe),
        decide(&found, Mode::Edit)
    )
}

#[test]
fn an_allow_lifts_a_built_in_ask_in_edit_mode_and_nothing_else() {
    let allow =
        "tool = ['upload_asset', 'execute_luau', 'delete_object', 'bake']; decision = 'allow'";
    for (more, call, expected) in [
        ("", UPLOAD, "deny allow"),
        ("; client = 'ci'; place = 77", UPLOAD, "deny allow"),
        ("; client = 'cursor'", UPLOAD, "deny ask"),
        ("; place = 'Live'", UPLOAD, "deny ask"),
        (
            "; when.filePath = { starts_with = 'b' }",
            UPLOAD,
            "deny ask",
        ),
        (" | tool = '*'; decision = 'ask'", UPLOAD, "deny ask"),
        (" | client = 'cursor'; decision = 'ask'", UPLOAD, "deny ask"),
        (" | place = 'dev'; decision = 'deny'", UPLOAD, "deny deny"),
        (" | place = 'live'; decision = 'deny'", UPLOAD, "deny allow"),
        ("", r#"upload_asset {"filePath":"a","new":1}"#, "deny ask"),
        ("", "bake {}", "deny ask"),
        ("", UNGUARDED, "deny ask"),
        ("", "delete_object {}", "deny allow"),
        (
            " | subtree = 'Lighting'; decision = 'ask'",
            "delete_object {}",
            "deny ask",
        ),
        (
            " | subtree = 'Lighting'; decision = 'deny'",
            "delete_object {}",
            "deny deny",
        ),
        (
            " | subtree = 'Lighting'; decision = 'deny'",
            "bake {}",
            "deny ask",
        ),
        (
            " | subtree = 'Lighting'; decision = 'deny'",
            UPLOAD,
            "deny allow",
        ),
    ] {
        let bodies = match more.starts_with("; when") {
            true => format!("tool = 'upload_asset'; decision = 'allow'{more}"),
            false => format!("{allow}{more}"),
        };
        assert_eq!(decisions(&bodies, call, DEV), expected, "{more}: {call}");
    }
}

#[test]
fn a_place_that_cannot_be_told_denies_and_no_place_matches_nothing() {
    let ask = "place = 'Live'; decision = 'ask'";
    assert_eq!(decisions(ask, LUAU, StudioSelector::Unknown), "deny deny");
    assert_eq!(decisions(ask, LUAU, StudioSelector::Nowhere), "allow allow");
    let unplaced = super::verdict(&policy(&rules(ask)).unwrap(), Chrrxs, LUAU);
    assert_eq!(unplaced, "luau deny deny");
}

#[test]
fn a_declared_name_cannot_raise_the_threshold_and_no_approval_lifts_a_denial() {
    let counts = |bodies, grants: &[Grant]| {
        let limits = classified(bodies, LUAU, DEV).protected.less(grants).limits;
        Vec::from_iter(limits.iter().map(|limit| limit.count))
    };
    assert_eq!(
        counts("client = 'ci'; removes = 900; decision = 'ask'", &[]),
        [900]
    );
    assert_eq!(
        counts("client = 'cursor'; removes = 900; decision = 'ask'", &[]),
        [500, 900]
    );
    let approved = [Grant::Size {
        verb: "removes".to_owned(),
        count: 950,
    }];
    assert_eq!(
        counts("removes = 900; decision = 'deny'", &approved),
        [900, 951]
    );
}

#[test]
fn a_subtree_is_read_as_people_write_paths_or_refused() {
    let names = |path: &str| {
        let found = classified(
            &format!("subtree = '''{path} '''; decision = 'deny'"),
            LUAU,
            DEV,
        );
        serde_json::to_value(&found.protected.zones[0]).unwrap()["names"].to_string()
    };
    for path in [
        "Workspace.Big Map",
        "game.workspace.BIG MAP",
        r#"game["Workspace"]['Big Map']"#,
    ] {
        assert_eq!(names(path), r#"["workspace","big map"]"#, "{path}");
    }
    assert_eq!(
        names(r#"Lighting["v1.\"2"].A"#),
        r#"["lighting","v1.\"2","a"]"#
    );
    for path in [
        "",
        "game",
        "Purchases",
        "ServerScriptServices.Purchases",
        "Workspace/Map",
        "Workspace.Map.*",
        "Workspace.Door#2",
        "Workspace..Map",
        "Workspace[\"Map",
        "game:GetService(\"Workspace\")",
    ] {
        let refused = policy(&rules(&format!("subtree = '{path}'; decision = 'deny'")));
        assert!(
            refused
                .unwrap_err()
                .cause
                .starts_with("rules.toml, line 3: `"),
            "{path}"
        );
    }
}
