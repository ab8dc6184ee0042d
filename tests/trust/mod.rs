//! Evidence that nothing is lost: kills, fuzzing, and the files of earlier releases.

mod formats;
mod fuzz;
mod kills;
#[cfg(unix)]
mod limits;
#[cfg(target_os = "linux")]
mod memory;
