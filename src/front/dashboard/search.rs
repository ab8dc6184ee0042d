//! A page of the timeline, for a bounded amount of work however long the journal is.

use serde::{Deserialize, Serialize};

use crate::features::review::Listing;
use crate::journal::{Direction, Filter, Journal, Summary};
use crate::model::{Class, Outcome};
use crate::problem::{Problem, Result};
use crate::text;

/// How many ids one request looks through.
const STRETCH: i64 = 50_000;
/// How many of the latest writes it reads for a path in quotes.
const EXACT_WRITES: usize = 5_000;
const MOST_ROWS: usize = 200;
const MOST_WORDS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Query {
    /// Words that must all be there, or `#` and a record's id. One in quotes is exactly that instance.
    search: String,
    client: Option<String>,
    tool: Option<String>,
    studio: Option<String>,
    went_wrong: bool,
    class: Option<Class>,
    outcomes: Vec<Outcome>,
    since: Option<String>,
    reads: bool,
    before: Option<i64>,
    limit: usize,
}

#[derive(Serialize)]
pub(super) struct Page {
    rows: Vec<Summary>,
    /// The `before` that goes on from here. A page may be short, or empty, and still have one.
    next: Option<i64>,
    /// Says so if there are older writes than a path in quotes was looked for in.
    cut: Option<String>,
}

/// The words, and the paths in quotes. A quote inside a word, as in `Map["v1.2"]`, is part of it.
fn terms(search: &str) -> (Vec<String>, Vec<String>) {
    let (mut words, mut exact, mut rest) = (Vec::new(), Vec::new(), search.trim_start());
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('"').and_then(|inside| {
            (inside.split_once("\" ")).or_else(|| Some((inside.trim_end().strip_suffix('"')?, "")))
        });
        let word = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let (term, after) = quoted.unwrap_or(word);
        if quoted.is_some() {
            &mut exact
        } else {
            &mut words
        }
        .push(term.to_owned());
        rest = after.trim_start();
    }
    (words, exact)
}

pub(super) fn page(journal: &Journal, query: Query) -> Result<Page> {
    if let Some(Ok(id)) = query.search.strip_prefix('#').map(str::parse::<i64>) {
        let rows = journal.list(&Filter {
            after_id: Some(id.saturating_sub(1)),
            before_id: Some(id.saturating_add(1)),
            ..Filter::default()
        })?;
        return Ok(Page {
            rows,
            next: None,
            cut: None,
        });
    }
    let (words, exact) = terms(&query.search);
    if words.len() + exact.len() > MOST_WORDS {
        return Err(Problem::new(format!(
            "A search can have at most {MOST_WORDS} words."
        )));
    }
    let end = journal.last_id()?.saturating_add(1);
    let before = query.before.map_or(end, |before| before.min(end));
    let oldest = before.saturating_sub(STRETCH).max(1);
    let since = query.since.as_deref().map(text::parse_since).transpose()?;
    let limit = query.limit.clamp(1, MOST_ROWS);
    let filter = Filter {
        since,
        before_id: Some(before),
        after_id: Some(oldest - 1),
        words,
        // As in `placeguard audit`: whoever names a tool wants its calls, even if they only read.
        hide_reads: !query.reads && query.tool.is_none(),
        client: query.client,
        tool: query.tool,
        class: query.class,
        outcomes: query.outcomes,
        limit: Some(limit),
        ..Filter::default()
    };
    let mut listing = Listing::new(journal, filter, query.studio)?;
    listing.went_wrong = query.went_wrong;
    let mut writes = journal.writes(None, Direction::Older, i64::MAX);
    let is_cut = !exact.is_empty() && writes.nth(EXACT_WRITES).transpose()?.is_some();
    let cut = is_cut.then(|| {
        let latest = text::count(EXACT_WRITES as u64, "write");
        format!(
            "Only the latest {latest} were searched for a name in quotes. To search them all, \
            run `placeguard audit --target NAME --exact`."
        )
    });
    for path in exact {
        let narrowed = listing.narrow_to(journal, &path, Some(EXACT_WRITES));
        narrowed.map_err(|problem| {
            let hints = Vec::from_iter(cut.iter().chain(&problem.hint).map(String::as_str));
            let hint = (!hints.is_empty()).then(|| hints.join(" "));
            Problem { hint, ..problem }
        })?;
    }
    let rows = listing.rows(journal)?;
    let next = rows.get(limit - 1).map_or(oldest, |last| last.id);
    let older = journal.list(&Filter {
        since,
        before_id: Some(next),
        limit: Some(1),
        ..Filter::default()
    })?;
    let next = (!older.is_empty()).then_some(next);
    Ok(Page { rows, next, cut })
}
