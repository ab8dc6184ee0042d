//! One request to Open Cloud, and what its answer proves.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::json;
use crate::kernel::gate::Lease;
use crate::outside::http::{Method, Request, Response, header};
use crate::outside::{self, Address, Key, Limits};
use crate::problem::{Problem, Result};
use crate::text;

const REQUEST_TIME: Duration = Duration::from_secs(30);
/// A body gets one more second for each of these.
const SLOWEST_BYTES: usize = 128 << 10;
/// A value of 4 MB can grow sixfold as the service escapes it.
const LONGEST_REPLY: u64 = 32 << 20;
/// All that one request may wait for a rate limit. A client gives its call up after a minute.
const LONGEST_THROTTLE: Duration = Duration::from_secs(15);
const MOST_TRIES: u32 = 4;
const LONGEST_COMPLAINT: usize = 500;

#[derive(Clone)]
pub struct Api {
    address: Address,
    key: Key,
    /// The last universe that was found at this address, or 0. Its look-ups have a low rate limit.
    found: Arc<AtomicU64>,
}

/// Its problem is free of the key.
#[derive(Debug)]
pub struct Fault {
    pub problem: Problem,
    pub status: Option<u16>,
    /// The reply was a service's own error, and not a gateway's or a web server's.
    is_the_services: bool,
    /// Nothing proves that the service did not act.
    pub may_be_done: bool,
}

#[derive(Default)]
pub(super) struct Body {
    pub media_type: String,
    pub bytes: Vec<u8>,
    /// It rests on a read that no condition checks again, so it must not wait for a rate limit.
    pub perishable: bool,
}

impl Body {
    pub fn json(text: String) -> Self {
        Self {
            media_type: "application/json".to_owned(),
            bytes: text.into_bytes(),
            perishable: false,
        }
    }
}

impl Fault {
    pub(super) fn unsent(problem: Problem) -> Self {
        Self {
            problem,
            status: None,
            is_the_services: false,
            may_be_done: false,
        }
    }

    pub(super) fn unclear(problem: Problem) -> Self {
        Self {
            may_be_done: true,
            ..Self::unsent(problem)
        }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        fault.problem
    }
}

impl Api {
    pub fn new(address: Address, key: Key) -> Self {
        Self {
            address,
            key,
            found: Arc::default(),
        }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    pub async fn info(&self, universe: u64, place: u64) -> Result<String> {
        let path = universe_path(universe);
        let place = self.get(&format!("{path}/places/{place}")).await?;
        let universe = self.get(&path).await?;
        json::compact(&format!(r#"{{"place":{place},"universe":{universe}}}"#))
    }

    pub async fn publish(
        &self,
        lease: &Lease,
        universe: u64,
        topic: &str,
        message: &str,
    ) -> Result<(), Fault> {
        let path = format!("{}:publishMessage", universe_path(universe));
        let body =
            Body::json(serde_json::json!({ "topic": topic, "message": message }).to_string());
        self.write(lease, Method::POST, &path, body).await.map(drop)
    }

    /// The reply as it came, which may hold the key.
    pub(super) async fn get(&self, path: &str) -> Result<String, Fault> {
        let body = Body::default();
        self.request(Method::GET, path, body, None).await
    }

    /// `None` if `universe` has no such thing. A wrong address or universe gets a 404 too.
    pub(super) async fn find(&self, universe: u64, path: &str) -> Result<Option<String>, Fault> {
        match self.get(path).await {
            Err(fault) if fault.status == Some(404) && fault.is_the_services => {}
            reply => return reply.map(Some),
        }
        if self.found.load(Ordering::Relaxed) != universe {
            self.get(&universe_path(universe))
                .await
                .map_err(|mut fault| {
                    let doubt =
                        format!("Cannot tell whether this entry exists in universe {universe}. ");
                    fault.problem.cause.insert_str(0, &doubt);
                    fault
                })?;
            self.found.store(universe, Ordering::Relaxed);
        }
        Ok(None)
    }

    pub(super) async fn write(
        &self,
        lease: &Lease,
        method: Method,
        path: &str,
        body: Body,
    ) -> Result<String, Fault> {
        self.request(method, path, body, Some(lease)).await
    }

    /// Only a 429 leads to another try: it proves that the service did nothing.
    async fn request(
        &self,
        method: Method,
        path: &str,
        body: Body,
        lease: Option<&Lease>,
    ) -> Result<String, Fault> {
        let (mut tries, mut waited) = (0, Duration::ZERO);
        loop {
            let reply = self.send(method.clone(), path, &body, lease).await?;
            if reply.status().is_success() {
                let unreadable = Problem::new("Open Cloud's reply is not text.");
                return String::from_utf8(reply.into_body()).or(Err(Fault::unclear(unreadable)));
            }
            let pause = retry_after(&reply).unwrap_or(Duration::from_secs(1 << tries));
            (tries, waited) = (tries + 1, waited.saturating_add(pause));
            let is_patient = tries < MOST_TRIES && waited <= LONGEST_THROTTLE && !body.perishable;
            if reply.status() != 429 || !is_patient {
                return Err(self.refusal(&reply));
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: &Body,
        lease: Option<&Lease>,
    ) -> Result<Response<Vec<u8>>, Fault> {
        let mut request = Request::builder()
            .method(method)
            .uri(self.address.with(path))
            .header("x-api-key", self.key.header());
        if !body.bytes.is_empty() {
            request = request.header(header::CONTENT_TYPE, &body.media_type);
        }
        let request = request.body(body.bytes.clone());
        let request = request.map_err(|error| Fault::unsent(Problem::new(error.to_string())))?;
        let limits = Limits {
            time: REQUEST_TIME + Duration::from_secs((body.bytes.len() / SLOWEST_BYTES) as u64),
            reply_bytes: LONGEST_REPLY,
        };
        let reply = match lease {
            Some(lease) => outside::send(lease, request, limits).await,
            None => outside::get(request, limits).await,
        };
        reply.map_err(|failure| Fault {
            may_be_done: failure.may_be_sent,
            ..Fault::unsent(Problem::new(self.key.scrub(&failure.cause)))
        })
    }

    fn refusal(&self, reply: &Response<Vec<u8>>) -> Fault {
        let status = reply.status();
        let error: serde_json::Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        let said = self.key.scrub(&complaint(&error, reply.body()));
        let said = text::shorten(said.trim().trim_end_matches('.'), LONGEST_COMPLAINT);
        let cause = match said.is_empty() {
            true => format!("Open Cloud answered {status}."),
            false => format!("Open Cloud answered {status}: {said}."),
        };
        let hint = match (status.as_u16(), retry_after(reply)) {
            (300..=399, _) => Some("placeguard does not follow redirects.".to_owned()),
            (401, _) => Some("Ask the user to check the API key, which may have expired.".into()),
            (403, _) => Some(
                "Ask the user to check the API key's permissions for this experience, and its IP addresses."
                    .into(),
            ),
            (429, Some(pause)) => Some(format!("Try again in {} s.", pause.as_secs())),
            (429, None) => Some("Try again in a minute.".into()),
            _ => None,
        };
        Fault {
            problem: Problem { cause, hint },
            status: Some(status.as_u16()),
            is_the_services: ["code", "error"].iter().any(|it| error.get(it).is_some()),
            // 408 and 499 say that someone stopped waiting, and not that nothing ran.
            may_be_done: !status.is_client_error() || matches!(status.as_u16(), 408 | 499),
        }
    }
}

pub(super) fn universe_path(universe: u64) -> String {
    format!("/cloud/v2/universes/{universe}")
}

fn retry_after(reply: &Response<Vec<u8>>) -> Option<Duration> {
    let seconds = |name| reply.headers().get(name)?.to_str().ok()?.parse().ok();
    let named = seconds("retry-after").or_else(|| seconds("x-ratelimit-reset"));
    named.map(Duration::from_secs)
}

/// The gateway and the services word their errors in different shapes.
fn complaint(error: &serde_json::Value, body: &[u8]) -> String {
    let message = ["/message", "/errors/0/message"]
        .into_iter()
        .find_map(|at| error.pointer(at)?.as_str());
    message.map_or_else(|| String::from_utf8_lossy(body).into_owned(), str::to_owned)
}

/// One segment of a path, or one value of a query, whatever it holds.
pub(super) fn encode(text: &str) -> String {
    let encoded = url::form_urlencoded::byte_serialize(text.as_bytes());
    encoded.collect::<String>().replace('+', "%20")
}
