//! Files into the place.

use std::collections::BTreeMap;
use std::time::Duration;

use super::base::{Base, SyncState};
use super::digest::digest;
use super::folder::{Scan, shown};
use super::mirror::{Mirror, Report, batches, conflict, other_class};
use super::names::{self, Class, Names};
use super::place::{Edit, Row};
use crate::luau;
use crate::problem::Result;
use crate::text;

/// Some editors move a file away before they write the new one.
const REAPPEARANCE: Duration = Duration::from_millis(500);

impl Mirror {
    pub(super) async fn push(&mut self, base: &mut Base, report: &mut Report) -> Result<()> {
        let scan = self.settled_scan(base).await?;
        report.troubles.extend(scan.troubles());
        if scan.files.is_empty() && scan.links.is_empty() && base.digests.is_empty() {
            report
                .troubles
                .push(self.folder.nothing_found().to_string());
        }
        let mut texts = BTreeMap::new();
        for (names, file) in &scan.files {
            let text = file.saved.as_ref().ok().map(|saved| text::plain(saved));
            let is_new = |text: &String| base.digests.get(names) != Some(&digest(text));
            let text = text.filter(|text| !self.compared || is_new(text));
            texts.extend(text.map(|text| (names.clone(), Some(text))));
        }
        texts.extend(gone(&scan, base).map(|names| (names.clone(), None)));
        if texts.is_empty() {
            return Ok(());
        }
        let paths = Vec::from_iter(texts.keys());
        let rows = self.place.describe(&paths, false).await?;
        self.compared = true;

        let mut edits = Vec::new();
        for row in rows {
            if let Some(text) = texts.remove(&row.names) {
                edits.extend(self.plan(&scan, base, row, text, report));
            }
        }
        // A script is made before its children, and removed after them.
        let (mut edits, removals): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|it| it.text.is_some());
        edits.extend(removals.into_iter().rev());
        let refused = std::mem::take(&mut self.refused);
        let (again, fresh): (Vec<_>, Vec<_>) = edits
            .into_iter()
            .partition(|it| refused.contains(&it.names));
        let size = |edit: &Edit| edit.text.as_ref().map_or(0, String::len);
        let mut pushed = Vec::new();
        for batch in batches(again, size).into_iter().chain(batches(fresh, size)) {
            pushed.extend(self.send(batch, &scan, base, report).await);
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
            let missing = Vec::from_iter(gone(&scan, base).cloned());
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

    fn plan(
        &self,
        scan: &Scan,
        base: &mut Base,
        row: Row,
        text: Option<String>,
        report: &mut Report,
    ) -> Option<Edit> {
        let subject = subject(scan, &row.names);
        let class = scan.files.get(&row.names).map(|file| file.class);
        let trouble = match (&row.problem, row.class) {
            (Some(problem), _) => Some(format!("skipped {subject}: {problem}")),
            (_, Some(theirs)) if class.is_some_and(|ours| ours != theirs) => {
                Some(other_class(&subject, theirs))
            }
            _ => None,
        };
        if let Some(trouble) = trouble {
            report.troubles.push(trouble);
            return None;
        }
        let ours = text.as_deref().map(digest);
        match base.compare(&row.names, ours.as_deref(), row.digest.as_deref()) {
            SyncState::Same => return None,
            SyncState::TargetChanged if !self.options.overwrite => {
                report
                    .kept
                    .push(format!("kept {subject}: only the place has changed"));
                return None;
            }
            SyncState::BothChanged if !self.options.overwrite => {
                report.troubles.push(conflict(&subject));
                return None;
            }
            _ => {}
        }
        if let Some(Err(error)) = text.as_deref().map(luau::check) {
            report.troubles.push(format!("skipped {subject}: {error}"));
            return None;
        }
        let has_file = |depth: &usize| {
            (row.names.get(..*depth)).is_some_and(|above| scan.files.contains_key(above))
        };
        let within = (2..row.names.len()).rev().find(has_file).unwrap_or(0);
        if row.names.len() < 2 {
            report
                .troubles
                .push(format!("skipped {subject}: a service is no script"));
            return None;
        }
        Some(Edit {
            within,
            class: class.unwrap_or(Class::ModuleScript),
            names: row.names,
            old: row.digest,
            text,
        })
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
                let subjects = Vec::from_iter(batch.iter().map(|edit| subject(scan, &edit.names)));
                let subjects = subjects.join(", ");
                let subjects = text::shorten(&subjects, 200);
                report
                    .troubles
                    .push(format!("failed {subjects}: {problem}"));
                self.refused
                    .extend(batch.into_iter().map(|edit| edit.names));
                return Vec::new();
            }
        };
        let record = record
            .map(|id| format!(" (record {id})"))
            .unwrap_or_default();
        let mut made = Vec::new();
        for (edit, row) in batch.into_iter().zip(rows) {
            let subject = subject(scan, &edit.names);
            if let Some(problem) = row.problem {
                report
                    .troubles
                    .push(format!("skipped {subject}: {problem}"));
                continue;
            }
            let deed = if edit.text.is_some() {
                "pushed"
            } else {
                "removed"
            };
            report.done.push(format!("{deed} {subject}{record}"));
            base.agree(&edit.names, edit.text.as_deref().map(digest));
            made.push(edit);
        }
        made
    }

    async fn hotpatch(&mut self, mut pushed: Vec<Edit>, report: &mut Report) {
        // A script that restarts must find the new modules.
        pushed.sort_by_key(|edit| edit.class != Class::ModuleScript);
        for edit in pushed {
            let path = names::path(&edit.names);
            let (Some(_), Some(text)) = (&edit.old, &edit.text) else {
                report.kept.push(format!(
                    "kept the playtest as it is: start it again for {path}"
                ));
                continue;
            };
            match self.place.hotpatch(&edit.names, text).await {
                Ok(None) => report.done.push(format!("hot-patched {path}")),
                Ok(Some(warning)) => report.done.push(format!("hot-patched {path}. {warning}")),
                Err(problem) => report
                    .troubles
                    .push(format!("failed to hot-patch {path}: {problem}")),
            }
        }
    }
}

/// The scripts that had a file, and have none now.
fn gone<'a>(scan: &'a Scan, base: &'a Base) -> impl Iterator<Item = &'a Names> {
    (base.digests.keys()).filter(|names| !scan.files.contains_key(*names) && !scan.is_linked(names))
}

fn subject(scan: &Scan, names: &Names) -> String {
    (scan.files.get(names)).map_or_else(|| names::path(names), |file| shown(&file.path))
}
