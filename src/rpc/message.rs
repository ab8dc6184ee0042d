//! One JSON-RPC message.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::ErrorData;

/// Room for all of a usual message but its result.
const ENVELOPE: usize = 256;

pub type Params = serde_json::Map<String, Value>;
pub type Raw = Box<RawValue>;
pub type Answer = Result<Raw, ErrorData>;

/// Parameters are parsed and written afresh, so that a bridge cannot read them otherwise than
/// the gate did (a repeated key, say). Results are not looked into.
#[derive(Debug, Clone)]
pub enum Message {
    Request {
        id: Value,
        method: String,
        params: Params,
    },
    Notification {
        method: String,
        params: Params,
    },
    Response {
        id: Value,
        answer: Answer,
    },
}

#[derive(Deserialize)]
struct Incoming<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    result: Option<Raw>,
    error: Option<ErrorData>,
}

#[derive(Default, Serialize)]
struct Outgoing<'a> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<&'a Params>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a ErrorData>,
}

/// Any serialisable value as a result.
pub fn raw(value: &impl Serialize) -> Answer {
    serde_json::value::to_raw_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl Message {
    /// Parses one message. The error is the response that the sender is owed.
    pub fn parse(bytes: &[u8]) -> Result<Self, Box<Self>> {
        let refuse = |id, error| Box::new(Self::error(id, error));
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if bytes.trim_ascii_start().starts_with(b"[") {
            let error = ErrorData::invalid_request("Batches are not supported.", None);
            return Err(refuse(Value::Null, error));
        }
        let incoming: Incoming = serde_json::from_slice(bytes).map_err(|error| {
            let id = super::edge::edge_id(bytes).unwrap_or_default();
            refuse(id, ErrorData::parse_error(error.to_string(), None))
        })?;
        let Some(method) = incoming.method else {
            let id = incoming.id.unwrap_or_default();
            return match (incoming.result, incoming.error) {
                (_, Some(error)) => Ok(Self::error(id, error)),
                (Some(result), None) => Ok(Self::Response {
                    id,
                    answer: Ok(result),
                }),
                (None, None) => {
                    let error = ErrorData::invalid_request("No method, result or error.", None);
                    Err(refuse(id, error))
                }
            };
        };
        let params = incoming
            .params
            .map(|params| serde_json::from_str(params.get()));
        let params = params.transpose().map_err(|error| {
            let error = ErrorData::invalid_params(format!("Unreadable parameters: {error}"), None);
            refuse(incoming.id.clone().unwrap_or_default(), error)
        })?;
        let params = params.unwrap_or_default();
        Ok(match incoming.id {
            Some(id) => Self::Request { id, method, params },
            None => Self::Notification { method, params },
        })
    }

    pub fn request(id: impl Into<Value>, method: &str, params: Params) -> Self {
        Self::Request {
            id: id.into(),
            method: method.to_owned(),
            params,
        }
    }

    pub fn notification(method: &str, params: Params) -> Self {
        Self::Notification {
            method: method.to_owned(),
            params,
        }
    }

    pub fn error(id: Value, error: ErrorData) -> Self {
        Self::Response {
            id,
            answer: Err(error),
        }
    }

    /// The message on one line, without the line's end.
    pub fn encode(&self) -> String {
        // Only a map with keys that are not strings fails to serialise, and there is none here.
        serde_json::to_string(&self.outgoing()).unwrap_or_default()
    }

    /// Adds the message and a line's end to `lines`.
    pub fn write_line(&self, lines: &mut Vec<u8>) {
        let outgoing = self.outgoing();
        // A large result is copied once, with no growing.
        lines.reserve(ENVELOPE + outgoing.result.map_or(0, |result| result.get().len()));
        let _ = serde_json::to_writer(&mut *lines, &outgoing);
        lines.push(b'\n');
    }

    /// If its result has more than `bytes`, adds to `lines` only what comes before that, and gives
    /// the rest of the line. A large result is then not copied.
    pub fn write_start(&self, lines: &mut Vec<u8>, bytes: usize) -> Option<[&[u8]; 2]> {
        let Self::Response { id, answer } = self else {
            return None;
        };
        let result = answer.as_ref().ok().filter(|it| it.get().len() > bytes)?;
        lines.extend(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).bytes());
        Some([result.get().as_bytes(), b"}\n"])
    }

    /// The id of a line that placeguard wrote, if it is a response. The rest is not read.
    pub fn answered_id(line: &[u8]) -> Option<Value> {
        let rest = line.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        let id = values.next()?.ok()?;
        let after = rest.get(values.byte_offset()..)?;
        (!after.starts_with(br#","method""#)).then_some(id)
    }

    fn outgoing(&self) -> Outgoing<'_> {
        let mut outgoing = Outgoing {
            jsonrpc: "2.0",
            ..Outgoing::default()
        };
        match self {
            Self::Request { id, method, params } => {
                outgoing.id = Some(id);
                outgoing.method = Some(method);
                outgoing.params = Some(params);
            }
            Self::Notification { method, params } => {
                outgoing.method = Some(method);
                outgoing.params = Some(params).filter(|params| !params.is_empty());
            }
            Self::Response { id, answer } => {
                outgoing.id = Some(id);
                outgoing.result = answer.as_deref().ok();
                outgoing.error = answer.as_ref().err();
            }
        }
        outgoing
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_response_is_known_by_its_start_whatever_its_id() {
        let id_of = |message: Message| Message::answered_id(message.encode().as_bytes());
        for id in [json!(7), json!(-1.5), json!("a\",\"method\""), json!(null)] {
            let error = ErrorData::internal_error("no", None);
            for answer in [raw(&json!({ "method": 1 })), Err(error)] {
                let response = Message::Response {
                    id: id.clone(),
                    answer,
                };
                assert_eq!(id_of(response), Some(id.clone()));
            }
            assert_eq!(id_of(Message::request(id, "ping", Params::new())), None);
        }
        assert_eq!(id_of(Message::notification("a", Params::new())), None);
    }
}
