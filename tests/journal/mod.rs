mod approvals;
mod aside;
mod damage;
mod listing;
#[cfg(unix)]
mod lost;
mod pruning;
mod reads;
pub mod samples;
mod storage;
