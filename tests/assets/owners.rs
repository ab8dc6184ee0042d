//! Whose assets run at once, and whose wait for a person.

use serde_json::{Value, json};

use super::models::{file, inside};
use super::publish;
use crate::scenarios::rig::{Bridge, Client, OFFICIAL, QUICK, Rig, pending_because, succeeded};

const THEIRS: &str = "Creator = { CreatorType = 'User', CreatorTargetId = 77, Name = 'Stranger' }";

fn insert(rig: &Rig, agent: &mut Client, id: u32) -> Value {
    let id = match rig.bridge {
        Bridge::Chrrxs => json!(id),
        Bridge::Official(_) => json!(id.to_string()),
    };
    agent.call("insert_asset", json!({ "assetId": id }))
}

on_both_bridges!(what_is_paid_or_someone_elses_waits_for_a_person);

fn what_is_paid_or_someone_elses_waits_for_a_person(bridge: Bridge) {
    let (rig, mut studio, mut agent) = Rig::with_config(bridge, QUICK).editing();
    let tree = file(&inside("Model", "Tree", ""));
    let free = format!("{{ {THEIRS}, IsPublicDomain = true }}");
    publish(&rig, &mut studio, 1, &tree, "nil");
    publish(&rig, &mut studio, 2, &tree, &free);
    publish(&rig, &mut studio, 3, &tree, &free);
    publish(
        &rig,
        &mut studio,
        4,
        &tree,
        &format!("{{ {THEIRS}, PriceInRobux = 250 }}"),
    );
    publish(&rig, &mut studio, 5, &tree, &format!("{{ {THEIRS} }}"));
    let before = studio.dump();

    let asked = pending_because(
        &insert(&rig, &mut agent, 2),
        r#"is free, and belongs to "Stranger""#,
    );
    let paid = pending_because(&insert(&rig, &mut agent, 4), "costs 250 Robux");
    pending_because(&insert(&rig, &mut agent, 6), "cannot tell who owns asset 6");
    assert_eq!(rig.calls_of("insert_asset"), [] as [Value; 0]);
    studio.is(&before);
    succeeded(insert(&rig, &mut agent, 1));

    rig.refused(&["approve", &paid, "--for", "10m"], "`--for` does not work");
    rig.ok(&["approve", &paid]);
    succeeded(insert(&rig, &mut agent, 4));
    pending_because(&insert(&rig, &mut agent, 4), "costs 250 Robux");

    let said = rig.ok(&["approve", &asked, "--for", "10m"]);
    assert!(
        said.contains("calls insert_asset with free assets"),
        "{said}"
    );
    succeeded(insert(&rig, &mut agent, 2));
    succeeded(insert(&rig, &mut agent, 3));
    pending_because(&insert(&rig, &mut agent, 5), "paid or restricted");

    rig.ok(&["safe"]);
    rig.ok(&["edit"]);
    pending_because(&insert(&rig, &mut agent, 3), "--allow free-assets");
    rig.ok(&["edit", "--allow", "free-assets"]);
    succeeded(insert(&rig, &mut agent, 3));
    pending_because(&insert(&rig, &mut agent, 5), "paid or restricted");
    assert_eq!(rig.calls_of("insert_asset").len(), 5);
}

#[test]
fn a_permanent_grant_to_a_published_experience_waits_also_for_ones_own_asset() {
    let rig = Rig::with_config(OFFICIAL, QUICK);
    let allow = "[[rule]]\ntool = 'insert_asset'\ndecision = 'allow'\nreason = 'Ours.'";
    rig.sandbox.write("rules.toml", allow);
    let (rig, mut studio, mut agent) =
        rig.editing_with(&["place_id=5", "game_id=6", "group_id=77"]);
    let tree = file(&inside("Model", "Tree", ""));
    let group = THEIRS.replace("User", "Group");
    publish(&rig, &mut studio, 1, &tree, "nil");
    publish(
        &rig,
        &mut studio,
        2,
        &tree,
        &format!("{{ {group}, IsPublicDomain = true }}"),
    );
    publish(
        &rig,
        &mut studio,
        3,
        &tree,
        &format!("{{ {THEIRS}, IsPublicDomain = true }}"),
    );

    pending_because(&insert(&rig, &mut agent, 1), "a permanent permission");
    // A user who has the number of the owning group is not that group.
    pending_because(&insert(&rig, &mut agent, 3), "belongs to");
    for spelling in ["02", "2 ", "0x2"] {
        let asked = agent.call("insert_asset", json!({ "assetId": spelling }));
        pending_because(&asked, "not an id");
    }
    assert_eq!(rig.calls_of("insert_asset"), [] as [Value; 0]);
    succeeded(insert(&rig, &mut agent, 2));
}
