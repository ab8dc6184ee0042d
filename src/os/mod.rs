//! What differs between Unix and Windows: process trees, processes that outlive their parent,
//! folders that only their user can read, replacing a file, and who holds a connection. `unix` and `windows` offer the same
//! names.

use std::time::Duration;

mod ancestors;
mod connections;
mod device;
mod memory;
mod notify;
mod program;
mod replace;
mod socket;
mod stack;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
#[expect(
    unsafe_code,
    reason = "std has no job objects or access lists, and its children inherit every handle"
)]
mod windows;

pub use ancestors::ancestry;
pub use connections::{Connection, connections};
pub use device::is_device;
pub use memory::release_memory;
pub use notify::notify_desktop;
pub use program::{copy_program, remove_program, this_program};
pub use replace::{put_in_place, remove_file, rename, replace_file};
pub use socket::{SocketReader, SocketWriter, split_socket};
pub use stack::with_stack;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// How long a bridge has to leave by itself once its stdin is closed.
pub const GRACE: Duration = Duration::from_secs(2);
