//! The events that tell of a person's acts. Another process may make those, in a file or in the
//! journal, so they are looked for, once somebody wants events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::events::{Event, EventKind, Events};
use crate::home::Home;
use crate::journal::{APPROVAL_LIFETIME, Journal, JournalWriter};
use crate::kernel::gate::Modes;
use crate::model::{Mode, Outcome, Record};
use crate::problem::Result;
use crate::rpc::object;

const POLL: Duration = Duration::from_millis(100);

pub async fn keep_mode_news(home: Home, events: Arc<Events>) {
    events.until_wanted().await;
    let mut before = modes(&Modes::in_force(&home));
    loop {
        tokio::time::sleep(POLL).await;
        let now = modes(&Modes::in_force(&home));
        if now.data != before.data {
            events.emit(now.clone());
        }
        before = now;
    }
}

/// Tells of a new request now, and of its answer when there is one.
pub fn announce(events: Arc<Events>, journal: Arc<JournalWriter>, request: &Record) {
    let (id, tool, client) = (request.id, &request.intent.tool, &request.intent.client);
    let (tool, client) = (tool.clone(), client.clone());
    let resumes = request.intent.resumes;
    let event = move |state: Outcome| {
        let mut data = object(json!({ "id": id, "tool": tool, "client": client, "state": state }));
        data.extend(resumes.map(|call| ("resumes".to_owned(), call.into())));
        let of = resumes.map_or_else(String::new, |call| format!(" for record {call}"));
        let message = format!("Request {id}{of} ({tool}): {state}.");
        Event::new(EventKind::Approval, message).with(data.into())
    };
    events.emit(event(Outcome::Waiting));
    tokio::spawn(async move {
        let lifetime = APPROVAL_LIFETIME.unsigned_abs();
        let wanted = tokio::time::timeout(lifetime, events.until_wanted()).await;
        let (answer, time) = loop {
            match journal.run(move |journal| answer(journal, id)).await {
                Ok((Outcome::Waiting, _)) | Err(_) if wanted.is_ok() => {}
                answer => break answer.unwrap_or((Outcome::Expired, None)),
            }
            tokio::time::sleep(POLL).await;
        };
        let mut event = event(match answer {
            Outcome::Waiting => Outcome::Expired,
            answer => answer,
        });
        event.time = time.unwrap_or(event.time);
        events.emit(event);
    });
}

/// The step after `waiting`, with its time. By the time that it is looked for, the call may have
/// run, or been withdrawn.
fn answer(journal: &Journal, id: i64) -> Result<(Outcome, Option<Timestamp>)> {
    Ok(match journal.outcome(id)? {
        None => (Outcome::Expired, None),
        Some(Outcome::Waiting) => (Outcome::Waiting, None),
        Some(now) => {
            (journal.steps(id)?.get(1)).map_or((now, None), |step| (step.outcome, Some(step.time)))
        }
    })
}

fn modes(modes: &Modes) -> Event {
    let general = modes.general();
    let own = modes.studios().map(|(studio, it)| (studio, it.mode));
    let locked = modes.locks().iter().map(|it| (it.as_str(), Mode::Safe));
    let studios: BTreeMap<_, _> = own.chain(locked).collect();
    let name = |mode| match mode {
        Mode::Safe => "Safe",
        Mode::Edit => "Edit",
    };
    let mut message = format!("{} mode is on.", name(general.mode));
    for (studio, &mode) in studios.iter().filter(|(_, mode)| **mode != general.mode) {
        message += &format!(" {studio} is in {} mode.", name(mode));
    }
    Event::new(EventKind::Mode, message)
        .with(json!({ "mode": general.mode, "until": general.until, "studios": studios }))
}
