//! Who gets in.

use jiff::{SignedDuration, Timestamp};
use placeguard::front::dashboard::{Dashboard, LINK_LIFETIME};
use serde_json::json;

use super::{ARGUMENTS, Tab};
use crate::support::client::Client;
use crate::support::sandbox::Sandbox;

const ROUTES: &[&str] = &[
    "state",
    "problems",
    "records",
    "record",
    "approvals",
    "connections",
    "activity",
    "skills",
    "skill",
    "skill_act",
    "skill_run",
    "act",
    "undo",
];

fn next_link(process: &mut Client) -> Tab {
    let mut lines = std::iter::repeat_with(|| process.next_line());
    Tab::at(&lines.find(|line| line.starts_with("http")).unwrap())
}

#[test]
fn only_a_terminal_starts_the_dashboard() {
    insta::assert_snapshot!(Sandbox::new().run(ARGUMENTS), @r"
    error: Opening the dashboard is for a person to do, and this command was not typed in a terminal.
    Ask the user to run this command in their own terminal.
    [exit 1]
    ");
}

#[test]
fn no_dashboard_route_answers_without_a_session() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    for route in ROUTES {
        let request = tab.post(route, json!({ "act": "edit" }));
        let bare = request.without("Authorization");
        for request in [
            bare.clone().with("Authorization", "Bearer "),
            bare.clone()
                .with("Authorization", &format!("Bearer {}", tab.code)),
            bare.clone()
                .with("Cookie", &format!("session={}", tab.session)),
            bare,
        ] {
            assert_eq!(request.send().status, 401, "{route}");
        }
        assert_eq!(tab.request(&format!("GET /api/{route}")).send().status, 405);
    }
    assert_eq!(sandbox.mode(), "safe");
    tab.ask("act", json!({ "act": "edit" }));
    assert_eq!(sandbox.mode(), "edit");
}

#[test]
fn a_login_link_works_once_and_a_new_one_voids_it() {
    let sandbox = Sandbox::attended();
    let mut process = Client::spawn(sandbox.command(ARGUMENTS));
    let first = next_link(&mut process);
    process.send_line("");
    let second = next_link(&mut process);
    assert_eq!(first.log_in(), 401);
    assert_eq!(second.log_in(), 200);
    assert_eq!(second.log_in(), 401);
}

#[test]
fn a_login_link_that_is_too_old_is_refused() {
    let sandbox = Sandbox::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (dashboard, serving) = runtime.block_on(Dashboard::listen(&sandbox.home)).unwrap();
    runtime.spawn(serving);
    let aged = |age| Tab::at(&dashboard.link(Timestamp::now() - age)).log_in();
    assert_eq!(aged(LINK_LIFETIME + SignedDuration::from_secs(1)), 401);
    assert_eq!(aged(SignedDuration::ZERO), 200);
}

#[test]
fn another_origin_or_host_is_refused_even_with_a_session() {
    let sandbox = Sandbox::attended();
    let (_process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    let port = tab.port;
    let edit = tab.post("act", json!({ "act": "edit" }));
    let rebound = format!("rebound.example:{port}");
    for request in [
        edit.clone().without("Origin"),
        edit.clone().with("Origin", "null"),
        edit.clone().with("Origin", "http://127.0.0.1:1"),
        edit.clone()
            .with("Origin", &format!("http://127.0.0.1:{port}.example")),
        edit.clone().without("Host"),
        edit.clone().with("Host", &rebound),
        edit.with("Host", &rebound)
            .with("Origin", &format!("http://{rebound}")),
        tab.request("GET /").with("Host", &rebound),
    ] {
        let response = request.send();
        assert_eq!(response.status, 403);
        assert_eq!(response.header("access-control-allow-origin"), None);
    }
    assert_eq!(sandbox.mode(), "safe");
}

#[test]
fn a_session_is_in_no_file_and_ends_with_its_command() {
    let sandbox = Sandbox::attended();
    let (process, tab) = Tab::open(sandbox.command(ARGUMENTS));
    tab.ask("act", json!({ "act": "edit" }));
    assert!(!process.stderr().contains(&tab.session));
    drop(process);

    let mut paths = vec![sandbox.home.root().to_owned()];
    while let Some(path) = paths.pop() {
        if let Ok(entries) = std::fs::read_dir(&path) {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
        } else {
            let text = String::from_utf8_lossy(&crate::support::read_unpacked(&path).unwrap())
                .into_owned();
            assert!(
                !text.contains(&tab.session) && !text.contains(&tab.code),
                "{path:?}"
            );
        }
    }
    let (_process, new) = Tab::open(sandbox.command(ARGUMENTS));
    let old = Tab {
        port: new.port,
        ..tab
    };
    assert_eq!(old.post("state", json!({})).send().status, 401);
}
