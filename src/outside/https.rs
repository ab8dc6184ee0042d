//! One request on a connection of its own. It is never repeated, and never redirected.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustls::crypto::CryptoProvider;

use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, Transport};
use ureq::{Agent, Proxy};
use url::Url;

use super::address::{is_loopback, permitted};
use crate::kernel::gate::Lease;
use crate::problem::{Context, Problem, Result};

const CONNECT_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// From the look-up of the name to the reply's last byte.
    pub time: Duration,
    pub reply_bytes: u64,
}

/// No whole reply came. A reply with any status is no failure.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: String,
    /// False only where no connection was made, so that the service cannot have acted.
    pub may_be_sent: bool,
}

/// Sends a request as a GET. The reply's bytes are as they came, and may hold the key. Dropping the
/// future closes the connection.
pub async fn get(
    mut request: Request<Vec<u8>>,
    limits: Limits,
) -> Result<Response<Vec<u8>>, Failure> {
    *request.method_mut() = Method::GET;
    send_trusting(RootCerts::WebPki, request, limits, None).await
}

/// As [`get`], with any method. The lease is tested before connecting, and again once connected.
pub async fn send(
    lease: &Lease,
    request: Request<Vec<u8>>,
    limits: Limits,
) -> Result<Response<Vec<u8>>, Failure> {
    send_trusting(RootCerts::WebPki, request, limits, Some(lease.clone())).await
}

async fn send_trusting(
    roots: RootCerts,
    request: Request<Vec<u8>>,
    limits: Limits,
    lease: Option<Lease>,
) -> Result<Response<Vec<u8>>, Failure> {
    let unsent = |problem: Problem| Failure {
        cause: problem.cause,
        may_be_sent: false,
    };
    let url = permitted(&request.uri().to_string()).context("Nothing was sent");
    let url = url.map_err(unsent)?;
    let connected = Connected {
        reached: Arc::default(),
        lease,
    };
    connected.test().map_err(unsent)?;
    let agent = HangUp(agent(&url, roots, limits, connected.clone()));
    let (worker, (tell, told)) = (agent.0.clone(), tokio::sync::oneshot::channel());
    // Not `spawn_blocking`: the runtime could not exit until a slow look-up of the name had ended.
    let thread = std::thread::Builder::new()
        .spawn(move || drop(tell.send(exchange(&worker, request, limits))));
    thread.context("Nothing was sent").map_err(unsent)?;

    let why = match told.await {
        Ok(Ok(response)) => return Ok(response),
        Ok(Err(ureq::Error::Timeout(_))) => "it took too long".to_owned(),
        Ok(Err(ureq::Error::BodyExceedsLimit(most))) => format!("it sent more than {most} bytes"),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the request was interrupted".to_owned(),
    };
    let (origin, may_be_sent) = (url.origin().ascii_serialization(), connected.get());
    let cause = match may_be_sent {
        true => format!("No complete reply came from {origin}: {why}."),
        false => format!("Cannot reach {origin}: {why}."),
    };
    Err(Failure { cause, may_be_sent })
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds wherever we do"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn agent(url: &Url, roots: RootCerts, limits: Limits, connected: Connected) -> Agent {
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
    // A proxy would read a plain request, key and all. For TLS it only tunnels.
    let proxy = Proxy::try_from_env().filter(|_| !is_loopback(url));
    let config = Agent::config_builder()
        .tls_config(tls.root_certs(roots).build())
        .proxy(proxy)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("placeguard/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_global(Some(limits.time));
    let connector = DefaultConnector::new().chain(connected);
    Agent::with_parts(config.build(), connector, DefaultResolver::default())
}

fn exchange(
    agent: &Agent,
    request: Request<Vec<u8>>,
    limits: Limits,
) -> Result<Response<Vec<u8>>, ureq::Error> {
    let takes_a_body = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
    let response = match takes_a_body || !request.body().is_empty() {
        true => agent.run(request),
        false => agent.run(request.map(drop)),
    };
    let (head, body) = response?.into_parts();
    let body = body.into_with_config().limit(limits.reply_bytes);
    Ok(Response::from_parts(head, body.read_to_vec()?))
}

struct HangUp(Agent);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

/// The last step of connecting, after TLS. ureq's errors do not say whether it was reached.
#[derive(Debug, Clone)]
struct Connected {
    reached: Arc<AtomicBool>,
    lease: Option<Lease>,
}

impl Connected {
    fn get(&self) -> bool {
        self.reached.load(Ordering::SeqCst)
    }

    fn test(&self) -> Result<()> {
        Ok(self.lease.as_ref().map_or(Ok(()), Lease::test)?)
    }
}

impl<T: Transport> Connector<T> for Connected {
    type Out = T;

    fn connect(&self, _: &ConnectionDetails, line: Option<T>) -> Result<Option<T>, ureq::Error> {
        self.test()
            .map_err(|problem| std::io::Error::other(problem.cause))?;
        self.reached.fetch_or(line.is_some(), Ordering::SeqCst);
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;
    use std::thread::JoinHandle;

    use rustls::pki_types::PrivatePkcs8KeyDer;
    use rustls::{ServerConfig, ServerConnection, StreamOwned, SupportedProtocolVersion, version};
    use ureq::tls::Certificate;

    use super::*;

    const LIMITS: Limits = Limits {
        time: Duration::from_secs(60),
        reply_bytes: 16,
    };

    /// A server for one request, the roots that trust it, and what it has read by the end.
    fn serve(
        name: &str,
        version: &'static SupportedProtocolVersion,
    ) -> (Request<Vec<u8>>, RootCerts, JoinHandle<Vec<u8>>) {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let roots = [Certificate::from_der(made.cert.der()).to_owned()].into();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.into()], key.into())
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = Request::post(format!("https://{}", listener.local_addr().unwrap()));
        let server = std::thread::spawn(move || {
            let connection = ServerConnection::new(Arc::new(config)).unwrap();
            let mut stream = StreamOwned::new(connection, listener.accept().unwrap().0);
            let (mut read, mut byte) = (Vec::new(), [0]);
            while !read.ends_with(b"sent") && stream.read_exact(&mut byte).is_ok() {
                read.extend(byte);
            }
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nbody");
            read
        });
        (request.body(b"sent".into()).unwrap(), roots, server)
    }

    #[tokio::test]
    async fn a_request_reaches_a_trusted_server_in_either_version_of_tls() {
        for version in [&version::TLS12, &version::TLS13] {
            let (request, roots, server) = serve("127.0.0.1", version);
            let response = send_trusting(roots, request, LIMITS, None).await.unwrap();
            assert_eq!(response.body(), b"body");
            assert!(server.join().unwrap().starts_with(b"POST / HTTP/1.1"));
        }
    }

    #[tokio::test]
    async fn nothing_is_sent_to_an_unknown_issuer_or_to_another_name() {
        let (request, _, unknown) = serve("127.0.0.1", &version::TLS13);
        let first = get(request, LIMITS).await;
        let (request, roots, misnamed) = serve("a.invalid", &version::TLS13);
        let second = send_trusting(roots, request, LIMITS, None).await;
        for (result, server) in [(first, unknown), (second, misnamed)] {
            let failure = result.unwrap_err();
            assert!(failure.cause.contains("certificate"), "{failure}");
            assert!(!failure.may_be_sent, "{failure}");
            assert_eq!(server.join().unwrap(), b"");
        }
    }
}
