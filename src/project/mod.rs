//! Which file stands for which instance, in a Rojo project or in a folder of scripts.

mod formats;
mod layout;
pub mod names;
mod patterns;
mod saved;
mod walk;

pub use formats::Values;
pub use layout::{Layout, Node, Script, Source, shown};
pub use saved::{LINK, has_link, read_saved};
pub use walk::{SERVICES, default_project, read};
