//! Messages one to a line, with a bound on a line's length.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;

use super::edge::{EDGE, edge_id};
use super::{ErrorData, Message};

/// How much is read at once, and how much is gathered for one write.
const BUFFER: usize = 64 * 1024;

pub enum Line {
    Text(Vec<u8>),
    /// Dropped unread. Its id is null when it could not be found.
    TooLong {
        id: Value,
        limit: usize,
    },
}

impl Line {
    /// The line's bytes, or the response that its sender is owed.
    pub fn bytes(self) -> Result<Vec<u8>, Box<Message>> {
        match self {
            Self::Text(bytes) => Ok(bytes),
            Self::TooLong { id, limit } => Err(Box::new(Message::error(id, too_long(limit)))),
        }
    }

    pub fn parse(self) -> Result<Message, Box<Message>> {
        Message::parse(&self.bytes()?)
    }
}

pub fn too_long(limit: usize) -> ErrorData {
    let cause = format!("The message is over placeguard's limit of {limit} bytes.");
    ErrorData::invalid_request(cause, None)
}

pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    too_long: bool,
    ended: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(BUFFER, reader),
            limit,
            line: Vec::new(),
            too_long: false,
            ended: false,
        }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Whether the stream has ended. A line that came with that news had no end of its own.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// The next line that is not blank, or `None` once the stream has ended or broken.
    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let buffer = self.reader.fill_buf().await.ok()?;
            self.ended = buffer.is_empty();
            let newline = memchr::memchr(b'\n', buffer);
            let (taken, _) = buffer.split_at(newline.unwrap_or(buffer.len()));
            self.line.extend_from_slice(taken);
            let used = taken.len() + usize::from(newline.is_some());
            self.reader.consume(used);

            self.too_long |= self.line.len() > self.limit;
            if self.too_long && self.line.len() > 2 * EDGE {
                self.line.drain(EDGE..self.line.len() - EDGE);
            }
            if newline.is_none() && !self.ended {
                continue;
            }
            let mut line = std::mem::take(&mut self.line);
            if std::mem::take(&mut self.too_long) {
                let id = edge_id(&line).unwrap_or_default();
                let limit = self.limit;
                return Some(Line::TooLong { id, limit });
            }
            // PowerShell and .NET put a byte-order mark before what they pipe.
            if line.starts_with("\u{feff}".as_bytes()) {
                line.drain(..3);
            }
            if !line.trim_ascii().is_empty() {
                return Some(Line::Text(line));
            }
            if self.ended {
                return None;
            }
        }
    }
}

/// Writes each message as a line, until the channel closes or the stream breaks.
pub async fn write_lines(
    mut messages: UnboundedReceiver<Message>,
    mut writer: impl AsyncWrite + Unpin,
) {
    let mut lines = Vec::new();
    while let Some(message) = messages.recv().await {
        let is_last = messages.is_empty();
        if write_line(&message, is_last, &mut lines, &mut writer)
            .await
            .is_err()
        {
            return;
        }
    }
}

/// Small messages gather in `lines` until the last of those that wait.
async fn write_line(
    message: &Message,
    is_last: bool,
    lines: &mut Vec<u8>,
    writer: &mut (impl AsyncWrite + Unpin),
) -> std::io::Result<()> {
    let rest = message.write_start(lines, BUFFER);
    if rest.is_none() {
        message.write_line(lines);
        if !is_last && lines.len() < BUFFER {
            return Ok(());
        }
    }
    writer.write_all(&std::mem::take(lines)).await?;
    for piece in rest.into_iter().flatten() {
        writer.write_all(piece).await?;
    }
    writer.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_large_result_is_written_as_a_small_one_is_and_in_its_turn() {
        let (sink, messages) = tokio::sync::mpsc::unbounded_channel();
        let (mut expected, mut written) = (String::new(), Vec::new());
        for (id, bytes) in [("a", 1), ("\"b\"", 3 * BUFFER), ("c", BUFFER - 9), ("d", 1)] {
            let (id, answer) = (id.into(), crate::rpc::raw(&"x".repeat(bytes)));
            let message = Message::Response { id, answer };
            expected += &(message.encode() + "\n");
            sink.send(message).unwrap();
        }
        drop(sink);
        write_lines(messages, &mut written).await;
        assert!(written == expected.as_bytes());
    }

    #[tokio::test]
    async fn an_over_long_line_is_dropped_and_its_id_found_at_either_end() {
        let filler = "x".repeat(200_000);
        let input = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":7,\"params\":{{\"id\":1,\"a\":\"{filler}\"}}}}\n\
             {{\"params\":{{\"id\":1,\"a\":\"{filler}\"}},\"jsonrpc\":\"2.0\",\"id\":\"b\"}}\r\n\
             \n\u{feff}{{}}"
        );
        let mut lines = Lines::new(input.as_bytes(), 1000);
        assert!(matches!(lines.next().await, Some(Line::TooLong { id, .. }) if id == 7));
        assert!(matches!(lines.next().await, Some(Line::TooLong { id, .. }) if id == "b"));
        assert!(matches!(lines.next().await, Some(Line::Text(text)) if text == b"{}"));
        assert!(lines.next().await.is_none());
    }
}
