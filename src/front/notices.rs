//! Telling a client of what changes at its bridge: tools, prompts, resources and log lines.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::era;
use super::session::{Session, Sink};
use crate::policy::{Catalogue, Policy};
use crate::rpc::{Message, Params, meta, object};
use crate::studio::{Exchange, Notice, TOOLS_CHANGED};

const RESOURCE_UPDATED: &str = "notifications/resources/updated";
/// While something is left out of the listing, the rules are looked at this often.
const RULES_POLL: Duration = Duration::from_secs(1);

/// The keys with which a modern client opts into each notification.
const CHANGES: [(&str, &str); 3] = [
    ("toolsListChanged", TOOLS_CHANGED),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    (
        "resourcesListChanged",
        "notifications/resources/list_changed",
    ),
];

impl Session {
    /// Tells a legacy client of changes, for as long as the future is polled.
    pub fn announce(self: &Arc<Self>, sink: Sink) -> impl Future<Output = ()> + use<> {
        let session = Arc::clone(self);
        self.watch(move |Notice { method, params }| {
            let state = session.state.lock();
            let wanted = match method.as_str() {
                RESOURCE_UPDATED => params
                    .get("uri")
                    .and_then(Value::as_str)
                    .is_some_and(|uri| state.resources.contains(uri)),
                "notifications/message" => {
                    era::is_as_grave(&params, state.log_level.as_deref().unwrap_or("debug"))
                }
                method => CHANGES.iter().any(|(_, change)| *change == method),
            };
            if wanted && !state.hello.is_empty() {
                let _ = sink.send(Message::notification(&method, params));
            }
        })
    }

    /// Serves a modern client's `subscriptions/listen`, for as long as the future is polled.
    pub(super) async fn listen(
        &self,
        id: &Value,
        subject: &Params,
        sink: &Sink,
        exchange: &Exchange,
    ) {
        let wanted = object(subject.get("notifications").cloned().unwrap_or_default());
        let is_wanted = |(key, _): &(&str, &str)| wanted.get(*key) == Some(&Value::Bool(true));
        let changes: Vec<_> = CHANGES.into_iter().filter(is_wanted).collect();
        let uris = wanted
            .get("resourceSubscriptions")
            .and_then(Value::as_array);
        let uris = uris.cloned().unwrap_or_default();
        let send = |method: &str, mut params: Params| {
            params.insert("_meta".to_owned(), json!({ meta::SUBSCRIPTION: id }));
            let _ = sink.send(Message::notification(method, params));
        };
        let watching = self.watch(|Notice { method, params }| {
            let watched = method == RESOURCE_UPDATED
                && params.get("uri").is_some_and(|uri| uris.contains(uri));
            if watched || changes.iter().any(|(_, change)| *change == method) {
                send(&method, params);
            }
        });
        let mut agreed: Params = changes
            .iter()
            .map(|(key, _)| ((*key).to_owned(), true.into()))
            .collect();
        let subscribed = self.subscribe(&uris, exchange).await;
        if !subscribed.is_empty() {
            agreed.insert("resourceSubscriptions".to_owned(), subscribed.into());
        }
        let agreed = object(json!({ "notifications": agreed }));
        send("notifications/subscriptions/acknowledged", agreed);
        watching.await;
    }

    /// Gives the resources that the bridge agreed to tell of.
    async fn subscribe(&self, uris: &[Value], exchange: &Exchange) -> Vec<Value> {
        let link = &self.caller.attachment.link;
        let mut agreed = Vec::new();
        for uri in uris {
            let params = object(json!({ "uri": uri }));
            if link
                .relay("resources/subscribe", params, exchange)
                .await
                .is_ok()
            {
                agreed.push(uri.clone());
            }
        }
        agreed
    }

    /// Subscribes at once, so that nothing is missed before the future is first polled.
    fn watch<F: FnMut(Notice)>(&self, mut tell: F) -> impl Future<Output = ()> + use<F> {
        let bridge = &self.caller.attachment.link.bridge;
        let (mut notices, mut catalogue) = (bridge.notices(), bridge.catalogue());
        let mut listed = catalogue.borrow_and_update().clone();
        let gate = Arc::clone(&self.controller.gate);
        let mut policy = gate.policy();
        // Counting walks every schema, so it waits for the first poll and holds up no listing.
        let mut hidden = None;
        let tools_changed = || Notice {
            method: TOOLS_CHANGED.to_owned(),
            params: Params::new(),
        };
        async move {
            let mut poll = tokio::time::interval(RULES_POLL);
            poll.reset();
            poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                tokio::select! {
                    Ok(()) = catalogue.changed() => {
                        let now = catalogue.borrow_and_update().clone();
                        let before = std::mem::replace(&mut listed, now.clone());
                        (policy, hidden) = (gate.policy(), None);
                        poll.reset();
                        if before.zip(now).is_some_and(|(before, now)| before.tools != now.tools) {
                            tell(tools_changed());
                        }
                    }
                    _ = poll.tick(), if hidden != Some(0) => {
                        let before = std::mem::replace(&mut policy, gate.policy());
                        let count = |policy| count_hidden(policy, listed.as_deref());
                        let was = hidden.unwrap_or_else(|| count(&before));
                        let now = if Arc::ptr_eq(&before, &policy) { was } else { count(&policy) };
                        hidden = Some(now);
                        if now != was {
                            tell(tools_changed());
                        }
                    }
                    notice = notices.recv() => match notice {
                        Ok(mut notice) => {
                            notice.params.remove("_meta");
                            tell(notice);
                        }
                        Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return,
                    },
                }
            }
        }
    }
}

/// The arguments and values that wait for a person to accept them.
fn count_hidden(policy: &Policy, catalogue: Option<&Catalogue>) -> usize {
    let new = policy.novelties(catalogue.map(std::slice::from_ref).unwrap_or_default());
    new.iter().filter(|it| it.argument.is_some()).count()
}
