//! `diff`, `log` and `show`.

mod agent;
mod commands;
pub mod day;
mod dump;
mod long;
mod random;
mod report;
mod scene;
mod stored;

use placeguard::features::review::{Detail, Look};

const OPEN: Look = Look {
    detail: Detail::Open,
    colour: false,
    outside_of: "placeguard",
};
