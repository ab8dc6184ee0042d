//! The dashboard's server. It runs in the `placeguard dashboard` process and not in the controller,
//! so it outlives controllers, and its sessions end with the person's command.

mod api;
mod files;
mod linker;
mod login;
mod places;
pub mod report;
mod review;
mod reviewed;
mod runs;
mod search;
mod skills;
mod user_folder;
mod view;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use login::LINK_LIFETIME;

use super::http::headers::{bearer, single};
use crate::home::Home;
use crate::problem::{Context, Problem, Result};
use crate::rpc::text_at;
use crate::text;

/// Room for an undo that names each part of a whole map.
const BODY_LIMIT: usize = 32 * 1024 * 1024;
/// Anyone may send this one.
const LOGIN_LIMIT: usize = 1024;

const NEW_LINK: &str =
    "For a new link, press Enter in the terminal where `placeguard dashboard` is running.";

/// On every response. With no Trusted Types policy allowed, the page cannot parse a string as HTML.
const GUARDS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // Under `no-referrer`, some browsers send `Origin: null` even to the page's own server.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Dashboard {
    /// Like `127.0.0.1:50123`.
    host: String,
    logins: login::Logins,
    api: Arc<api::Api>,
}

impl Dashboard {
    /// Listens on a free port, and gives the future that serves it.
    pub async fn listen(
        home: &Home,
    ) -> Result<(Arc<Self>, impl Future<Output = Result<()>> + use<>)> {
        const DOING: &str = "Cannot listen on 127.0.0.1";
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.context(DOING)?;
        let dashboard = Arc::new(Self {
            host: listener.local_addr().context(DOING)?.to_string(),
            logins: login::Logins::new(),
            api: api::Api::new(home),
        });
        let router = Router::new()
            .fallback(respond)
            .with_state(Arc::clone(&dashboard));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, router).into_future();
        Ok((dashboard, async {
            serving.await.context("The dashboard's listener failed")
        }))
    }

    /// A link that logs one browser in. Its code is in the fragment, which is sent to no proxy.
    pub fn link(&self, issued: Timestamp) -> String {
        format!(
            "http://{}/#login={}",
            self.host,
            self.logins.link.issue(issued)
        )
    }

    /// Returns when a link has been used.
    pub async fn logged_in(&self) {
        self.logins.link.used.notified().await;
    }

    /// A page can reach a loopback port under its own name (DNS rebinding), or from its own origin,
    /// which may be another port of this host. Either shows in a header that the page cannot set.
    fn is_addressed(&self, headers: &HeaderMap) -> bool {
        single(headers, HOST) == Some(self.host.as_str())
    }

    fn is_from_the_page(&self, headers: &HeaderMap) -> bool {
        let origin = single(headers, ORIGIN);
        origin.and_then(|origin| origin.strip_prefix("http://")) == Some(self.host.as_str())
    }

    /// Every route is a POST, since a browser then always names the origin.
    async fn route(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let refuse = |status, cause| failure(status, &Problem::new(cause).hint(NEW_LINK));
        if !self.is_addressed(&head.headers) {
            return refuse(
                StatusCode::FORBIDDEN,
                "That is not the dashboard's address.",
            );
        }
        let name = match (head.method, head.uri.path().strip_prefix("/api/")) {
            (Method::GET, None) => return files::serve(head.uri.path()),
            (Method::POST, Some(name)) => name,
            _ => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        };
        if !self.is_from_the_page(&head.headers) {
            return refuse(
                StatusCode::FORBIDDEN,
                "Only the dashboard's own page can send this request.",
            );
        }
        if name != "login" && !bearer(&head.headers).is_some_and(|token| self.logins.knows(token)) {
            return refuse(StatusCode::UNAUTHORIZED, "This tab is not logged in.");
        }
        let limit = match name {
            "login" => LOGIN_LIMIT,
            _ => BODY_LIMIT,
        };
        let Ok(body) = axum::body::to_bytes(body, limit).await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "That request is too large.");
        };
        if name == "login" {
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            return match text_at(&body, "code").and_then(|code| self.logins.redeem(code)) {
                Some(session) => reply(StatusCode::OK, &json!({ "session": session })),
                None => refuse(
                    StatusCode::UNAUTHORIZED,
                    "This link has been used, or is too old.",
                ),
            };
        }
        match self.api.answer(name, &body).await {
            Ok(answer) => masked(StatusCode::OK, answer),
            Err(problem) => failure(StatusCode::UNPROCESSABLE_ENTITY, &problem),
        }
    }
}

async fn respond(State(dashboard): State<Arc<Dashboard>>, request: Request) -> Response {
    let mut response = dashboard.route(request).await;
    let headers = response.headers_mut();
    for (name, value) in GUARDS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

fn failure(status: StatusCode, problem: &Problem) -> Response {
    masked(status, json!(problem))
}

/// All that comes from the journal or from Studio leaves through here.
fn masked(status: StatusCode, mut value: Value) -> Response {
    text::mask_json(&mut value);
    reply(status, &value)
}

fn reply(status: StatusCode, value: &Value) -> Response {
    (
        status,
        [(CONTENT_TYPE, "application/json")],
        value.to_string(),
    )
        .into_response()
}
