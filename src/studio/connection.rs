//! MCP with one running bridge process, in whichever era it speaks.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinHandle};

use super::callers::Callers;
use super::exchange::{Event, Exchange};

use crate::problem::{Context, Problem, Result};
use crate::rpc::{
    self, Answer, Era, ErrorCode, ErrorData, Line, Lines, Message, Params, meta, object,
};

/// Far above any result that a bridge gives; it only keeps a runaway one from filling memory.
const LINE_LIMIT: usize = 256 * 1024 * 1024;

/// How many times a modern bridge may come back for more input on one request.
const INPUT_ROUNDS: usize = 16;

/// A notification from a bridge that belongs to no one request.
#[derive(Debug, Clone)]
pub struct Notice {
    pub method: String,
    pub params: Params,
}

struct Waiter {
    reply: oneshot::Sender<Result<Answer>>,
    exchange: Option<Exchange>,
}

#[derive(Default)]
struct Waiters {
    by_id: BTreeMap<u64, Waiter>,
    callers: Callers,
    /// The tasks that put the bridge's own requests to a client, by id.
    questions: HashMap<String, AbortHandle>,
    closed: Option<Problem>,
}

pub struct Connection {
    outgoing: mpsc::UnboundedSender<Message>,
    writer: JoinHandle<()>,
    waiters: Mutex<Waiters>,
    next_id: AtomicU64,
    era: OnceLock<Era>,
    /// The gravity from which a legacy bridge was told to log. `None` if it takes no level.
    log_floor: Mutex<Option<usize>>,
    notices: mpsc::UnboundedSender<Notice>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputRequired {
    result_type: String,
    #[serde(default)]
    input_requests: Params,
    request_state: Option<String>,
}

/// Tells the bridge when nobody waits for a request any longer.
struct Outstanding<'a> {
    connection: &'a Connection,
    id: u64,
    cancelled: bool,
}

impl Outstanding<'_> {
    fn cancel(&mut self) {
        if !std::mem::replace(&mut self.cancelled, true) {
            let params = object(json!({ "requestId": self.id }));
            self.connection.notify(rpc::CANCELLED, params);
        }
    }
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        let mut waiters = self.connection.waiters.lock();
        if waiters.by_id.remove(&self.id).is_some() {
            waiters.callers.abandoned(self.id, Instant::now());
            self.cancel();
        }
    }
}

impl Connection {
    pub fn new(stdin: ChildStdin, notices: mpsc::UnboundedSender<Notice>) -> Arc<Self> {
        let (outgoing, messages) = mpsc::unbounded_channel();
        Arc::new(Self {
            outgoing,
            writer: tokio::spawn(rpc::write_lines(messages, stdin)),
            waiters: Mutex::default(),
            next_id: AtomicU64::new(1),
            era: OnceLock::new(),
            log_floor: Mutex::default(),
            notices,
        })
    }

    pub fn era(&self) -> Era {
        self.era.get().copied().unwrap_or(Era::Legacy)
    }

    /// Opens the conversation, and gives what the bridge says of itself. `initialize` goes first
    /// because the official bridge exits on `server/discover`.
    pub async fn greet(&self) -> Result<Value> {
        let hello = json!({
            "protocolVersion": rpc::LEGACY_VERSION,
            "capabilities": { "sampling": {}, "elicitation": {} },
            "clientInfo": rpc::implementation(),
        });
        let refusal = match self.request("initialize", object(hello), None).await? {
            Ok(greeting) => {
                self.notify("notifications/initialized", Params::new());
                let greeting: Value = serde_json::from_str(greeting.get())
                    .context("Its first reply cannot be read")?;
                *self.log_floor.lock() = greeting
                    .pointer("/capabilities/logging")
                    .map(|_| usize::MAX);
                return Ok(greeting);
            }
            Err(refusal) => refusal,
        };
        let _ = self.era.set(Era::Modern);
        let greeting = self.request("server/discover", Params::new(), None).await?;
        let greeting = greeting
            .map_err(|_| refusal.message)
            .context("It refused the connection")?;
        serde_json::from_str(greeting.get()).context("Its first reply cannot be read")
    }

    /// Sends a request and waits with no deadline. An `Err` means that no answer will come.
    pub async fn request(
        &self,
        method: &str,
        mut params: Params,
        exchange: Option<&Exchange>,
    ) -> Result<Answer> {
        if self.era() == Era::Legacy {
            exchange.inspect(|exchange| self.lower_log_level(exchange));
            return self.round(method, params, exchange).await;
        }
        for _ in 0..INPUT_ROUNDS {
            let answer = self.round(method, params.clone(), exchange).await?;
            let wanted = answer.as_ref().ok().and_then(|result| {
                let wanted: InputRequired = serde_json::from_str(result.get()).ok()?;
                (wanted.result_type == "input_required").then_some(wanted)
            });
            let (Some(wanted), Some(exchange)) = (wanted, exchange) else {
                return Ok(answer);
            };
            match exchange.ask(wanted.input_requests).await {
                Ok(responses) => params.insert("inputResponses".to_owned(), responses.into()),
                Err(error) => return Ok(Err(error)),
            };
            params.remove("requestState");
            params.extend(
                wanted
                    .request_state
                    .map(|state| ("requestState".into(), state.into())),
            );
        }
        let endless = "The bridge kept asking for more input.";
        Ok(Err(ErrorData::internal_error(endless, None)))
    }

    /// A legacy bridge has one level for all its clients. So it only ever gets more talkative, and
    /// each client's messages are filtered on their way out.
    pub fn lower_log_level(&self, exchange: &Exchange) {
        if let (Some(floor), Some(level)) =
            (&mut *self.log_floor.lock(), &exchange.extras.log_level)
            && let Some(gravity) = rpc::gravity(level).filter(|gravity| gravity < floor)
        {
            *floor = gravity;
            self.tell("logging/setLevel", object(json!({ "level": level })));
        }
    }

    /// Asks to hear of a resource for as long as the connection lasts.
    pub fn subscribe(&self, uri: &str) {
        match self.era() {
            Era::Legacy => self.tell("resources/subscribe", object(json!({ "uri": uri }))),
            Era::Modern => self.listen(json!({ "resourceSubscriptions": [uri] })),
        }
    }

    /// A modern bridge tells of changes only when asked, in a request that stays open.
    pub fn listen(&self, notifications: Value) {
        if self.era() == Era::Modern {
            self.tell(
                "subscriptions/listen",
                object(json!({ "notifications": notifications })),
            );
        }
    }

    /// Sends a request whose answer is of no use.
    fn tell(&self, method: &str, params: Params) {
        let (id, params) = self.address(params, None);
        let _ = self.outgoing.send(Message::request(id, method, params));
    }

    /// Gives a request its id and its `_meta`.
    fn address(&self, mut params: Params, exchange: Option<&Exchange>) -> (u64, Params) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let meta = self.meta(id, exchange);
        if !meta.is_empty() {
            params.insert("_meta".to_owned(), meta.into());
        }
        (id, params)
    }

    async fn round(
        &self,
        method: &str,
        params: Params,
        exchange: Option<&Exchange>,
    ) -> Result<Answer> {
        let (id, params) = self.address(params, exchange);
        let (reply, mut replied) = oneshot::channel();
        {
            let mut waiters = self.waiters.lock();
            if let Some(problem) = &waiters.closed {
                return Err(problem.clone());
            }
            waiters.callers.sent(id, method, exchange);
            let exchange = exchange.cloned();
            waiters.by_id.insert(id, Waiter { reply, exchange });
        }
        let mut outstanding = Outstanding {
            connection: self,
            id,
            cancelled: false,
        };
        let _ = self.outgoing.send(Message::request(id, method, params));
        let gone = |_| Problem::new("The bridge's connection closed.");
        if let Some(exchange) = exchange {
            tokio::select! {
                answer = &mut replied => return answer.map_err(gone)?,
                // A bridge may answer all the same, and for a write that answer matters.
                () = exchange.cancel.cancelled() => outstanding.cancel(),
            }
        }
        replied.await.map_err(gone)?
    }

    fn meta(&self, id: u64, exchange: Option<&Exchange>) -> Params {
        let extras = exchange.map(|exchange| &exchange.extras);
        let mut keys = extras.map(|extras| extras.meta.clone()).unwrap_or_default();
        if extras.is_some_and(|extras| extras.wants_progress) {
            keys.insert("progressToken".to_owned(), id.into());
        }
        if self.era() == Era::Modern {
            let capabilities = extras.map(|extras| object(extras.capabilities.clone()));
            keys.insert(meta::VERSION.to_owned(), json!(rpc::MODERN_VERSION));
            keys.insert(meta::CLIENT_INFO.to_owned(), rpc::implementation());
            keys.insert(
                meta::CAPABILITIES.to_owned(),
                capabilities.unwrap_or_default().into(),
            );
            let level = extras.and_then(|extras| extras.log_level.clone());
            keys.extend(level.map(|level| (meta::LOG_LEVEL.to_owned(), level.into())));
        }
        keys
    }

    fn notify(&self, method: &str, params: Params) {
        let _ = self.outgoing.send(Message::notification(method, params));
    }

    /// Takes in the bridge's messages until its stdout ends.
    pub async fn read(self: Arc<Self>, stdout: ChildStdout) {
        let mut lines = Lines::new(stdout, LINE_LIMIT);
        while let Some(line) = lines.next().await {
            if is_stray(&line) {
                tracing::info!("The bridge wrote a line on stdout that is not an MCP message.");
                continue;
            }
            match line.parse().map_err(|owed| *owed) {
                Ok(Message::Response { id, answer }) => self.resolve(&id, Ok(answer)),
                Ok(Message::Notification { method, params }) => self.take_notice(method, params),
                Ok(Message::Request { id, method, params }) => {
                    self.take_question(id, method, params)
                }
                Err(Message::Response {
                    id,
                    answer: Err(error),
                }) => self.take_unreadable(id, error),
                Err(_) => {}
            }
        }
    }

    fn resolve(&self, id: &Value, answer: Result<Answer>) {
        let Some(id) = id.as_u64() else { return };
        let mut waiters = self.waiters.lock();
        waiters.callers.answered(id);
        if let Some(waiter) = waiters.by_id.remove(&id) {
            let _ = waiter.reply.send(answer);
        }
    }

    fn take_unreadable(&self, id: Value, error: ErrorData) {
        if error.code != ErrorCode::INVALID_PARAMS {
            let cause = format!("The bridge's reply is unreadable. {}", error.message);
            self.resolve(&id, Err(Problem::new(cause)));
        } else if !id.is_null() {
            // Only a request has parameters, so this id is the bridge's own and none of ours.
            let _ = self.outgoing.send(Message::error(id, error));
        }
    }

    fn take_notice(&self, method: String, params: Params) {
        if method == "notifications/progress" {
            let token = params.get("progressToken").and_then(Value::as_u64);
            let waiters = self.waiters.lock();
            let waiter = token.and_then(|id| waiters.by_id.get(&id));
            if let Some(exchange) = waiter.and_then(|waiter| waiter.exchange.as_ref()) {
                exchange.emit(Event::Progress(params));
            }
        } else if method == rpc::CANCELLED {
            let id = params.get("requestId").map(Value::to_string);
            let question = id.and_then(|id| self.waiters.lock().questions.remove(&id));
            question.inspect(|question| question.abort());
        } else if method == "notifications/message"
            && let Some(exchange) = self.sole_caller()
        {
            exchange.emit(Event::Log(params));
        } else {
            let _ = self.notices.send(Notice { method, params });
        }
    }

    fn sole_caller(&self) -> Option<Exchange> {
        self.waiters.lock().callers.sole(Instant::now())
    }

    fn take_question(self: &Arc<Self>, id: Value, method: String, params: Params) {
        // Found now, since by the time that the task runs another client may be the only one.
        let (connection, caller, key) = (Arc::clone(self), self.sole_caller(), id.to_string());
        let mut waiters = self.waiters.lock();
        let task = tokio::spawn(async move {
            let answer = answer(caller, &method, params).await;
            connection.waiters.lock().questions.remove(&id.to_string());
            let _ = connection.outgoing.send(Message::Response { id, answer });
        });
        waiters.questions.insert(key, task.abort_handle());
    }

    /// Closes the bridge's stdin, which asks it to exit.
    pub fn hang_up(&self) {
        self.writer.abort();
    }

    /// Fails every request under way, and all later ones.
    pub fn fail(&self, problem: &Problem) {
        let mut waiters = self.waiters.lock();
        waiters.closed = Some(problem.clone());
        waiters.callers = Callers::default();
        waiters
            .questions
            .drain()
            .for_each(|(_, question)| question.abort());
        for waiter in std::mem::take(&mut waiters.by_id).into_values() {
            let _ = waiter.reply.send(Err(problem.clone()));
        }
    }
}

/// A banner or a debugging print, which may well be JSON with an `id` in it.
fn is_stray(line: &Line) -> bool {
    matches!(line, Line::Text(bytes) if memchr::memmem::find(bytes, b"\"jsonrpc\"").is_none())
}

/// Answers a legacy bridge's request.
async fn answer(caller: Option<Exchange>, method: &str, params: Params) -> Answer {
    const KEY: &str = "request";
    if method == "ping" {
        return rpc::raw(&Params::new());
    }
    let caller = caller.ok_or_else(|| {
        let cause = "placeguard cannot tell which client this request is for.";
        ErrorData::internal_error(cause, None)
    })?;
    let requests = object(json!({ KEY: { "method": method, "params": params } }));
    let responses = caller.ask(requests).await?;
    let missing = || ErrorData::invalid_params("The client gave no answer.", None);
    rpc::raw(responses.get(KEY).ok_or_else(missing)?)
}
