//! `placeguard dashboard`: its routes, and its page in Chromium.

mod activity;
mod browser;
mod login;
mod novelties;
mod places;
mod review;
mod review_page;
mod routes;
mod skills;
pub mod stored;
mod timeline;

use std::process::Command;

use serde_json::{Value, json};

use crate::protocol::web::Request;
use crate::support::client::Client;

const ARGUMENTS: &[&str] = &["dashboard", "--no-open"];

/// A link, and the requests that the page would make with it.
struct Tab {
    port: u16,
    code: String,
    session: String,
}

impl Tab {
    fn at(link: &str) -> Self {
        let rest = link.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, code) = rest.split_once("/#login=").unwrap();
        Self {
            port: port.parse().unwrap(),
            code: code.to_owned(),
            session: String::new(),
        }
    }

    /// Runs the command, and logs in.
    fn open(command: Command) -> (Client, Self) {
        let mut process = Client::spawn(command);
        let mut tab = Self::at(&process.next_line());
        let answer = tab.ask("login", json!({ "code": tab.code }));
        answer["session"]
            .as_str()
            .unwrap()
            .clone_into(&mut tab.session);
        (process, tab)
    }

    /// `line` reads like "GET /".
    fn request(&self, line: &str) -> Request {
        Request::to(self.port, line).with("Host", &format!("127.0.0.1:{}", self.port))
    }

    fn post(&self, route: &str, body: Value) -> Request {
        self.request(&format!("POST /api/{route}"))
            .with("Origin", &format!("http://127.0.0.1:{}", self.port))
            .with("Authorization", &format!("Bearer {}", self.session))
            .body(&body.to_string())
    }

    fn log_in(&self) -> u16 {
        self.post("login", json!({ "code": self.code }))
            .send()
            .status
    }

    #[track_caller]
    fn ask(&self, route: &str, body: Value) -> Value {
        let mut response = self.post(route, body).send();
        let answer = response.message().unwrap();
        assert_eq!(response.status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn refused(&self, route: &str, body: Value, saying: &str) {
        let mut response = self.post(route, body).send();
        let problem = response.message().unwrap();
        let cause = problem["cause"].as_str().unwrap_or_default();
        assert!(
            response.status == 422 && cause.contains(saying),
            "{problem}"
        );
    }
}
