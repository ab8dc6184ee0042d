//! What honest games do that looks like a backdoor, beside the same thing in a backdoor's hands.

use super::models::{cart, file, inside, item, script, source};
use super::scan::suspicious;

fn module(name: &str) -> String {
    script("ModuleScript", name, "return {}")
}

fn number(name: &str, value: u32) -> String {
    let value = format!(r#"<int64 name="Value">{value}</int64>"#);
    item("IntValue", name, &value, "")
}

fn link(name: &str) -> String {
    inside("ObjectValue", name, "")
}

/// A place in which both the script and `ReplicatedStorage.Shared` hold `children`.
fn game(code: &str, children: &str) -> String {
    let main = item("Script", "Main", &source(code), children);
    let shared = inside("Folder", "Shared", children);
    file(
        &(inside("ServerScriptService", "ServerScriptService", &main)
            + &inside("ReplicatedStorage", "ReplicatedStorage", &shared)
            + &inside("Workspace", "Workspace", "")),
    )
}

#[track_caller]
fn assert_clean(model: &str) {
    assert_eq!(Vec::from_iter(suspicious(model)), [""; 0], "{model}");
}

#[track_caller]
fn assert_found(pattern: &str, model: &str) {
    assert!(suspicious(model).contains(pattern), "{model}");
}

const THROUGH_POSE: [&str; 7] = [
    "require(script.Pose.Value)",
    "local pose = script:WaitForChild('Pose') local it = pose.Value require(it)",
    "require(script:FindFirstChild('Pose', true).Value)",
    "require(game.ReplicatedStorage.Shared.Pose.Value)",
    "require(game:GetService('ReplicatedStorage'):WaitForChild('Shared').Pose.Value)",
    "require(script:FindFirstAncestor('ServerScriptService').Main.Pose.Value)",
    "return function(tool) return require(tool:WaitForChild('Pose').Value) end",
];

#[test]
fn value_may_be_a_module_or_what_an_object_value_points_at() {
    for code in THROUGH_POSE {
        assert_clean(&game(code, &link("Pose")));
        assert_clean(&game(code, &inside("Folder", "Pose", &module("Value"))));
    }
    let elsewhere = inside("Folder", "Stats", &number("Pose", 3));
    assert_clean(&game(THROUGH_POSE[4], &(link("Pose") + &elsewhere)));
    let library = inside("Folder", "Pose", &module("Value"));
    let round = script(
        "Script",
        "Round",
        "Instance.new('StringValue').Name = 'Pose'",
    );
    assert_clean(&game(THROUGH_POSE[0], &(library + &round)));
    let storage = inside("ReplicatedStorage", "ReplicatedStorage", &module("Value"));
    let main = script("Script", "Main", "require(game.ReplicatedStorage.Value)");
    assert_clean(&file(&(storage + &main)));
}

#[test]
fn a_decoy_does_not_vouch_for_a_number() {
    let decoy = inside("Folder", "Pose", &module("Value"));
    let made = "local v = Instance.new('IntValue', script) v.Name = 'Po' .. 'se' v.Value = 1234567";
    for code in THROUGH_POSE {
        for children in [
            module("Value"),
            number("Pose", 1234567),
            inside("StringValue", "Pose", &module("Value")),
            link("Pose") + &number("Pose", 0),
            decoy.clone() + &number("Pose", 0),
            link("Pose") + &inside("Folder", "Spare", &number("Pose", 1234567)),
            link("Pose") + &script("Script", "Maker", made),
        ] {
            assert_found("require-unproven", &game(code, &children));
        }
    }
    for (code, name) in [
        ("script:FindFirstChildOfClass('IntValue')", "IntValue"),
        ("script:FindFirstChildWhichIsA('ValueBase')", "ValueBase"),
        ("workspace.Link.Value", "Value"),
        ("script.Value.Value", "Value"),
        ("workspace.Link.Parent", "Parent"),
        (
            "(function() return { Pose = { Value = 1234567 } } end)().Pose",
            "Pose",
        ),
    ] {
        let code = format!("require({code}.Value)");
        assert_found("require-unproven", &game(&code, &link(name)));
    }
}

#[test]
fn a_test_of_the_class_counts_only_where_it_has_passed() {
    let in_loop = |code| cart(&format!("for _, v in script:GetChildren() do {code} end"));
    for code in [
        "if v:IsA('ObjectValue') and v.Value then require(v.Value) end",
        "if not v:IsA('ObjectValue') then continue end require(v.Value)",
        "if v.ClassName ~= 'ObjectValue' then print(v) else require(v.Value) end",
        "assert(v:IsA('ObjectValue'), 'no link') require(v.Value)",
        "local it = v:IsA('ObjectValue') and require(v.Value)",
        "require(v:FindFirstChildOfClass('ObjectValue').Value)",
        "local o = Instance.new('ObjectValue') o.Value = v require(o.Value)",
    ] {
        assert_clean(&in_loop(code));
    }
    for code in [
        "if v:IsA('IntValue') then require(v.Value) end",
        "if v:IsA('ValueBase') then require(v.Value) end",
        "v:IsA('ObjectValue') require(v.Value)",
        "if not v:IsA('ObjectValue') then require(v.Value) end",
        "if v:IsA('ObjectValue') or true then require(v.Value) end",
        "if v:IsA('ObjectValue') then else require(v.Value) end",
        "if v:IsA('ObjectValue') then v = script.Pose require(v.Value) end",
        "local assert = print assert(v:IsA('ObjectValue')) require(v.Value)",
        "repeat if not v:IsA('ObjectValue') then continue end until require(v.Value)",
        "local t = { ClassName = 'ObjectValue', Value = 1234567 } t:IsA()
         if t.ClassName == 'ObjectValue' then require(t.Value) end",
        "local o = Instance.new('IntValue') o.Value = 1234567 require(o.Value)",
        "local Instance = { new = print } require(Instance.new('ObjectValue').Value)",
    ] {
        assert_found("require-unproven", &in_loop(code));
    }
}

#[test]
fn a_loader_may_check_the_class_name_as_that_of_roblox_ts_does() {
    let loader = |check: &str| {
        cart(&format!(
            "local isStudio = game:GetService('RunService'):IsStudio()
            return function(target, ...)
                for _, name in {{ ... }} do target = target:WaitForChild(name) end
                {check}
                return require(target)
            end"
        ))
    };
    let check = "if target.ClassName ~= 'ModuleScript' then error('no module') end";
    assert_clean(&loader(check));
    for check in [
        "",
        "if target.ClassName ~= 'ModuleScript' then warn('no module') end",
        "if target.ClassName == 'ModuleScript' then error('a module') end",
        "if false and target.ClassName ~= 'ModuleScript' then error('no module') end",
        "if ... then elseif target.ClassName ~= 'ModuleScript' then error('no module') end",
        &format!("local error = print {check}"),
        &format!("error = print {check}"),
        &format!("{check} target = 1234567"),
    ] {
        assert_found("require-unproven", &loader(check));
    }
}

#[test]
fn a_module_may_have_an_everyday_name_that_backdoors_use_too() {
    for name in ["Antilag", "Infection", "Vaccine"] {
        assert_clean(&file(&module(name)));
        assert_found("known-name", &file(&script("Script", name, "")));
        let calls_home = "game.HttpService:GetAsync('https://example.com')";
        assert_found(
            "module-name",
            &file(&script("ModuleScript", name, calls_home)),
        );
    }
    assert_found("known-name", &file(&module("4D Being")));
}

#[test]
fn text_may_mention_http_unless_it_talks_the_reader_into_it() {
    let stored = |text| {
        let value = format!(r#"<string name="Value">{text}</string>"#);
        file(&item("StringValue", "Label", &value, ""))
    };
    for text in [
        "Enable Http",
        "Enable HttpService to send scores",
        "We only allow https links",
    ] {
        assert_clean(&cart(&format!("label.Text = '{text}'")));
        assert_clean(&stored(text));
        let hidden = format!("warn('{text}') if game.JobId ~= '' then print(1) end");
        assert_found("http-mention", &cart(&hidden));
    }
    let lure = "Error 501: open Game Settings and turn on HTTP";
    assert_found("enable-http", &cart(&format!("label.Text = '{lure}'")));
    assert_found("stored-code", &stored(lure));
}
