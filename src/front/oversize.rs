//! A tool's result that no client could take in.

use crate::rpc::{Answer, ToolResult};
use crate::text;

/// In bytes. MCP's SDKs drop a longer line, or end the connection.
const MOST_TEXT: usize = 16 << 20;
/// In characters. It is still more than a model is shown.
const KEPT: usize = 1_000_000;

/// Cuts its text and drops its data, if they are too large. Images and other blocks stay whole.
pub(super) fn cut(answer: Answer) -> Answer {
    if !answer.as_ref().is_ok_and(|it| it.get().len() > MOST_TEXT) {
        return answer;
    }
    let mut result = ToolResult::open(&answer);
    let said = result.take_text();
    let data = result.structured.take().map(|it| it.to_string());
    let bytes = said.len() + data.as_ref().map_or(0, String::len);
    if bytes <= MOST_TEXT {
        return answer;
    }
    // A tool that has data usually says the same as text.
    let said = data.filter(|_| said.is_empty()).unwrap_or(said);
    result.push_text(text::shorten(&said, KEPT));
    result.push_text(format!(
        "placeguard: The call has ended, but its result of {bytes} bytes is too large for any \
         client, so it was cut. Ask for less at a time."
    ));
    result.close()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rpc::raw;

    #[test]
    fn text_and_data_are_cut_and_an_image_of_any_size_is_not() {
        let large = "x".repeat(MOST_TEXT + 1);
        let image = |data| json!({ "type": "image", "mimeType": "image/png", "data": data });
        let whole = raw(&json!({ "content": [image(large.as_str())] })).unwrap();
        assert!(cut(Ok(whole.clone())).unwrap().get() == whole.get());

        let texts = json!({ "content": [image("AAAA"), { "type": "text", "text": large }] });
        let data = json!({ "content": [image("AAAA")], "structuredContent": { "a": large } });
        for result in [texts, data] {
            let left = cut(raw(&result)).unwrap();
            assert!(left.get().len() < KEPT + 1000);
            assert!(["AAAA", "xxxx", "was cut"].map(|it| left.get().contains(it)) == [true; 3]);
        }
    }
}
