//! Keeps a client from replacing a script's text, unawares, after someone else has changed it.
//!
//! Such a write is refused, and the refusal shows the change. That counts as a read, so the next
//! write goes through.

use super::excerpt::{Shown, shown};
use crate::kernel::{CallContext, Finding, WriteTarget, Written};
use crate::model::{Place, ScriptPath, SeenText, Target};
use crate::problem::Problem;
use crate::rpc::{Answer, ToolResult};
use crate::studio::adapter::EDIT;
use crate::text;

/// The rule under which the refusal is recorded.
pub const RULE: &str = "unseen";

const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 200;

/// The Studio that a read has gone to, as far as that is known without asking.
pub fn studio_of_read(call: &CallContext) -> Option<String> {
    call.named_studio().or_else(|| call.link().only_listed())
}

/// The Studio of a write that is about to be compared with what its client has read.
pub async fn studio_of_write(call: &CallContext, target: &WriteTarget) -> Option<String> {
    let studio = id_of(target.place.as_ref());
    let has_others = call.caller.scripts.lock().has_others(studio);
    if has_others && let Ok(open) = call.link().windows().await {
        let is_open = |id: &str| open.iter().any(|window| window.id == id);
        call.caller.scripts.lock().outlive(is_open);
    }
    studio.map(str::to_owned)
}

fn id_of(place: Option<&Place>) -> Option<&str> {
    place?.studio.as_deref()
}

pub(super) fn note_read(call: &CallContext, answer: &Answer) {
    let (Some(rule), arguments) = (
        &call.checked.classification().shows_script,
        call.arguments(),
    ) else {
        return;
    };
    let text = |name: &str| arguments.get(name)?.as_str().filter(|it| !it.is_empty());
    let path = text(&rule.path).and_then(|it| ScriptPath::parse(it, call.checked.call().bridge));
    let reply = ToolResult::open(answer);
    if text("dm").is_none_or(|data_model| data_model == EDIT)
        && !reply.is_error
        && let Some((path, shown)) = path.zip(shown(rule, arguments, &reply))
    {
        let (studio, mut scripts) = (studio_of_read(call), call.caller.scripts.lock());
        match shown {
            Shown::Whole(text) => scripts.put(studio.as_deref(), path, SeenText::whole(&text)),
            Shown::Lines(excerpt) => scripts.read(studio.as_deref(), path, excerpt),
        }
    }
}

/// `place` is that of the write, where its call does not say.
pub fn note_write<R>(call: &CallContext, place: Option<&Place>, written: &Written<R>) {
    // A check that rejects a write has taken it back.
    if (written.findings.iter()).all(|it| matches!(it, Finding::Note(_))) {
        let studio = (id_of(place).map(str::to_owned)).or_else(|| studio_of_read(call));
        let changes = &written.settlement.changes;
        call.caller.scripts.lock().wrote(studio.as_deref(), changes);
    }
}

/// Why the client may not replace `now`, the text of `script`, if it may not.
pub fn objection(
    call: &CallContext,
    studio: Option<&str>,
    script: &Target,
    now: &str,
) -> Option<Problem> {
    let (path, mut scripts) = (ScriptPath::of(script), call.caller.scripts.lock());
    let seen = scripts.take(studio, &path)?;
    scripts.put(studio, path, SeenText::whole(now));
    drop(scripts);
    (!seen.fits(now)).then(|| refusal(script, Some(seen.beside(now))))
}

/// `texts` are what the client has seen, and what is there now.
pub fn refusal(script: &Target, texts: Option<(String, String)>) -> Problem {
    let name = text::shown(&script.to_string());
    let cause = format!(
        "{name} has changed since you read it, and this call would replace all of its text."
    );
    let diff = texts.map_or_else(String::new, |(seen, now)| text::diff(&seen, &now, false));
    let mut lines = Vec::from_iter(
        diff.lines()
            .take(MOST_LINES)
            .map(|it| text::shorten(it, LONGEST_LINE)),
    );
    let is_cut = diff.lines().nth(MOST_LINES).is_some()
        || diff.lines().zip(&lines).any(|(line, shown)| line != shown);
    let advice = match (lines.is_empty(), is_cut) {
        (true, _) => "Read the script again, and keep the changes in your text.",
        (false, true) => {
            "That is not all of it. Read the script again, and keep the changes in your text."
        }
        (false, false) => "Keep these changes in your text.",
    };
    if !lines.is_empty() {
        lines.insert(
            0,
            "These changes were made since you read it (+ was added, - was removed):".into(),
        );
    }
    lines.push(format!("{advice} If you send the same call again, it overwrites them.").into());
    Problem::new(cause).hint(lines.join("\n"))
}
