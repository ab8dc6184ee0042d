//! A plain MCP client on a child's stdio. It shares no code with placeguard.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Far longer than anything takes. It only turns a hang into a failure.
pub const WATCHDOG: Duration = Duration::from_secs(90);

pub struct Client {
    pub child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// What has arrived and not been taken, in order.
    inbox: Vec<Value>,
    next_id: u64,
    /// The result of `initialize`.
    pub greeting: Value,
    /// The lines about a change of mode that [`Self::wait`] has taken out of results.
    pub mode_news: Vec<String>,
}

impl Client {
    /// Starts a server and initialises it, as a client with no capabilities.
    pub fn start(command: Command, name: &str) -> Self {
        let mut client = Self::spawn(command);
        client.initialize(name, json!({}));
        client
    }

    /// Starts a server and says nothing to it.
    pub fn spawn(mut command: Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            let mut lines = stdout.lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let (mut pipe, kept) = (child.stderr.take().unwrap(), Arc::clone(&stderr));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                kept.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self {
            stdin: child.stdin.take(),
            child,
            lines,
            stderr,
            inbox: Vec::new(),
            next_id: 1,
            greeting: Value::Null,
            mode_news: Vec::new(),
        }
    }

    pub fn initialize(&mut self, name: &str, capabilities: Value) {
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": { "name": name, "version": "1" },
        });
        self.greeting = self.request("initialize", hello);
        self.notify("notifications/initialized", json!({}));
    }

    /// A request's result. A protocol error fails the test.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.wait(id)
    }

    /// A tool's result, whether or not it has `isError`.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.send_call(tool, arguments);
        self.wait(id)
    }

    pub fn send_call(&mut self, tool: &str, arguments: Value) -> u64 {
        let params = json!({ "name": tool, "arguments": arguments });
        self.send("tools/call", params)
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        let id = self.next_id;
        self.next_id += 1;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.send_line(&request.to_string());
        id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        self.send_line(&message.to_string());
    }

    pub fn cancel(&mut self, id: u64) {
        self.notify("notifications/cancelled", json!({ "requestId": id }));
    }

    /// Answers a request that the server made.
    pub fn reply(&mut self, request: &Value, result: Value) {
        let message = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
        self.send_line(&message.to_string());
    }

    pub fn send_line(&mut self, line: &str) {
        let stdin = self.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The result under an id. A protocol error fails the test.
    pub fn wait(&mut self, id: u64) -> Value {
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{response}");
        let mut result = response["result"].take();
        self.mode_news.extend(take_mode_news(&mut result));
        result
    }

    /// The whole response under an id.
    pub fn response(&mut self, id: u64) -> Value {
        self.take(|message| message["id"] == id && message["method"].is_null())
    }

    /// The next notification or request with this method.
    pub fn receive(&mut self, method: &str) -> Value {
        self.take(|message| message["method"] == method)
    }

    /// The first message that is wanted. The others are kept.
    pub fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.inbox.iter().position(&wanted) {
            return self.inbox.remove(index);
        }
        loop {
            let message = parse(&self.next_line());
            if wanted(&message) {
                return message;
            }
            self.inbox.push(message);
        }
    }

    /// The next line of stdout, as it was written.
    pub fn next_line(&mut self) -> String {
        let line = self.lines.recv_timeout(WATCHDOG);
        assert!(
            line.is_ok(),
            "no message came ({line:?})\nunread: {:?}\nstderr: {}",
            self.inbox,
            self.stderr()
        );
        line.unwrap()
    }

    /// Takes the notifications that have arrived so far.
    pub fn notifications(&mut self) -> Vec<Value> {
        let arrived = self.lines.try_iter().map(|line| parse(&line));
        self.inbox.extend(arrived);
        let inbox = &mut self.inbox;
        inbox
            .extract_if(.., |message| message["id"].is_null())
            .collect()
    }

    /// What has arrived and not been taken.
    pub fn unread(&self) -> &[Value] {
        &self.inbox
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap()).into_owned()
    }

    /// Closes stdin, as a client that is done does, and waits for the server to exit.
    pub fn close(&mut self) -> std::process::ExitStatus {
        self.stdin = None;
        until("the server exits", || self.child.try_wait().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The line is no part of what the tool said, and comes with whichever call is next.
fn take_mode_news(result: &mut Value) -> Option<String> {
    let blocks = result.get_mut("content")?.as_array_mut()?;
    let line = blocks.last()?["text"].as_str()?.to_owned();
    blocks.pop_if(|_| line.starts_with("placeguard: the mode has changed. "))?;
    if let Some(Value::Object(data)) = result.get_mut("structuredContent") {
        data.shift_remove("placeguard_mode");
    }
    Some(line)
}

/// Every test thus checks that stdout carries nothing but protocol.
fn parse(line: &str) -> Value {
    let message: Value = serde_json::from_str(line).unwrap_or_default();
    assert!(message["jsonrpc"] == "2.0", "not JSON-RPC: {line}");
    message
}

/// A tool result's text blocks, joined.
pub fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap().iter();
    let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

/// Polls until there is a value. A look may start a process, so a long wait looks less often.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        let waited = start.elapsed();
        assert!(waited < WATCHDOG, "gave up waiting until {what}");
        let [least, most] = [15, 250].map(Duration::from_millis);
        std::thread::sleep((waited / 10).clamp(least, most));
    }
}
