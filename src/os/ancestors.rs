//! This process, and those that started it.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// A list of parents can go round in a circle where ids are used again.
const MOST: usize = 64;

/// What `read` makes of each, this process first. `wanted` says what it needs.
pub fn ancestry<T>(wanted: ProcessRefreshKind, read: impl Fn(&Process) -> T) -> Vec<T> {
    let (mut system, mut found) = (System::new(), Vec::new());
    let (mut next, mut child_started): (Option<Pid>, _) =
        (sysinfo::get_current_pid().ok(), u64::MAX);
    while let Some(pid) = next.filter(|_| found.len() < MOST) {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        // A parent that is younger than its child has only been given the real one's pid.
        let Some(process) = system
            .process(pid)
            .filter(|it| it.start_time() <= child_started)
        else {
            break;
        };
        (next, child_started) = (process.parent(), process.start_time());
        found.push(read(process));
    }
    found
}
