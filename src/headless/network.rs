//! HTTP and WebSocket clients that reach 127.0.0.1 and nothing else: they take a port, never a host.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use mlua::{BString, FromLua, Lua, Table, Value};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Message, http};

use super::lend;

const USER_AGENT: &str = "RobloxStudio/Headless";
const HTTP_TIMEOUT: Duration = Duration::from_secs(30);

type Failure = Box<dyn Error>;

struct Request {
    id: u32,
    port: u16,
    path: String,
    method: String,
    headers: BTreeMap<String, String>,
    body: BString,
}

impl FromLua for Request {
    fn from_lua(value: Value, lua: &Lua) -> mlua::Result<Self> {
        let table = Table::from_lua(value, lua)?;
        Ok(Self {
            id: table.get("id")?,
            port: table.get("port")?,
            path: table.get("path")?,
            method: table.get("method")?,
            headers: table.get("headers")?,
            body: table.get("body")?,
        })
    }
}

/// `Event` in `engine/native.luau`.
#[derive(Default)]
struct Event {
    id: u32,
    kind: &'static str,
    body: Vec<u8>,
    status: u16,
    reason: String,
    headers: BTreeMap<String, String>,
}

impl Event {
    fn new(id: u32, kind: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            id,
            kind,
            body: body.into(),
            ..Self::default()
        }
    }

    fn into_table(self, lua: &Lua) -> mlua::Result<Table> {
        let table = lua.create_table()?;
        table.set("id", self.id)?;
        table.set("kind", self.kind)?;
        table.set("body", BString::from(self.body))?;
        table.set("status", self.status)?;
        table.set("reason", self.reason)?;
        table.set("headers", self.headers)?;
        Ok(table)
    }
}

pub fn add(lua: &Lua, table: &Table) -> mlua::Result<()> {
    let (events, inbox) = mpsc::channel::<Event>();
    lend::add(lua, table, "poll", move |lua, ()| {
        inbox
            .try_iter()
            .map(|event| event.into_table(lua))
            .collect::<mlua::Result<Vec<_>>>()
    })?;
    let replies = events.clone();
    lend::add(lua, table, "request", move |_, request: Request| {
        in_background(request.id, replies.clone(), move |_| fetch(&request));
        Ok(())
    })?;
    // Returns the function that sends a text, or closes the socket when given none.
    lend::add(lua, table, "connect", move |lua, request: Request| {
        let (outbox, outgoing) = unbounded_channel();
        in_background(request.id, events.clone(), move |events| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_io()
                .build()?;
            runtime.block_on(converse(request, outgoing, events))
        });
        lua.create_function(move |_, text: Option<String>| Ok(outbox.send(text).is_ok()))
    })
}

fn in_background(
    id: u32,
    events: Sender<Event>,
    work: impl FnOnce(&Sender<Event>) -> Result<Event, Failure> + Send + 'static,
) {
    std::thread::spawn(move || {
        let last = work(&events).unwrap_or_else(|why| Event::new(id, "error", why.to_string()));
        events.send(last).ok();
    });
}

/// HTTP/1.0, so that the reply is never chunked and ends with the connection.
fn fetch(request: &Request) -> Result<Event, Failure> {
    let Request {
        port,
        path,
        method,
        body,
        ..
    } = request;
    let mut head = format!(
        "{method} {path} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nUser-Agent: {USER_AGENT}\r\n\
         Content-Length: {}\r\n",
        body.len()
    );
    head.extend(
        request
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n")),
    );
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
    stream.set_read_timeout(Some(HTTP_TIMEOUT))?;
    stream.write_all(&[head.as_bytes(), b"\r\n", body].concat())?;
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;

    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = response.parse(&bytes)? else {
        return Err("the connection closed early".into());
    };
    let header = |header: &httparse::Header| {
        (
            header.name.to_lowercase(),
            String::from_utf8_lossy(header.value).into_owned(),
        )
    };
    Ok(Event {
        status: response.code.unwrap_or_default(),
        reason: response.reason.unwrap_or_default().to_owned(),
        headers: response.headers.iter().map(header).collect(),
        ..Event::new(
            request.id,
            "response",
            bytes.get(length..).unwrap_or_default(),
        )
    })
}

async fn converse(
    request: Request,
    mut outgoing: UnboundedReceiver<Option<String>>,
    events: &Sender<Event>,
) -> Result<Event, Failure> {
    let Request {
        id,
        port,
        path,
        headers,
        ..
    } = request;
    let mut handshake = format!("ws://127.0.0.1:{port}{path}").into_client_request()?;
    handshake
        .headers_mut()
        .insert("user-agent", USER_AGENT.parse()?);
    for (name, value) in headers {
        handshake
            .headers_mut()
            .insert(name.parse::<http::HeaderName>()?, value.parse()?);
    }
    let stream = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    let (mut socket, _) = tokio_tungstenite::client_async(handshake, stream).await?;
    events.send(Event::new(id, "opened", ""))?;
    loop {
        tokio::select! {
            text = outgoing.recv() => match text.flatten() {
                Some(text) => socket.send(Message::text(text)).await?,
                None => break,
            },
            message = socket.next() => match message.transpose()? {
                Some(Message::Close(_)) | None => break,
                Some(data @ (Message::Text(_) | Message::Binary(_))) => {
                    events.send(Event::new(id, "message", data.into_data()))?;
                }
                Some(_) => {}
            },
        }
    }
    socket.close(None).await.ok();
    Ok(Event::new(id, "closed", ""))
}
