//! `placeguard audit export`.

use std::process::ExitCode;

use crate::cli::progress::Progress;
use crate::cli::stdout::{json_line, print};
use crate::features::review::Listing;
use crate::journal::{Journal, no_such_record};
use crate::problem::Result;

pub fn run(journal: &Journal, listing: Listing) -> Result<ExitCode> {
    let _listing = Progress::spinner("Finding the records");
    let mut ids = Vec::new();
    super::paging::pages(journal, listing, |page| {
        ids.extend(page.iter().map(|record| record.id));
        Ok(true)
    })?;
    let progress = Progress::bar("Exporting", ids.len());
    for id in ids.into_iter().rev() {
        progress.step();
        let record = journal.record(id)?.ok_or_else(|| no_such_record(id))?;
        if !print(&json_line(&super::shown(&record, &journal.steps(id)?)?)?)? {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}
