//! The place into files. No file is ever deleted, since no record could bring it back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use super::base::{Base, SyncState};
use super::digest::digest;
use super::folder::Scan;
use super::git;
use super::mirror::{Mirror, account_for, batches, say_once};
use super::place::Row;
use super::report::{Event, Line, Report};
use crate::problem::Result;
use crate::project::names::{self, Names, Role};
use crate::project::shown;
use crate::{os, text};

/// A file that is to be written.
struct Wanted<'a> {
    row: Row,
    path: PathBuf,
    role: Role,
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
        let layout = self.folder.layout()?;
        let rows = self.place.scripts_under(&layout.roots()).await?;
        let scan = self.folder.scan()?;
        account_for(&scan, base, report);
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
                    report.say(Event::Failed, "to read the place", problem);
                    break;
                }
            };
            for (wanted, row) in batch.into_iter().zip(rows) {
                let subject = shown(&wanted.path);
                match self.write(&wanted, &row) {
                    Ok(detail) => {
                        report.add(Line {
                            detail,
                            ..Line::new(Event::Pulled, subject)
                        });
                        base.agree(&row.names, row.digest);
                        base.declared
                            .entry(row.names)
                            .or_default()
                            .role
                            .get_or_insert(wanted.role);
                        written.push(wanted.path);
                    }
                    Err(error) => report.say(Event::Skipped, subject, error),
                }
            }
        }
        if self.options.commit && !written.is_empty() && git::commit(&self.folder.root, &written)? {
            let files = text::count(written.len() as u64, "file");
            report.add(Line::new(Event::Committed, files));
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
        let above = rows.keys().flat_map(|names| names::ancestry(names).skip(1));
        let parents = BTreeSet::from_iter(above.map(<[_]>::to_vec));
        let (layout, mut spellings) = (&scan.layout, Spellings::default());
        for names in layout.nodes.keys() {
            spellings.claim(names);
            if !rows.contains_key(names) && base.digests.contains_key(names) {
                report.say(
                    Event::Kept,
                    scan.subject(names),
                    "its script is gone from the place",
                );
            }
        }
        let mut wanted = Vec::new();
        for (names, row) in rows {
            let subject = scan.subject(&names);
            let file = layout.script(&names);
            if file.is_none() && layout.is_unknown(&names) {
                continue;
            } else if let Some(problem) = &row.problem {
                report.say(Event::Skipped, names::path(&names), problem);
            }
            let (Some(class), context) = (row.class, row.context.as_deref()) else {
                continue;
            };
            let Some((node, script)) = file else {
                let role = Role::of(class, context, layout.dialect);
                match layout.path_for(&names, role, parents.contains(&names)) {
                    None => say_once(base, report, subject, "the project has no folder for it"),
                    Some(_) if !spellings.claim(&names) => {
                        let why = "a name on its path differs from another only in letter case";
                        report.say(Event::Skipped, subject, why);
                    }
                    Some(path) => wanted.push(Wanted {
                        row,
                        path,
                        role,
                        saved: None,
                        is_unshared: false,
                    }),
                }
                continue;
            };
            let Some(ours) = scan.texts.get(&names) else {
                continue;
            };
            if !script.role.fits(class, context) {
                report.other_class(subject, format!("{class:?}"));
                continue;
            }
            match base.compare(&names, row.digest.as_deref(), Some(&ours.digest)) {
                SyncState::Same => {}
                SyncState::TargetChanged if !self.options.overwrite => {
                    report.say(Event::Kept, subject, "only the file has changed");
                }
                SyncState::BothChanged if !self.options.overwrite => report.conflict(subject),
                state => wanted.push(Wanted {
                    row,
                    path: node.path.clone(),
                    role: script.role,
                    saved: Some(&ours.saved),
                    is_unshared: state != SyncState::SourceChanged,
                }),
            }
        }
        wanted
    }

    /// Gives what there is to add about it.
    fn write(&self, wanted: &Wanted, now: &Row) -> io::Result<Option<String>> {
        let is_whole = |text: &&str| Some(digest(text)) == now.digest;
        let text = now.text.as_deref().filter(is_whole);
        let text = text.filter(|_| now.class == wanted.row.class);
        let text = text.ok_or_else(|| io::Error::other("it changed in the place meanwhile"))?;
        let Some(saved) = wanted.saved else {
            return self.folder.create(&wanted.path, text).map(|()| None);
        };
        let mut remark = None;
        if wanted.is_unshared {
            let copy = self.folder.set_aside(&wanted.path, saved)?;
            remark = Some(format!("its old text is in {}", shown(&copy)));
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
