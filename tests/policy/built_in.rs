//! The rules that ship in the binary.

use std::collections::BTreeSet;
use std::time::Duration;

use placeguard::model::BridgeKind::{self, Chrrxs, Generic, Native, Official};
use placeguard::model::{Class, Decision, Mode};
use placeguard::policy::{Catalogue, Recording, Search, decide, detect};
use serde_json::{Map, Value, json};

use super::{catalogues, classify, policy, rules, verdict};

#[test]
fn bridges_are_told_apart_by_their_tools() {
    assert_eq!(
        catalogues().map(|catalogue| catalogue.kind),
        [Chrrxs, Official, Official, Chrrxs]
    );
    assert_eq!(detect(["execute_luau", "history"]), Generic);
    assert_eq!(
        detect(["get_connected_instances", "list_roblox_studios"]),
        Generic
    );
}

#[test]
fn every_tool_argument_and_enum_value_of_both_bridges_is_covered() {
    assert_eq!(
        catalogues().map(|catalogue| catalogue.tools.len()),
        [48, 25, 38, 51]
    );
    assert_eq!(policy("").unwrap().novelties(&catalogues()), []);
}

#[test]
fn placeguards_own_tools_are_covered() {
    let parse = |json| serde_json::from_str::<Map<String, Value>>(json).unwrap();
    let observe = parse(include_str!("../../src/studio/runtime/observe.schema.json"));
    let mut tools = vec![json!({ "name": "observe", "inputSchema": observe })];
    for (name, tool) in parse(include_str!("../../src/controller/tools.json")) {
        tools.push(json!({ "name": name, "inputSchema": tool["inputSchema"] }));
    }
    let native = Catalogue {
        key: String::new(),
        kind: Native,
        tools,
        greeting: Value::Null,
    };
    assert_eq!(policy("").unwrap().novelties(&[native]), []);
}

/// Each value that is worth trying for an argument.
fn samples(schema: &Value) -> Vec<Value> {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(values), _) => values.clone(),
        (_, Some("boolean")) => vec![json!(false), json!(true)],
        (_, Some("number" | "integer")) => vec![json!(1)],
        (_, Some("array")) => vec![json!([])],
        (_, Some("object")) => vec![json!({})],
        _ => vec![json!("edit")],
    }
}

/// The call with only what is required, and then with each value of each argument.
fn calls(tool: &Value) -> Vec<(String, Map<String, Value>)> {
    let schema = &tool["inputSchema"];
    let required = schema["required"].as_array().into_iter().flatten();
    let least: Map<_, _> = required
        .filter_map(Value::as_str)
        .chain(schema["properties"].get("code").map(|_| "code"))
        .map(|name| {
            (
                name.to_owned(),
                samples(schema["properties"].get(name).unwrap()).remove(0),
            )
        })
        .collect();
    let mut calls = vec![(String::new(), least.clone())];
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        for value in samples(schema) {
            let mut arguments = least.clone();
            arguments.insert(name.clone(), value.clone());
            calls.push((
                format!("{name}={}", value.to_string().replace('"', "")),
                arguments,
            ));
        }
    }
    calls
}

/// A change to this list changes what Safe mode lets through.
#[test]
fn this_is_all_that_safe_mode_sends_unguarded() {
    let policy = policy("").unwrap();
    let mut lines = BTreeSet::new();
    for catalogue in catalogues() {
        for (name, tool) in catalogue.named_tools() {
            let passes = |arguments: &Map<String, Value>| {
                let found = classify(
                    &policy,
                    catalogue.kind,
                    &format!("{name} {}", json!(arguments)),
                );
                let is_barred = arguments.contains_key("wait_until");
                assert!(
                    found.class != Class::Unknown && (found.floor == Decision::Deny) == is_barred,
                    "{name}: {found:?}"
                );
                decide(&found, Mode::Safe) == Decision::Allow && found.luau.is_none()
            };
            let calls = calls(tool);
            let usually = passes(&calls.first().unwrap().1);
            let others = calls
                .iter()
                .filter(|(_, arguments)| passes(arguments) != usually);
            let others = Vec::from_iter(others.map(|(label, _)| label.as_str())).join(" ");
            lines.extend(match (usually, others.is_empty()) {
                (true, true) => Some(format!("{} {name}", catalogue.kind)),
                (true, false) => Some(format!("{} {name} except {others}", catalogue.kind)),
                (false, false) => Some(format!("{} {name} only {others}", catalogue.kind)),
                (false, true) => None,
            });
        }
    }
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"), @r"
    chrrxs breakpoints only action=list
    chrrxs capture_micro_profiler except output_path=edit summary_output_path=edit baseline_path=edit
    chrrxs capture_micro_profiler except output_path=edit summary_output_path=edit baseline_path=edit action=start action=stop input_path=edit
    chrrxs capture_screenshot
    chrrxs capture_script_profiler except output_path=edit
    chrrxs edit_script_lines only dry_run=true
    chrrxs find_and_replace_in_scripts only dryRun=true
    chrrxs get_asset_details
    chrrxs get_asset_thumbnail
    chrrxs get_attributes
    chrrxs get_connected_instances
    chrrxs get_device_simulator_state
    chrrxs get_instance_properties
    chrrxs get_memory_breakdown
    chrrxs get_place_info
    chrrxs get_project_structure
    chrrxs get_request_status
    chrrxs get_roblox_docs
    chrrxs get_roblox_skills
    chrrxs get_runtime_logs
    chrrxs get_scene_analysis
    chrrxs get_script_source
    chrrxs get_simulation_state
    chrrxs grep_scripts
    chrrxs manage_experience except action=update action=set_visibility private_server_price=1 disable_private_servers=false disable_private_servers=true
    chrrxs manage_instance only action=status action=list_place_versions
    chrrxs manage_monetization except action=create action=update
    chrrxs multiplayer_playtest only action=status
    chrrxs preview_asset
    chrrxs search_assets
    chrrxs search_objects
    chrrxs selection except action=set action=view
    chrrxs solo_playtest only action=status
    official get_console_output
    official get_studio_state
    official inspect_instance
    official list_roblox_studios
    official list_skills
    official screen_capture except camera_position=[] look_at_position=[]
    official script_grep
    official script_read
    official script_search
    official search_asset
    official search_game_tree
    official skill
    official wait_job_finished
    ");
}

fn expect(cases: &[(BridgeKind, &str, &str)]) {
    let policy = policy("").unwrap();
    for (bridge, call, expected) in cases {
        assert_eq!(verdict(&policy, *bridge, call), *expected, "{call}");
    }
}

#[test]
fn each_class_gets_its_decision_in_each_mode() {
    expect(&[
        (Chrrxs, r#"selection {"action":"get"}"#, "read allow allow"),
        (
            Chrrxs,
            r#"selection {"action":"view"}"#,
            "write/session deny allow",
        ),
        (Chrrxs, r#"execute_luau {"code":""}"#, "luau allow allow"),
        (
            Chrrxs,
            r#"execute_luau {"code":"","target":"client-2"}"#,
            "luau/session allow allow",
        ),
        (
            Chrrxs,
            r#"set_script_source {"instancePath":"a"}"#,
            "write/place deny allow",
        ),
        (
            Chrrxs,
            r#"breakpoints {"action":"list","condition":"f()"}"#,
            "write/external deny ask",
        ),
        (
            Chrrxs,
            r#"import_rbxm {"source":{"url":"u"},"parent_path":"a","target":"server"}"#,
            "write/external deny ask",
        ),
        (Chrrxs, "undo {}", "write/place deny ask"),
        (
            Official,
            r#"open_cloud_invoke {"method":"GET"}"#,
            "write/external deny ask",
        ),
        (
            Official,
            r#"http_get {"url":"https://create.roblox.com/docs/llms.txt"}"#,
            "read allow allow",
        ),
        (
            Official,
            r#"http_get {"url":"https://create.roblox.com@example.com/docs/"}"#,
            "write/external deny ask",
        ),
        (Native, r#"undo {"ids":[1]}"#, "write/place deny allow"),
        (Native, r#"undo {"dry_run":true}"#, "read allow allow"),
        (
            Native,
            r#"run {"code":"","dm":"client:2"}"#,
            "luau/session allow allow",
        ),
    ]);
}

#[test]
fn what_no_rule_has_seen_is_unknown_and_the_reason_says_what() {
    let policy = policy("").unwrap();
    let reasons = [
        (Generic, "get_place_info {}"),
        (Chrrxs, "Get_Place_Info {}"),
        (Chrrxs, "* {}"),
        (Chrrxs, r#"get_place_info {"confirm\u001b":true}"#),
        (Chrrxs, r#"selection {"action":"delete"}"#),
        (Chrrxs, r#"search_objects {"searchType":"destroy"}"#),
        (Chrrxs, r#"execute_luau {"code":"","target":"all"}"#),
        (
            Chrrxs,
            r#"import_rbxm {"parent_path":"a","source":{"ftp":"x"}}"#,
        ),
        (
            Chrrxs,
            r#"import_rbxm {"parent_path":"a","source.path":"x"}"#,
        ),
        (
            Official,
            r#"user_mouse_input {"actions":[{"action":"wait"},{"action":"drag"}]}"#,
        ),
        (
            Official,
            r#"search_asset {"includeSources":["user","disk"]}"#,
        ),
    ]
    .map(|(bridge, call)| {
        assert_eq!(verdict(&policy, bridge, call), "unknown deny ask", "{call}");
        classify(&policy, bridge, call).reason
    });
    insta::assert_snapshot!(reasons.join("\n"), @r#"
    placeguard has no rule for the tool `get_place_info`.
    placeguard has no rule for the tool `Get_Place_Info`.
    placeguard has no rule for the tool `*`.
    The rules for `get_place_info` do not cover the argument `confirm\u{1b}`.
    The rules for `selection` do not cover the value "delete" for `action`.
    The rules for `search_objects` do not cover the value "destroy" for `searchType`.
    No rule for `execute_luau` covers these arguments.
    The rules for `import_rbxm` do not cover the argument `source.ftp`.
    The rules for `import_rbxm` do not cover the argument `source.path`.
    The rules for `user_mouse_input` do not cover the value "drag" for `actions.action`.
    The rules for `search_asset` do not cover the value "disk" for `includeSources`.
    "#);
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies_in_both_modes() {
    let policy = policy("").unwrap();
    for (bridge, call) in [
        (Chrrxs, r#"find_and_replace_in_scripts {"dryRun":"true"}"#),
        (Chrrxs, r#"find_and_replace_in_scripts {"path":7}"#),
        (Chrrxs, r#"selection {"action":["get"]}"#),
        (
            Chrrxs,
            r#"set_properties {"instancePath":"a","properties":"{}"}"#,
        ),
        (Chrrxs, r#"set_script_source {"instancePath":""}"#),
        (Chrrxs, r#"execute_luau {"code":["x"]}"#),
        (Chrrxs, r#"upload_asset {"filePath":{}}"#),
        (Native, r#"run {"code":"","dm":1}"#),
    ] {
        assert!(
            verdict(&policy, bridge, call).ends_with(" deny deny"),
            "{call}"
        );
    }
}

#[test]
fn a_classification_carries_what_to_record_guard_and_bind() {
    let policy = policy("").unwrap();
    let replace = classify(
        &policy,
        Chrrxs,
        r#"find_and_replace_in_scripts {"path":"","pattern":"%d","usePattern":true}"#,
    );
    let matching = Some(Search {
        text: "%d".into(),
        pattern: true,
        case_sensitive: false,
    });
    assert_eq!(
        replace.recording,
        Some(Recording::Sources {
            under: "game".into(),
            matching
        })
    );

    let edit = classify(&policy, Official, r#"multi_edit {"file_path":"A.B"}"#);
    assert_eq!(
        edit.recording,
        Some(Recording::Source {
            path: "A.B".into(),
            may_create: true
        })
    );

    let import = classify(
        &policy,
        Chrrxs,
        r#"import_rbxm {"source":{"path":"a.rbxm"},"parent_path":"P"}"#,
    );
    assert_eq!(
        (import.rule.as_str(), import.files),
        ("chrrxs.import_rbxm.file", vec!["a.rbxm".into()])
    );
    assert!(matches!(import.recording, Some(Recording::Insertion { parent, .. }) if parent == "P"));

    let upload = classify(
        &policy,
        Official,
        r#"upload_image {"imagePaths":["a.png","https://example.com/b"]}"#,
    );
    assert_eq!(upload.files, ["a.png"]);

    let doubtful = classify(&policy, Chrrxs, r#"execute_luau {"code":"","new":1}"#);
    assert_eq!(
        (doubtful.class, doubtful.luau.unwrap().code.as_str()),
        (Class::Unknown, "code")
    );
}

#[test]
fn a_launch_that_could_run_any_program_is_approved_only_once() {
    let policy = policy("").unwrap();
    for (extra, once) in [
        ("", false),
        (r#","studio_executable":"other""#, true),
        (r#","process_environment":{"remove":["PATH"]}"#, true),
    ] {
        let call = format!(r#"manage_instance {{"action":"launch"{extra}}}"#);
        assert_eq!(classify(&policy, Chrrxs, &call).once, once, "{call}");
    }
}

#[test]
fn a_change_to_the_live_game_is_approved_once_and_says_what_is_at_stake() {
    let policy = policy("").unwrap();
    for (call, stake) in [
        (
            r#"manage_monetization {"action":"create","kind":"game_pass"}"#,
            "can never be deleted",
        ),
        (
            r#"manage_monetization {"action":"update","kind":"game_pass"}"#,
            "price",
        ),
        (
            r#"manage_experience {"action":"update","private_server_price":9}"#,
            "cancels every",
        ),
        (
            r#"manage_experience {"action":"update","disable_private_servers":true}"#,
            "shuts every",
        ),
        (
            r#"manage_experience {"action":"set_visibility"}"#,
            "removes every player",
        ),
        (
            r#"manage_experience {"action":"update","name":"Town"}"#,
            "title",
        ),
    ] {
        let found = classify(&policy, Chrrxs, call);
        assert_eq!(verdict(&policy, Chrrxs, call), "write/external deny ask");
        assert!(found.once && found.reason.contains(stake), "{found:?}");
    }
    let icon = r#"manage_monetization {"action":"update","kind":"game_pass","image_path":"a.png"}"#;
    assert_eq!(classify(&policy, Chrrxs, icon).files, ["a.png"]);
}

#[test]
fn robloxs_own_pages_and_plugin_windows_are_read_in_safe_mode() {
    let (read, asks) = ("read allow allow", "write/external deny ask");
    expect(&[
        (
            Official,
            r#"capture_plugin_gui {"plugin_gui_id":"a"}"#,
            read,
        ),
        (
            Official,
            r#"http_get {"url":"https://github.com/Roblox/libmp"}"#,
            read,
        ),
        (
            Official,
            r#"http_get {"url":"https://github.com/Roblox/libmp-mine"}"#,
            asks,
        ),
        (
            Official,
            r#"http_get {"url":"https://github.com/Roblox/libmp/../../a/b"}"#,
            asks,
        ),
        (
            Official,
            r#"http_get {"url":"https://github.com/Roblox/libmp?secret"}"#,
            asks,
        ),
    ]);
}

#[test]
fn a_built_in_timeout_only_lengthens_the_usual_one_and_the_users_replaces_it() {
    let seconds = |own: &str, call: &str, usual| {
        let found = classify(&policy(&rules(own)).unwrap(), Official, call);
        found.timeout(Duration::from_secs(usual)).as_secs()
    };
    assert_eq!(seconds("", "generate_avatar {}", 120), 660);
    assert_eq!(seconds("", "generate_avatar {}", 900), 900);
    assert_eq!(seconds("", "script_read {}", 120), 120);
    let own = "tool = 'generate_avatar'; timeout = '1m'";
    assert_eq!(seconds(own, "generate_avatar {}", 120), 60);
    for wrong in [
        "tool = 'a'; timeout = '0s'",
        "tool = 'a'; timeout = 5",
        "tool = 'a'; timeout = '1m'; client = 'ci'",
        "tool = 'a'; timeout = '1m'; arguments = ['force']",
        "tool = 'a'; decision = 'ask'; localhost = true",
    ] {
        assert!(policy(&rules(wrong)).is_err(), "{wrong}");
    }
}
