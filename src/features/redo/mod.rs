//! Applying records again that a reopened place lacks. A redo is data, as an undo is: it runs
//! nobody's code and sends no call again. It has an undo's rights, and is recorded like one.

mod apply;
mod backlog;
mod history;
mod missing;
mod place;
mod plan;
mod report;
mod rows;
mod service;

pub use missing::GLANCE_TIME;
pub use report::{Missing, RedoStatus, Report, Status, which};
pub use service::Redo;
