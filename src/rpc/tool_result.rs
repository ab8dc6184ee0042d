//! A `tools/call` result, opened just far enough to read it and to add to it.

use std::collections::BTreeMap;

use rmcp::model::ContentBlock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Raw, raw};

/// Every block and field that is not touched keeps its bytes.
#[derive(Debug, Clone, Default)]
pub struct ToolResult {
    pub content: Vec<Raw>,
    pub structured: Option<Value>,
    pub is_error: bool,
    rest: BTreeMap<String, Raw>,
}

#[derive(Deserialize)]
struct Flag {
    #[serde(rename = "isError")]
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct TextBlock {
    text: String,
}

impl ToolResult {
    pub fn text(text: impl Into<String>) -> Self {
        let mut result = Self::default();
        result.push_text(text);
        result
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::text(text)
        }
    }

    /// Data for clients that read `structuredContent`, and the same as text for the others.
    pub fn data(data: Value) -> Self {
        let mut result = Self::text(data.to_string());
        result.structured = Some(data);
        result
    }

    /// Opens an answer. A protocol error becomes an error result that holds its message.
    pub fn open(answer: &Answer) -> Self {
        let result = match answer {
            Ok(result) => result,
            Err(error) => return Self::error(error.message.clone()),
        };
        let Ok(mut rest) = serde_json::from_str::<BTreeMap<String, Raw>>(result.get()) else {
            return Self::error(format!(
                "The bridge's result is not a JSON object: {result}"
            ));
        };
        Self {
            is_error: Self::reports_error(answer),
            content: take(&mut rest, "content").unwrap_or_default(),
            structured: take(&mut rest, "structuredContent"),
            rest,
        }
    }

    /// Whether an answer reports a failure, without building its content.
    pub fn reports_error(answer: &Answer) -> bool {
        let Ok(json) = answer.as_ref().map(|raw| raw.get()) else {
            return true;
        };
        // A search is quicker than a parse, above all through an image. An escape could spell the key.
        let holds = |text| memchr::memmem::find(json.as_bytes(), text).is_some();
        if json.starts_with('{') && !holds(b"\"isError\"".as_slice()) && !holds(b"\\u") {
            return false;
        }
        !matches!(serde_json::from_str(json), Ok(Flag { is_error }) if is_error != Some(true))
    }

    pub fn push_text(&mut self, text: impl Into<String>) {
        self.content.extend(raw(&ContentBlock::text(text)));
    }

    pub fn push_image(&mut self, base64: String, media_type: &str) {
        (self.content).extend(raw(&ContentBlock::image(base64, media_type)));
    }

    /// Its text blocks, joined.
    pub fn joined_text(&self) -> String {
        let blocks = self.content.iter();
        let texts = blocks.filter_map(|block| serde_json::from_str::<TextBlock>(block.get()).ok());
        texts.map(|block| block.text).collect::<Vec<_>>().join("\n")
    }

    /// As [`Self::joined_text`], and leaves only its other blocks.
    pub fn take_text(&mut self) -> String {
        let text = self.joined_text();
        let is_text = |block: &Raw| serde_json::from_str::<TextBlock>(block.get()).is_ok();
        self.content.retain(|block| !is_text(block));
        text
    }

    /// What it holds as JSON, whether structured or written into its text.
    pub fn json(&self) -> Option<Value> {
        let written = || serde_json::from_str(&self.joined_text()).ok();
        self.structured.clone().or_else(written)
    }

    pub fn close(mut self) -> Answer {
        put(&mut self.rest, "content", &self.content);
        if let Some(structured) = &self.structured {
            put(&mut self.rest, "structuredContent", structured);
        }
        if self.is_error || self.rest.contains_key("isError") {
            put(&mut self.rest, "isError", &self.is_error);
        }
        raw(&self.rest)
    }
}

/// A field that does not parse stays where it is, and so goes back out unchanged.
fn take<T: for<'a> Deserialize<'a>>(fields: &mut BTreeMap<String, Raw>, key: &str) -> Option<T> {
    let value = serde_json::from_str(fields.get(key)?.get()).ok()?;
    fields.remove(key);
    Some(value)
}

fn put(fields: &mut BTreeMap<String, Raw>, key: &str, value: &impl Serialize) {
    fields.extend(raw(value).map(|value| (key.to_owned(), value)));
}
