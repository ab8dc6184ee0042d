//! Who gets a socket: an extension, that a person has paired.
//!
//! | | The extension says | The answer |
//! |---|---|---|
//! | To pair | `{code}` | `{key, token}` |
//! | To connect | `{challenge}` | `{proof}`, the HMAC of "PORT CHALLENGE" under the key |
//! | and then | `{token}` | `{}`, and JSON-RPC follows |
//!
//! Any answer may be `{refused}`, which ends the connection.

use futures_util::SinkExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::{StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::Extension;
use super::pairings::{Browser, Pairings};
use crate::front::http::headers::single;
use crate::problem::{Problem, Result};
use crate::studio::plugin::{Socket, receive};

/// Room for the extension's longest block, however it is encoded.
const LONGEST_MESSAGE: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Said {
    Code(String),
    Challenge(String),
    Token(String),
}

/// A web page, and a script that runs in one, send that page's origin and cannot change it.
struct OnlyExtensions<'a> {
    port: u16,
    origin: &'a mut String,
}

impl Callback for OnlyExtensions<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let (headers, host) = (request.headers(), format!("127.0.0.1:{}", self.port));
        if let Some(origin) = single(headers, header::ORIGIN)
            && origin.starts_with("chrome-extension://")
            && single(headers, header::HOST) == Some(host.as_str())
        {
            origin.clone_into(self.origin);
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}

pub(super) async fn admit(front: &Extension, stream: TcpStream) -> Option<(Socket, Browser)> {
    stream.set_nodelay(true).ok()?;
    let limits = WebSocketConfig::default()
        .max_frame_size(Some(LONGEST_MESSAGE))
        .max_message_size(Some(LONGEST_MESSAGE));
    let mut origin = String::new();
    let check = OnlyExtensions {
        port: front.port,
        origin: &mut origin,
    };
    let socket = tokio_tungstenite::accept_hdr_async_with_config(stream, check, Some(limits));
    let mut socket = socket.await.ok()?;
    loop {
        let said = receive(&mut socket).await.ok()?;
        let answered = answer(front, &origin, &said);
        let reply = match &answered {
            Ok((reply, _)) => reply.to_string(),
            Err(problem) => json!({ "refused": problem.to_string() }).to_string(),
        };
        socket.send(Message::text(reply)).await.ok()?;
        if let (_, Some(browser)) = answered.ok()? {
            return Some((socket, browser));
        }
    }
}

/// The reply, and the browser if it is now admitted.
fn answer(front: &Extension, origin: &str, said: &str) -> Result<(Value, Option<Browser>)> {
    let refuse = |cause: &str| {
        Problem::new(cause).hint(
            "For a new code, press Enter in the terminal where `placeguard extension` is running.",
        )
    };
    let said = serde_json::from_str(said)
        .map_err(|_| refuse("placeguard did not understand the extension's first message."))?;
    let mut pairings = Pairings::load(&front.home)?;
    match said {
        Said::Code(code) if front.code.redeem(&code) => {
            let token = pairings.add(&front.home, origin)?;
            Ok((json!({ "key": pairings.key, "token": token }), None))
        }
        Said::Code(_) => Err(refuse("That code is wrong, used or too old.")),
        Said::Challenge(challenge) => {
            let proof = pairings.prove(&format!("{} {challenge}", front.port))?;
            Ok((json!({ "proof": proof }), None))
        }
        Said::Token(token) => match Browser::holding(&token, origin) {
            browser if pairings.knows(&browser) => Ok((json!({}), Some(browser))),
            _ => Err(refuse("This browser is not paired.")),
        },
    }
}
