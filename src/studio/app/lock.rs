//! The `.lock` that Studio keeps beside an open place file, and leaves behind when it crashes.
//! Its lines are a pid, the program's name and the computer's.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sysinfo::System;

const LONGEST: u64 = 4096;
/// In seconds. FAT rounds a file's time to two, and a process's start is known to one.
const SLACK: u64 = 3;
/// Windows may cut a computer's name here.
const LONGEST_HOST: usize = 15;

pub(super) struct Lock {
    pub pid: u32,
    pub host: String,
    /// In seconds since 1970.
    written: u64,
}

pub(super) fn is_place_file(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("rbxl") || extension.eq_ignore_ascii_case("rbxlx")
}

pub(super) fn path_of(place: &Path) -> PathBuf {
    place.with_added_extension("lock")
}

fn short(host: &str) -> String {
    let label = host.trim().split('.').next().unwrap_or_default();
    label.to_lowercase().chars().take(LONGEST_HOST).collect()
}

impl Lock {
    pub fn read(place: &Path) -> io::Result<Self> {
        let path = path_of(place);
        let about = path.metadata()?;
        let mut bytes = Vec::new();
        // Opening a pipe of that name would never return.
        if about.is_file() {
            let file = std::fs::File::open(path)?;
            file.take(LONGEST).read_to_end(&mut bytes)?;
        }
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let pid = lines.next().and_then(|line| line.trim().parse().ok());
        let written = about.modified()?.duration_since(UNIX_EPOCH);
        Ok(Self {
            pid: pid.ok_or_else(|| io::Error::other("it names no process"))?,
            host: lines.nth(1).unwrap_or_default().to_owned(),
            written: written.unwrap_or_default().as_secs(),
        })
    }

    /// A process that started after it was written has only inherited the pid.
    pub fn is_of(&self, pid: u32, started: u64) -> bool {
        self.pid == pid && started <= self.written.saturating_add(SLACK)
    }

    pub fn is_from_elsewhere(&self) -> bool {
        let here = System::host_name().unwrap_or_default();
        !self.host.trim().is_empty() && short(&self.host) != short(&here)
    }
}
