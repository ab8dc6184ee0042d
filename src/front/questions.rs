//! Putting questions to a client, a bridge's or ours. A legacy client is sent requests. A modern one
//! is sent a result, and the work waits here until it comes back with the answers.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::model::fresh_id;
use crate::rpc::{self, Answer, ErrorCode, ErrorData, Params, object, text_at};
use crate::studio::{ANSWER_TIME, Event};
use crate::text;

const MOST_PARKED: usize = 1000;

/// The capability that a client needs for each thing that a server can ask of it.
const ASKS: [(&str, &str); 3] = [
    ("sampling/createMessage", "sampling"),
    ("elicitation/create", "elicitation"),
    ("roots/list", "roots"),
];

pub(super) type Responses = Result<Params, ErrorData>;

/// The work behind a request. In the modern era it can outlast several of them.
pub(super) struct Work {
    /// The method, and the tool, prompt or resource.
    pub subject: Value,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub cancel: CancellationToken,
}

/// Work that waits for a modern client's input, by `requestState`. It goes on under the same
/// record and the same permit, whatever arguments the request that resumes it may have.
pub(super) struct Parking {
    waiting: Mutex<HashMap<String, (Work, oneshot::Sender<Responses>)>>,
    /// Fired when nobody is left who could come back.
    closed: CancellationToken,
}

pub(super) fn subject(method: &str, params: &Params) -> Value {
    json!([method, params.get("name"), params.get("uri")])
}

/// Where placeguard puts questions of its own, a bridge must not be able to word one like them.
/// Only the reply to ours is ever read as an approval; this is so that the person knows it too.
pub(super) fn attribute_to_bridge(requests: &mut Params) {
    let elicits = |request: &&mut Value| text_at(request, "method") == Some("elicitation/create");
    for request in requests.values_mut().filter(elicits) {
        if let Some(params) = request.get_mut("params").and_then(Value::as_object_mut) {
            let own = params.get("message").and_then(Value::as_str);
            let lines = own.unwrap_or_default().lines();
            let barred: String = lines
                .map(|line| format!("\n| {}", text::escape(line)))
                .collect();
            let message = format!(
                "This question comes from the bridge. It is not a placeguard approval.{barred}"
            );
            params.insert("message".to_owned(), message.into());
        }
    }
}

/// The error for a question that a client with these capabilities cannot be asked.
pub(super) fn unanswerable(requests: &Params, capabilities: &Value) -> Option<ErrorData> {
    requests.values().find_map(|request| {
        let method = text_at(request, "method").unwrap_or_default();
        let Some((_, capability)) = ASKS.iter().find(|(known, _)| *known == method) else {
            let cause = format!("placeguard does not forward {method}.");
            return Some(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, cause, None));
        };
        let offered = capabilities.get(capability).is_some_and(Value::is_object);
        (!offered).then(|| {
            let data = json!({ "requiredCapabilities": { *capability: {} } });
            let cause = format!("The client does not offer {capability}.");
            let code = ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY;
            ErrorData::new(code, cause, Some(data))
        })
    })
}

impl Parking {
    pub fn new(closed: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            waiting: Mutex::default(),
            closed,
        })
    }

    /// Keeps the work, and gives the result that asks the client.
    pub fn park(
        self: &Arc<Self>,
        work: Work,
        requests: Params,
        reply: oneshot::Sender<Responses>,
    ) -> Answer {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_PARKED {
            work.cancel.cancel();
            let cause = format!(
                "{MOST_PARKED} requests are already waiting for input from their client, which is the limit."
            );
            return Err(ErrorData::internal_error(cause, None));
        }
        let ticket = fresh_id();
        let mut result = object(json!({ "resultType": "input_required", "requestState": ticket }));
        if !requests.is_empty() {
            result.insert("inputRequests".to_owned(), requests.into());
        }
        waiting.insert(ticket.clone(), (work, reply));
        tokio::spawn(Arc::clone(self).expire(ticket));
        rpc::raw(&result)
    }

    async fn expire(self: Arc<Self>, ticket: String) {
        let time = tokio::time::sleep(ANSWER_TIME);
        self.closed.run_until_cancelled(time).await;
        if let Some((work, _)) = self.waiting.lock().remove(&ticket) {
            work.cancel.cancel();
        }
    }

    /// Hands the client's answers to the work that waits under this ticket, once.
    pub fn resume(
        &self,
        ticket: &Value,
        method: &str,
        mut params: Params,
    ) -> Result<Work, ErrorData> {
        let (ticket, subject) = (
            ticket.as_str().unwrap_or_default(),
            subject(method, &params),
        );
        let mut waiting = self.waiting.lock();
        let fits = waiting
            .get(ticket)
            .is_some_and(|(work, _)| work.subject == subject);
        let (work, reply) = fits
            .then(|| waiting.remove(ticket))
            .flatten()
            .ok_or_else(|| {
                let cause = "This requestState is unknown, already used, expired, or belongs to another request.";
                ErrorData::invalid_params(cause, None)
            })?;
        let responses = params.remove("inputResponses").unwrap_or_default();
        let _ = reply.send(Ok(object(responses)));
        Ok(work)
    }
}
