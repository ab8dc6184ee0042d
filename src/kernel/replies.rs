//! What a bridge's reply says of its call.

use serde_json::Value;

use crate::policy::Recording;
use crate::rpc::ToolResult;
use crate::studio::Link;
use crate::studio::adapter::JobState;
use crate::studio::runtime::Added;
use crate::text;

const LONGEST_ERROR: usize = 500;

pub fn gave_up(link: &Link, reply: &ToolResult) -> bool {
    link.adapter().is_ok_and(|adapter| adapter.gave_up(reply))
}

pub fn error_of(reply: &ToolResult) -> Option<String> {
    reply.is_error.then(|| shortened(&reply.joined_text()))
}

pub(super) fn shortened(error: &str) -> String {
    text::shorten(error, LONGEST_ERROR).into_owned()
}

/// The id of the job that goes on after this reply, if one may.
pub(super) fn job_of(link: &Link, recording: &Recording, reply: &ToolResult) -> Option<String> {
    let Recording::Insertion { job: Some(key), .. } = recording else {
        return None;
    };
    let adapter = link.adapter().ok()?;
    let id = strings_under(&reply.json()?, std::slice::from_ref(key), false).pop();
    let id = id.or_else(|| adapter.abandoned_request(reply))?;
    let has_failed = matches!(adapter.job_state(reply), JobState::Failed(_));
    (!has_failed).then_some(id)
}

/// What the bridge says it inserted.
pub fn added(recording: &Recording, reply: &ToolResult) -> Added {
    let Recording::Insertion { paths, tags, .. } = recording else {
        return Added::default();
    };
    let reply = reply.json().unwrap_or_default();
    Added {
        paths: strings_under(&reply, paths, false),
        tags: strings_under(&reply, tags, false),
    }
}

/// The strings, alone or in lists, that any of `keys` holds at any depth.
fn strings_under(value: &Value, keys: &[String], wanted: bool) -> Vec<String> {
    match value {
        Value::String(text) if wanted => vec![text.clone()],
        Value::Array(items) => items
            .iter()
            .flat_map(|item| strings_under(item, keys, wanted))
            .collect(),
        Value::Object(members) => {
            let inner =
                |(key, value): (&String, &Value)| strings_under(value, keys, keys.contains(key));
            members.iter().flat_map(inner).collect()
        }
        _ => Vec::new(),
    }
}
