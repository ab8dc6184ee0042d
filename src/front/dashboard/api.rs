//! What a browser that has logged in can ask, and do. Whoever holds a session is the person.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::places::{self, Places};
use super::runs::{self, Runs};
use super::{review, reviewed, search, skills, view};
use crate::features::admin::actions::{self, Action, Extent, Via};
use crate::features::admin::{classify, requests};
use crate::features::protect::{self, Authority, Change};
use crate::features::review::scene::Sketch;
use crate::features::skills::Store;
use crate::features::undo;
use crate::front::daemon::Running;
use crate::front::protect::check_spelling;
use crate::front::socket::{Channel, Purpose};
use crate::front::{client, health, scene};
use crate::home::Home;
use crate::journal::{Filter, Journal, Summary, no_such_record};
use crate::kernel::gate::{Modes, TimedApproval};
use crate::outside::Keys;
use crate::problem::{Context, Problem, Result};

/// Among how many of the newest records each client's latest call is looked for.
const RECENT: usize = 1_000;

pub(super) struct Api {
    home: Home,
    runs: Runs,
    places: Places,
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

/// An [`Act`], as the page words it.
#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "lowercase", deny_unknown_fields)]
enum Press {
    Safe {
        studio: Option<String>,
        #[serde(default)]
        lock: bool,
    },
    Edit {
        studio: Option<String>,
        minutes: Option<u32>,
        #[serde(default)]
        unlock: bool,
    },
    General {
        studio: String,
    },
    Approve {
        id: i64,
        minutes: Option<u32>,
    },
    #[serde(rename = "approve_rest_of_call")]
    ApproveRestOfCall {
        id: i64,
    },
    Deny {
        id: i64,
    },
    Discard {
        id: i64,
    },
}

impl From<Press> for Action {
    fn from(press: Press) -> Self {
        let span = |minutes: u32| Duration::from_secs(u64::from(minutes) * 60);
        match press {
            Press::Safe { studio, lock } => Self::Safe { studio, lock },
            Press::Edit {
                studio,
                minutes,
                unlock,
            } => Self::Edit {
                allow: Default::default(),
                away: false,
                studio,
                duration: minutes.map(span),
                unlock,
            },
            Press::General { studio } => Self::General { studio },
            Press::Approve { id, minutes } => Self::Approve {
                id,
                extent: minutes.map(span).map_or(Extent::Once, Extent::For),
            },
            Press::ApproveRestOfCall { id } => Self::Approve {
                id,
                extent: Extent::RestOfCall,
            },
            Press::Deny { id } => Self::Deny { id },
            Press::Discard { id } => Self::Discard { id },
        }
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).context("Unreadable request")
}

impl Api {
    pub fn new(home: &Home) -> Arc<Self> {
        Arc::new(Self {
            home: home.clone(),
            runs: Runs::default(),
            places: Places::default(),
        })
    }

    pub async fn answer(self: &Arc<Self>, name: &str, body: &[u8]) -> Result<Value> {
        match name {
            "state" => self.blocking(|api| Ok(api.state())).await,
            "problems" => {
                self.blocking(|api| Ok(json!(health::problems(&api.home))))
                    .await
            }
            "records" => {
                let query = parse(body)?;
                self.reading(|journal| Ok(json!(search::page(journal, query)?)))
                    .await
            }
            "names" => {
                self.blocking(|api| api.read(|it| api.places.filters(it)))
                    .await
            }
            "studios" => Ok(json!(runs::choices(&self.home).await?)),
            "changes" => {
                let Id { id } = parse(body)?;
                self.reading(move |journal| view::record_changes(journal, id))
                    .await
            }
            "record" => {
                let Id { id } = parse(body)?;
                self.reading(move |journal| record(journal, id)).await
            }
            "tasks" => {
                let query = parse(body)?;
                self.blocking(|api| api.read(|it| review::tasks(&api.home, it, &api.places, query)))
                    .await
            }
            "diff" => {
                let wanted = parse(body)?;
                self.reading(|journal| review::diff(journal, wanted)).await
            }
            "scene" => self.scene(parse(body)?).await,
            "summary" => {
                let wanted = parse(body)?;
                self.reading(|it| review::summary(it, wanted)).await
            }
            "mark" => {
                let mark = parse(body)?;
                self.blocking(|api| api.read(|it| Ok(json!(reviewed::mark(&api.home, it, mark)?))))
                    .await
            }
            "approvals" => self.reading(approvals).await,
            "connections" => self.connections().await,
            "activity" => {
                let purpose = Purpose::Activity(parse(body)?);
                let activity = client::ask_running(&self.home, &purpose).await?;
                Ok(activity.unwrap_or_default())
            }
            "skills" => {
                self.blocking(|api| Ok(json!(Store::of(&api.home).list()?)))
                    .await
            }
            "skill" => {
                let wanted = parse(body)?;
                self.blocking(|api| skills::details(&api.home, wanted))
                    .await
            }
            "skill_act" => {
                let press = parse(body)?;
                self.blocking(|api| skills::act(&api.home, press)).await
            }
            "skill_run" => Ok(json!(self.runs.start(&self.home, parse(body)?).await?)),
            "skill_runs" => Ok(json!(self.runs.latest())),
            "act" => {
                let act = Action::from(parse::<Press>(body)?);
                self.blocking(move |api| {
                    Ok(json!(actions::perform(&api.home, Via::Dashboard, &act)?))
                })
                .await
            }
            "accept" => {
                let answer = parse(body)?;
                self.blocking(|api| Ok(json!(classify::accept(&api.home, answer)?)))
                    .await
            }
            "protected" => {
                self.blocking(|api| Ok(json!(protect::list(&api.home)?)))
                    .await
            }
            "protect" => self.protect(parse(body)?).await,
            "undo" => {
                let request = undo::Request {
                    attended: true,
                    keys: Keys::here(),
                    ..parse(body)?
                };
                let mut channel = Channel::to_controller(&self.home).await?;
                Ok(view::report(&channel.ask(&Purpose::Undo(request)).await?))
            }
            _ => Err(Problem::new("There is no such route.")),
        }
    }

    /// The page asks for this each second, and looks further only if it has changed.
    fn state(&self) -> Value {
        let modes = Modes::in_force(&self.home);
        let journal = self.read(|journal| {
            Ok(json!({
                "last_entry": journal.last_entry()?,
                "waiting": journal.all_waiting()?,
                "held": journal.holds()?.len(),
            }))
        });
        let timed = TimedApproval::all(&self.home).into_iter();
        let timed = timed
            .map(|live| json!({ "id": live.id, "until": live.until, "words": live.kind.words }));
        json!({
            "general": modes.general(),
            "studios": Vec::from_iter(modes.studios()),
            "locks": modes.locks(),
            "standing": Vec::from_iter(timed),
            "journal": journal.ok(),
            "unfinished_runs": self.runs.unfinished(),
        })
    }

    /// This starts no controller and no bridge.
    async fn connections(self: &Arc<Self>) -> Result<Value> {
        let controller = client::ask_running::<Running>(&self.home, &Purpose::Status).await?;
        let recent = self.reading(latest_calls).await.unwrap_or_default();
        let selectors = places::selectors(&Modes::in_force(&self.home));
        if !selectors.is_empty() {
            // Without the journal, the open places still have their names.
            let catch_up = |api: &Self| api.read(|journal| api.places.catch_up(journal));
            let _ = self.blocking(catch_up).await;
        }
        let bridges = controller.as_ref().map(|it| it.bridges.as_slice());
        let places = self.places.names(&selectors, bridges.unwrap_or_default());
        // The page shows a broken file of rules elsewhere.
        let new = self.blocking(|api| classify::waiting(&api.home)).await;
        let new = Vec::from_iter(new.unwrap_or_default().iter().map(view::novelty));
        let home = self.home.root().to_string_lossy();
        Ok(
            json!({ "controller": controller, "recent": recent, "places": places, "new": new, "home": home }),
        )
    }

    async fn scene(self: &Arc<Self>, wanted: review::Wanted) -> Result<Value> {
        let sketch = self.reading(move |journal| {
            let diff = wanted.diff(journal)?;
            diff.map(|diff| Sketch::of(journal, &diff)).transpose()
        });
        Ok(match sketch.await? {
            Some(sketch) => json!(scene::complete(&self.home, sketch).await),
            None => Value::Null,
        })
    }

    async fn protect(self: &Arc<Self>, change: Change) -> Result<Value> {
        let (done, change) = self
            .blocking(|api| {
                let done = protect::perform(&api.home, Via::Dashboard, Authority::Person, &change)?;
                Ok((done, change))
            })
            .await?;
        let done = done.ok_or_else(|| Problem::new("Only the user can do that."))?;
        Ok(json!(check_spelling(&self.home, &change, done).await))
    }

    /// Opened each time: Safe mode must be had without it, and `audit reset` moves it away.
    fn read<T>(&self, work: impl FnOnce(&Journal) -> Result<T>) -> Result<T> {
        work(&Journal::open(&self.home)?)
    }

    async fn reading<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Journal) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|api| api.read(work)).await
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let api = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || work(&api));
        done.await.context("The request was interrupted")?
    }
}

fn record(journal: &Journal, id: i64) -> Result<Value> {
    let record = journal.record(id)?.ok_or_else(|| no_such_record(id))?;
    let concerns = |hold: &Summary| hold.id == id || Some(hold.id) == record.undone_by;
    let hold = match journal.holds()?.into_iter().find(concerns) {
        Some(hold) => journal.record(hold.id)?,
        None => None,
    };
    view::record(journal, &record, hold.as_ref())
}

fn approvals(journal: &Journal) -> Result<Value> {
    let waiting: Vec<_> = requests::list(journal)?.iter().map(view::request).collect();
    let mut holds = Vec::new();
    for row in journal.holds()? {
        holds.extend(journal.record(row.id)?.as_ref().map(view::hold));
    }
    Ok(json!({ "waiting": waiting, "held": holds }))
}

/// The names in brackets are no client's.
fn latest_calls(journal: &Journal) -> Result<Vec<Summary>> {
    let mut rows = journal.list(&Filter {
        limit: Some(RECENT),
        ..Filter::default()
    })?;
    let mut seen = HashSet::new();
    rows.retain(|row| !row.client.starts_with('(') && seen.insert(row.client.clone()));
    Ok(rows)
}
