//! What a bridge's reply says of its call.

use serde_json::Value;

use crate::kernel::Ending;
use crate::policy::Recording;
use crate::rpc::ToolResult;
use crate::studio::runtime::Added;
use crate::studio::{Link, Vm};
use crate::text;

const LONGEST_ERROR: usize = 500;

pub(super) fn gave_up(link: &Link, reply: &ToolResult) -> bool {
    link.adapter().is_ok_and(|adapter| adapter.gave_up(reply))
}

/// Follows a reply to the end of the job that it began, if it began one.
pub(super) async fn finish(vm: &Vm, recording: &Recording, reply: ToolResult) -> Option<Ending> {
    let report = match job_of(recording, &reply) {
        Some(job) => vm.link().await_job(&vm.window, &job).await.ok()?,
        None => reply.clone(),
    };
    (!gave_up(vm.link(), &report)).then(|| Ending::Replied {
        added: added(recording, [&reply, &report]),
        error: error_of(&report),
    })
}

pub(super) fn error_of(reply: &ToolResult) -> Option<String> {
    reply
        .is_error
        .then(|| text::shorten(&reply.joined_text(), LONGEST_ERROR).into_owned())
}

pub(super) fn job_of(recording: &Recording, reply: &ToolResult) -> Option<String> {
    let Recording::Insertion { job: Some(key), .. } = recording else {
        return None;
    };
    strings_under(&reply.json()?, std::slice::from_ref(key), false).pop()
}

/// What the bridge says it inserted.
pub(super) fn added<const N: usize>(recording: &Recording, replies: [&ToolResult; N]) -> Added {
    let Recording::Insertion { paths, tags, .. } = recording else {
        return Added::default();
    };
    let replies = Value::Array(replies.iter().filter_map(|reply| reply.json()).collect());
    Added {
        paths: strings_under(&replies, paths, false),
        tags: strings_under(&replies, tags, false),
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
