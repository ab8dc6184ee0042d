//! One request of a client, from its arrival to its response.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::questions::{self, Work};
use super::session::{Session, Sink};
use super::{asking, era, oversize};
use crate::rpc::{self, Answer, Era, ErrorData, Message, Params, meta, object};
use crate::studio::{Event, Exchange, Extras};

/// The parameters of a call that placeguard acts on, in lower case.
const INTERPRETED: [&str; 5] = ["name", "arguments", "_meta", "task", "requeststate"];

struct Request {
    session: Arc<Session>,
    sink: Sink,
    id: Value,
    method: String,
    era: Era,
    progress_token: Option<Value>,
    capabilities: Value,
    /// The level that the client chose, if it did.
    log_level: Option<String>,
    cancel: CancellationToken,
}

impl Session {
    /// Takes one message. All that it gives rise to goes to `sink`, the response last.
    pub fn receive(self: &Arc<Self>, message: Message, sink: &Sink) {
        match message {
            Message::Request { id, method, params } => {
                Request::start(self, id, method, params, sink.clone())
            }
            Message::Notification { method, params } if method == rpc::CANCELLED => {
                let id = params
                    .get("requestId")
                    .map(Value::to_string)
                    .unwrap_or_default();
                if let Some(request) = self.state.lock().running.get(&id) {
                    request.cancel();
                }
            }
            Message::Notification { .. } => {}
            Message::Response { id, answer } => {
                if let Some(asker) = self.state.lock().asked.remove(&id.to_string()) {
                    let _ = asker.send(answer);
                }
            }
        }
    }
}

impl Request {
    fn start(session: &Arc<Session>, id: Value, method: String, mut params: Params, sink: Sink) {
        let keys = object(params.remove("_meta").unwrap_or_default());
        let era = match era::of(&method, &keys) {
            Ok(era) => era,
            Err(error) => return drop(sink.send(Message::error(id, error))),
        };
        let mut state = session.state.lock();
        // Noted here and not in the task, so that the client's next message already finds them.
        match method.as_str() {
            "initialize" => state.hello.clone_from(&params),
            "logging/setLevel" => match era::log_level(params.get("level").unwrap_or(&Value::Null))
            {
                Ok(level) => state.log_level = Some(level.to_owned()),
                Err(error) => return drop(sink.send(Message::error(id, error))),
            },
            _ => {}
        }
        let (capabilities, log_level) = match era {
            Era::Legacy => (state.hello.get("capabilities"), state.log_level.as_deref()),
            Era::Modern => (
                keys.get(meta::CAPABILITIES),
                keys.get(meta::LOG_LEVEL).and_then(Value::as_str),
            ),
        };
        let request = Self {
            session: Arc::clone(session),
            sink,
            id,
            method,
            era,
            progress_token: keys.get("progressToken").cloned(),
            capabilities: capabilities.cloned().unwrap_or_default(),
            log_level: log_level.map(str::to_owned),
            cancel: session.closed.child_token(),
        };
        state
            .running
            .insert(request.id.to_string(), request.cancel.clone());
        let client = state.client(&keys);
        drop(state);
        session.caller.goes_by(&client);
        tokio::spawn(async move {
            let answer = request.answer(client, params, &keys).await;
            request.respond(answer);
        });
    }

    fn respond(self, answer: Answer) {
        self.session
            .state
            .lock()
            .running
            .remove(&self.id.to_string());
        let answer = match self.method.as_str() {
            "tools/call" => oversize::cut(answer),
            _ => answer,
        };
        let answer = match self.era {
            Era::Legacy => answer,
            Era::Modern => era::modernised(&self.method, answer),
        };
        if !self.cancel.is_cancelled() {
            let _ = self.sink.send(Message::Response {
                id: self.id,
                answer,
            });
        }
        // Withdraws any question that is still open.
        self.cancel.cancel();
    }

    async fn answer(&self, client: String, mut params: Params, keys: &Params) -> Answer {
        if let Some(ticket) = params.remove("requestState") {
            let work = self.session.parking.resume(&ticket, &self.method, params)?;
            return self.follow(work).await;
        }
        let subject = questions::subject(&self.method, &params);
        // See `era::described` on tasks.
        params.remove("task");
        let mut unread = Params::new();
        if self.method == "tools/call" {
            (params, unread) = params
                .into_iter()
                .partition(|(key, _)| key == "name" || key == "arguments");
            // Some JSON parsers ignore letter case, and would take `Name` for the tool's name.
            unread.retain(|key, _| {
                !INTERPRETED.contains(&key.to_uppercase().to_lowercase().as_str())
            });
        }
        let (exchange, events) = Exchange::new(Extras {
            origin: self.session.origin,
            params: unread,
            meta: era::forwardable(keys),
            wants_progress: self.progress_token.is_some(),
            capabilities: self.capabilities.clone(),
            parks: self.era == Era::Modern,
            log_level: self.log_level.clone(),
        });
        if self.method == "subscriptions/listen" {
            let listening = self
                .session
                .listen(&self.id, &params, &self.sink, &exchange);
            self.cancel.run_until_cancelled(listening).await;
            return rpc::raw(&json!({ "_meta": { meta::SUBSCRIPTION: self.id } }));
        }
        let cancel = exchange.cancel.clone();
        let serving =
            Arc::clone(&self.session).serve(client, self.method.clone(), params, exchange.clone());
        // It is some kilobytes large, and a task would hold it twice and move it several times.
        let serving = Box::pin(serving);
        // A task of its own, since a write must reach its end whatever becomes of the request.
        tokio::spawn(async move { exchange.emit(Event::Done(serving.await)) });
        self.follow(Work {
            subject,
            events,
            cancel,
        })
        .await
    }

    async fn follow(&self, mut work: Work) -> Answer {
        loop {
            let event = tokio::select! {
                event = work.events.recv() => event,
                () = self.cancel.cancelled() => None,
            };
            match event {
                Some(Event::Done(answer)) => return answer,
                Some(Event::Progress(mut params)) => {
                    if let Some(token) = &self.progress_token {
                        params.insert("progressToken".to_owned(), token.clone());
                        self.notify("notifications/progress", params);
                    }
                }
                Some(Event::Log(params)) => {
                    let unasked = (self.era == Era::Legacy).then_some("debug");
                    let level = self.log_level.as_deref().or(unasked);
                    if level.is_some_and(|level| era::is_as_grave(&params, level)) {
                        self.notify("notifications/message", params);
                    }
                }
                Some(Event::Input {
                    mut requests,
                    reply,
                    ours,
                }) => {
                    if !ours && self.session.controller.config.approve_in_client {
                        questions::attribute_to_bridge(&mut requests);
                    }
                    match (
                        questions::unanswerable(&requests, &self.capabilities),
                        self.era,
                    ) {
                        (Some(error), _) => drop(reply.send(Err(error))),
                        (None, Era::Modern) => {
                            return self.session.parking.park(work, requests, reply);
                        }
                        (None, Era::Legacy) => {
                            let (session, sink) = (Arc::clone(&self.session), self.sink.clone());
                            tokio::spawn(asking::ask(
                                session,
                                sink,
                                requests,
                                reply,
                                self.cancel.clone(),
                            ));
                        }
                    }
                }
                None => {
                    work.cancel.cancel();
                    return Err(ErrorData::internal_error(
                        "The request ended without an answer.",
                        None,
                    ));
                }
            }
        }
    }

    fn notify(&self, method: &str, params: Params) {
        let _ = self.sink.send(Message::notification(method, params));
    }
}
