//! Times as people type and read them, in the local time zone.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use super::escape;
use crate::model::now;
use crate::problem::{Problem, Result};

/// Reads `10m` (ago), `14:30` (today), `2026-12-01`, `2026-12-01 14:30` or an RFC 3339 time.
pub fn parse_since(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let zone = TimeZone::system();
    let local = |time: DateTime| zone.to_timestamp(time).ok();
    let ago = || {
        // In lower case, since humantime would read `10M` as ten months.
        let duration = humantime::parse_duration(&text.to_lowercase()).ok()?;
        now().checked_sub(duration).ok()
    };
    let today = || {
        let time: Time = text.contains(':').then(|| text.parse().ok())??;
        local(zone.to_datetime(now()).date().to_datetime(time))
    };
    ago()
        .or_else(|| text.parse().ok())
        .or_else(|| local(text.parse().ok()?))
        .or_else(today)
        .ok_or_else(|| {
            Problem::new(format!("`{}` is not a time.", escape(text)))
                .hint("Write it like 10m, 2h, 3d, 14:30, 2026-12-01 or \"2026-12-01 14:30\".")
        })
}

/// The time of day, with the date if that is not today.
pub fn when(time: Timestamp) -> String {
    let zone = TimeZone::system();
    let time = zone.to_datetime(time);
    let today = time.date() == zone.to_datetime(now()).date();
    let format = if today {
        "%H:%M:%S"
    } else {
        "%Y-%m-%d %H:%M:%S"
    };
    time.strftime(format).to_string()
}

/// In lower case, since humantime would read `10M` as ten months.
pub fn parse_duration(text: &str) -> Result<std::time::Duration, &'static str> {
    humantime::parse_duration(&text.to_lowercase())
        .map_err(|_| "write a number and its unit, like 30s, 15m or 2h")
}
