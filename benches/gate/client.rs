//! One MCP client for every route. It has no thread of its own, and parses each reply whole.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const VERSION: &str = "2025-11-25";

/// A process that ends with its handle.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let child = command.spawn();
        assert!(child.is_ok(), "{command:?} does not start: {child:?}");
        Self(child.unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Client {
    reader: BufReader<Box<dyn Read + Send>>,
    writer: Box<dyn Write + Send>,
    /// The headers of each request, if the route is HTTP.
    http: Option<String>,
    next_id: u64,
    pub processes: Vec<Process>,
}

impl Client {
    /// Starts the commands as one pipeline, and speaks to its two ends.
    pub fn piped(commands: impl IntoIterator<Item = Command>) -> Self {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut processes = Vec::new();
        for mut command in commands {
            let (next, output) = std::io::pipe().unwrap();
            let input = std::mem::replace(&mut reader, next);
            command.stdin(input).stdout(output).stderr(Stdio::null());
            processes.push(Process::start(&mut command));
        }
        Self::greet(Box::new(reader), Box::new(writer), None, processes)
    }

    pub fn http(port: u16, path: &str) -> Self {
        let stream = until(|| TcpStream::connect(("127.0.0.1", port)).ok());
        stream.set_nodelay(true).unwrap();
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {VERSION}\r\n"
        );
        let reader = Box::new(stream.try_clone().unwrap());
        Self::greet(reader, Box::new(stream), Some(head), Vec::new())
    }

    fn greet(
        reader: Box<dyn Read + Send>,
        writer: Box<dyn Write + Send>,
        http: Option<String>,
        processes: Vec<Process>,
    ) -> Self {
        let mut client = Self {
            reader: BufReader::with_capacity(1 << 16, reader),
            writer,
            http,
            next_id: 0,
            processes,
        };
        let name = json!({ "name": "bench", "version": "1" });
        let hello = json!({ "protocolVersion": VERSION, "capabilities": {}, "clientInfo": name });
        client.request("initialize", &hello);
        client.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#.to_owned());
        if client.http.is_some() {
            client.body();
        }
        client
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.try_call(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        result
    }

    /// Sends one call `count` times, and then waits for every reply. Only over a pipe.
    pub fn call_at_once(&mut self, count: usize, tool: &str, arguments: &Value) {
        let params = json!({ "name": tool, "arguments": arguments });
        for _ in 0..count {
            self.ask("tools/call", &params);
        }
        let messages = std::iter::repeat_with(|| self.line().parse::<Value>().unwrap());
        for reply in messages.filter(|it| it["method"].is_null()).take(count) {
            assert!(
                reply["error"].is_null() && reply["result"]["isError"] != true,
                "{reply}"
            );
        }
    }

    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        self.request("tools/call", &params)
    }

    fn ask(&mut self, method: &str, params: &Value) {
        self.next_id += 1;
        let id = self.next_id;
        self.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.ask(method, params);
        let id = self.next_id;
        loop {
            let text = match self.http {
                Some(_) => self.body(),
                None => self.line(),
            };
            // A stream of events holds the same lines as a pipe, each after `data:`.
            let lines = text.lines().map(|line| line.trim_start_matches("data:"));
            let mut messages = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
            if let Some(mut reply) = messages.find(|message| message["id"] == id) {
                assert!(reply["error"].is_null(), "{reply}");
                return reply["result"].take();
            }
            assert!(self.http.is_none(), "no reply is in {text:?}");
        }
    }

    fn send(&mut self, message: String) {
        let bytes = match &self.http {
            Some(head) => format!("{head}content-length: {}\r\n\r\n{message}", message.len()),
            None => message + "\n",
        };
        self.writer.write_all(bytes.as_bytes()).unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.reader.read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "the route has closed");
        line
    }

    fn body(&mut self) -> String {
        let (mut length, mut chunked) = (0, false);
        self.line();
        while let Some((name, value)) = self.line().split_once(':') {
            match name.to_ascii_lowercase().as_str() {
                "content-length" => length = value.trim().parse().unwrap(),
                "transfer-encoding" => chunked = true,
                "mcp-session-id" => {
                    let head = self.http.as_mut().unwrap();
                    if !head.contains("mcp-session-id") {
                        head.push_str(&format!("mcp-session-id:{value}"));
                    }
                }
                _ => {}
            }
        }
        let mut body = Vec::new();
        loop {
            if chunked {
                length = u64::from_str_radix(self.line().trim(), 16).unwrap();
            }
            let mut piece = (&mut self.reader).take(length);
            piece.read_to_end(&mut body).unwrap();
            if !chunked || (self.line().trim().is_empty() && length == 0) {
                return String::from_utf8(body).unwrap();
            }
        }
    }
}

/// Polls until there is a value, for a minute at most.
pub fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed().as_secs() < 60, "gave up waiting");
        std::thread::sleep(Duration::from_millis(20));
    }
}
