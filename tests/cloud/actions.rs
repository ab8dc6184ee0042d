//! Every action, and so every form of request.

use serde_json::{Value, json};

use super::server::parts;
use super::{Live, player, score};
use crate::scenarios::rig::{failed, succeeded, text};

#[test]
fn every_action_does_what_it_says() {
    let live = &mut Live::new();
    let info = live.read(json!({ "action": "info" }));
    assert_eq!(info["universe"]["displayName"], "Coin Rush");
    assert_eq!(info["place"]["displayName"], "Lobby");
    entries(live);
    odd_names(live);
    ordered(live);
    lasting(live);
}

fn column(page: &Value, name: &str) -> Value {
    let rows = page["items"].as_array().unwrap().iter();
    rows.map(|row| row[name].clone()).collect()
}

fn entries(live: &mut Live) {
    for key in ["p1", "p2", "p3", "q\"1"] {
        live.put(key, "1");
    }
    let stores = live.read(json!({ "action": "list", "limit": 999 }));
    assert_eq!(stores, json!({ "items": [{ "id": "Players" }] }));
    let mut list = json!({ "action": "list", "store": "Players", "key": "p", "limit": 2 });
    let first = live.read(list.clone());
    assert_eq!(column(&first, "id"), json!(["p1", "p2"]));
    (list["cursor"], list["limit"]) = (first["next"].clone(), json!(999));
    assert_eq!(live.read(list), json!({ "items": [{ "id": "p3" }] }));
    assert_eq!(
        column(&live.read(player("list", "q\"", "")), "id"),
        json!(["q\"1"])
    );

    live.write(player("increment", "p1", "4"));
    live.holds("p1", "5");
    assert_eq!(
        live.server.state().latest("p1").unwrap().users,
        r#"["users/7"]"#
    );
    let revisions = live.read(player("revisions", "p1", ""));
    assert_eq!(column(&revisions, "revisionId"), json!(["r2", "r1"]));
    let old = json!({ "action": "get", "store": "Players", "key": "p1", "id": "r1" });
    assert_eq!(live.read(old)["value"], 1);
    assert_eq!(
        live.read(player("get", "nobody", "")),
        json!({ "exists": false })
    );
}

fn odd_names(live: &mut Live) {
    let (store, scope, key) = ("../a b", "x/y%2F", "é/..@r1:increment?a=+#");
    let about = |action: &str, value: &str| json!({ "action": action, "store": store, "scope": scope, "key": key, "value": value });
    let name = ["data-stores", store, scope, key].map(str::to_owned);
    live.write(about("set", "1"));
    live.write(about("set", "[2]"));
    assert!(live.server.state().names().contains(&name));
    assert_eq!(live.read(about("get", ""))["value"], json!([2]));
    let all = live.read(json!({ "action": "list", "store": store, "scope": "-" }));
    assert_eq!(column(&all, "path"), json!([name.join("/")]));
    live.write(about("delete", ""));
    assert!(!live.server.state().names().contains(&name));
}

fn ordered(live: &mut Live) {
    live.server.state().put_score("ann", 10);
    live.write(score("set", "bob", "5"));
    live.write(score("increment", "bob", "7"));
    let top = live.read(score("list", "", ""));
    assert_eq!(column(&top, "value"), json!([12, 10]));
    live.write(score("set", "bob", "-3"));
    assert_eq!(live.read(score("get", "bob", ""))["value"], -3);
    let deleted = live.write(score("delete", "ann", ""));
    assert_eq!(live.server.state().score("ann"), None);
    live.undo(deleted);
    assert_eq!(live.server.state().score("ann").unwrap(), "10");
}

fn lasting(live: &mut Live) {
    succeeded(live.approved(json!({ "action": "publish", "topic": "News", "value": "hi" })));
    let message = live.server.writes().pop().unwrap().body;
    assert_eq!(message, br#"{"topic":"News","message":"hi"}"#);

    let picture = b"\x89PNG\r\n\r\n--\0\xff";
    std::fs::write(live.rig.file("workspace/Icon.PNG"), picture).unwrap();
    let uploaded =
        live.approved(json!({ "action": "upload", "file": "Icon.PNG", "type": "decal" }));
    assert!(
        text(&uploaded).contains(r#""assetId":"9001""#),
        "{uploaded}"
    );
    let form = parts(&live.server.writes().pop().unwrap());
    let request: Value = serde_json::from_slice(&form[0].1).unwrap();
    assert_eq!(
        [&request["assetType"], &request["displayName"]],
        ["Decal", "Icon"]
    );
    assert_eq!(
        request["creationContext"]["creator"],
        json!({ "groupId": 77 })
    );
    assert!(form[1].0.ends_with("image/png") && form[1].1 == picture);

    live.server.state().delay = 1;
    let ran = live.approved(json!({ "action": "luau", "code": "return 42" }));
    let ran: Value = serde_json::from_str(&text(&ran)).unwrap();
    assert_eq!(ran["output"]["results"], json!([42]));
    assert_eq!(ran["logs"], json!(["one", "two"]));
    failed(
        &live.approved(json!({ "action": "luau", "code": "error('boom')" })),
        "boom",
    );
}

#[test]
fn a_long_task_is_followed_by_its_id_and_no_other_path_is() {
    let mut live = Live::with("job_after = '1ms'");
    live.server.state().delay = 1;
    let begun = succeeded(live.approved(json!({ "action": "luau", "code": "return 42" })));
    let begun: Value = serde_json::from_str(&text(&begun)).unwrap();
    assert_eq!(begun["done"], false);
    let ended = live.read(json!({ "action": "status", "id": begun["id"] }));
    assert_eq!(ended["output"]["results"], json!([42]));
    assert_eq!(live.server.writes().len(), 1);

    let seen = live.server.service.received().len();
    let elsewhere = begun["id"]
        .as_str()
        .unwrap()
        .replace("universes/9", "universes/1");
    for id in [&elsewhere, "operations/..", "operations/a?b", "users/1"] {
        failed(
            &live.call(json!({ "action": "status", "id": id })),
            "or to a Luau task of this place",
        );
    }
    assert_eq!(live.server.service.received().len(), seen);
}

#[test]
fn bad_arguments_are_refused_before_anyone_is_asked() {
    let mut live = Live::new();
    let file = |name: &str| json!({ "action": "upload", "file": name });
    std::fs::write(live.rig.file("outside.png"), "x").unwrap();
    std::fs::write(live.rig.file("workspace/.env"), "x").unwrap();
    let large = std::fs::File::create(live.rig.file("workspace/large.ogg"));
    large.unwrap().set_len((20 << 20) + 1).unwrap();
    for (arguments, saying) in [
        (
            json!({ "action": "get", "store": "Players" }),
            "needs `key`",
        ),
        (json!({ "action": "info", "universe": 1 }), "schema"),
        (json!({ "action": "undo" }), "schema"),
        (player("delete", "p1", "5"), "does not take `value`"),
        (player("set", "p1", "hello"), "not JSON"),
        (player("set", "p1", "null"), "cannot store null"),
        (
            player("set", "..", "1"),
            "cannot reach a store, a scope or a key named",
        ),
        (player("set", &"k".repeat(51), "1"), "50 characters"),
        (player("increment", "p1", "1.5"), "whole number"),
        (score("set", "p1", "\"1\""), "whole number"),
        (
            json!({ "action": "delete", "store": "s", "scope": "-", "key": "k" }),
            "scope `-`",
        ),
        (
            json!({ "action": "publish", "topic": "t", "value": "x".repeat(1025) }),
            "1,024",
        ),
        (
            json!({ "action": "luau", "code": "if" }),
            "does not compile",
        ),
        (file("../outside.png"), "not a file in the workspace"),
        (file(".env"), "must end in"),
        (file("large.ogg"), "20 MB"),
    ] {
        failed(&live.call(arguments), saying);
    }
    assert!(live.server.service.received().is_empty());
}
