//! Real output of the commands that need no Studio. One file holds one command.

mod answers;
mod approvals;
mod audit;
mod call;
mod demo;
mod listing;
mod mode;
mod policy;
mod protect;
mod reference;
