//! Which edits bring the place in line with the files.

use super::base::{Base, Declared, SyncState};
use super::folder::Scan;
use super::place::{Edit, Row};
use super::report::{Event, Report};
use crate::luau;
use crate::project::names;
use crate::project::{Node, Script};

pub(super) const FOLDER: &str = "Folder";

pub(super) struct Planner<'a> {
    pub scan: &'a Scan,
    pub base: &'a mut Base,
    pub report: &'a mut Report,
    pub overwrite: bool,
}

impl Planner<'_> {
    pub fn plan(&mut self, row: &Row) -> Option<Edit> {
        let (scan, names) = (self.scan, &row.names);
        if let Some(problem) = &row.problem {
            self.report
                .say(Event::Skipped, scan.subject(names), problem);
            return None;
        }
        let node = scan.layout.nodes.get(names);
        let before = self.base.declared.get(names).cloned().unwrap_or_default();
        let is_kept = |at: &&[String]| {
            at.len() > 1
                && (scan.layout.nodes.contains_key(*at) || scan.layout.models.contains_key(*at))
        };
        let edit = Edit {
            names: names.clone(),
            old: row.digest.clone(),
            values: node.map(|node| node.values.clone()).unwrap_or_default(),
            before: if self.overwrite {
                Default::default()
            } else {
                before.values.clone()
            },
            within: names::ancestry(names)
                .skip(1)
                .find(is_kept)
                .map_or(0, <[_]>::len),
            ..Edit::default()
        };
        match scan.layout.script(names) {
            Some((node, script)) => self.script(row, (node, script), &before, edit),
            None if self.base.digests.contains_key(names) => self.without_file(row, node, edit),
            None => self.holder(row, node?, &before, edit),
        }
    }

    /// `None` where the place is to be left alone.
    fn compare(&mut self, row: &Row, digest: Option<&str>) -> Option<SyncState> {
        let subject = self.scan.subject(&row.names);
        match self.base.compare(&row.names, digest, row.digest.as_deref()) {
            SyncState::BothChanged if !self.overwrite => self.report.conflict(subject),
            SyncState::TargetChanged if !self.overwrite => {
                self.report
                    .say(Event::Kept, subject, "only the place has changed");
                return row.digest.is_some().then_some(SyncState::Same);
            }
            state => return Some(state),
        }
        None
    }

    fn script(
        &mut self,
        row: &Row,
        (node, script): (&Node, Script),
        before: &Declared,
        mut edit: Edit,
    ) -> Option<Edit> {
        let (subject, text) = (
            self.scan.subject(&row.names),
            self.scan.texts.get(&row.names)?,
        );
        if let [service] = row.names.as_slice() {
            let why = format!("it would turn {service} into a script. Move it into a folder");
            self.report.say(Event::Skipped, subject, why);
            return None;
        }
        let (class, context) = script.role.script(script.dialect);
        let has_new_role = before.role.is_some_and(|role| role != script.role);
        edit.replaces = match (row.class, &row.other) {
            (Some(theirs), _) if has_new_role => theirs != class,
            (Some(theirs), _) if !script.role.fits(theirs, row.context.as_deref()) => {
                self.report.other_class(subject, format!("{theirs:?}"));
                return None;
            }
            // Its folder has gained an `init` file.
            (_, Some(other))
                if other == before.class.as_deref().unwrap_or(FOLDER) && script.is_init =>
            {
                true
            }
            (_, Some(other)) => {
                self.report.other_class(subject, other);
                return None;
            }
            _ => false,
        };
        if self.compare(row, Some(&text.digest))? != SyncState::Same {
            if let Err(error) = luau::check(&text.plain) {
                self.report.say(Event::Skipped, subject, error);
                return None;
            }
            edit.text = Some(text.plain.clone());
        } else if !has_new_role && edit.values == edit.before {
            self.base.declared.insert(row.names.clone(), node.into());
            return None;
        }
        // A suffix says what a new script is, and leaves alone what a person has set since.
        if let Some(context) = context.filter(|_| row.class.is_none() || has_new_role) {
            edit.values
                .properties
                .entry("RunContext")
                .or_insert(context.into());
        }
        edit.class = Some(format!("{class:?}"));
        Some(edit)
    }

    /// The script goes, and leaves a holder behind if its folder is still there.
    fn without_file(&mut self, row: &Row, node: Option<&Node>, edit: Edit) -> Option<Edit> {
        let layout = &self.scan.layout;
        if self.compare(row, None)? == SyncState::Same {
            self.base.declared.remove(&row.names);
            return None;
        }
        let stays = layout.reaches(&row.names)
            || layout.folders.get(&row.names).is_some_and(Option::is_some);
        let class = node
            .and_then(|node| node.class.as_deref())
            .unwrap_or(FOLDER);
        Some(Edit {
            removes: !stays,
            replaces: stays,
            class: Some(class.to_owned()),
            ..edit
        })
    }

    fn holder(
        &mut self,
        row: &Row,
        node: &Node,
        before: &Declared,
        mut edit: Edit,
    ) -> Option<Edit> {
        let theirs = row
            .other
            .clone()
            .or(row.class.map(|class| format!("{class:?}")));
        match (&node.class, theirs) {
            (Some(ours), Some(theirs)) if *ours != theirs => {
                // Only what sync itself would have made is replaced.
                if theirs != before.class.as_deref().unwrap_or(FOLDER) || row.class.is_some() {
                    self.report
                        .other_class(self.scan.subject(&row.names), theirs);
                    return None;
                }
                edit.replaces = true;
            }
            (_, Some(_)) if edit.values == edit.before => {
                self.base.declared.insert(row.names.clone(), node.into());
                return None;
            }
            _ => {}
        }
        edit.class = Some(node.class.as_deref().unwrap_or(FOLDER).to_owned());
        Some(edit)
    }
}
