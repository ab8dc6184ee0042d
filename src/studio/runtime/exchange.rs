//! Gets one request to the runtime and its whole reply back, whatever the carrier's limits.

use std::collections::HashMap;

use futures_util::future::join;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::bundle::{self, Install, Part, Source};
use super::carrier::{Carrier, Dialect, Fault, Results};
use super::wire::{self, Frame, Message, Reply};
use crate::luau::Program;
use crate::model::fresh_id;
use crate::problem::Problem;

/// The code limits to try, in bytes. Each is a little under one that some carrier has.
const CODE_LIMITS: [usize; 5] = [900_000, 190_000, 60_000, 15_000, 3_500];
/// What a chunk that carries a piece needs for itself, and a reply for its frame and a bridge's note.
const CHUNK_MARGIN: usize = 1_000;
const REPLY_MARGIN: usize = 256;
/// A playtest has no `loadstring`, and a ModuleScript holds 200,000 bytes. So the plugin gets the
/// runtime ahead of programs that are longer than this.
const ROOM_BESIDE_RUNTIME: usize = 16_000;

/// The official bridge cuts a result at 100,000 bytes.
const OFFICIAL_REPLY_LIMIT: usize = 99_000;

/// The runtime in one DataModel of one Studio.
#[derive(Debug)]
pub struct Runtime {
    dialect: Dialect,
    link: Mutex<Link>,
}

/// What is known of the carrier and of the Studio behind it.
#[derive(Debug, Default)]
struct Link {
    /// The parts that Studio has cached, and how many lines of programs each leaves room for.
    room: HashMap<Part, Option<usize>>,
    code_limit: Option<usize>,
    reply_limit: Option<usize>,
    /// Receipts and held replies that Studio may drop.
    forget: Vec<String>,
}

pub struct Request<'a> {
    pub body: Message,
    pub part: Part,
    /// The caller's code first, then the modules that it needs.
    pub programs: &'a [&'a Program],
    /// The modules that need not travel to a playtest that keeps nothing.
    pub unused: &'a [&'a str],
    /// Whether sending it again would change nothing more, and give the same answer.
    pub repeatable: bool,
    /// Whether the caller's code runs, or goes on, until the reply.
    pub runs_code: bool,
}

impl Request<'_> {
    fn lines(&self) -> usize {
        self.programs.iter().map(|program| program.lines()).sum()
    }

    fn set(&mut self, key: &str, value: Value) {
        self.body.set(key, value);
    }

    /// A failure after the send.
    pub fn fault(&self, cause: String) -> Fault {
        Fault::after_send(self.repeatable, cause)
    }
}

impl Runtime {
    pub fn new(dialect: Dialect) -> Self {
        let link = Mutex::new(Link {
            reply_limit: (dialect.results == Results::Official).then_some(OFFICIAL_REPLY_LIMIT),
            ..Link::default()
        });
        Self { dialect, link }
    }

    /// The controller has stored that operation's receipt. Studio is told with the next request.
    pub fn forget(&self, operation: &str) {
        self.link.lock().forget.push(operation.to_owned());
    }

    pub(super) async fn exchange(
        &self,
        carrier: &impl Carrier,
        request: &mut Request<'_>,
    ) -> Result<Reply, Fault> {
        let id = fresh_id();
        let (forget, reply_limit) = {
            let mut link = self.link.lock();
            // A few at a time, so that a small request stays small.
            let keep = link.forget.len().saturating_sub(16);
            (link.forget.split_off(keep), link.reply_limit)
        };
        request.set("id", json!(id));
        request.set("dialect", json!(self.dialect));
        request.set("forget", json!(forget));
        request.set("limit", json!(reply_limit));
        request.set("within", json!(carrier.within()));

        let reply = self.deliver(carrier, request).await?;
        let body = self.whole_body(carrier, request, &id, &reply).await?;
        let reply = Reply::parse(&body)
            .map_err(|why| request.fault(format!("Studio's reply cannot be read: {why}")))?;
        let room = reply.get("room").and_then(Value::as_u64);
        let room = room.and_then(|room| usize::try_from(room).ok());
        self.link.lock().room.insert(request.part, room);

        let text = |key| reply.get(key).and_then(Value::as_str);
        match (text("stopped"), text("crashed")) {
            (Some("other place"), _) => Err(Fault::OtherPlace),
            (Some(why), _) => Err(Fault::NotRun(Problem::new(why))),
            (_, Some(why)) => {
                Err(request.fault(format!("placeguard's code failed inside Studio: {why}")))
            }
            _ => Ok(reply),
        }
    }

    /// Sends the runtime along unless Studio is known to have it.
    async fn deliver(
        &self,
        carrier: &impl Carrier,
        request: &Request<'_>,
    ) -> Result<String, Fault> {
        let part = request.part;
        let room = self.link.lock().room.get(&part).copied();
        // Of a burst only the first carries the runtime. If Studio lacks it still, it will say so.
        self.link
            .lock()
            .room
            .entry(part)
            .or_insert(Some(usize::MAX));
        if room.flatten().is_some_and(|room| room >= request.lines()) {
            let reply = self.send(carrier, request, Install::Nothing).await?;
            if reply != bundle::ABSENT {
                return Ok(reply);
            }
        }
        if !carrier.takes_data() {
            let install = match carrier.within() {
                "edit" => Install::Whole,
                _ => Install::Without(request.unused),
            };
            return self.send(carrier, request, install).await;
        }
        let programs = request.programs.iter();
        let length: usize = programs.map(|program| program.text().len()).sum();
        // These run none of the request, and if one fails, so will what follows. The plugin runs
        // chunks in the order of their sending, so the second need not wait for the first.
        let (key, lines) = (fresh_id(), request.lines());
        let (ahead, rest) = (
            bundle::ahead(part, &key, lines, true)? + "\0-",
            Install::After(&key),
        );
        if length <= ROOM_BESIDE_RUNTIME {
            return join(carrier.evaluate(ahead), self.send(carrier, request, rest))
                .await
                .1;
        }
        let alone = bundle::call(part, &[], Source::Nowhere(lines), rest)? + "\0-";
        let _ = join(carrier.evaluate(ahead), carrier.evaluate(alone)).await;
        match self.send(carrier, request, Install::Nothing).await? {
            reply if reply == bundle::ABSENT => self.send(carrier, request, Install::Whole).await,
            reply => Ok(reply),
        }
    }

    async fn send(
        &self,
        carrier: &impl Carrier,
        request: &Request<'_>,
        install: Install<'_>,
    ) -> Result<String, Fault> {
        let (data, in_playtest) = (request.body.encode(), carrier.within() != "edit");
        let chunk = |data: Source<'_>| bundle::call(request.part, request.programs, data, install);
        let whole = match carrier.takes_data() {
            true => chunk(Source::Beside)? + "\0" + &data,
            false if in_playtest => chunk(Source::Unkept(&data))?,
            false => chunk(Source::Inline(&data))?,
        };
        let length = whole.len();
        let known = self.link.lock().code_limit.filter(|&limit| length > limit);
        let limit = match known {
            Some(limit) => limit,
            None => match evaluate(carrier, request, whole).await {
                Err(Fault::NotRun(problem)) => {
                    let limit = code_limit(carrier, length).await;
                    *self
                        .link
                        .lock()
                        .code_limit
                        .insert(limit.ok_or(Fault::NotRun(problem))?)
                }
                other => return other,
            },
        };

        if in_playtest {
            return Err(too_long(limit));
        }
        // Elsewhere data can travel in pieces. Code can where there is `loadstring` to join it.
        let rules = &match install {
            Install::Nothing => String::new(),
            _ => upload(carrier, request.part.rules()?, limit).await?,
        };
        let uploaded = Source::Uploaded {
            request: &upload(carrier, &data, limit).await?,
            rules,
        };
        let mut code = chunk(uploaded)?;
        if code.len() > limit && matches!(install, Install::Whole) {
            let key = fresh_id();
            let ahead = bundle::ahead(request.part, &key, request.lines(), false)?;
            let rest = bundle::call(
                request.part,
                request.programs,
                uploaded,
                Install::After(&key),
            )?;
            if rest.len().max(ahead.len()) <= limit {
                prepare(carrier, ahead, limit).await?;
                code = rest;
            }
        }
        if code.len() > limit {
            code = bundle::run_upload(&upload(carrier, &code, limit).await?);
        }
        match evaluate(carrier, request, code).await? {
            reply if reply == bundle::UNABLE => Err(too_long(limit)),
            reply => Ok(reply),
        }
    }

    async fn whole_body(
        &self,
        carrier: &impl Carrier,
        request: &mut Request<'_>,
        id: &str,
        reply: &str,
    ) -> Result<String, Fault> {
        let Some(frame) = Frame::parse(reply) else {
            let start: String = reply.chars().take(200).collect();
            return Err(request.fault(format!("The bridge sent an unexpected reply: {start}")));
        };
        if frame.announces(frame.body) {
            self.link
                .lock()
                .forget
                .extend(frame.held.then(|| id.to_owned()));
            return Ok(frame.body.to_owned());
        }

        let size = frame
            .body
            .len()
            .min(frame.length)
            .saturating_sub(REPLY_MARGIN);
        let cut = format!(
            "The bridge cut or altered a reply of {} bytes, and it could not be fetched again",
            frame.length
        );
        if size < REPLY_MARGIN {
            return Err(request.fault(cut));
        }
        if frame.body.len() < frame.length {
            self.link.lock().reply_limit = Some(size);
        }
        if !frame.held && !request.repeatable {
            return Err(request.fault(cut));
        }
        let mut body = String::new();
        while body.len() < frame.length {
            let wanted = size.min(frame.length - body.len());
            let piece = if frame.held {
                carrier.fetch(bundle::fetch(id, body.len(), wanted)).await
            } else {
                request.set("slice", json!([body.len(), wanted]));
                self.deliver(carrier, request).await
            };
            let piece = piece.map_err(|fault| request.fault(format!("{cut}: {fault}")))?;
            match piece
                .strip_prefix('<')
                .and_then(|piece| piece.strip_suffix('>'))
            {
                Some(piece) if piece.len() == wanted => body.push_str(piece),
                _ => return Err(request.fault(cut)),
            }
        }
        self.link.lock().forget.push(id.to_owned());
        if frame.announces(&body) {
            Ok(body)
        } else {
            Err(request.fault(cut))
        }
    }
}

async fn evaluate(
    carrier: &impl Carrier,
    request: &Request<'_>,
    code: String,
) -> Result<String, Fault> {
    if request.runs_code {
        carrier.evaluate_call(code).await
    } else {
        carrier.evaluate(code).await
    }
}

/// After a chunk of `length` bytes did not run: the carrier's limit, if its length was the cause.
async fn code_limit(carrier: &impl Carrier, length: usize) -> Option<usize> {
    let limits: Vec<usize> = CODE_LIMITS
        .into_iter()
        .filter(|&limit| limit < length)
        .collect();
    let smallest = *limits.last()?;
    if !carries(carrier, smallest).await || carries(carrier, length).await {
        return None;
    }
    for limit in limits {
        if carries(carrier, limit).await {
            return Some(limit);
        }
    }
    None
}

async fn carries(carrier: &impl Carrier, length: usize) -> bool {
    let padding = " ".repeat(length.saturating_sub(10));
    let reply = carrier.evaluate(format!("return{padding}'ok'")).await;
    reply.is_ok_and(|reply| reply == "ok")
}

/// Leaves `text` in Studio, and gives the key that it is under.
async fn upload(carrier: &impl Carrier, text: &str, limit: usize) -> Result<String, Fault> {
    let key = fresh_id();
    let pieces = wire::literals(text, limit.saturating_sub(CHUNK_MARGIN));
    for (number, piece) in (1..).zip(&pieces) {
        let chunk = bundle::upload(&key, number, pieces.len(), piece);
        prepare(carrier, chunk, limit).await?;
    }
    Ok(key)
}

/// Sends a chunk that does nothing by itself.
async fn prepare(carrier: &impl Carrier, chunk: String, limit: usize) -> Result<(), Fault> {
    match carrier.evaluate(chunk).await {
        Ok(reply) if reply == "ok" => Ok(()),
        Ok(_) => Err(too_long(limit)),
        Err(Fault::Lost(problem)) => Err(Fault::NotRun(problem)),
        Err(fault) => Err(fault),
    }
}

fn too_long(limit: usize) -> Fault {
    Fault::NotRun(
        Problem::new(format!(
            "Nothing ran: the code is too long. This bridge can send only about {limit} bytes \
             of Luau at a time, and Studio cannot join it from pieces here."
        ))
        .hint("Send less at once, or use another bridge. `placeguard status` says what this one can do."),
    )
}
