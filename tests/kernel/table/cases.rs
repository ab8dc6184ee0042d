//! Some cells in more detail: what is said and recorded, and who is not stopped.

use super::Interruption::{self, DenyingRule, SafeMode};
use super::observe;
use super::rows::{
    AGENTS_UNDO, GUARDED_BY_BRIDGE, GUARDED_BY_PLUGIN, RELEASE, SHELLS_REDO, SHELLS_UNDO,
};
use super::scene::Scene;
use super::waits::Wait;

#[track_caller]
fn is_refused(scene: &mut Scene, wait: Wait, interruption: Interruption, saying: &str) {
    let observed = observe(scene, wait, Some(interruption));
    let (name, said) = (scene.row.name, observed.said());
    assert_eq!(observed.fault(false), None, "{name}: {said}");
    assert!(said.contains(saying), "{name}: {said}");
}

#[test]
fn an_undo_or_a_redo_that_is_stopped_in_the_queue_says_why() {
    for row in [&AGENTS_UNDO, &SHELLS_UNDO, &SHELLS_REDO] {
        let mut scene = Scene::open(row);
        is_refused(&mut scene, Wait::Queue, SafeMode, "Safe mode");
        is_refused(&mut scene, Wait::Queue, DenyingRule, "rule");
    }
}

#[test]
fn a_persons_undo_redo_or_release_runs_though_safe_mode_comes_on_while_it_waits() {
    for row in [&SHELLS_UNDO, &SHELLS_REDO, &RELEASE] {
        let mut scene = Scene::open(row);
        scene.is_attended = true;
        for wait in [Wait::Queue, Wait::Reconnection] {
            let observed = observe(&mut scene, wait, Some(SafeMode));
            let succeeded = matches!(observed.answer, Some((true, _)));
            let (name, said) = (row.name, observed.said());
            assert!(succeeded && observed.place_changed, "{name}: {said}");
        }
    }
}

fn is_recorded_as_unchanged(mut scene: Scene) {
    is_refused(&mut scene, Wait::Reconnection, SafeMode, "Safe mode");
    let records = scene.rig.records();
    let latest = records.iter().find(|it| it["tool"] == scene.row.tool);
    assert_eq!(latest.unwrap()["outcome"], "unchanged");
}

#[test]
fn code_that_safe_mode_stops_while_its_bridge_restarts_is_recorded_as_unchanged() {
    is_recorded_as_unchanged(Scene::open(&GUARDED_BY_BRIDGE));
}

#[test]
fn code_that_safe_mode_stops_while_the_plugin_reconnects_is_recorded_as_unchanged() {
    is_recorded_as_unchanged(Scene::open(&GUARDED_BY_PLUGIN));
}
