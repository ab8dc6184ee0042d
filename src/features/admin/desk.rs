//! Putting requests to a person in a window on their desktop, one at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::actions::{Via, perform_apart};
use super::choices::{self, DENY, LABELS, ONCE};
use super::requests::{Line, Request};
use crate::desktop::{self, Answer, Dialog, Paragraph};
use crate::home::Home;
use crate::journal::{self, JournalWriter};
use crate::model::Outcome;
use crate::os::notify_desktop;
use crate::text;

/// An answer from elsewhere shows only in the journal.
const POLL: Duration = Duration::from_millis(250);

pub(super) struct Desk {
    home: Home,
    journal: Arc<JournalWriter>,
}

impl Desk {
    /// Gives the queue of its requests' ids.
    pub fn open(home: Home, journal: Arc<JournalWriter>) -> UnboundedSender<i64> {
        let (sender, queue) = unbounded_channel();
        tokio::spawn(Self { home, journal }.run(queue));
        sender
    }

    async fn run(self, mut queue: UnboundedReceiver<i64>) {
        while let Some(id) = queue.recv().await {
            let Ok(record) = self.journal.run(move |journal| journal.waiting(id)).await else {
                continue;
            };
            let dialog = dialog(&record.into());
            let answer = tokio::select! {
                answer = desktop::ask(&dialog) => answer,
                () = self.answered_elsewhere(id) => continue,
            };
            match answer {
                Ok(Answer::Chose(label)) => self.act(id, &label).await,
                // Whoever has no time for this one has none for those behind it.
                Ok(Answer::No) => while queue.try_recv().is_ok() {},
                Ok(Answer::TimedOut) => {}
                Err(problem) => {
                    tracing::info!("No window for request {id}: {problem}");
                    notify_desktop(&format!(
                        "An agent needs your approval (request {id}). Run: placeguard approvals"
                    ));
                }
            }
        }
    }

    async fn act(&self, id: i64, label: &str) {
        if let Some(action) = choices::action(id, label)
            && let Err(problem) = perform_apart(&self.home, Via::Desktop, action).await
        {
            tracing::info!("The window's answer was not taken. {}", problem.cause);
        }
    }

    async fn answered_elsewhere(&self, id: i64) {
        while self.journal.run(move |journal| journal.outcome(id)).await
            == Ok(Some(Outcome::Waiting))
        {
            tokio::time::sleep(POLL).await;
        }
    }
}

/// Its default leaves the request waiting, since it may open while the person types elsewhere.
fn dialog(request: &Request) -> Dialog {
    let id = request.id;
    let mut dialog = Dialog {
        heading: format!("An agent asks for your approval (request {id})"),
        body: Vec::new(),
        no: "Not now".to_owned(),
        refusal: Some(DENY.to_owned()),
        choices: Vec::new(),
        more_choices: Vec::new(),
        time: Duration::try_from(request.expires.duration_since(journal::now()))
            .unwrap_or_default(),
    };
    let Some(lines) = request.whole_card(&LABELS) else {
        dialog.body = vec![
            Paragraph::Ours(text::shorten(&request.brief().heading, 200).into_owned()),
            Paragraph::Ours(
                "It is too long to show here. To read it and approve it, run `placeguard dashboard` \
                 and open Approvals."
                    .to_owned(),
            ),
        ];
        return dialog;
    };
    for line in lines {
        match (line, dialog.body.last_mut()) {
            (Line::Ours(text), _) => dialog.body.push(Paragraph::Ours(text)),
            (Line::Quoting(more) | Line::Theirs(more), Some(Paragraph::Quoted(quoted))) => {
                *quoted += &format!("\n{more}");
            }
            (Line::Quoting(first) | Line::Theirs(first), _) => {
                dialog.body.push(Paragraph::Quoted(first));
            }
        }
    }
    dialog.choices.push(ONCE.to_owned());
    dialog
        .more_choices
        .extend(choices::wider(request).map(str::to_owned));
    dialog
}
