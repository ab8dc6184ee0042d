//! What follows a write is checked however late its result is known, and in either mode.

use serde_json::{Value, json};

use crate::assets::held::backdoored;
use crate::assets::models::{binary, file, inside};
use crate::assets::publish;
use crate::scenarios::rig::*;

const CONFIG: &str = "bridge_geometry = 'reject'\n";
const IMPATIENT: &str = "call_timeout = '4s'\n";
const PROTECT: &str = "[[rule]]\nsubtree = 'Workspace.Shop'\ndecision = 'deny'\nreason = 'Mine.'";

/// How a write's result comes to be known.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Prompt,
    AfterTheTimeout,
    AfterACancellation,
    /// The reply comes only after placeguard has looked, and has not found what was inserted.
    AfterALookInVain,
    /// The controller is killed, and the next one looks.
    AfterARestart,
}

/// A write that a check takes back.
struct Offence {
    bridge: Bridge,
    /// Sets the scene, and gives the call.
    call: fn(&Rig, &mut Studio) -> (&'static str, Value),
    /// A text in that call, by which its reply is held.
    mark: &'static str,
    /// Whether it is kept for a person to review.
    is_held: bool,
}

fn insert(rig: &Rig, studio: &mut Studio, xml: &str) -> (&'static str, Value) {
    publish(rig, studio, 7, xml, "nil");
    ("insert_asset", json!({ "assetId": "7" }))
}

const BACKDOOR: Offence = Offence {
    bridge: OFFICIAL,
    call: |rig, studio| insert(rig, studio, &backdoored()),
    mark: "insert_asset",
    is_held: true,
};

const BACKDOOR_IN_LUAU: Offence = Offence {
    call: |rig, _| {
        let model = binary(&backdoored());
        let bytes = String::from_iter(model.iter().map(|byte| format!("\\{byte}")));
        rig.luau_call(&format!(
            "local smuggled = buffer.fromstring('{bytes}')
            local loaded = game:GetService('SerializationService'):DeserializeInstancesAsync(smuggled)
            loaded[1].Parent = game.ServerStorage"
        ))
    },
    mark: "smuggled",
    ..BACKDOOR
};

const PROTECTED_NAME: Offence = Offence {
    call: |rig, studio| insert(rig, studio, &file(&inside("Folder", "Shop", ""))),
    is_held: false,
    ..BACKDOOR
};

const PART_IN_A_PART: Offence = Offence {
    call: |rig, studio| {
        let nest = inside("Part", "Outer", &inside("Part", "Inner", ""));
        insert(rig, studio, &file(&nest))
    },
    ..PROTECTED_NAME
};

const INTERSECTION: Offence = Offence {
    bridge: Bridge::Chrrxs,
    call: |_, _| {
        let properties = json!({ "Size": [90, 90, 90] });
        let grow = json!({ "instancePath": "game.Workspace.Door", "properties": properties });
        ("set_properties", grow)
    },
    mark: "set_properties",
    is_held: false,
};

fn open(bridge: Bridge, config: &str) -> (Rig, Studio, Client) {
    let rig = Rig::with_config(bridge, &format!("{CONFIG}{config}"));
    rig.sandbox.write("rules.toml", PROTECT);
    rig.editing()
}

fn await_record(rig: &Rig, tool: &str, what: &str, fits: impl Fn(&Value) -> bool) -> i64 {
    until(what, || {
        let id = rig.rows(&["audit", "--json", "--tool", tool]).first()?["id"].as_i64()?;
        fits(&rig.record(id)).then_some(id)
    })
}

fn await_undone(rig: &Rig, tool: &str) {
    await_record(rig, tool, "it is settled", |it| it["outcome"] == "applied");
    await_record(rig, tool, "it is taken back", |it| it["undone_by"].is_i64());
}

fn is_taken_back(offence: &Offence, ending: Ending, mode: &str) {
    let times_out = matches!(ending, Ending::AfterTheTimeout | Ending::AfterALookInVain);
    let (rig, mut studio, mut agent) = open(offence.bridge, if times_out { IMPATIENT } else { "" });
    let (tool, arguments) = (offence.call)(&rig, &mut studio);
    let before = studio.dump();
    rig.order("hold-reply", offence.mark);
    let call = agent.send_call(tool, arguments);
    rig.await_hold();
    assert!(studio.dump() != before, "the write has not landed");
    rig.ok(&[mode]);
    match ending {
        Ending::Prompt => {}
        Ending::AfterTheTimeout => drop(agent.wait(call)),
        Ending::AfterACancellation => {
            agent.cancel(call);
            await_record(&rig, tool, "it is given up", |it| {
                it["outcome"] != "pending"
            });
        }
        Ending::AfterALookInVain => {
            let id = await_record(&rig, tool, "it has been looked into", |record| {
                record["evidence"].is_string()
            });
            assert_eq!(rig.record(id)["outcome"], "unknown");
        }
        Ending::AfterARestart => {
            rig.kill_controller();
            failed(&agent.wait(call), "do not repeat");
        }
    }
    rig.release("hold-reply");
    if ending == Ending::Prompt {
        assert_eq!(agent.wait(call)["isError"], true);
    }
    rig.await_studios(&mut agent, 1);
    await_undone(&rig, tool);
    studio.is(&before);
    assert_eq!(
        rig.rows(&["held", "--json"]).len(),
        usize::from(offence.is_held)
    );
}

/// A test in each mode, for each offence and ending.
macro_rules! taken_back {
    ($($(#[$ignored:meta])? $name:ident: $offence:ident, $ending:ident;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            $(#[$ignored])?
            fn in_edit_mode() {
                is_taken_back(&$offence, Ending::$ending, "edit");
            }

            #[test]
            $(#[$ignored])?
            fn in_safe_mode() {
                is_taken_back(&$offence, Ending::$ending, "safe");
            }
        }
    )+};
}

taken_back! {
    a_prompt_backdoor_is_held: BACKDOOR, Prompt;
    a_backdoor_that_timed_out_is_held: BACKDOOR, AfterTheTimeout;
    a_backdoor_that_was_looked_for_in_vain_is_held: BACKDOOR, AfterALookInVain;
    a_backdoor_that_luau_loaded_is_held_after_a_cancellation: BACKDOOR_IN_LUAU, AfterACancellation;
    a_backdoor_that_luau_loaded_is_held_by_the_next_controller: BACKDOOR_IN_LUAU, AfterARestart;
    a_prompt_insert_on_a_protected_path_is_undone: PROTECTED_NAME, Prompt;
    an_insert_on_a_protected_path_that_timed_out_is_undone: PROTECTED_NAME, AfterTheTimeout;
    a_cancelled_insert_on_a_protected_path_is_undone: PROTECTED_NAME, AfterACancellation;
    a_prompt_insert_against_the_geometry_rules_is_undone: PART_IN_A_PART, Prompt;
    an_insert_against_the_geometry_rules_that_timed_out_is_undone: PART_IN_A_PART, AfterTheTimeout;
    #[ignore = "needs Node 22 and the chrrxs bridge"]
    a_cancelled_edit_against_the_geometry_rules_is_undone: INTERSECTION, AfterACancellation;

}

#[test]
fn what_a_job_puts_on_a_protected_path_is_undone() {
    let (rig, mut studio, mut agent) = open(OFFICIAL, "");
    let before = studio.dump();
    let job = json!({ "textPrompt": "Shop", "async": true });
    succeeded(agent.call("generate_mesh", job));
    await_undone(&rig, "generate_mesh");
    studio.is(&before);
}

#[test]
fn a_late_insert_that_breaks_no_rule_stays() {
    let (rig, mut studio, mut agent) = open(OFFICIAL, IMPATIENT);
    let (tool, arguments) = insert(&rig, &mut studio, &file(&inside("Folder", "Stall", "")));
    rig.order("hold-reply", tool);
    let record = record_id(&agent.call(tool, arguments));
    rig.release("hold-reply");
    rig.await_outcome(record, "applied");
    // This waits its turn behind the checks.
    let name = succeeded(rig.luau(&mut agent, "return workspace.Stall.Name"));
    assert_eq!(rig.value(&name), "Stall");
}

#[test]
#[ignore = "needs Node 22 and the chrrxs bridge"]
fn a_value_that_a_person_may_have_set_since_is_not_taken_back() {
    let (rig, mut studio, mut agent) = open(INTERSECTION.bridge, "");
    let (tool, arguments) = (INTERSECTION.call)(&rig, &mut studio);
    rig.order("hold-reply", tool);
    let call = agent.send_call(tool, arguments);
    rig.await_hold();
    studio.eval("workspace.Door.Size = Vector3.new(80, 80, 80)");
    let theirs = studio.dump();
    rig.kill_controller();
    failed(&agent.wait(call), "do not repeat");
    rig.release("hold-reply");
    rig.await_studios(&mut agent, 1);
    await_record(&rig, tool, "it is settled", |it| it["outcome"] == "applied");
    // This waits its turn behind the checks.
    succeeded(rig.luau(&mut agent, "return 1"));
    studio.is(&theirs);
}

#[test]
fn safe_names_a_write_that_it_cannot_call_back() {
    let (rig, mut studio, mut agent) = open(OFFICIAL, IMPATIENT);
    let (tool, arguments) = insert(&rig, &mut studio, &file(&inside("Folder", "Stall", "")));
    rig.order("hold-reply", tool);
    let call = agent.send_call(tool, arguments);
    rig.await_hold();
    let while_pending = rig.ok(&["safe"]);
    let id = record_id(&agent.wait(call));
    let named = format!("Record {id} ({tool})");
    assert!(while_pending.contains(&named), "{while_pending}");
    assert!(rig.ok(&["safe"]).contains(&named));
    assert!(!rig.ok(&["safe", "--studio", "Live"]).contains(&named));
    rig.release("hold-reply");
    rig.await_outcome(id, "applied");
    assert!(!rig.ok(&["safe"]).contains(&named));
}
