//! The records that `audit` and the dashboard list, with the filters that no index serves: a
//! client's other name, an instance's history, a place, and an error.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::history::{History, Search, path};
use crate::journal::{Direction, Filter, Journal, Summary};
use crate::model::Outcome;
use crate::policy::StudioSelector;
use crate::problem::Result;

/// How many of the latest writes are read for what a person has not asked for outright.
const RECENT_WRITES: usize = 1_000;

/// Rows are read this many at a time where some may be dropped.
const PAGE: usize = 1_000;

#[derive(Debug, Clone, Default)]
pub struct Listing {
    pub filter: Filter,
    pub studio: Option<String>,
    /// Only the calls that ended in an error, or whose outcome is not known.
    pub went_wrong: bool,
    /// The names that the client asked for has declared, where it was started under another.
    declared: Vec<String>,
    /// For the filter's target or one of its words, the records that changed the instance of that name.
    followed: BTreeMap<String, BTreeSet<i64>>,
    only: Option<BTreeSet<i64>>,
}

/// One question to the index. A listing is the union of several.
#[derive(Clone)]
struct Branch<'a> {
    filter: Filter,
    among: Vec<&'a BTreeSet<i64>>,
    needs_error: bool,
}

/// Each name that a client has lately been started under, with another that it declared.
pub fn client_aliases(journal: &Journal) -> Result<BTreeSet<(String, String)>> {
    let writes = journal.writes(None, Direction::Older, i64::MAX);
    let pairs = writes.take(RECENT_WRITES).filter_map(|write| {
        let pair = write.map(|write| Some((write.entry?, write.client)));
        pair.transpose()
    });
    pairs.collect()
}

fn changing(history: &History) -> BTreeSet<i64> {
    let events = history.events.iter().filter(|it| !it.changes.is_empty());
    events.map(|it| it.id).collect()
}

impl Listing {
    /// The filter's `client` may be either of a client's names. Its `target` and its `words` also
    /// find what was done to an instance of that name inside its parent, or under another name.
    pub fn new(journal: &Journal, filter: Filter, studio: Option<String>) -> Result<Self> {
        let mut listing = Self {
            filter,
            studio,
            ..Self::default()
        };
        listing.widen_client(journal)?;
        let texts = listing.filter.target.iter().chain(&listing.filter.words);
        // Most text is the name of no one instance.
        let followed = texts.filter_map(|text| {
            let history = listing.history(journal, text, Some(RECENT_WRITES)).ok()?;
            Some((text.clone(), changing(&history)))
        });
        listing.followed = followed.collect();
        Ok(listing)
    }

    /// Keeps only the changes to that very instance, among the latest `writes` or among all.
    pub fn narrow_to(
        &mut self,
        journal: &Journal,
        path: &str,
        writes: Option<usize>,
    ) -> Result<()> {
        let mut ids = changing(&self.history(journal, path, writes)?);
        ids.retain(|id| self.only.as_ref().is_none_or(|only| only.contains(id)));
        self.only = Some(ids);
        Ok(())
    }

    fn history(&self, journal: &Journal, typed: &str, writes: Option<usize>) -> Result<History> {
        let search = Search {
            path: &path(typed)?,
            studio: self.studio.as_deref(),
        };
        match writes {
            Some(limit) => search.recent_history(journal, limit),
            None => search.history(journal),
        }
    }

    /// No index holds the name that a client was started under, so it is asked for only where it may be one.
    fn widen_client(&mut self, journal: &Journal) -> Result<()> {
        let Some(name) = self.filter.client.clone() else {
            return Ok(());
        };
        let aliases = client_aliases(journal)?.into_iter();
        let aliases = aliases.filter(|(entry, _)| entry.eq_ignore_ascii_case(&name));
        self.declared = aliases.map(|(_, declared)| declared).collect();
        let own = journal.list(&Filter {
            client: Some(name),
            limit: Some(1),
            ..Filter::default()
        })?;
        if own.is_empty() || !self.declared.is_empty() {
            self.filter.client_or_entry = self.filter.client.take();
        }
        Ok(())
    }

    /// Newest first.
    pub fn rows(&self, journal: &Journal) -> Result<Vec<Summary>> {
        let mut rows = Vec::new();
        for branch in self.branches() {
            rows.extend(self.rows_of(journal, branch)?);
        }
        rows.sort_by_key(|row| Reverse(row.id));
        rows.dedup_by_key(|row| row.id);
        rows.truncate(self.filter.limit.unwrap_or(usize::MAX));
        Ok(rows)
    }

    fn branches(&self) -> Vec<Branch<'_>> {
        let mut all = vec![Branch {
            filter: self.filter.clone(),
            among: self.only.iter().collect(),
            needs_error: false,
        }];
        for (text, ids) in &self.followed {
            fork(&mut all, |Branch { filter, among, .. }| {
                filter.target.take_if(|it| it == text);
                filter.words.retain(|it| it != text);
                among.push(ids);
            });
        }
        if self.went_wrong {
            for branch in &mut all {
                branch.filter.outcomes = vec![Outcome::Failed, Outcome::Partial, Outcome::Unknown];
            }
            // Luau that fails is rolled back.
            fork(&mut all, |branch| {
                branch.filter.outcomes = vec![Outcome::Unchanged, Outcome::Temporary];
                (branch.filter.hide_reads, branch.needs_error) = (true, true);
            });
        }
        // Only a write that lasts says what its client was started under. The rest go by the declared name.
        let others = self.declared.iter().flat_map(|declared| {
            all.iter().cloned().map(|mut branch| {
                branch.filter.client_or_entry = None;
                branch.filter.client = Some(declared.clone());
                branch
            })
        });
        let others = Vec::from_iter(others);
        all.extend(others);
        all
    }

    fn rows_of(&self, journal: &Journal, mut branch: Branch) -> Result<Vec<Summary>> {
        let filter = &mut branch.filter;
        for ids in &branch.among {
            let (Some(first), Some(last)) = (ids.first(), ids.last()) else {
                return Ok(Vec::new());
            };
            filter.after_id = filter.after_id.max(Some(first - 1));
            filter.before_id = Some(filter.before_id.unwrap_or(i64::MAX).min(last + 1));
            filter.hide_reads = true;
        }
        let is_alias = filter.client.is_some() && !self.declared.is_empty();
        if !(is_alias || branch.needs_error || self.studio.is_some()) && branch.among.is_empty() {
            return journal.list(filter);
        }
        let (wanted, mut rows) = (filter.limit.replace(PAGE), Vec::new());
        let is_meant = |row: &Summary| {
            let is_there = |studio| StudioSelector::from(row.place.as_ref()).is(studio);
            let lasts = matches!(
                row.outcome,
                Outcome::Applied | Outcome::Partial | Outcome::Unknown
            );
            branch.among.iter().all(|ids| ids.contains(&row.id))
                && self.studio.as_deref().is_none_or(is_there)
                && !(is_alias && lasts)
        };
        loop {
            let page = journal.list(filter)?;
            filter.before_id = page.get(PAGE - 1).map(|last| last.id);
            for row in page.into_iter().filter(is_meant) {
                if wanted.is_some_and(|wanted| rows.len() >= wanted) {
                    return Ok(rows);
                }
                if !branch.needs_error || journal.existing(row.id)?.settlement.error.is_some() {
                    rows.push(row);
                }
            }
            if filter.before_id.is_none() || wanted == Some(rows.len()) {
                return Ok(rows);
            }
        }
    }
}

/// Adds a changed copy of each.
fn fork<'a>(all: &mut Vec<Branch<'a>>, change: impl Fn(&mut Branch<'a>)) {
    let mut copies = all.clone();
    copies.iter_mut().for_each(change);
    all.extend(copies);
}
