//! The history as people think of it: tasks, and the points between them. `docs/reference/tasks.md` has the rules.

mod grouping;
mod point;
mod task;

pub use grouping::{find, holding, latest, list, numbers, of_client};
pub use point::{Point, checkpoint};
pub use task::Task;
