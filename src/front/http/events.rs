//! `/events`: the event stream on a WebSocket, for a client that has shown the token.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::reply::Rejection;
use crate::features::events::Subscription;
use crate::front::session::Session;
use crate::model::Arguments;

/// The name under which a subscription is logged.
const CLIENT: &str = "websocket";

/// A subscriber has nothing to say, beyond ping and close.
const LONGEST_MESSAGE: usize = 1024;

pub async fn subscribe(root: &Session, mut request: Request) -> Response {
    let reject = |status, cause: String| Rejection::new(status, cause).into_response();
    let response = match create_response_with_body(&request, Body::empty) {
        Ok(response) => response,
        Err(error) => {
            let cause = format!("/events is a WebSocket. {error}");
            return reject(StatusCode::BAD_REQUEST, cause);
        }
    };
    let (controller, caller) = (Arc::clone(&root.controller), Arc::clone(&root.caller));
    let arguments = arguments(request.uri().query().unwrap_or_default());
    match (controller
        .calls
        .subscribe(caller, CLIENT.to_owned(), arguments))
    .await
    {
        Ok(subscription) => {
            let pushing = push(hyper::upgrade::on(&mut request), subscription);
            tokio::spawn(root.closed.clone().run_until_cancelled_owned(pushing));
            response
        }
        Err(problem) => reject(StatusCode::BAD_REQUEST, problem.to_string()),
    }
}

/// Those of the `events` tool, with commas between the kinds.
fn arguments(query: &str) -> Arguments {
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    let pairs = pairs.map(|(name, text)| match name.as_ref() {
        "kinds" => (name.into_owned(), text.split_terminator(',').collect()),
        _ => (name.into_owned(), Value::from(text)),
    });
    pairs.collect()
}

/// A subscriber that does not read holds one page. The rest waits in the stream, or is counted as missed.
async fn push(upgrade: OnUpgrade, mut subscription: Subscription) -> Option<()> {
    let limits = WebSocketConfig::default()
        .max_frame_size(Some(LONGEST_MESSAGE))
        .max_message_size(Some(LONGEST_MESSAGE));
    let stream = TokioIo::new(upgrade.await.ok()?);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(limits)).await;
    let mut page = Ok(subscription.first());
    let problem = loop {
        match page {
            Ok(page) => socket.send(Message::text(page)).await.ok()?,
            Err(problem) => break problem,
        }
        page = loop {
            tokio::select! {
                page = subscription.next() => break page,
                heard = socket.next() => drop(heard?.ok()?),
            }
        };
    };
    let farewell = CloseFrame {
        code: CloseCode::Policy,
        reason: problem.cause.into(),
    };
    socket.close(Some(farewell)).await.ok()
}
