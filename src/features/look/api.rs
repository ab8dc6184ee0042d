//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::message::{BRIEF, LARGEST_REPLY, image_block, text_block};
use crate::config::Look;
use crate::kernel::gate::Lease;
use crate::outside::http::{Request, Response};
use crate::outside::{self, Key, Limits};
use crate::problem::{Context, Problem, Result};
use crate::studio::screen::Picture;

const ANTHROPIC: &str = "https://api.anthropic.com";
const VERSION: &str = "2023-06-01";
/// A model that thinks first spends these on that too.
const MOST_TOKENS: u32 = 2048;

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

pub fn address(settings: &Look) -> String {
    (settings.address.as_ref()).map_or(ANTHROPIC.to_owned(), ToString::to_string)
}

pub async fn ask(
    lease: &Lease,
    settings: &Look,
    key: &Key,
    question: &str,
    picture: &Picture,
) -> Result<String> {
    let body = json!({
        "model": settings.model,
        "max_tokens": MOST_TOKENS,
        "system": BRIEF,
        "messages": [{ "role": "user", "content": [image_block(picture), text_block(question)] }],
    });
    let request = Request::post(format!("{}/v1/messages", address(settings)))
        .header("x-api-key", key.header())
        .header("anthropic-version", VERSION)
        .header("content-type", "application/json")
        .body(body.to_string().into_bytes())
        .context("Cannot make the request")?;
    let limits = Limits {
        time: settings.timeout,
        reply_bytes: LARGEST_REPLY,
    };
    let response = outside::send(lease, request, limits)
        .await
        .map_err(|failure| {
            Problem::new(failure.cause).hint(match failure.may_be_sent {
                true => "The picture may have been sent, and paid for.",
                false => "Nothing was sent.",
            })
        })?;
    match response.status().is_success() {
        true => answer(response.body()),
        false => Err(refusal(&response)),
    }
}

fn answer(body: &[u8]) -> Result<String> {
    let message: Message = serde_json::from_slice(body).map_err(|_| {
        Problem::new("The reply is not in the format of Anthropic's API.")
            .hint("Ask the user to check `address` under [look] in config.toml.")
    })?;
    let texts = message.content.into_iter().filter_map(|block| match block {
        Block::Text { text } => Some(text),
        Block::Other => None,
    });
    let text: String = texts.collect();
    match message.stop_reason.as_deref().unwrap_or("none") {
        why if text.trim().is_empty() => Err(Problem::new(format!(
            "The model gave no answer (stop reason: {why})."
        ))),
        "max_tokens" | "refusal" => Ok(text + "… (cut short)"),
        _ => Ok(text),
    }
}

fn refusal(response: &Response<Vec<u8>>) -> Problem {
    let status = response.status().as_u16();
    let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let problem = Problem::new(
        match body.pointer("/error/message").and_then(Value::as_str) {
            Some(said) => format!("The API answered {status}: {said}"),
            None => format!("The API answered {status}."),
        },
    );
    let wait = response.headers().get("retry-after");
    let wait = wait.and_then(|wait| wait.to_str().ok()?.parse::<u16>().ok());
    match (status, wait) {
        (401 | 403, _) => problem.hint("Ask the user to check the key."),
        (404, _) => problem.hint("Ask the user to check `model` under [look] in config.toml."),
        (429 | 500.., Some(wait)) => problem.hint(format!("Try again in {wait} s.")),
        (429 | 500.., None) => problem.hint("Try again later."),
        _ => problem,
    }
}
