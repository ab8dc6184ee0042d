//! What a person does to the gate, from whichever surface. Each act is journalled with where it
//! was done. The caller vouches that a person asked for it.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::remarks::{missed, terms, under_way};
use super::{consequence, requests};
use crate::features::assets::held;
use crate::home::Home;
use crate::journal::{self, Answer, Journal, RightsLock};
use crate::kernel::gate::{LONGEST_TIMED_APPROVAL, Modes, Setting, TimedApproval};
use crate::model::{Class, Decision, Grant, Intent, Mode, Outcome, PERSON, Record, Settlement};
use crate::policy::Allowances;
use crate::problem::{Context, Problem, Result};

/// What a surface with buttons offers beside "once".
pub const USUAL_TIMED_APPROVAL: Duration = Duration::from_secs(10 * 60);

/// Where a person acted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Terminal,
    Panel,
    Dashboard,
    /// The popup of the browser extension.
    Extension,
    /// The window that a request opens on the desktop.
    Desktop,
    /// The prompt of the MCP client whose call waits.
    Client,
}

/// How much an approval allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What was asked, and no more.
    Once,
    /// Also every later use of that member by the same call.
    RestOfCall,
    /// Also the request's kind, for this long.
    For(Duration),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Safe {
        studio: Option<String>,
        lock: bool,
    },
    Edit {
        studio: Option<String>,
        duration: Option<Duration>,
        unlock: bool,
        /// The kinds of request that are approved in advance.
        allow: Allowances,
        away: bool,
    },
    /// Drops a Studio's own mode and its lock, so that it follows the general mode.
    General {
        studio: String,
    },
    Approve {
        id: i64,
        extent: Extent,
    },
    /// It also ends the standing approval of that id.
    Deny {
        id: i64,
    },
    /// Of a held insert. Its release is an undo.
    Discard {
        id: i64,
    },
}

/// What to tell the person. It is not yet escaped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Done {
    pub said: String,
    /// Set if rights were lowered, and the journal could not be told.
    pub warning: Option<String>,
}

/// It needs no controller, and it waits for the disk.
pub fn perform(home: &Home, via: Via, act: &Action) -> Result<Done> {
    let person = Person { home, via };
    match act {
        Action::Safe { studio, lock } => person.safe(studio.as_deref(), *lock),
        Action::Edit {
            studio,
            duration,
            unlock,
            allow,
            away,
        } => person.edit(studio.as_deref(), *duration, *unlock, *allow, *away),
        Action::General { studio } => person.general(studio),
        Action::Approve { id, extent } => person.approve(*id, *extent),
        Action::Deny { id } => person.deny(*id),
        Action::Discard { id } => person.discard(*id),
    }
}

/// [`perform`], on a connection of its own: Safe mode must not wait behind the controller's.
pub async fn perform_apart(home: &Home, via: Via, act: Action) -> Result<Done> {
    let home = home.clone();
    tokio::task::spawn_blocking(move || perform(&home, via, &act))
        .await
        .context("The action was interrupted")?
}

struct Person<'a> {
    home: &'a Home,
    via: Via,
}

impl Person<'_> {
    /// Lowering rights needs no journal, and waits for nobody.
    fn safe(&self, studio: Option<&str>, lock: bool) -> Result<Done> {
        let mut ended = self.lower(studio, lock)?;
        let turn = RightsLock::take(self.home);
        // Again, since whoever had the turn may have raised them.
        ended.extend(self.lower(studio, lock)?);
        let mut said = match (studio, lock) {
            (None, _) => "Safe mode is on: agents can read, and change nothing.".to_owned(),
            (Some(studio), false) => format!("Safe mode is on for {studio}."),
            (Some(studio), true) => format!("{studio} is locked to Safe mode."),
        };
        for id in ended {
            said += &format!(" Standing approval {id} has ended.");
        }
        let intent = self.intent("safe", json!({ "studio": studio, "lock": lock }), &said);
        let journalled = turn.and_then(|_turn| {
            let journal = Journal::open(self.home)?;
            let missed = missed(&journal);
            note(&journal, intent)?;
            said.extend(missed.map(|it| format!(" {it}")));
            said.extend(under_way(&journal, studio));
            match studio {
                None => journal.withdraw_approvals(),
                Some(_) => Ok(()),
            }
        });
        Ok(lowered(said, journalled))
    }

    /// Gives the standing approvals that it has ended.
    fn lower(&self, studio: Option<&str>, lock: bool) -> Result<Vec<i64>> {
        match (studio, lock) {
            (None, _) => Modes::make_safe(self.home)?,
            (Some(_), false) => Modes::set(self.home, studio, Setting::default())?,
            (Some(studio), true) => Modes::set_lock(self.home, studio, true)?,
        }
        TimedApproval::end_all(self.home, studio)
    }

    fn edit(
        &self,
        studio: Option<&str>,
        duration: Option<Duration>,
        unlock: bool,
        allow: Allowances,
        away: bool,
    ) -> Result<Done> {
        let _turn = RightsLock::take(self.home)?;
        let modes = Modes::in_force(self.home);
        let is_locked = |studio: &&str| !unlock && modes.locks().contains(&studio.to_lowercase());
        if let Some(studio) = studio.filter(is_locked) {
            return Err(Problem::new(format!("{studio} is locked to Safe mode."))
                .hint("Add --unlock to remove the lock."));
        }
        let until = duration.map(|duration| Timestamp::now().checked_add(duration));
        let until = until.transpose().context("That duration is too long")?;
        let place = studio.map_or(String::new(), |studio| format!(" for {studio}"));
        let span = match (duration, self.via) {
            (Some(time), _) => format!("for {}", humantime::format_duration(time)),
            (None, Via::Terminal) => "until `placeguard safe`".to_owned(),
            (None, _) => "until you switch it off".to_owned(),
        };
        let mut said = format!("Edit mode is on{place}, {span}.");
        let setting = Setting {
            mode: Mode::Edit,
            until,
            allow,
            away,
        };
        said.extend(terms(setting).map(|it| format!(" {it}")));

        // Rights are never raised off the record.
        let arguments = json!({ "studio": studio, "until": until, "unlock": unlock, "allow": allow, "away": away });
        let journal = Journal::open(self.home)?;
        let missed = missed(&journal);
        journal.log_before(self.intent("edit", arguments, &said), || {
            if let Some(studio) = studio.filter(|_| unlock) {
                Modes::set_lock(self.home, studio, false)?;
            }
            Modes::set(self.home, studio, setting)
        })?;
        // A broken file of locks keeps everything in Safe mode, which the person should hear now.
        Modes::load(self.home)?;
        said.extend(missed.map(|it| format!(" {it}")));
        Ok(done(said))
    }

    fn general(&self, studio: &str) -> Result<Done> {
        let _turn = RightsLock::take(self.home)?;
        let now = match Modes::in_force(self.home).general().mode {
            Mode::Safe => "Safe",
            Mode::Edit => "Edit",
        };
        let said = format!("{studio} follows the general mode, which is {now}.");
        let intent = self.intent("general", json!({ "studio": studio }), &said);
        Journal::open(self.home)?.log_before(intent, || {
            Modes::set_lock(self.home, studio, false)?;
            Modes::unset(self.home, studio)
        })?;
        Ok(done(said))
    }

    fn approve(&self, id: i64, extent: Extent) -> Result<Done> {
        let _turn = RightsLock::take(self.home)?;
        let journal = Journal::open(self.home)?;
        let request = journal.waiting(id)?;
        let (allowed, arguments, grant, timed) = match extent {
            Extent::Once => {
                let allowed = match request.intent.resumes {
                    Some(_) => "this one time",
                    None => "for that exact call, once",
                };
                (allowed.to_owned(), json!({ "id": id }), None, None)
            }
            Extent::RestOfCall => {
                let covers = rest_of_call(&request)?;
                let allowed = format!("and {}", requests::rest_of_call_words(&covers));
                let arguments = json!({ "id": id, "rest_of_call": covers });
                (allowed, arguments, Some(Grant::RestOfCall { covers }), None)
            }
            Extent::For(duration) => {
                let timed = timed_approval(&request, duration)?;
                let span = humantime::format_duration(duration);
                let allowed = format!("and for {span}: {}", timed.kind.words);
                let arguments = json!({ "id": id, "until": timed.until, "kind": timed.kind });
                (allowed, arguments, None, Some(timed))
            }
        };
        let next = consequence::of_approval(&Modes::in_force(self.home), &request)?;
        let approved = format!("Approved {id}, {allowed}.");
        let deed = self.intent("approve", arguments, &approved);
        // A standing approval is saved before the answer shows, since the call then runs under it.
        let saved = Cell::new(false);
        let answered = journal.answer_as(id, Answer::Approve(grant), &deed, || {
            saved.set(timed.is_some());
            timed.map_or(Ok(()), |timed| timed.save(self.home))
        });
        if answered.is_err() && saved.get() {
            TimedApproval::end(self.home, id)?;
        }
        answered.map(|_| done(format!("{approved} {next}")))
    }

    fn deny(&self, id: i64) -> Result<Done> {
        let stands = TimedApproval::all(self.home)
            .iter()
            .any(|live| live.id == id);
        if stands {
            TimedApproval::end(self.home, id)?;
            let said = format!("Standing approval {id} has ended.");
            let intent = self.intent("deny", json!({ "id": id }), &said);
            let journalled = Journal::open(self.home).and_then(|journal| {
                // The request that began it may not have run yet.
                match journal.answer_as(id, Answer::Deny, &intent, || Ok(())) {
                    Ok(_) => Ok(()),
                    Err(_) => note(&journal, intent),
                }
            });
            return Ok(lowered(said, journalled));
        }
        let journal = Journal::open(self.home)?;
        let asked = journal.existing(id)?.intent;
        let mut said = format!("Denied {id}: {} from {}.", asked.tool, asked.client);
        if let Some(call) = asked.resumes {
            let fate = consequence::of_denial(&asked, call, journal.is_running(call)?);
            said = format!("{said} {fate}");
        }
        let intent = self.intent("deny", json!({ "id": id }), &said);
        journal.answer_as(id, Answer::Deny, &intent, || Ok(()))?;
        Ok(done(said))
    }

    fn discard(&self, id: i64) -> Result<Done> {
        let journal = Journal::open(self.home)?;
        let id = held::find(&journal, id)?.id;
        let said = format!("Discarded {id}. It stays out of the place.");
        let intent = Intent {
            fingerprint: Some(journal::discarding(id)),
            ..self.intent("discard", json!({ "id": id }), &said)
        };
        note(&journal, intent).map(|()| done(said))
    }

    fn intent(&self, verb: &str, mut arguments: Value, said: &str) -> Intent {
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.insert("via".to_owned(), json!(self.via));
        }
        Intent {
            arguments,
            reason: Some(said.to_owned()),
            ..Intent::new(PERSON, verb, Class::Admin, Decision::Allow, "person")
        }
    }
}

/// The standing approval that a request would become.
pub fn timed_approval(request: &Record, duration: Duration) -> Result<TimedApproval> {
    let (id, intent) = (request.id, &request.intent);
    if duration.is_zero() || duration > LONGEST_TIMED_APPROVAL {
        let longest = humantime::format_duration(LONGEST_TIMED_APPROVAL);
        let cause = format!("`--for` must be more than 0s and at most {longest}.");
        return Err(Problem::new(cause).hint(format!("Try `placeguard approve {id} --for 10m`.")));
    }
    let kind = intent
        .kind
        .clone()
        .ok_or_else(|| not_offered("--for", id))?;
    let since = Timestamp::now();
    Ok(TimedApproval {
        id,
        since,
        until: since
            .checked_add(duration)
            .context("That duration is too long")?,
        kind,
        place: intent.place.clone(),
    })
}

/// The member that the rest of a request's call would be allowed.
pub fn rest_of_call(request: &Record) -> Result<String> {
    requests::member_for_call(&request.intent)
        .ok_or_else(|| not_offered("--rest-of-call", request.id))
}

fn not_offered(flag: &str, id: i64) -> Problem {
    Problem::new(format!("`{flag}` does not work for this request.")).hint(format!(
        "Run `placeguard approve {id}` to allow it this one time."
    ))
}

fn note(journal: &Journal, intent: Intent) -> Result<()> {
    let done = Settlement::bare(Outcome::Done);
    journal.log(&[(journal::now(), intent, done)]).map(drop)
}

fn done(said: String) -> Done {
    lowered(said, Ok(()))
}

fn lowered(said: String, journalled: Result<()>) -> Done {
    let warn = |problem: Problem| {
        format!(
            "this took effect, but could not be saved in the history. {}",
            problem.cause
        )
    };
    Done {
        said,
        warning: journalled.err().map(warn),
    }
}
