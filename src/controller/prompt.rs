//! Putting a request to the person through their MCP client, where the user has opted in.

use serde_json::{Value, json};

use super::acts::{Act, USUAL_TIMED_APPROVAL, Via};
use super::pipeline::CallContext;
use super::waiting::Request;
use crate::model::{Outcome, Record};
use crate::rpc::{Params, object};

/// The key of our question among a modern client's `inputRequests`.
const KEY: &str = "placeguard";

const DENY: &str = "Deny";
const ONCE: &str = "Approve once";
/// For [`USUAL_TIMED_APPROVAL`].
const FOR_A_TIME: &str = "Approve this kind for 10 minutes";

impl CallContext {
    /// The question for this call's client, if it may be asked, can be, and can show all of it.
    pub(super) fn prompt_for(&self, request: &Record) -> Option<Params> {
        let (config, extras) = (&self.controller.config, &self.exchange.extras);
        // A legacy client's prompt closes with its call.
        let stays_open = extras.parks || !config.approval_wait.is_zero();
        let asks = config.approve_in_client && stays_open && takes_forms(&extras.capabilities);
        if !asks || request.settlement.outcome != Outcome::Waiting {
            return None;
        }
        let request = Request::from(request.clone());
        let id = request.id;
        let (card, whole) = request.card(&format!("placeguard request {id}"), FOR_A_TIME);
        let mut answers = vec![DENY, ONCE];
        answers.extend(request.kind.map(|_| FOR_A_TIME));
        // No default: a client that accepts a form unseen has then chosen nothing.
        let answer = json!({ "type": "string", "title": "Your answer", "enum": answers });
        let params = json!({
            "message": format!("{card}\nYou can also run `placeguard approve {id}` in a terminal."),
            "requestedSchema": { "type": "object", "properties": { "answer": answer }, "required": ["answer"] },
        });
        whole.then(|| object(json!({ KEY: { "method": "elicitation/create", "params": params } })))
    }

    /// Asks, and acts on the answer. False if none came. Declining the prompt denies nothing,
    /// since some clients do that without showing it.
    pub(super) async fn ask_client(&self, id: i64, prompt: Params) -> bool {
        let Ok(responses) = self.exchange.ask_ourselves(prompt).await else {
            return false;
        };
        let accepted = responses
            .get(KEY)
            .filter(|response| response.get("action").and_then(Value::as_str) == Some("accept"));
        let approve = |duration| Act::Approve { id, duration };
        let act = match accepted.and_then(|response| response.pointer("/content/answer")?.as_str())
        {
            Some(ONCE) => approve(None),
            Some(FOR_A_TIME) => approve(Some(USUAL_TIMED_APPROVAL)),
            Some(DENY) => Act::Deny { id },
            _ => return true,
        };
        if let Err(problem) = self.controller.act(Via::Client, act).await {
            tracing::info!("The client's answer was not taken. {}", problem.cause);
        }
        true
    }
}

/// A capability that names no mode means forms.
fn takes_forms(capabilities: &Value) -> bool {
    let modes = capabilities.get("elicitation").and_then(Value::as_object);
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}
