//! Going through a journal of any size.

use crate::features::review::Listing;
use crate::journal::{Journal, Summary};
use crate::problem::Result;

/// Hands `take` the matching records a page at a time, newest first, until it returns false.
pub(super) fn pages(
    journal: &Journal,
    mut listing: Listing,
    mut take: impl FnMut(&[Summary]) -> Result<bool>,
) -> Result<()> {
    const PAGE: usize = 5_000;
    let mut left = listing.filter.limit.unwrap_or(usize::MAX);
    loop {
        listing.filter.limit = Some(left.min(PAGE));
        let page = listing.rows(journal)?;
        if !take(&page)? || page.len() < PAGE {
            return Ok(());
        }
        left -= page.len();
        listing.filter.before_id = page.last().map(|last| last.id);
    }
}
