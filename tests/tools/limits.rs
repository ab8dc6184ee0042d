//! The limits that `docs/reference/tools.md` states.

use serde_json::json;

use super::{Place, lines};
use crate::scenarios::rig::failed;

#[test]
fn an_argument_past_its_limit_is_refused_and_nothing_runs() {
    let mut place = Place::editing("");
    let code = "workspace:SetAttribute('Ran', true)";
    let padding = " ".repeat(placeguard::luau::MAX_SOURCE + 1 - code.len());
    std::fs::write(place.rig.file("workspace/long.luau"), padding + code).unwrap();
    for (tool, arguments, saying) in [
        ("run", json!({ "code_file": "long.luau" }), "over 16 MiB"),
        (
            "run",
            json!({ "code": code, "undo_label": "x".repeat(81) }),
            "80 characters",
        ),
        (
            "observe",
            json!({ "what": "tree", "max_bytes": 90_001 }),
            "90000",
        ),
    ] {
        failed(&place.agent.call(tool, arguments), saying);
    }
    assert_eq!(place.holds("workspace:GetAttribute('Ran')"), "nil");
}

#[test]
fn a_long_row_is_cut_and_only_ten_findings_are_listed() {
    let mut place = Place::editing("");
    let ran = place.ran(
        "print(('é'):rep(3000))
        for _ = 1, 12 do S.create('Part', { Parent = workspace, Position = Vector3.new(0, 900, 0) }) end",
    );
    let warnings = lines(&ran["warnings"]);
    let findings = warnings
        .iter()
        .filter(|line| line.contains("Workspace.Part"));
    assert_eq!((findings.count(), warnings.len()), (10, 11), "{warnings:?}");

    let logs = place.observe(json!({ "what": "logs" }));
    let row = lines(&logs["rows"])[0];
    assert!(
        row.contains("éé") && (900..1100).contains(&row.len()),
        "{row}"
    );
}
