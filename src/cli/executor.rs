//! Running a command's asynchronous work.

use crate::problem::{Context, Result};

/// One thread: tasks then start in the order of their calls' arrival, which keeps writes in order.
pub(super) fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().context("Cannot start")
}

pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = runtime()?;
    let ended = runtime.block_on(work);
    // Blocking work cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    ended
}
