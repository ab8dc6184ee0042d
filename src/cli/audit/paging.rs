//! Going through a journal of any size.

use crate::journal::{Filter, Journal, Summary};
use crate::problem::Result;

/// Hands `take` the matching records a page at a time, newest first, until it returns false.
pub(super) fn pages(
    journal: &Journal,
    mut filter: Filter,
    mut take: impl FnMut(&[Summary]) -> Result<bool>,
) -> Result<()> {
    const PAGE: usize = 5_000;
    let mut left = filter.limit.unwrap_or(usize::MAX);
    loop {
        filter.limit = Some(left.min(PAGE));
        let page = journal.list(&filter)?;
        if !take(&page)? || page.len() < PAGE {
            return Ok(());
        }
        left -= page.len();
        filter.before_id = page.last().map(|last| last.id);
    }
}
