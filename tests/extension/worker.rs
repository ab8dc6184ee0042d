//! The command, and a stand-in for the extension's worker that shares no code with either.

use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::support::client::{Client, WATCHDOG};

pub const ARGUMENTS: &[&str] = &["extension", "--port", "0"];
pub const ORIGIN: &str = "chrome-extension://abcdefghijklmnopabcdefghijklmnop";

/// The running command, and what it printed.
pub struct Front {
    pub process: Client,
    pub folder: String,
    pub port: u16,
    pub code: String,
}

pub struct Worker(WebSocket<TcpStream>);

fn next_indented(process: &mut Client) -> String {
    let mut lines = std::iter::repeat_with(|| process.next_line());
    let line = lines.find(|line| line.starts_with("  ")).unwrap();
    line.trim().to_owned()
}

impl Front {
    pub fn start(command: Command) -> Self {
        Self::of(Client::spawn(command))
    }

    /// Where a browser is paired already, it prints a code only for Enter.
    pub fn start_paired(command: Command) -> Self {
        let mut process = Client::spawn(command);
        process.send_line("");
        Self::of(process)
    }

    fn of(mut process: Client) -> Self {
        let (folder, printed) = (next_indented(&mut process), next_indented(&mut process));
        let (port, code) = printed.split_once('-').unwrap();
        Self {
            process,
            folder,
            port: port.parse().unwrap(),
            code: code.to_owned(),
        }
    }

    /// `None` if the upgrade is refused.
    pub fn dial_with(&self, headers: &[(&'static str, &str)]) -> Option<Worker> {
        let address = format!("ws://127.0.0.1:{}/", self.port);
        let mut request = address.into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(WATCHDOG)).unwrap();
        let (socket, _) = tungstenite::client(request, stream).ok()?;
        Some(Worker(socket))
    }

    pub fn dial(&self) -> Worker {
        self.dial_with(&[("origin", ORIGIN)]).unwrap()
    }

    /// Gives the key and the token.
    pub fn pair(&self) -> Value {
        self.dial().say(json!({ "code": self.code })).unwrap()
    }

    pub fn connect(&self, pairing: &Value) -> Worker {
        let mut worker = self.dial();
        let admitted = worker.say(json!({ "token": pairing["token"] }));
        assert_eq!(admitted, Some(json!({})));
        worker
    }
}

impl Worker {
    /// The answer, or `None` if the socket has been closed.
    pub fn say(&mut self, message: Value) -> Option<Value> {
        self.0.send(Message::text(message.to_string())).ok()?;
        serde_json::from_str(self.0.read().ok()?.to_text().ok()?).ok()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.say(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let params = json!({ "name": name, "arguments": arguments, "site": "chat.example" });
        self.request("tools/call", params).unwrap()["result"].take()
    }
}
