//! The place into files. No file is ever deleted, since no record could bring it back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use super::base::{Base, SyncState};
use super::digest::digest;
use super::folder::{Scan, shown};
use super::git;
use super::mirror::{Mirror, Report, batches, conflict, other_class};
use super::names::{self, Names};
use super::place::Row;
use crate::os;
use crate::problem::Result;
use crate::text;

/// A file that is to be written.
struct Wanted<'a> {
    row: Row,
    path: PathBuf,
    saved: Option<&'a str>,
    /// Whether `saved` holds work that the place never had.
    is_unshared: bool,
}

/// Windows and macOS take names that differ only in case for one, so the first spelling wins.
#[derive(Default)]
struct Spellings(HashMap<Names, String>);

impl Spellings {
    fn claim(&mut self, names: &[String]) -> bool {
        let mut lower = Names::new();
        names.iter().all(|name| {
            lower.push(name.to_lowercase());
            *self.0.entry(lower.clone()).or_insert_with(|| name.clone()) == *name
        })
    }
}

impl Mirror {
    pub(super) async fn pull(&mut self, base: &mut Base, report: &mut Report) -> Result<()> {
        let roots = Vec::from_iter(self.folder.mounts.iter().map(|(_, at)| at));
        let rows = self.place.scripts_under(&roots).await?;
        let scan = self.folder.scan()?;
        report.troubles.extend(scan.troubles());
        let wanted = self.plan_pull(rows, &scan, base, report);
        if self.options.commit && !wanted.is_empty() {
            git::require_nothing_staged(&self.folder.root)?;
        }
        let mut written = Vec::new();
        for batch in batches(wanted, |wanted| wanted.row.size) {
            let paths = Vec::from_iter(batch.iter().map(|wanted| &wanted.row.names));
            let rows = match self.place.describe(&paths, true).await {
                Ok(rows) => rows,
                // What has been written must still be committed.
                Err(problem) => {
                    report
                        .troubles
                        .push(format!("failed to read the place: {problem}"));
                    break;
                }
            };
            for (wanted, row) in batch.into_iter().zip(rows) {
                let subject = shown(&wanted.path);
                match self.write(&wanted, &row) {
                    Ok(remark) => {
                        report.done.push(format!("pulled {subject}{remark}"));
                        base.agree(&row.names, row.digest);
                        written.push(wanted.path);
                    }
                    Err(error) => report.troubles.push(format!("skipped {subject}: {error}")),
                }
            }
        }
        if self.options.commit && !written.is_empty() && git::commit(&self.folder.root, &written)? {
            let files = text::count(written.len() as u64, "file");
            report.done.push(format!("committed {files}"));
        }
        Ok(())
    }

    fn plan_pull<'a>(
        &self,
        rows: Vec<Row>,
        scan: &'a Scan,
        base: &mut Base,
        report: &mut Report,
    ) -> Vec<Wanted<'a>> {
        let rows = BTreeMap::from_iter(rows.into_iter().map(|row| (row.names.clone(), row)));
        let above = |names: &Names| {
            Vec::from_iter(
                (1..names.len()).filter_map(|depth| names.get(..depth).map(<[_]>::to_vec)),
            )
        };
        let parents = BTreeSet::from_iter(rows.keys().flat_map(above));
        let mut spellings = Spellings::default();
        for (names, file) in &scan.files {
            spellings.claim(names);
            if !rows.contains_key(names) && base.digests.contains_key(names) {
                let file = shown(&file.path);
                report
                    .kept
                    .push(format!("kept {file}: its script is gone from the place"));
            }
        }
        let mut wanted = Vec::new();
        for (names, row) in rows {
            let instance = names::path(&names);
            if let Some(problem) = &row.problem {
                report
                    .troubles
                    .push(format!("skipped {instance}: {problem}"));
            }
            let Some(class) = row.class.filter(|_| !scan.is_linked(&names)) else {
                continue;
            };
            let Some(file) = scan.files.get(&names) else {
                if !spellings.claim(&names) {
                    let why = "a name on its path differs from another only in letter case";
                    report.troubles.push(format!("skipped {instance}: {why}"));
                } else if let Some(path) =
                    self.folder
                        .path_for(&names, class, parents.contains(&names))
                {
                    wanted.push(Wanted {
                        row,
                        path,
                        saved: None,
                        is_unshared: false,
                    });
                }
                continue;
            };
            let (subject, Ok(saved)) = (shown(&file.path), &file.saved) else {
                continue;
            };
            if file.class != class {
                report.troubles.push(other_class(&subject, class));
                continue;
            }
            let ours = digest(&text::plain(saved));
            match base.compare(&names, row.digest.as_deref(), Some(&ours)) {
                SyncState::Same => {}
                SyncState::TargetChanged if !self.options.overwrite => {
                    report
                        .kept
                        .push(format!("kept {subject}: only the file has changed"));
                }
                SyncState::BothChanged if !self.options.overwrite => {
                    report.troubles.push(conflict(&subject))
                }
                state => wanted.push(Wanted {
                    row,
                    path: file.path.clone(),
                    saved: Some(saved),
                    is_unshared: state != SyncState::SourceChanged,
                }),
            }
        }
        wanted
    }

    /// Gives what there is to add about it.
    fn write(&self, wanted: &Wanted, now: &Row) -> io::Result<String> {
        let is_whole = |text: &&str| Some(digest(text)) == now.digest;
        let text = now.text.as_deref().filter(is_whole);
        let text = text.filter(|_| now.class == wanted.row.class);
        let text = text.ok_or_else(|| io::Error::other("it changed in the place meanwhile"))?;
        let Some(saved) = wanted.saved else {
            return self
                .folder
                .create(&wanted.path, text)
                .map(|()| String::new());
        };
        let mut remark = String::new();
        if wanted.is_unshared {
            let copy = self.folder.set_aside(&wanted.path, saved)?;
            remark = format!(" (its old text is in {})", shown(&copy));
        } else {
            self.keep_replaced(&wanted.path, saved)?;
        }
        self.folder
            .replace(&wanted.path, saved, text)
            .map(|()| remark)
    }

    /// Studio may have reopened an older save, and then the file has the only copy of later work.
    fn keep_replaced(&self, path: &Path, saved: &str) -> io::Result<()> {
        let folder = self.home.file("sync/replaced");
        std::fs::create_dir_all(&folder)?;
        let mark = blake3::hash(saved.as_bytes()).to_hex();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("{name:.50}.{:.16}", mark.as_str());
        os::replace_file(&folder.join(name), saved.as_bytes())
    }
}
