//! Reads that ask nobody, and bindings that end with the call.

use placeguard::headless::{DataModel, Options};
use placeguard::studio::runtime::*;

use super::asking::need;
use super::editing::returned;
use super::rig::{Request, Rig, Rights, assert_same, both_engines, operation};

const RUN: &str = "local run = game:GetService('RunService')";
const ACTIONS: &str = "local actions = game:GetService('ContextActionService')";

fn client() -> Rig {
    Rig::scene(Options {
        data_model: DataModel::Client,
        ..Options::default()
    })
}

#[track_caller]
fn assert_refused(rig: &Rig, code: &str) {
    let ending = rig.run(code, Rights::ReadOnly).ending;
    assert!(
        matches!(ending, Ending::Refused { .. }),
        "{code}: {ending:?}"
    );
}

#[test]
fn a_plain_read_reaches_the_engine_in_safe_mode() {
    let rig = Rig::scene(Options::default());
    let keys = "return #game:GetService('UserInputService'):GetKeysPressed()";
    assert_eq!(rig.run(keys, Rights::ReadOnly).ending, returned("0"));

    // The headless Studio lacks these, so its own error shows that the guard let them through.
    rig.person("Instance.new('AudioFader', workspace) Instance.new('StyleQuery', workspace)");
    for (object, method) in [
        (
            "game:GetService('MarketplaceService')",
            "UserOwnsGamePassAsync",
        ),
        ("game:GetService('GroupService')", "GetGroupsAsync"),
        ("game:GetService('Players')", "GetFriendsAsync"),
        ("workspace.AudioFader", "GetInputPins"),
        ("workspace.StyleQuery", "GetConditions"),
    ] {
        let ending = rig
            .run(&format!("{object}:{method}()"), Rights::ReadOnly)
            .ending;
        let lacks = |text: &str| text.contains("Studio lacks") && text.contains(method);
        assert!(
            matches!(&ending, Ending::Failed(text) if lacks(text)),
            "{method}: {ending:?}"
        );
    }
}

#[test]
fn what_only_looks_like_a_read_is_refused_or_asks_with_its_reason() {
    let rig = Rig::scene(Options::default());
    rig.person("Instance.new('Vector3Curve', workspace) Instance.new('StyleRule', workspace)");
    let before = rig.dump();
    for (code, reason) in [
        ("workspace.Vector3Curve:X()", "adds a child curve"),
        (
            "Instance.new('StyleSheet'):InsertStyleRule(workspace.StyleRule)",
            "Parent and Priority",
        ),
        (
            "game:GetService('SharedTableRegistry'):GetSharedTable('A')",
            "other scripts",
        ),
        (
            "game:GetService('StarterGui'):SetCoreGuiEnabled(Enum.CoreGuiType.All, false)",
            "running game",
        ),
        ("game:BindToClose(print)", "stays after the call ends"),
    ] {
        assert_refused(&rig, code);
        let why = need(rig.run(code, Rights::Edit)).why;
        assert!(why.contains(reason), "{code}: {why}");
    }
    assert_same(&before, &rig.dump(), "nothing was approved");
}

#[test]
fn a_render_step_is_guarded_and_ends_with_the_call_without_its_namesake() {
    for options in both_engines() {
        let rig = Rig::scene(options);
        rig.person(&format!(
            "{RUN} run:BindToRenderStep('Step', 1, function() workspace:SetAttribute('Theirs', true) end)"
        ));
        let count = format!(
            "{RUN} local frames = 0 run:BindToRenderStep('Step', 1, function() frames += 1 end)
             repeat task.wait() until frames >= 3"
        );
        let left = rig.run(&count, Rights::ReadOnly);
        assert_eq!(left.cut_short, ["1 binding ended with the call."]);

        let unbind = "run:UnbindFromRenderStep('Step')";
        let code = format!(
            "{count} {unbind} {unbind} local last = frames task.wait(0.2) return frames - last"
        );
        let unbound = rig.run(&code, Rights::ReadOnly);
        assert_eq!((unbound.ending, unbound.cut_short), (returned("0"), vec![]));

        let write = "run:BindToRenderStep('Step', 1, function() workspace.Map.Name = 'A' end)";
        assert_refused(&rig, &format!("{RUN} {write} task.wait(1)"));

        rig.person("workspace:SetAttribute('Theirs', nil)");
        rig.wait_two_seconds();
        let seen = "return `{workspace:GetAttribute('Theirs')} {workspace.Map}`";
        assert_eq!(rig.person(seen), "true Map");
    }
}

#[test]
fn unbinding_the_render_step_of_another_script_asks() {
    let rig = Rig::scene(Options::default());
    rig.person(&format!(
        "{RUN} run:BindToRenderStep('Step', 1, function() workspace:SetAttribute('Theirs', true) end)"
    ));
    let is_bound = || {
        rig.person("workspace:SetAttribute('Theirs', nil)");
        rig.wait_two_seconds();
        rig.person("return workspace:GetAttribute('Theirs') == true") == "true"
    };
    let code = format!("{RUN} run:UnbindFromRenderStep('Step')");
    assert_refused(&rig, &code);
    let grants = [need(rig.run(&code, Rights::Edit)).grant];
    assert!(is_bound());
    rig.send(Request {
        grants: &grants,
        ..Rig::request(&code, Rights::Edit, &operation())
    });
    assert!(!is_bound());
}

#[test]
fn an_action_takes_input_only_until_the_call_ends() {
    let bind = format!(
        "{ACTIONS} actions:BindAction('Use', function() workspace:SetAttribute('By', 'call') end, false, Enum.KeyCode.E)"
    );
    need(Rig::scene(Options::default()).run(&bind, Rights::Edit));

    let rig = client();
    assert_refused(&rig, &bind);
    let press = |after: f32| {
        rig.person(&format!(
            "task.delay({after}, function()
                local input = game:GetService('UserInputService'):CreateVirtualInput()
                input:SendKey(true, Enum.KeyCode.E) input:SendKey(false, Enum.KeyCode.E)
             end)"
        ))
    };
    rig.person(&format!(
        "{ACTIONS} actions:BindAction('Open', function() workspace:SetAttribute('By', 'game') end, false, Enum.KeyCode.E)"
    ));
    let by = "return workspace:GetAttribute('By')";
    press(0.5);
    let ran = rig.run(&format!("{bind} task.wait(1) {by}"), Rights::Edit);
    assert_eq!(ran.ending, returned("call"));
    assert_eq!(ran.cut_short, ["1 binding ended with the call."]);
    press(0.0);
    rig.wait_two_seconds();
    assert_eq!(rig.person(by), "game");

    for unbind in ["UnbindAction('Use')", "UnbindAllActions()"] {
        let ran = rig.run(&format!("{bind} actions:{unbind} return 1"), Rights::Edit);
        assert_eq!((ran.ending, ran.cut_short), (returned("1"), vec![]));
    }
}
