//! Real output of the commands that need no Studio. One file holds one command.

mod answers;
mod approvals;
mod audit;
mod call;
mod demo;
mod help;
mod listing;
mod mode;
mod overview;
mod policy;
#[cfg(target_os = "linux")]
mod progress;
mod protect;
