//! A command that is ended, as by Ctrl-C, while the controller works for it.

use std::process::{Child, Stdio};

use crate::scenarios::rig::*;

fn start(rig: &Rig, arguments: &[&str]) -> Child {
    let mut command = rig.command(arguments);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn end(rig: &Rig, mut command: Child) {
    command.kill().unwrap();
    command.wait().unwrap();
    // The controller hears of the hang-up before it answers this.
    rig.ok(&["audit"]);
}

#[test]
fn an_undo_whose_command_has_gone_does_not_run() {
    let (rig, mut studio, mut agent) = Rig::new(OFFICIAL).editing();
    let id = record_id(&rig.luau(&mut agent, "workspace.Door.Transparency = 0.25"));
    let edited = studio.dump();
    rig.order("hold-reply", "s5;querys4;plan");
    let undo = start(&rig, &["undo", &id.to_string()]);
    rig.await_hold();
    end(&rig, undo);
    rig.release("hold-reply");
    until("it is refused", || {
        let is_it = |row: &serde_json::Value| row["tool"] == "undo" && row["outcome"] == "refused";
        rig.records().into_iter().find(is_it)
    });
    studio.is(&edited);
}

#[test]
fn a_self_test_whose_command_has_gone_removes_its_folder() {
    let (rig, mut studio, _agent) = Rig::new(OFFICIAL).editing();
    let before = studio.dump();
    rig.order("hold-reply", "s8;mutations3;run");
    let doctor = start(&rig, &["doctor", "--studio"]);
    rig.await_hold();
    assert!(studio.dump() != before, "its edit has not landed");
    end(&rig, doctor);
    rig.release("hold-reply");
    until("its folder has gone", || {
        (studio.dump() == before).then_some(())
    });
}
