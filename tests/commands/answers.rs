//! What an answer allows, and what the person is told will come of it.

use std::fs::File;

use insta::assert_snapshot;
use placeguard::home::CONTROLLER_LOCK;
use placeguard::model::{
    ApprovalScope, Class, Decision, Grant, Intent, Outcome, Place, Scope, Settlement,
};
use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;

const MEMBER: &str = r#"DataStore:SetAsync on "Coins""#;

fn call(data_model: &str) -> Intent {
    Intent {
        place: Some(Place {
            name: "My Town".to_owned(),
            place_id: 42,
            data_model: data_model.to_owned(),
            ..Place::default()
        }),
        fingerprint: Some("f".to_owned()),
        ..Intent::new("cursor", "run", Class::Luau, Decision::Allow, "rule")
    }
}

fn request(data_model: &str) -> Intent {
    Intent {
        decision: Decision::Ask,
        reason: Some(r#"Line 2 calls Coins:SetAsync("a", 1)."#.to_owned()),
        grants: vec![Grant::Once(r#"calls Coins:SetAsync("a", 1)"#.to_owned())],
        kind: Some(ApprovalScope {
            key: "k".to_owned(),
            member: Some(MEMBER.to_owned()),
            words: "its kind".to_owned(),
            for_call: true,
        }),
        ..call(data_model)
    }
}

fn editing() -> Sandbox {
    let sandbox = Sandbox::attended();
    sandbox.run(&["edit"]);
    sandbox
}

/// Record 2 is paused for request 3. The lock stands for its controller.
fn paused(data_model: &str) -> (Sandbox, File) {
    let sandbox = editing();
    let controller = File::create(sandbox.home.file(CONTROLLER_LOCK)).unwrap();
    controller.lock().unwrap();
    let journal = sandbox.journal();
    let asking = Intent {
        resumes: Some(journal.begin(&call(data_model)).unwrap().id()),
        ..request(data_model)
    };
    assert_eq!(journal.ask(&asking).unwrap(), 3);
    (sandbox, controller)
}

fn last_line(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.run(args).lines().last().unwrap().to_owned()
}

fn record(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.json(&["audit", "show", id, "--json"]).remove(0)
}

#[test]
fn a_paused_call_is_listed_with_how_it_stands_and_each_answer() {
    let (sandbox, _controller) = paused("edit");
    let listed = sandbox.run(&["approvals"]);
    let lines = Vec::from_iter(
        listed
            .lines()
            .skip(1)
            .map(str::trim)
            .filter(|it| !it.is_empty() && !it.contains(" answer by ")),
    );
    assert_snapshot!(lines.join("\n"), @r#"
    Line 2 calls Coins:SetAsync("a", 1).
    The call (record 2) is paused there, and continues when you approve. If you deny it, its edits are rolled back. Anything that it has already done outside the place stays.
    To allow it once:  placeguard approve 3
    To refuse it:      placeguard deny 3
    With `placeguard approve 3 --rest-of-call`, this call can use DataStore:SetAsync on "Coins" until it ends, as often as it likes, with any data.
    `placeguard approve 3 --for 10m` also allows: its kind.
    "#);
    let listed = &sandbox.json(&["approvals", "--json"])[0];
    assert_eq!(listed["rest_of_call"], MEMBER);
    assert_eq!(listed["resumes"], 2);

    assert_snapshot!(last_line(&sandbox, &["approve", "3"]), @"Approved 3, this one time. The call now continues.");
    assert_eq!(record(&sandbox, "3")["grants"].as_array().unwrap().len(), 1);
}

#[test]
fn the_rest_of_a_call_is_stored_with_its_approval() {
    let (sandbox, _controller) = paused("edit");
    assert_snapshot!(last_line(&sandbox, &["approve", "3", "--rest-of-call"]), @r#"Approved 3, and this call can use DataStore:SetAsync on "Coins" until it ends, as often as it likes, with any data. The call now continues."#);
    let journal = sandbox.journal();
    journal.settle(3, &Settlement::bare(Outcome::Done)).unwrap();
    let covers = MEMBER.to_owned();
    let mut grants = request("edit").grants;
    grants.push(Grant::RestOfCall { covers });
    assert_eq!(journal.existing(3).unwrap().intent.grants, grants);
    assert_eq!(record(&sandbox, "4")["arguments"]["rest_of_call"], MEMBER);
    assert!(journal.verify(None).unwrap().damage.is_none());
    assert!(!sandbox.run(&["approvals"]).contains("Standing"));
}

#[test]
fn an_answer_that_is_not_offered_names_the_one_that_is() {
    let sandbox = editing();
    let mut asking = request("edit");
    asking.kind.as_mut().unwrap().for_call = false;
    sandbox.journal().ask(&asking).unwrap();
    assert!(!sandbox.run(&["approvals"]).contains("--rest-of-call"));
    let listed = &sandbox.json(&["approvals", "--json"])[0];
    assert_eq!(listed.get("rest_of_call"), Some(&Value::Null));
    asking.kind = None;
    sandbox.journal().ask(&asking).unwrap();

    for (id, flags) in [("2", &["--rest-of-call"][..]), ("3", &["--for", "1m"])] {
        let said = sandbox.run(&[&["approve", id], flags].concat());
        let cause = format!("`{}` does not work for this request.", flags[0]);
        let hint = format!("Run `placeguard approve {id}` to allow it this one time.");
        assert!(said.contains(&cause) && said.contains(&hint), "{said}");
        assert_eq!(record(&sandbox, id)["outcome"], "waiting");
    }
    let both = sandbox.run(&["approve", "2", "--rest-of-call", "--for", "1m"]);
    assert!(both.contains("cannot be used with"), "{both}");
}

#[test]
fn a_call_that_has_ended_takes_no_approval() {
    for is_killed in [true, false] {
        let (sandbox, controller) = paused("edit");
        match is_killed {
            true => controller.unlock().unwrap(),
            false => (sandbox.journal())
                .settle(2, &Settlement::bare(Outcome::Unknown))
                .unwrap(),
        }
        assert_eq!(sandbox.run(&["approvals"]), "Nothing is waiting.\n");
        let said = sandbox.run(&["approve", "3"]);
        assert!(said.contains("its call has ended") && said.contains("audit show 2"));
        assert!(said.ends_with("[exit 1]\n"), "{said}");
        assert!(sandbox.journal().answer(3, true).is_err());
        assert!(sandbox.run(&["deny", "3"]).contains("had already ended"));
    }
}

#[test]
fn a_denial_says_what_is_rolled_back_and_what_stays() {
    let (sandbox, _controller) = paused("edit");
    assert_snapshot!(sandbox.run(&["deny", "3"]), @"Denied 3: run from cursor. The call ends, and its edits are rolled back. Anything that it has already done outside the place stays. See `placeguard audit show 2`.");
    let (sandbox, _controller) = paused("server");
    let said = sandbox.run(&["approvals"]) + &sandbox.run(&["deny", "3"]);
    assert_eq!(said.matches("stay until the playtest stops").count(), 2);
    assert!(!said.contains("rolled back"), "{said}");
}

#[test]
fn an_approval_says_when_the_call_runs_or_which_command_lets_it() {
    let approved_after = |commands: &[&[&str]], class, place: bool| {
        let sandbox = editing();
        let asking = Intent {
            class,
            scope: Some(Scope::External),
            place: call("edit").place.filter(|_| place),
            ..request("edit")
        };
        sandbox.journal().ask(&asking).unwrap();
        for command in commands {
            sandbox.run(command);
        }
        let said = last_line(&sandbox, &["approve", "2"]);
        said.replace("Approved 2, for that exact call, once. ", "")
    };
    let (lock, own) = (
        ["safe", "--studio", "42", "--lock"],
        ["safe", "--studio", "My Town"],
    );
    let said = [
        approved_after(&[&["safe", "--studio", "other"]], Class::Write, true),
        approved_after(&[&["safe"]], Class::Read, true),
        approved_after(&[&own], Class::Write, false),
        approved_after(&[&["safe"]], Class::Write, false),
        approved_after(&[&own], Class::Luau, true),
        approved_after(&[&lock, &own], Class::Write, true),
    ];
    assert_snapshot!(said.join("\n"), @r#"
    If the agent is still waiting, it runs now. Otherwise it runs when the agent sends it again within 10 minutes.
    If the agent is still waiting, it runs now. Otherwise it runs when the agent sends it again within 10 minutes.
    If the agent is still waiting, it runs now. Otherwise it runs when the agent sends it again within 10 minutes, unless it could affect a Studio that is in Safe mode.
    But Safe mode is on, so it cannot run. Run `placeguard edit`, then have the agent send it again within 10 minutes.
    But My Town is in Safe mode, so it can only read. Run `placeguard edit --studio "my town"`, then have the agent send it again within 10 minutes.
    But My Town is in Safe mode, so it cannot run. Run `placeguard edit --studio 42 --unlock` and `placeguard edit --studio "my town"`, then have the agent send it again within 10 minutes.
    "#);
}

#[test]
fn a_paused_call_takes_no_approval_in_safe_mode() {
    let (sandbox, _controller) = paused("edit");
    sandbox.run(&["safe", "--studio", "42"]);
    let said = sandbox.run(&["approve", "3", "--for", "1m"]);
    assert!(said.contains("My Town is in Safe mode, which ends its call"));
    assert!(said.contains("`placeguard edit --studio 42`"), "{said}");
    assert_eq!(record(&sandbox, "3")["outcome"], "waiting");
    assert!(!sandbox.run(&["approvals"]).contains("Standing"));
}

#[test]
fn a_used_request_reads_as_an_approval_of_its_call() {
    let (sandbox, _controller) = paused("edit");
    sandbox.run(&["approve", "3"]);
    let done = Settlement::bare(Outcome::Done);
    sandbox.journal().settle(3, &done).unwrap();
    let rows = sandbox.json(&["audit", "--json", "--tool", "run"]);
    let summary = r#"approved for record 2: Line 2 calls Coins:SetAsync("a", 1)."#;
    assert_eq!(rows[0]["summary"], summary);
    assert_eq!(rows[0]["resumes"], json!(2));
    assert_eq!(rows[1].get("resumes"), None);
    assert!(sandbox.run(&["audit"]).contains(summary));
    assert!(sandbox.run(&["audit", "show", "3"]).contains("record 2"));
    assert!(sandbox.run(&["approve", "3"]).contains("already approved"));
}
