//! Noticing that the wall clock was set back, which must not lengthen or revive a timed right.
//!
//! Rights expire by the wall clock, since it alone means the same after a restart. The home keeps
//! a reading of it beside one of the machine's uptime, which nobody sets. If the wall clock has
//! since moved less than the uptime, it was set back by the difference.

use std::io::{self, Write};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::os;

const FILE: &str = "clock.json";

/// The uptime is in whole seconds.
const TOLERANCE: i64 = 2;
/// The seconds after which the stored reading is renewed. A restart leaves only its wall clock.
const RENEWAL: i64 = 10;

/// How far the wall clock has been set back in all, in seconds, since the home began to count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback(u32);

/// In seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Reading {
    uptime: u32,
    wall: i64,
    setback: Setback,
}

impl Setback {
    pub fn of(home: &Home) -> Self {
        let path = home.file(FILE);
        let stored = std::fs::read(&path).ok();
        let stored: Option<Reading> = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let now = Reading {
            uptime: sysinfo::System::uptime().try_into().unwrap_or_default(),
            wall: Timestamp::now().as_second(),
            setback: Self::default(),
        };
        let now = stored.map_or(now, |stored| now.after(stored));
        if stored.is_none_or(|stored| now.outdates(stored)) {
            // Without it, the next look finds the same from the older reading.
            let _ = now.store(&path);
        }
        now.setback
    }

    pub fn is_zero(&self) -> bool {
        self.0 == 0
    }

    /// What the clock shows now for a time that was noted at the setback `then`. A count that has
    /// fallen, because its file was lost, also makes the time earlier.
    pub fn rebase(self, time: Timestamp, then: Self) -> Timestamp {
        let step = SignedDuration::from_secs(self.0.abs_diff(then.0).into());
        time.checked_sub(step).unwrap_or(Timestamp::MIN)
    }

    /// What the clock would show at `time`, had it never been set back.
    pub(super) fn steady(self, time: Timestamp) -> Timestamp {
        let step = SignedDuration::from_secs(self.0.into());
        time.checked_add(step).unwrap_or(Timestamp::MAX)
    }
}

impl Reading {
    fn after(self, earlier: Self) -> Self {
        // No more than has passed, whether or not the machine has restarted.
        let passed = self.uptime.checked_sub(earlier.uptime);
        let passed = i64::from(passed.unwrap_or(self.uptime));
        let behind = passed.saturating_sub(self.wall.saturating_sub(earlier.wall));
        // Rounded up, so that a right ends early and never late.
        let step = match behind > TOLERANCE {
            true => u32::try_from(behind.saturating_add(TOLERANCE)).unwrap_or(u32::MAX),
            false => 0,
        };
        let setback = Setback(earlier.setback.0.saturating_add(step));
        Self { setback, ..self }
    }

    fn outdates(self, stored: Self) -> bool {
        self.setback != stored.setback || self.wall.saturating_sub(stored.wall) >= RENEWAL
    }

    /// Not synced: reads come this way, and must not wait for the disk.
    fn store(self, path: &Path) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(&serde_json::to_vec(&self)?)?;
        os::put_in_place(draft, path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wall_clock_that_falls_behind_the_uptime_adds_to_the_setback() {
        let reading = |uptime, wall| Reading {
            uptime,
            wall,
            setback: Setback(7),
        };
        let added = |uptime, wall| reading(uptime, wall).after(reading(500, 9000)).setback.0 - 7;
        assert_eq!(added(600, 9100), 0, "both went on");
        assert_eq!(added(601, 9099), 0, "rounding");
        assert_eq!(added(600, 20_000), 0, "set forward");
        assert_eq!(added(30, 9100), 0, "a restart");
        assert_eq!(added(600, 9040), 62, "set back, to after the reading");
        assert_eq!(added(600, 5500), 3602, "set back, to before it");
        assert_eq!(added(30, 8000), 1032, "set back by a restart");
    }

    #[test]
    fn a_count_that_was_lost_lengthens_nothing() {
        let time = Timestamp::now();
        assert!(Setback(0).rebase(time, Setback(60)) < time);
    }
}
