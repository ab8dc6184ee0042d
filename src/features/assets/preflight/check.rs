//! Before a playtest: lists what the place's scripts name outside it, and finds what an agent has
//! added to that. Scripts in a playtest run unguarded, so this is the last look that anyone has.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::history::{Edit, History, Played};
use super::mentions::{Cache, Mention, Reader};
use crate::journal::JournalWriter;
use crate::kernel::{CallContext, Concern, Concerns, PreSendCheck, WriteTarget};
use crate::model::{DestinationKind, Grant, Preflight};
use crate::policy::Cause;
use crate::problem::{Context, Problem, Result};
use crate::studio::adapter::EDIT;
use crate::studio::runtime::{Script, Scripts};
use crate::studio::{SERVER, Vm};
use crate::text::digest;

const MOST_LISTED: usize = 2000;

pub struct PlaytestPreflight {
    journal: Arc<JournalWriter>,
    mentions: Cache,
}

impl PreSendCheck for PlaytestPreflight {
    fn run<'a>(
        &'a self,
        call: &'a CallContext,
        target: &'a WriteTarget,
    ) -> BoxFuture<'a, Concerns> {
        Box::pin(async move {
            let source = call
                .arguments()
                .get("source")
                .and_then(|source| source.as_str());
            let looked = match source.filter(|_| call.routing.patches) {
                _ if !call.checked.classification().starts_playtest => Ok(Concerns::default()),
                Some(source) => self.look_at_patch(call, target, source).await,
                None => self.look_at_place(call, target).await,
            };
            looked.unwrap_or_else(|problem| blind(&problem, true))
        })
    }
}

fn asks_always(call: &CallContext) -> bool {
    call.checked
        .classification()
        .ask_before_playing_changed_code
}

/// Whether the scripts will run in a DataModel that has no id, and so reach no store.
async fn is_unpublished(call: &CallContext, target: &WriteTarget) -> bool {
    let Some(vm) = target.vm.as_ref().filter(|vm| vm.window.place_id == 0) else {
        return false;
    };
    let action = call.arguments().get("action").and_then(|it| it.as_str());
    let joins_playtest = call.is_native() && matches!(action, Some("hotpatch" | "push"));
    let hello = vm.hello(if joins_playtest { SERVER } else { EDIT }).await;
    hello.is_ok_and(|hello| !hello.has_id)
}

impl PlaytestPreflight {
    pub fn new(journal: Arc<JournalWriter>) -> Self {
        Self {
            journal,
            mentions: Cache::default(),
        }
    }

    async fn look_at_place(&self, call: &CallContext, target: &WriteTarget) -> Result<Concerns> {
        let (Some(vm), Some(place)) = (&target.vm, target.place.clone()) else {
            // Behind a generic bridge nothing is recorded, so any script may have been changed.
            let doubtful = asks_always(call) && call.link().adapter().is_err();
            return Ok(blind(
                &Problem::new("placeguard cannot reach Studio to read the scripts."),
                doubtful,
            ));
        };
        let unpublished = is_unpublished(call, target).await;
        let history = self
            .journal
            .run(move |journal| History::of(journal, &place, unpublished));
        let history = history.await?;
        let scripts = match read_scripts(vm, &history).await {
            Ok(scripts) => scripts,
            Err(problem) => return Ok(blind(&problem, !history.is_empty())),
        };
        let (cache, always) = (Arc::clone(&self.mentions), asks_always(call));
        let judged = tokio::task::spawn_blocking(move || {
            let mut judge = Judge::new(Reader::new(cache.lock().clone())?, always, unpublished);
            judge.place(&scripts, &history);
            *cache.lock() = std::mem::take(&mut judge.reader.used);
            Ok(judge.finish(&history.played))
        });
        judged.await.context("The scripts cannot be checked")?
    }

    /// A patch must be quick, so it is compared with what its script named when the test began.
    async fn look_at_patch(
        &self,
        call: &CallContext,
        target: &WriteTarget,
        source: &str,
    ) -> Result<Concerns> {
        // The journal can only lift a concern, and reading it takes longer with each patch.
        let alone = Self::judge_patch(call, source, Played::default(), false).await?;
        if alone.all.is_empty() {
            return Ok(alone);
        }
        let (place, unpublished) = (target.place.clone(), is_unpublished(call, target).await);
        let played = self
            .journal
            .run(move |journal| Played::of(journal, &place.unwrap_or_default(), unpublished));
        Self::judge_patch(call, source, played.await?, unpublished).await
    }

    async fn judge_patch(
        call: &CallContext,
        source: &str,
        played: Played,
        unpublished: bool,
    ) -> Result<Concerns> {
        let path = call.arguments().get("path");
        let path = path.and_then(|path| path.as_str()).unwrap_or_default();
        let path = path.strip_prefix("game.").unwrap_or(path).to_owned();
        let (source, always) = (source.to_owned(), asks_always(call));
        let judged = tokio::task::spawn_blocking(move || {
            let mut judge = Judge::new(Reader::new(Default::default())?, always, unpublished);
            let now = judge.list(&path, Some(&source));
            let listed = played.destinations.iter().filter(|own| own.script == path);
            let before = Vec::from_iter(listed.map(Mention::from));
            judge.compare(&path, &source, &now, &before, &now);
            judge.preflight.incomplete = Some("Only the patched script was checked.".to_owned());
            Ok(judge.finish(&played))
        });
        judged.await.context("The patch cannot be checked")?
    }
}

async fn read_scripts(vm: &Vm, history: &History) -> Result<Scripts> {
    let route = vm.link().adapter()?.route_to(EDIT);
    let editor = vm.link().vm(vm.window.clone(), route)?;
    let edits = Vec::from_iter(history.edits.iter().map(|edit| &edit.target));
    let scripts = editor.scripts(&history.deeds, &edits).await;
    scripts.context("The place's scripts cannot be read")
}

/// The concerns when nothing can be seen. It asks if an agent may have changed code.
fn blind(problem: &Problem, doubtful: bool) -> Concerns {
    let concern = doubtful.then(|| Concern {
        grant: Grant::Once("plays scripts that placeguard could not check".to_owned()),
        sentence: format!(
            "An agent may have changed the scripts that this playtest runs. {}",
            problem.cause
        ),
        kind: None,
        cause: None,
    });
    Concerns {
        all: Vec::from_iter(concern),
        preflight: Some(Preflight {
            incomplete: Some(problem.cause.clone()),
            ..Preflight::default()
        }),
    }
}

struct Judge {
    reader: Reader,
    /// Whether any change asks, whatever it names.
    always: bool,
    preflight: Preflight,
    concerns: Vec<Concern>,
}

impl Judge {
    fn new(reader: Reader, always: bool, unpublished: bool) -> Self {
        Self {
            reader,
            always,
            preflight: Preflight {
                unpublished,
                ..Preflight::default()
            },
            concerns: Vec::new(),
        }
    }

    fn place(&mut self, place: &Scripts, history: &History) {
        let edits = |positions: &[usize]| -> Vec<&Edit> {
            let found = positions.iter().filter_map(|&at| history.edits.get(at));
            found.collect()
        };
        let lost = edits(&place.lost);
        for script in &place.scripts {
            let text = script.text.and_then(|at| place.texts.get(at));
            self.script(script, text, &edits(&script.edits), &lost);
        }
    }

    fn script(&mut self, script: &Script, text: Option<&String>, own: &[&Edit], lost: &[&Edit]) {
        let now = self.list(&script.path, text.map(String::as_str));
        let text = text.map_or("", String::as_str);
        match own.first().zip(own.last()) {
            _ if script.made => self.compare(&script.path, text, &now, &[], &now),
            Some((first, _)) if first.before == text => {}
            Some((first, last)) => {
                let before = self.reader.read(Some(&first.before));
                let after = self.reader.read(Some(&last.after));
                self.compare(&script.path, text, &now, &before, &after);
            }
            // It may be one that was edited, and renamed before the place was reopened.
            None => {
                if let Some(edit) = lost.iter().find(|edit| edit.after == text) {
                    let before = self.reader.read(Some(&edit.before));
                    self.compare(&script.path, text, &now, &before, &now);
                }
            }
        }
    }

    /// Reads a script, and adds what it names to the record's list.
    fn list(&mut self, path: &str, text: Option<&str>) -> Arc<[Mention]> {
        let mentions = self.reader.read(text);
        let preflight = &mut self.preflight;
        let start = preflight.destinations.len();
        preflight.scripts += 1;
        for named in mentions.iter().filter_map(|mention| mention.named(path)) {
            let mut own = preflight.destinations.iter().skip(start);
            if own.any(|earlier| (earlier.kind, &earlier.name) == (named.kind, &named.name)) {
                continue;
            }
            match preflight.destinations.len() < MOST_LISTED {
                true => preflight.destinations.push(named),
                false => preflight.omitted += 1,
            }
        }
        mentions
    }

    /// For a script that an agent took from `before` to `after`. A person may have changed it since,
    /// to `now`, and what they added is not the agent's.
    fn compare(
        &mut self,
        path: &str,
        text: &str,
        now: &[Mention],
        before: &[Mention],
        after: &[Mention],
    ) {
        // What cannot be spelt out is approved for this very text.
        let version = format!("{path} (text {})", digest(text));
        let earlier = self.concerns.len();
        for mention in now.iter().filter(|it| it.is_gained(before, after)) {
            if self.preflight.unpublished && mention.kind().is_some_and(DestinationKind::is_store) {
                continue;
            }
            let subject = if mention.is_vague() { &version } else { path };
            let grant = Grant::Once(format!("plays {subject}, which {mention}"));
            let mut own = self.concerns.iter().skip(earlier);
            if own.all(|concern| concern.grant != grant) {
                let line = mention.line;
                self.concerns.push(Concern {
                    grant,
                    sentence: format!("An agent changed {path}, and line {line} now {mention}."),
                    kind: None,
                    cause: mention.kind().map(|_| Cause::NewDestination),
                });
            }
        }
        if self.always {
            self.concerns.push(Concern {
                grant: Grant::Once(format!("plays {version}")),
                sentence: format!(
                    "An agent changed {path}, and a rule requires approval before a \
                    playtest runs an agent's code."
                ),
                kind: None,
                cause: None,
            });
        }
    }

    fn finish(mut self, played: &Played) -> Concerns {
        self.concerns
            .retain(|concern| !played.grants.contains(&concern.grant));
        Concerns {
            all: self.concerns,
            preflight: Some(self.preflight),
        }
    }
}
