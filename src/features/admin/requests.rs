//! A request that waits for a person, as every surface shows it.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::consequence;
use crate::journal::{APPROVAL_LIFETIME, Journal};
use crate::model::{Class, Grant, Intent, Place, Preview, Record};
use crate::problem::Result;
use crate::studio::adapter::EDIT;
use crate::text;

/// More of one argument or grant than this is left to `placeguard approvals ID`.
const LONGEST_ARGUMENT: usize = 2000;

/// More of a preview than this is left to `placeguard approvals ID`.
const PREVIEW_LINES: usize = 30;
const LONGEST_PREVIEW_LINE: usize = 200;

/// What each line of an agent's or a place's text begins with.
const BAR: &str = "| ";

/// The room in the panel, in a client's prompt and in our window.
const LONGEST_CARD: usize = 6000;

/// One line of `approvals --json`. Its texts are neither masked nor escaped.
#[derive(Debug, Clone, Serialize)]
pub struct Request {
    pub id: i64,
    pub time: Timestamp,
    /// With no answer by then, it is denied.
    pub expires: Timestamp,
    pub client: String,
    pub tool: String,
    pub class: Class,
    pub rule: String,
    pub reason: Option<String>,
    pub grants: Vec<Grant>,
    pub place: Option<Place>,
    pub arguments: Value,
    /// What an approval for a time would cover. `None` if that is not offered.
    pub kind: Option<String>,
    /// The member that an approval for the rest of the call would cover. `None` if that is not offered.
    pub rest_of_call: Option<String>,
    /// The record of the call that is paused for this answer.
    pub resumes: Option<i64>,
    pub preview: Option<Preview>,
}

/// What a surface calls its two answers that allow more than was asked.
pub struct Labels<'a> {
    pub rest_of_call: &'a str,
    pub for_a_time: &'a str,
}

/// A request as plain text: masked, escaped, and with all that an agent wrote behind a bar, so that
/// it cannot pass for a line of ours.
pub struct Shown {
    pub heading: String,
    pub lines: Vec<Line>,
    /// Whether the call itself is all there. A preview may be cut short even so.
    pub whole: bool,
}

/// A line of a request, by whose words it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    Ours(String),
    /// Ours, around a part of the call: a reason or a grant.
    Quoting(String),
    /// An agent's or a place's. As plain text it stands behind a bar.
    Theirs(String),
}

impl Line {
    fn theirs(text: &str) -> Self {
        Self::Theirs(text.replace('\t', "    "))
    }

    fn shown(self) -> Self {
        match self {
            Self::Ours(text) => Self::Ours(text::shown(&text)),
            Self::Quoting(text) => Self::Quoting(text::shown(&text)),
            Self::Theirs(text) => Self::Theirs(text::shown(&text)),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ours(text) | Self::Quoting(text) => f.write_str(text),
            Self::Theirs(text) => write!(f, "{BAR}{text}"),
        }
    }
}

/// Oldest first.
pub fn list(journal: &Journal) -> Result<Vec<Request>> {
    let rows = journal.all_waiting()?.into_iter();
    let records = rows.filter_map(|id| journal.record(id).transpose());
    records.map(|record| record.map(Request::from)).collect()
}

pub(super) fn member_for_call(intent: &Intent) -> Option<String> {
    let kind = intent.kind.as_ref().filter(|kind| kind.for_call)?;
    kind.member.clone()
}

/// What an approval for the rest of a call covers, as a clause.
pub fn rest_of_call_words(member: &str) -> String {
    format!("this call can use {member} until it ends, as often as it likes, with any data")
}

impl From<Record> for Request {
    fn from(record: Record) -> Self {
        let (time, intent) = (record.time, record.intent);
        Self {
            id: record.id,
            rest_of_call: member_for_call(&intent),
            resumes: intent.resumes,
            time,
            expires: time.checked_add(APPROVAL_LIFETIME).unwrap_or(time),
            client: intent.client,
            tool: intent.tool,
            class: intent.class,
            rule: intent.rule,
            reason: intent.reason,
            grants: intent.grants,
            place: intent.place,
            arguments: intent.arguments,
            kind: intent.kind.map(|kind| kind.words),
            preview: intent.preview,
        }
    }
}

impl Request {
    /// Short enough for a list.
    pub fn brief(&self) -> Shown {
        self.show(LONGEST_ARGUMENT, PREVIEW_LINES, LONGEST_PREVIEW_LINE)
    }

    pub fn in_full(&self) -> Shown {
        self.show(usize::MAX, usize::MAX, usize::MAX)
    }

    /// Its lines for a small window, the heading first, if a person can approve on the strength of
    /// them. They leave room for the [`Self::expiry`].
    pub fn whole_card(&self, buttons: &Labels) -> Option<Vec<Line>> {
        // The call itself comes before its preview.
        [PREVIEW_LINES, 0].into_iter().find_map(|preview_lines| {
            let shown = self.show(LONGEST_CARD, preview_lines, LONGEST_PREVIEW_LINE);
            let (whole, lines) = (shown.whole, self.card_lines(shown, buttons));
            (whole && self.card_text(&lines).chars().count() < LONGEST_CARD).then_some(lines)
        })
    }

    /// One text for a small window, and whether it is whole.
    pub fn card(&self, title: &str, buttons: &Labels) -> (String, bool) {
        if let Some(lines) = self.whole_card(buttons) {
            return (format!("{title}: {}", self.card_text(&lines)), true);
        }
        let brief = self.card_text(&self.card_lines(self.brief(), buttons));
        let text = format!(
            "{title}: {}\nThis is too long to show in full. Read it with `placeguard \
             approvals {}`, and approve it there.",
            text::shorten(&brief, LONGEST_CARD),
            self.id
        );
        (text, false)
    }

    fn card_lines(&self, shown: Shown, buttons: &Labels) -> Vec<Line> {
        let offers = self.offers(buttons, '"').into_iter().map(Line::Ours);
        [
            vec![Line::Ours(shown.heading)],
            shown.lines,
            offers.collect(),
        ]
        .concat()
    }

    fn card_text(&self, lines: &[Line]) -> String {
        String::from_iter(lines.iter().map(|line| format!("{line}\n"))) + &self.expiry()
    }

    fn show(&self, longest: usize, preview_lines: usize, longest_line: usize) -> Shown {
        let mut whole = true;
        let mut cut = |all: &str| {
            let all = text::mask(all);
            let shown = text::shorten(&all, longest).into_owned();
            whole &= shown == all;
            shown
        };
        let mut lines = Vec::from_iter(self.reason.clone().map(Line::Quoting));
        lines.extend(self.pause().map(Line::Ours));
        for grant in self.further_grants() {
            let grant = cut(&grant.to_string());
            lines.push(Line::Quoting(format!("Approving allows: {grant}")));
        }
        let mut arguments = self.further_arguments();
        text::mask_json(&mut arguments);
        for (name, value) in arguments.as_object().into_iter().flatten() {
            // A name is the agent's text as well.
            let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let name = cut(name);
            lines.push(Line::Ours(match plain {
                true => format!("{name}:"),
                false => format!("{name:?}:"),
            }));
            let value = match value {
                Value::String(text) => cut(text),
                other => cut(&other.to_string()),
            };
            lines.extend(value.lines().map(Line::theirs));
        }
        let more = format!("placeguard approvals {}", self.id);
        if !whole {
            lines.push(Line::Ours(format!(
                "This is too long to show in full. Read all of it first: {more}"
            )));
        }
        if let Some(preview) = &self.preview {
            lines.extend(describe(preview, preview_lines, longest_line, &more));
        }
        let place = self.place.as_ref();
        let place = place.map_or(String::new(), |place| format!(" in {}", place.name));
        Shown {
            heading: text::shown(&format!("{} calls {}{place}", self.client, self.tool)),
            lines: lines.into_iter().map(Line::shown).collect(),
            whole,
        }
    }

    /// Its grants, unless there is just one and the reason says it word for word.
    pub fn further_grants(&self) -> &[Grant] {
        match (self.grants.as_slice(), &self.reason) {
            ([only], Some(reason)) if reason.contains(&only.to_string()) => &[],
            (all, _) => all,
        }
    }

    /// Its arguments, but for those that say no more than the name of its place does: that it is
    /// for the only open Studio, and not for a playtest.
    pub fn further_arguments(&self) -> Value {
        let mut arguments = self.arguments.clone();
        if let (Some(all), Some(place)) = (arguments.as_object_mut(), &self.place) {
            all.retain(|name, value| match (name.as_str(), value.as_str()) {
                ("studio_id" | "instance_id", Some(id)) => {
                    place.studio.as_deref() != Some(id) || !place.beside.is_empty()
                }
                ("datamodel_type", Some("Edit")) => place.data_model != EDIT,
                _ => true,
            });
        }
        arguments
    }

    /// How things stand, if its call is paused.
    pub fn pause(&self) -> Option<String> {
        Some(consequence::of_waiting(self.place.as_ref(), self.resumes?))
    }

    /// What else a person may agree to, a line each. Each label stands between two of `quote`.
    pub fn offers(&self, labels: &Labels, quote: char) -> Vec<String> {
        let rest = self.rest_of_call.as_deref().map(|member| {
            let words = rest_of_call_words(member);
            format!("With {quote}{}{quote}, {words}.", labels.rest_of_call)
        });
        let timed = (self.kind.as_ref())
            .map(|kind| format!("{quote}{}{quote} also allows: {kind}.", labels.for_a_time));
        Vec::from_iter(rest.iter().chain(&timed).map(|line| text::shown(line)))
    }

    pub fn expiry(&self) -> String {
        format!(
            "If you do not answer by {}, it is denied.",
            text::when(self.expires)
        )
    }
}

fn describe(preview: &Preview, most: usize, longest: usize, more: &str) -> Vec<Line> {
    let mut lines = vec![Line::Ours(format!("Preview: {}", preview.note))];
    if preview.changes.len() > 1 {
        lines.push(Line::theirs(&preview.summary));
    }
    let counts = String::from_iter(preview.counts.iter().map(|line| format!("{line}\n")));
    let changes = counts + text::changes(&preview.changes, false).as_str();
    let shown = changes.lines().take(most);
    lines.extend(shown.map(|line| Line::theirs(&text::shorten(line, longest))));
    if changes.lines().count() > most {
        lines.push(Line::Ours(format!(
            "To see the rest of the preview: {more}"
        )));
    } else if preview.omitted > 0 {
        let omitted = text::count(preview.omitted as u64, "more change");
        lines.push(Line::Ours(format!("And {omitted}.")));
    }
    lines
}
