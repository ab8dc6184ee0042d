//! Files into the place.

use std::collections::BTreeSet;
use std::time::Duration;

use super::base::{Base, Declared};
use super::folder::Scan;
use super::mirror::{Mirror, account_for, batches, say_once};
use super::place::{Edit, Move};
use super::plan::Planner;
use super::report::{Event, Line, Report};
use super::{renames, shuffles};
use crate::problem::{Problem, Result};
use crate::project::names::{self, Names};
use crate::text;

/// Some editors move a file away before they write the new one.
const REAPPEARANCE: Duration = Duration::from_millis(500);
/// More than this at once is likelier a moved folder or another branch than a wish.
const MOST_REMOVED: usize = 10;
const MOST_ROUNDS: usize = 4;

impl Mirror {
    pub(super) async fn push(&mut self, base: &mut Base, report: &mut Report) -> Result<()> {
        let scan = self.settled_scan(base).await?;
        account_for(&scan, base, report);
        let layout = &scan.layout;
        if layout.nodes.values().all(|node| node.script.is_none())
            && layout.unread.is_empty()
            && base.digests.is_empty()
        {
            self.folder.nothing_found(report);
            return Ok(());
        }
        let stuck = self.follow_renames(&scan, base, report).await?;
        let mut paths = self.due(&scan, base);
        // They would be taken for a removal and a new script.
        paths.retain(|names| !names::ancestry(names).any(|at| stuck.contains(at)));
        self.refused.retain(|it| paths.contains(it));
        self.refused.extend(stuck);
        if !paths.is_empty() {
            self.push_paths(&paths, &scan, base, report).await?;
        }
        if gone(&scan, base).is_empty() {
            base.stranded = unpushed(&scan, base).cloned().collect();
        }
        Ok(())
    }

    async fn push_paths(
        &mut self,
        paths: &BTreeSet<Names>,
        scan: &Scan,
        base: &mut Base,
        report: &mut Report,
    ) -> Result<()> {
        let rows = self.place.describe(&Vec::from_iter(paths), false).await?;
        self.compared = true;
        let overwrite = self.options.overwrite;
        let mut planner = Planner {
            scan,
            base,
            report,
            overwrite,
        };
        let edits = Vec::from_iter(rows.iter().filter_map(|row| planner.plan(row)));
        let edits = self.in_order(edits, scan, base, report);

        let refused = BTreeSet::from_iter(self.refused.extract_if(.., |it| paths.contains(it)));
        let (again, fresh): (Vec<_>, Vec<_>) = edits
            .into_iter()
            .partition(|it| refused.contains(&it.names));
        // A service's settings are the likeliest to be refused, and must hold up no script.
        let (services, fresh): (Vec<_>, Vec<_>) =
            fresh.into_iter().partition(|it| it.names.len() == 1);
        let size = |edit: &Edit| edit.text.as_ref().map_or(0, String::len);
        let mut pushed = Vec::new();
        for batch in [again, fresh, services]
            .into_iter()
            .flat_map(|edits| batches(edits, size))
        {
            pushed.extend(self.send(batch, scan, base, report).await);
        }
        if self.options.hotpatch && !pushed.is_empty() && self.place.is_playing().await {
            self.hotpatch(pushed, report).await;
        }
        Ok(())
    }

    /// A file counts as deleted once two scans have missed it.
    async fn settled_scan(&self, base: &Base) -> Result<Scan> {
        let mut missed = Vec::new();
        loop {
            let scan = self.folder.scan()?;
            let missing = gone(&scan, base);
            if missing
                .iter()
                .all(|names| missed.binary_search(names).is_ok())
            {
                return Ok(scan);
            }
            missed = missing;
            tokio::time::sleep(REAPPEARANCE).await;
        }
    }

    /// Gives both ends of each move that is left undone.
    async fn follow_renames(
        &mut self,
        scan: &Scan,
        base: &mut Base,
        report: &mut Report,
    ) -> Result<BTreeSet<Names>> {
        let mut moves = shuffles::find(&mut self.place, scan, base, &gone(scan, base)).await?;
        // A script takes its children along, whose own files may have stayed.
        for _ in 0..MOST_ROUNDS {
            if moves.is_empty() {
                moves = renames::find(&mut self.place, scan, base, &gone(scan, base)).await?;
            }
            let made = self.rename(&moves, base, report).await;
            if moves.is_empty() || made < moves.len() {
                return Ok(moves
                    .into_iter()
                    .skip(made)
                    .flat_map(|it| [it.from, it.to])
                    .collect());
            }
            moves.clear();
        }
        Ok(BTreeSet::new())
    }

    /// Gives how many it has made. It stops at the first that fails.
    async fn rename(&mut self, moves: &[Move], base: &mut Base, report: &mut Report) -> usize {
        let subject = |it: &Move| format!("{} to {}", names::path(&it.from), names::path(&it.to));
        let mut count = 0;
        for batch in batches(Vec::from_iter(moves), |_| 0) {
            let (rows, record) = match self.place.rename(&batch).await {
                Ok(renamed) => renamed,
                Err(problem) => {
                    fail(
                        batch.iter().map(|it| format!("to rename {}", subject(it))),
                        &problem,
                        report,
                    );
                    return count;
                }
            };
            for (made, row) in batch.iter().zip(rows) {
                if let Some(problem) = row.problem {
                    report.say(
                        Event::Failed,
                        format!("to rename {}", subject(made)),
                        problem,
                    );
                    return count;
                }
                base.rename(&made.from, &made.to);
                report.add(Line {
                    record,
                    ..Line::new(Event::Renamed, subject(made))
                });
                count += 1;
            }
        }
        count
    }

    /// What has to be compared with the place: what has changed, and the holders above that.
    fn due(&self, scan: &Scan, base: &Base) -> BTreeSet<Names> {
        let (layout, mut due) = (&scan.layout, BTreeSet::from_iter(gone(scan, base)));
        let usable = (layout.nodes.iter())
            .filter(|(names, node)| node.problem.is_none() && !layout.is_unread(names));
        for (names, node) in usable {
            let digest = scan.texts.get(names).map(|text| &text.digest);
            if !self.compared || base.digests.get(names) != digest || is_news(names, scan, base) {
                let is_holder = |at: &&[String]| {
                    (layout.nodes.get(*at))
                        .is_some_and(|it| it.script.is_none() && it.problem.is_none())
                };
                due.extend(
                    names::ancestry(names)
                        .filter(|at| node.script.is_some() && is_holder(at))
                        .map(<[_]>::to_vec),
                );
                due.insert(names.clone());
            }
        }
        due
    }

    /// A script is made before its children, and removed after them. This also leaves out the
    /// edits that must wait, or that would bring back a holder that a person has removed.
    fn in_order(
        &self,
        edits: Vec<Edit>,
        scan: &Scan,
        base: &Base,
        report: &mut Report,
    ) -> Vec<Edit> {
        let is_loss = |edit: &Edit| {
            base.digests.contains_key(&edit.names) && scan.layout.script(&edit.names).is_none()
        };
        let (mut losses, mut edits): (Vec<_>, Vec<_>) = edits.into_iter().partition(is_loss);
        let written = edits.iter().filter(|edit| edit.text.is_some());
        let needed = BTreeSet::from_iter(
            written
                .flat_map(|edit| names::ancestry(&edit.names))
                .map(<[_]>::to_vec),
        );
        edits.retain(|edit| {
            let is_script = scan.layout.script(&edit.names).is_some();
            is_script
                || self.options.overwrite
                || edit.replaces
                || needed.contains(&edit.names)
                || is_news(&edit.names, scan, base)
        });

        // One that could not be used before any file went is no such file.
        let waiting = unpushed(scan, base)
            .find(|names| !needed.contains(*names) && !base.stranded.contains(*names));
        let unasked = losses
            .iter()
            .filter(|edit| !self.removable.contains(&edit.names));
        if let Some(waiting) = waiting.filter(|_| !self.options.yes) {
            for edit in losses.drain(..) {
                let why = format!(
                    "its file is gone, but may have been renamed to {}, which cannot be pushed yet",
                    scan.subject(waiting)
                );
                report.say(Event::Kept, names::path(&edit.names), why);
            }
        } else if unasked.count() > MOST_REMOVED && !self.options.yes {
            report.held.extend(losses.drain(..).map(|edit| edit.names));
            let first =
                Vec::from_iter(report.held.iter().take(3).map(|it| names::path(it))).join(", ");
            let why = format!(
                "their files are gone ({first}, …). To remove them from the place, run sync with --once --yes"
            );
            report.say(
                Event::Held,
                text::count(report.held.len() as u64, "script"),
                why,
            );
        }
        // A holder that takes a script's place is there before anything goes into it.
        let (removals, holders): (Vec<_>, Vec<_>) = losses.into_iter().partition(|it| it.removes);
        edits.extend(holders);
        edits.sort_by(|a, b| a.names.cmp(&b.names));
        edits.extend(removals.into_iter().rev());
        edits
    }

    /// One recorded write. Gives the edits that were made.
    async fn send(
        &mut self,
        batch: Vec<Edit>,
        scan: &Scan,
        base: &mut Base,
        report: &mut Report,
    ) -> Vec<Edit> {
        let (rows, record) = match self.place.apply(&batch).await {
            Ok(applied) => applied,
            Err(problem) => {
                fail(
                    batch.iter().map(|edit| scan.subject(&edit.names)),
                    &problem,
                    report,
                );
                self.refused
                    .extend(batch.into_iter().map(|edit| edit.names));
                return Vec::new();
            }
        };
        let mut made = Vec::new();
        for (edit, row) in batch.into_iter().zip(rows) {
            let (names, subject) = (&edit.names, scan.subject(&edit.names));
            if let Some(problem) = row.problem {
                report.say(Event::Skipped, subject, problem);
                continue;
            }
            for why in &row.unset {
                say_once(base, report, subject.clone(), why);
            }
            match scan.layout.nodes.get(names) {
                Some(node) => base.declared.insert(names.clone(), node.into()),
                None => base.declared.remove(names),
            };
            if edit.text.is_some() || scan.layout.script(names).is_none() {
                base.agree(names, scan.texts.get(names).map(|it| it.digest.clone()));
            }
            if row.changed {
                let event = if edit.removes {
                    Event::Removed
                } else {
                    Event::Pushed
                };
                let detail = (edit.class.as_ref())
                    .filter(|_| edit.replaces)
                    .map(|class| format!("now a {class}"));
                report.add(Line {
                    event,
                    subject,
                    detail,
                    record,
                });
                made.push(edit);
            }
        }
        made
    }

    async fn hotpatch(&mut self, mut pushed: Vec<Edit>, report: &mut Report) {
        // A script that restarts must find the new modules.
        pushed.sort_by_key(|edit| edit.class.as_deref() != Some("ModuleScript"));
        for edit in pushed {
            let path = names::path(&edit.names);
            let (Some(_), Some(text), false) = (&edit.old, &edit.text, edit.replaces) else {
                report.say(
                    Event::Kept,
                    "the playtest as it is",
                    format!("start it again to see the change to {path}"),
                );
                continue;
            };
            match self.place.hotpatch(&edit.names, text).await {
                Ok(detail) => report.add(Line {
                    detail,
                    ..Line::new(Event::HotPatched, path)
                }),
                Err(problem) => report.say(Event::Failed, format!("to hot-patch {path}"), problem),
            }
        }
    }
}

fn fail(subjects: impl Iterator<Item = String>, problem: &Problem, report: &mut Report) {
    let subjects = Vec::from_iter(subjects).join(", ");
    report.say(Event::Failed, text::shorten(&subjects, 200), problem);
}

/// Whether the files say something else of an instance than the place was last given.
fn is_news(names: &Names, scan: &Scan, base: &Base) -> bool {
    scan.layout.nodes.get(names).map(Declared::from).as_ref() != base.declared.get(names)
}

/// The scripts that have a file, and have never agreed with the place.
fn unpushed<'a>(scan: &'a Scan, base: &'a Base) -> impl Iterator<Item = &'a Names> {
    let scripts = scan
        .layout
        .nodes
        .iter()
        .filter(|(_, node)| node.script.is_some());
    scripts
        .map(|(names, _)| names)
        .filter(|names| !base.digests.contains_key(*names))
}

/// The scripts that had a file, and have none now.
fn gone(scan: &Scan, base: &Base) -> Vec<Names> {
    let layout = &scan.layout;
    let is_gone = |names: &&Names| layout.script(names).is_none() && !layout.is_unknown(names);
    base.digests.keys().filter(is_gone).cloned().collect()
}
