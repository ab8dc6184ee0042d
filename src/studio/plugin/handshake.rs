//! Admits a plugin that proves the secret, and sends it the code that does the rest.
//!
//! Installed plugins never change, so neither may version 1 of this exchange.

use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use tokio_tungstenite::tungstenite::http::{StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::frames::{Key, LONGEST_FRAME};
use super::host::HOST;
use crate::problem::{Context, Problem, Result};

pub type Socket = WebSocketStream<TcpStream>;

const GREETING: &str = "placeguard 1 ";
const LONGEST_GREETING: usize = 200;

/// Studio sends no `Origin`, and a web page cannot leave it out.
struct NoBrowsers;

impl Callback for NoBrowsers {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        if !request.headers().contains_key(header::ORIGIN) {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}

/// Gives the socket and its own key. Until the other end has proved itself, it learns only a nonce.
pub async fn admit(stream: TcpStream, secret: &Key) -> Result<(Socket, Key)> {
    const DOING: &str = "The handshake failed";
    stream.set_nodelay(true).context(DOING)?;
    let limits = WebSocketConfig::default()
        .max_frame_size(Some(LONGEST_FRAME))
        .max_message_size(Some(LONGEST_FRAME));
    let socket = tokio_tungstenite::accept_hdr_async_with_config(stream, NoBrowsers, Some(limits));
    let mut socket = socket.await.context(DOING)?;

    let greeting = receive(&mut socket).await?;
    if !greeting.starts_with(GREETING) || greeting.len() > LONGEST_GREETING {
        return Err(Problem::new(
            "Its first message did not come from placeguard's plugin.",
        ));
    }
    let nonce = hex::encode(rand::random::<[u8; 32]>());
    socket.send(Message::text(&nonce)).await.context(DOING)?;
    let key = Key::new(&secret.sign(&format!("{greeting} "), &nonce))?;
    if !key.verifies(&receive(&mut socket).await?, "plugin", "") {
        return Err(Problem::new(
            "It does not have the secret of the installed plugin.",
        ));
    }
    let code = format!("{}{}", key.sign("controller ", &HOST), *HOST);
    socket.send(Message::text(code)).await.context(DOING)?;
    Ok((socket, key))
}

/// The next text frame.
pub async fn receive<S>(socket: &mut S) -> Result<String>
where
    S: StreamExt<Item = tokio_tungstenite::tungstenite::Result<Message>> + Unpin,
{
    loop {
        let frame = socket.next().await.transpose();
        match frame.context("The connection broke")? {
            Some(Message::Text(text)) => return Ok(text.as_str().to_owned()),
            Some(Message::Ping(_) | Message::Pong(_)) => {}
            Some(Message::Close(_)) | None => return Err(Problem::new("The connection closed.")),
            Some(_) => return Err(Problem::new("A frame was not text.")),
        }
    }
}
