//! Who may redo, where, and what a listing may do on its own.

use super::{Desk, PUBLISHED};
use crate::scenarios::rig::*;

const FADE: &str = "workspace.Door.Transparency = 0.5";
const REDO: &[&str] = &["redo", "--since", "10m", "--yes"];

fn without_a_person(desk: &Desk) {
    desk.home.sandbox.write("config.toml", "notify = false");
}

fn with_a_person(desk: &Desk) {
    let config = "notify = false\nrequire_terminal = false";
    desk.home.sandbox.write("config.toml", config);
}

#[test]
fn a_shell_redoes_only_in_edit_mode_and_nothing_that_was_approved() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    let fade = desk.write(FADE).to_string();
    let widen = "game.ServerScriptService.CoinService.RunContext = Enum.RunContext.Plugin";
    let request = request_id(&desk.send(widen));
    desk.home.ok(&["approve", &request.to_string()]);
    desk.write(widen);
    let at_crash = desk.crash_to(save);
    let saved = desk.studio().dump();

    desk.home.ok(&["safe"]);
    without_a_person(&desk);
    desk.home.refused(
        &["redo", &fade, "--yes"],
        "In Safe mode, only the user can run a redo",
    );
    desk.home.ok(&["redo", &fade, "--dry-run"]);
    with_a_person(&desk);
    desk.home.ok(&["edit"]);
    without_a_person(&desk);
    desk.home
        .refused(REDO, "sets RunContext of ServerScriptService.CoinService");
    desk.studio().is(&saved);
    desk.home.ok(&["redo", &fade, "--yes"]);
    assert_eq!(desk.home.record(desk.latest())["client"], "(shell)");

    with_a_person(&desk);
    desk.home.ok(&["safe"]);
    desk.redo();
    desk.studio().is(&at_crash);
}

#[test]
fn what_was_approved_needs_a_person_after_a_second_crash_too() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    let code = format!(
        "{FADE} game:GetService('DataStoreService'):GetDataStore('Saves'):SetAsync('key', 1)"
    );
    let request = pending(&desk.send(&code));
    desk.home.ok(&["approve", &request]);
    desk.write(&code);
    desk.crash_to(save.clone());
    let (saved, redo) = (desk.studio().dump(), desk.redo());
    desk.crash_to(save);

    without_a_person(&desk);
    let why = format!("Record {redo} redid what may have needed an approval");
    desk.home.refused(REDO, &why);
    desk.studio().is(&saved);
}

#[test]
fn a_redo_lands_only_in_its_own_place() {
    let mut desk = Desk::new(Some(OFFICIAL), PUBLISHED);
    let save = desk.save();
    desk.write(FADE);
    desk.switches = &["name=Town", "place_id=8"];
    desk.crash_to(save);
    let other = desk.studio().dump();
    desk.home.refused(REDO, "Town is not open");
    desk.home
        .refused(&[REDO, &["--studio", "8"]].concat(), "Town is not open");
    assert!(!desk.home.ok(&["audit"]).contains("[lacking]"));
    desk.studio().is(&other);
}

#[test]
fn a_studio_that_has_just_died_is_not_said_to_lack_nothing() {
    let mut desk = Desk::new(None, PUBLISHED);
    desk.write(FADE);
    desk.studio = None;
    desk.home
        .refused(&["audit", "--lacking"], "Town is not open");
}

#[test]
fn an_unpublished_place_is_confirmed_by_a_person() {
    let mut desk = Desk::new(Some(OFFICIAL), &["name=Place1"]);
    let save = desk.save();
    desk.write(FADE);
    let at_crash = desk.crash_to(save.clone());
    let saved = desk.studio().dump();
    desk.home
        .refused(&["redo"], "There is a question to answer");
    without_a_person(&desk);
    desk.home.refused(REDO, "is for a person to do");
    desk.studio().is(&saved);

    with_a_person(&desk);
    desk.switches = &["name=Recovered"];
    desk.crash_to(save);
    desk.home.refused(REDO, "--studio");
    desk.home.ok(&[REDO, &["--studio", "recovered"]].concat());
    desk.studio().is(&at_crash);
}

#[test]
fn a_write_that_died_with_studio_is_named_and_not_redone() {
    let mut desk = Desk::new(None, PUBLISHED);
    let save = desk.save();
    desk.write(FADE);
    let expected = desk.studio().dump();
    let mut other = desk.home.client();
    std::thread::scope(|scope| {
        let stuck = "workspace.Door.Reflectance = 0.5 repeat task.wait() until false";
        scope.spawn(|| super::run(&mut other, stuck));
        until("the write has begun", || {
            (desk.studio().eval("return workspace.Door.Reflectance") == "0.5").then_some(())
        });
        desk.kill();
    });
    let lost = desk.latest();
    desk.open(save);

    desk.home.refused(
        &["redo", &lost.to_string()],
        "placeguard does not know what it did",
    );
    let said = desk.home.ok(REDO);
    assert!(
        said.contains(&format!("Not redone: record {lost} (run, unknown)")),
        "{said}"
    );
    desk.studio().is(&expected);
}

#[test]
fn a_plain_listing_starts_nothing_and_the_flag_does() {
    let mut desk = Desk::new(None, PUBLISHED);
    let save = desk.save();
    let fade = desk.write(FADE);
    desk.crash_to(save);
    let Desk {
        home,
        agent,
        studio: _studio,
        ..
    } = desk;
    home.crash(agent);
    let endpoint = home.sandbox.home.file("controller.json");
    let _ = std::fs::remove_file(&endpoint);

    assert!(!home.ok(&["audit"]).contains("lack"));
    assert!(!endpoint.exists());
    // Studio may take longer to find a new controller than that waits.
    let table = until("the plugin is back", || {
        let (table, succeeded) = home.run(&["audit", "--lacking"]);
        succeeded.then_some(table)
    });
    assert!(table.contains(&format!("lacks record {fade}.")), "{table}");
}

#[test]
fn a_held_insert_stays_out() {
    let mut desk = Desk::new(Some(OFFICIAL), &["name=Place1"]);
    let save = desk.save();
    let fade = desk.write(FADE);
    let studio = desk.studio.as_mut().unwrap();
    let hold = crate::assets::held::hold_one(&desk.home, studio, &mut desk.agent);
    let insert = desk.home.record(hold)["undoes"][0].to_string();
    let at_crash = desk.crash_to(save);
    desk.lacks(&[(fade, "redoable")]);
    desk.home
        .refused(&["redo", &insert, "--yes"], "has been undone");
    desk.redo();
    desk.studio().is(&at_crash);
}
