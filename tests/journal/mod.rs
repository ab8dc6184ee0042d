mod approvals;
mod aside;
mod damage;
mod listing;
#[cfg(unix)]
mod lost;
mod pruning;
pub mod samples;
mod storage;
