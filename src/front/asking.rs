//! Putting questions to a legacy client, as requests.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::questions::Responses;
use super::session::{Session, Sink};
use crate::model::fresh_id;
use crate::rpc::{self, ErrorData, Message, Params, object, text_at};

/// Asks a legacy client, until it has answered, its request has `ended` or the asker has left.
pub(super) async fn ask(
    session: Arc<Session>,
    sink: Sink,
    requests: Params,
    mut reply: oneshot::Sender<Responses>,
    ended: CancellationToken,
) {
    let responses = tokio::select! {
        responses = ask_each(&session, &sink, requests) => responses,
        () = reply.closed() => return,
        () = ended.cancelled() => return,
    };
    let _ = reply.send(responses);
}

async fn ask_each(session: &Session, sink: &Sink, requests: Params) -> Responses {
    let mut responses = Params::new();
    for (key, request) in requests {
        // Random, so that a late answer to a dead controller fits no question of the next.
        let id = Value::from(format!("placeguard-{}", fresh_id()));
        let (reply, replied) = oneshot::channel();
        session.state.lock().asked.insert(id.to_string(), reply);
        let method = text_at(&request, "method").unwrap_or_default();
        let params = object(request.get("params").cloned().unwrap_or_default());
        let _ = sink.send(Message::request(id.clone(), method, params));
        let _open = Open { session, sink, id };
        let left = |_| ErrorData::internal_error("The client has disconnected.", None);
        let answer = replied.await.map_err(left)??;
        responses.insert(key, serde_json::from_str(answer.get()).unwrap_or_default());
    }
    Ok(responses)
}

/// Withdraws a question that is dropped unanswered, so that the client can close its dialogue.
struct Open<'a> {
    session: &'a Session,
    sink: &'a Sink,
    id: Value,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let unanswered = self.session.state.lock().asked.remove(&self.id.to_string());
        if unanswered.is_some() {
            let params = object(json!({ "requestId": self.id }));
            let _ = self
                .sink
                .send(Message::notification(rpc::CANCELLED, params));
        }
    }
}
