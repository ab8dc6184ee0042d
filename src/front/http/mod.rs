//! Streamable HTTP on loopback. The controller hosts it for as long as `placeguard serve` stays
//! connected, and every request joins the same path as those from stdio.

mod access;
mod endpoint;
mod events;
pub(super) mod headers;
mod reply;
mod sessions;

use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

pub use access::Token;

use super::session::Session;
use super::socket::Channel;
use crate::controller::Controller;

use crate::problem::{Context, Result};
use crate::studio::BridgeSpec;
use endpoint::Endpoint;
use reply::Rejection;

pub const DEFAULT_PORT: u16 = 7447;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);

struct Server {
    token: Token,
    root: Arc<Session>,
    endpoint: Endpoint,
}

/// Tells `channel` the port, or why there is none, and listens until `channel` closes.
pub async fn host(
    controller: Arc<Controller>,
    mut channel: Channel,
    bridge: BridgeSpec,
    port: u16,
    entry: Option<String>,
) -> Result<()> {
    let (token, listener, port) = match open(&controller, port, entry.as_deref()).await {
        Ok(opened) => opened,
        Err(problem) => return channel.send(&Result::<u16>::Err(problem)).await,
    };
    let caller = controller.caller(bridge, entry).await;
    let body_limit = controller.config.limits.message_bytes;
    let root = Session::new(controller, caller);
    let _ends_every_request = root.closed.clone().drop_guard();
    let closed = root.closed.clone().cancelled_owned();
    let endpoint = Endpoint::new(Arc::clone(&root), body_limit);
    let server = Arc::new(Server {
        token,
        root,
        endpoint,
    });

    // Weak, so that a connection left open cannot keep the bridge running.
    let router = Router::new()
        .fallback(route)
        .with_state(Arc::downgrade(&server));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let serving = axum::serve(listener, router).with_graceful_shutdown(closed);
    let expiring = async {
        loop {
            tokio::time::sleep(EXPIRY_INTERVAL).await;
            server.endpoint.expire_sessions();
        }
    };
    channel.send(&Result::<_>::Ok(port)).await?;
    tokio::select! {
        ended = serving.into_future() => ended.context("The HTTP listener failed"),
        () = expiring => Ok(()),
        _ = channel.lines.next() => Ok(()),
    }
}

async fn open(
    controller: &Controller,
    port: u16,
    entry: Option<&str>,
) -> Result<(Token, TcpListener, u16)> {
    let token = Token::load(&controller.home, entry)?;
    let (listener, port) = super::loopback::listen(port).await?;
    Ok((token, listener, port))
}

/// No body is read before the checks here have passed.
async fn route(State(server): State<Weak<Server>>, request: Request) -> Response {
    let reject = |status, cause| Rejection::new(status, cause).into_response();
    if !access::is_local(request.headers()) {
        let cause = "The Host must be a loopback name, and an Origin must be the same.";
        return reject(StatusCode::FORBIDDEN, cause);
    }
    let Some(server) = server.upgrade() else {
        return reject(StatusCode::SERVICE_UNAVAILABLE, "The server has stopped.");
    };
    match request.uri().path() {
        "/health" if [Method::GET, Method::HEAD].contains(request.method()) => {
            ([(CONTENT_TYPE, "application/json")], r#"{"status":"ok"}"#).into_response()
        }
        "/mcp" if server.token.is_in(request.headers()) => server.endpoint.handle(request).await,
        "/events" if server.token.is_in(request.headers()) => {
            events::subscribe(&server.root, request).await
        }
        "/mcp" | "/events" => {
            let cause = "Send the token of `placeguard serve` as `Authorization: Bearer TOKEN`.";
            let challenge = [(WWW_AUTHENTICATE, "Bearer")];
            (challenge, reject(StatusCode::UNAUTHORIZED, cause)).into_response()
        }
        _ => reject(StatusCode::NOT_FOUND, "MCP is served at /mcp."),
    }
}
