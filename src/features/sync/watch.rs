//! When the next pass is due.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::mirror::Mirror;
use super::report::{Event, Line, Report};
use crate::kernel::gate::Modes;
use crate::model::Mode;
use crate::problem::{Context, Result};

/// A save is several events, and saves come in bursts. A pass waits for this much quiet,
const QUIET: Duration = Duration::from_millis(100);
/// but no longer than this.
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// Studio is asked again after this, and ever less often while nothing comes of it.
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(8);

impl Mirror {
    /// Mirrors until the process ends. What still holds from the last pass is not said again.
    /// `ask` puts a held removal of that many scripts to a person.
    pub async fn watch(
        &mut self,
        say: impl Fn(&Line) -> Result<()>,
        ask: impl Fn(usize) -> Result<bool>,
    ) -> Result<()> {
        let saved = Arc::new(Notify::new());
        let watcher = (!self.options.pull).then(|| watcher(&self.folder.root, Arc::clone(&saved)));
        let _watcher = watcher.transpose().context("Cannot watch the folder")?;
        say(&Line::new(
            Event::Watching,
            self.folder.root.display().to_string(),
        ))?;
        let (mut said, mut rest) = (HashSet::new(), SHORTEST_REST);
        loop {
            let editable = self.editable();
            let mut report = Report::default();
            let failure = self.pass(&mut report).await.err();
            let must_ask_again = self.options.pull || failure.is_some();
            if let Some(problem) = failure {
                report.say(Event::Failed, "", problem);
            }
            let (done, lasting): (Vec<_>, Vec<_>) = report
                .lines()
                .into_iter()
                .partition(|line| line.event.is_done());
            let news = Vec::from_iter(lasting.iter().filter(|line| !said.contains(*line)));
            done.iter().chain(news.iter().copied()).try_for_each(&say)?;
            let is_newly_held = news.iter().any(|line| line.event == Event::Held);
            said = HashSet::from_iter(lasting);
            self.removable.clear();
            if is_newly_held && ask(report.held.len())? {
                self.removable.extend(report.held);
                continue;
            }

            if !done.is_empty() {
                rest = SHORTEST_REST;
            }
            tokio::select! {
                () = after_saves(&saved) => {}
                () = sleep(rest), if must_ask_again => rest = LONGEST_REST.min(rest * 2),
                () = self.edit_mode_begins(editable), if !self.refused.is_empty() => {}
            }
        }
    }

    /// The names that are in Edit mode. `None` stands for every other place.
    fn editable(&self) -> HashSet<Option<String>> {
        let modes = Modes::in_force(&self.home);
        let named = modes
            .studios()
            .map(|(name, it)| (Some(name.to_owned()), it));
        let all = named.chain([(None, modes.general())]);
        all.filter(|(_, setting)| setting.mode == Mode::Edit)
            .map(|(name, _)| name)
            .collect()
    }

    /// Anywhere, since only the controller knows which of the names are this place's.
    async fn edit_mode_begins(&self, mut before: HashSet<Option<String>>) {
        loop {
            let now = self.editable();
            if !now.is_subset(&before) {
                return;
            }
            before = now;
            sleep(SHORTEST_REST / 4).await;
        }
    }
}

async fn after_saves(saved: &Notify) {
    saved.notified().await;
    let began = Instant::now();
    while began.elapsed() < LONGEST_BURST && timeout(QUIET, saved.notified()).await.is_ok() {}
}

/// Events only wake a pass, which reads the folder afresh, so their kinds and order do not matter.
fn watcher(root: &Path, saved: Arc<Notify>) -> notify::Result<impl Watcher + use<>> {
    let own = root.to_owned();
    let is_hidden = move |path: &Path| {
        let mut parts = path.strip_prefix(&own).into_iter().flatten();
        parts.any(|part| part.as_encoded_bytes().starts_with(b"."))
    };
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let is_noise = event.is_ok_and(|event| {
            let are_hidden = !event.paths.is_empty() && event.paths.iter().all(|it| is_hidden(it));
            event.kind.is_access() || are_hidden
        });
        if !is_noise {
            saved.notify_one();
        }
    })?;
    watcher.watch(root, RecursiveMode::Recursive)?;
    Ok(watcher)
}
