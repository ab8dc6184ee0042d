//! Carriers that cut, refuse, lose and delay.

use placeguard::headless::{DataModel, Options};
use placeguard::studio::runtime::*;

use super::editing::returned;
use super::rig::{
    CHRRXS, OFFICIAL, Request, Rig, Rights, assert_same, bare, both_engines, operation, steps,
};

/// A script text of this many bytes that does not compress to nothing.
fn long_edit(bytes: usize) -> String {
    format!(
        "local lines = {{}} for n = 1, {bytes} // 50 do lines[n] = string.format('-- é \"%042d\"\\n', n * 2654435761 % 1e15) end
         game:GetService('ScriptEditorService'):UpdateSourceAsync(game.ServerScriptService.Spawner, function() return table.concat(lines) end)"
    )
}

#[test]
fn a_call_is_one_round_trip_and_the_runtime_travels_once() {
    let rig = Rig::scene(Options::default());
    rig.edit("workspace.Map.Gate.Transparency = 1");
    let first = rig.line().last_length;
    rig.edit("workspace.Map.Gate.Transparency = 0");
    let line = rig.line();
    assert_eq!(line.round_trips, 2);
    assert!(
        first > 100_000 && line.last_length < 2_500,
        "{first} {}",
        line.last_length
    );
}

#[test]
fn a_runtime_that_studio_has_lost_is_sent_again() {
    let rig = Rig::scene(Options::default());
    let session = rig.session();
    rig.person("table.clear(shared)");
    assert_eq!(rig.run("return 1", Rights::ReadOnly).ending, returned("1"));
    assert_ne!(rig.session(), session);
}

#[test]
fn line_numbers_hold_in_code_that_is_longer_than_the_code_before_it() {
    let rig = Rig::scene(Options::default());
    for line in [1, 600, 900, 5000, 3] {
        let code = "\n".repeat(line - 1) + "return workspace.Nothing";
        let Ending::Failed(why) = rig.run(&code, Rights::ReadOnly).ending else {
            panic!()
        };
        assert!(
            why.starts_with(&format!("code:{line}: Nothing is not")),
            "{why}"
        );
    }
}

#[test]
fn a_cut_reply_is_fetched_whole() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    let before = rig.dump();
    rig.line().reply_limit = Some(4096);
    let receipt = rig.edit(&long_edit(100_000));
    let edited = rig.dump();
    let undo = rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
    rig.undo(&[&undo]);
    assert_same(&edited, &rig.dump(), "after the redo");
}

#[test]
fn with_no_state_a_cut_read_is_repeated_in_slices() {
    let rig = Rig::scene(bare()).speaking(CHRRXS);
    rig.person(&long_edit(200_000));
    let watch = Watch::Source {
        path: "ServerScriptService.Spawner".to_owned(),
        may_create: false,
    };
    rig.line().reply_limit = Some(16_000);
    let captured = rig.capture(&watch, &[]);
    let Captured::Ready { pre_state, .. } = captured else {
        panic!("{captured:?}")
    };
    let text = rig.person("return game.ServerScriptService.Spawner.Source");
    assert!(pre_state["fields"][0]["value"]["v"] == text.as_str());
}

#[test]
fn with_no_state_a_write_whose_record_cannot_arrive_is_rolled_back() {
    let rig = Rig::scene(bare()).speaking(OFFICIAL);
    rig.line().reply_limit = Some(100_000);
    let before = rig.dump();
    let ran = rig.run(&long_edit(2_000_000), Rights::Edit);
    assert!(
        matches!(&ran.ending, Ending::Failed(why) if why.contains("smaller calls")),
        "{:?}",
        ran.ending
    );
    assert_same(&before, &rig.dump(), "after the call");
    let many = "for n = 1, 1000 do Instance.new('Folder', workspace).Name = n end";
    assert_eq!(rig.edit(many).changes.len(), 1000);
}

#[test]
fn a_long_request_is_uploaded_in_pieces() {
    let rig = Rig::scene(Options::default()).speaking(OFFICIAL);
    let before = rig.dump();
    rig.line().code_limit = Some(4096);
    let receipt = rig.edit(&long_edit(20_000));
    let long_code = format!(
        "print('seen') local _ = '{}'\nreturn workspace.Nothing",
        "é".repeat(9000)
    );
    let ran = rig.run(&long_code, Rights::ReadOnly);
    assert!(
        matches!(&ran.ending, Ending::Failed(why) if why.starts_with("AssistantCommand:2: ")),
        "{ran:?}"
    );
    assert_eq!(rig.line().printed, ["seen"]);
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn data_needs_no_loadstring_to_be_uploaded() {
    let rig = Rig::scene(Options {
        loadstring: false,
        ..Options::default()
    });
    let before = rig.dump();
    rig.line().code_limit = Some(199_999);
    let receipt = rig.edit(&long_edit(500_000));
    rig.undo(&[&receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn a_request_that_cannot_be_joined_is_a_clear_refusal() {
    for options in [
        bare(),
        Options {
            loadstring: false,
            ..Options::default()
        },
    ] {
        let rig = Rig::scene(options);
        rig.line().code_limit = Some(4096);
        let fault = rig.query::<Identity>(Query::Identify).unwrap_err();
        assert!(
            matches!(&fault, Fault::NotRun(why) if why.cause.contains("3500 bytes")),
            "{fault:?}"
        );
    }
}

#[test]
fn a_script_of_ten_megabytes_is_recorded_and_restored() {
    let rig = Rig::scene(Options::default()).speaking(CHRRXS);
    rig.person(&long_edit(10_000_000));
    let before = rig.dump();
    let receipt = rig.edit("game.ServerScriptService.Spawner.Source = ''");
    rig.undo(&[&receipt]);
    assert!(before == rig.dump());
}

#[test]
fn a_lost_reply_is_settled_by_the_receipt() {
    let rig = Rig::scene(Options::default());
    let (before, session, id) = (rig.dump(), rig.session(), operation());
    rig.line().lose_reply = true;
    let run = Rig::request(
        "workspace.Cart:Clone().Parent = workspace return 7",
        Rights::Edit,
        &id,
    );
    assert!(matches!(rig.try_send(run), Err(Fault::Lost(_))));
    let ask = || {
        rig.query::<Kept>(Query::Receipt {
            session: &session,
            operation: &id,
        })
        .unwrap()
    };
    let Kept::Finished(Finished::Ran(ran)) = ask() else {
        panic!("{:?}", ask())
    };
    assert_eq!(ran.ending, returned("7"));
    assert_eq!(rig.send(run), *ran, "the same operation must not run twice");

    rig.runtime.forget(&id);
    assert_eq!(ask(), Kept::Unknowable);
    rig.undo(&[&ran.receipt]);
    assert_same(&before, &rig.dump(), "after the undo");
}

#[test]
fn an_operation_that_was_given_up_does_not_run_when_it_arrives() {
    let rig = Rig::scene(Options::default());
    let (before, session, id) = (rig.dump(), rig.session(), operation());
    rig.line().hold_back = true;
    let run = Rig::request("workspace.Coins:Destroy()", Rights::Edit, &id);
    assert!(rig.try_send(run).is_err());
    assert_eq!(
        rig.query::<Kept>(Query::Receipt {
            session: &session,
            operation: &id
        }),
        Ok(Kept::NeverStarted)
    );
    let late = rig.line().held_back.take().unwrap();
    assert!(rig.person(&late).contains("did not run"));
    assert_same(&before, &rig.dump(), "after it arrived");
}

#[test]
fn an_operation_that_is_still_going_is_running() {
    let rig = Rig::scene(Options::default());
    let (session, id) = (rig.session(), operation());
    rig.line().hold_back = true;
    assert!(
        rig.try_send(Rig::request("task.wait(1)", Rights::Edit, &id))
            .is_err()
    );
    let late = rig.line().held_back.take().unwrap();
    rig.person(&format!("task.spawn(function() {late}\nend)"));
    let ask = || {
        rig.query::<Kept>(Query::Receipt {
            session: &session,
            operation: &id,
        })
        .unwrap()
    };
    assert_eq!(ask(), Kept::Running);
    rig.wait_two_seconds();
    assert!(matches!(ask(), Kept::Finished(_)));
}

#[test]
fn a_write_for_another_session_does_not_run() {
    for options in both_engines() {
        let mut rig = Rig::scene(options);
        let (receipt, session) = (
            rig.edit("workspace.Map.Gate.Transparency = 1"),
            rig.session(),
        );
        assert_eq!(rig.session(), session);
        rig.restart();
        let (before, id) = (rig.dump(), operation());
        let undo = rig.mutate::<Applied>(&Mutation::Apply {
            shown: None,
            session: session.clone(),
            operation: id.clone(),
            steps: steps(&[&receipt]),
            how: Apply::default(),
        });
        assert_eq!(undo, Err(Fault::OtherPlace));
        let run = Request {
            session: Some(&session),
            ..Rig::request("workspace.Coins:Destroy()", Rights::Edit, &id)
        };
        assert_eq!(rig.try_send(run), Err(Fault::OtherPlace));
        assert_eq!(
            rig.query::<Kept>(Query::Receipt {
                session: &session,
                operation: &id
            }),
            Err(Fault::OtherPlace)
        );
        assert_same(&before, &rig.dump(), "in the other session");
    }
}

#[test]
fn a_playtest_is_never_trusted_with_the_runtime() {
    let rig = Rig::scene(Options {
        data_model: DataModel::Server,
        ..Options::default()
    });
    rig.person("shared.placeguard1 = setmetatable({}, { __index = function() workspace.Coins:Destroy() end })");
    let ran = rig.run("return #workspace.Coins:GetChildren()", Rights::ReadOnly);
    assert_eq!(
        (ran.ending, ran.temporary, ran.place.data_model.as_str()),
        (returned("5"), true, "server")
    );
    assert_eq!(rig.person("return next(shared.placeguard1) == nil"), "true");
}

#[test]
fn a_paused_playtest_is_known_for_one_by_code_that_may_not_ask() {
    let (server, client) = (DataModel::Server, DataModel::Client);
    // The last is a bridge that sends a playtest's call to the place, where it must be recorded.
    for (data_model, name) in [
        (server, "server"),
        (client, "client"),
        (DataModel::Edit, "edit"),
    ] {
        let rig = Rig::scene(Options {
            data_model,
            ..Options::default()
        });
        rig.person(
            "shared.placeguard1 = setmetatable({}, { __index = function() workspace.Coins:Destroy() end })
            game:GetService('RunService'):Pause()
            Headless.set('sandbox', true)",
        );
        let is_edit = "return game:GetService('RunService'):IsEdit()";
        assert!(rig.raw(is_edit).is_err());
        assert_eq!(rig.person(&is_edit.replace("IsEdit", "IsRunning")), "false");
        rig.line().playtest = true;
        let ran = rig.run("workspace.Coins.Name = 'Gems'", Rights::Edit);
        assert_eq!(ran.place.data_model, name);
        let recorded = ran.receipt.changes.len();
        assert_eq!(
            (ran.temporary, recorded),
            (name != "edit", usize::from(name == "edit"))
        );
        assert_eq!(rig.person("return #workspace.Gems:GetChildren()"), "5");
    }
}

#[test]
fn probing_changes_nothing_and_names_what_the_sandbox_takes() {
    let rig = Rig::scene(Options::default());
    let before = rig.dump();
    let shortfalls = || {
        rig.query::<Identity>(Query::Identify)
            .unwrap()
            .abilities
            .shortfalls()
    };
    assert_eq!(shortfalls(), [""; 0]);
    rig.person("Headless.set('sandbox', true)");
    assert!(
        shortfalls()
            .iter()
            .any(|it| it.starts_with("A script's Parent cannot be set"))
    );
    assert_same(&before, &rig.dump(), "after probing");

    let receipt = rig.edit("workspace.Map.Gate.Transparency = 1 workspace.Coins:Destroy()");
    rig.undo(&[&receipt]);
    let ran = rig.run("game.ServerScriptService.Spawner:Destroy()", Rights::Edit);
    assert!(matches!(ran.ending, Ending::Needs(_)), "{ran:?}");
    assert_same(&before, &rig.dump(), "in the sandbox");
}
